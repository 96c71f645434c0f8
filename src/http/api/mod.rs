//! The routes that need a token. Each module has one subject, and lists its own routes.

mod board;
pub mod deliveries;
pub mod events;
pub mod jobs;
mod knowledge;
mod posture;
mod remediations;
pub mod repairs;
mod runs;
mod sessions;

use axum::Json;
use chrono::{DateTime, Utc};
use serde_json::Value;

use super::{Routes, problem::Problem};

type Reply = Result<Json<Value>, Problem>;

pub fn routes() -> Routes {
    Routes::new()
        .merge(board::routes())
        .merge(deliveries::routes())
        .merge(jobs::routes())
        .merge(events::routes())
        .merge(knowledge::routes())
        .merge(posture::routes())
        .merge(remediations::routes())
        .merge(repairs::routes())
        .merge(runs::routes())
        .merge(sessions::routes())
}

/// Times in hookprobe's shapes are Unix seconds.
fn seconds(time: impl Into<Option<DateTime<Utc>>>) -> Option<f64> {
    time.into().map(|time| time.timestamp_millis() as f64 / 1000.0)
}

/// How many rows a list has, given what was asked for.
fn page_size(asked: Option<u32>) -> i64 {
    asked.unwrap_or(100).clamp(1, 500).into()
}
