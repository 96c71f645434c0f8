//! The routes that need a token. Each module has one subject, and lists its own routes and their answers.

pub mod audit;
pub mod board;
mod code_fixes;
pub mod deliveries;
pub mod events;
pub mod insights;
pub mod jobs;
mod mcp;
pub mod params;
mod posture;
mod repairs;
pub mod repositories;
mod selftest;
pub mod spend;
mod transcript;
mod versions;

use super::Routes;

pub fn routes() -> Routes {
    Routes::new()
        .merge(audit::routes())
        .merge(board::routes())
        .merge(code_fixes::routes())
        .merge(deliveries::routes())
        .merge(events::routes())
        .merge(insights::routes())
        .merge(jobs::routes())
        .merge(mcp::routes())
        .merge(repositories::routes())
        .merge(posture::routes())
        .merge(repairs::routes())
        .merge(selftest::routes())
        .merge(spend::routes())
        .merge(versions::routes())
}
