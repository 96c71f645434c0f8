//! The routes that need a token. Each module has one subject, and lists its own routes.

mod agent;
mod audit;
mod board;
pub mod deliveries;
pub mod events;
pub mod jobs;
mod knowledge;
pub mod params;
mod posture;
mod remediations;
mod repairs;
mod runs;
mod selftest;
mod sessions;

use axum::Json;
use chrono::{DateTime, Utc};
use serde_json::Value;

pub use self::agent::Profile;
use super::{Routes, problem::Problem};

type Reply = Result<Json<Value>, Problem>;

pub fn routes() -> Routes {
    Routes::new()
        .merge(agent::routes())
        .merge(audit::routes())
        .merge(board::routes())
        .merge(deliveries::routes())
        .merge(jobs::routes())
        .merge(events::routes())
        .merge(knowledge::routes())
        .merge(posture::routes())
        .merge(remediations::routes())
        .merge(repairs::routes())
        .merge(runs::routes())
        .merge(selftest::routes())
        .merge(sessions::routes())
}

/// Times in hookprobe's shapes are Unix seconds.
fn seconds(time: impl Into<Option<DateTime<Utc>>>) -> Option<f64> {
    time.into().map(|time| time.timestamp_millis() as f64 / 1000.0)
}
