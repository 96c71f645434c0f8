//! Having a worker try its own boundaries.

use std::time::Duration;

use axum::Json;
use pitcrew_upkeep::selftest::{Findings, SelftestJob, SelftestVerdict};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::http::{Reply, Routes, Shared};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(selftest))
}

/// What a selftest has found.
#[derive(Serialize, ToSchema)]
struct Selftest {
    /// `pass`, `fail` or `inconclusive`.
    #[schema(value_type = String)]
    verdict: SelftestVerdict,
    /// Whether every check held.
    held: bool,
    /// The time of the selftest, in seconds since 1970.
    checked_at: i64,
    worker: Option<String>,
    /// The number of checks that held.
    demonstrated: usize,
    /// The number of checks that were not made.
    unproven: usize,
    failed: usize,
    checks: Vec<GuardCheck>,
    not_covered: Vec<String>,
}

#[derive(Serialize, ToSchema)]
struct GuardCheck {
    name: String,
    /// Whether the guard held. It is null if the check was not made.
    held: Option<bool>,
    detail: String,
    does_not_stop: String,
}

/// Has a worker try each boundary now.
#[utoipa::path(get, path = "/v1/selftest", tag = "audit", responses(
    (status = 200, description = "The findings", body = Selftest),
))]
async fn selftest(server: Shared) -> Reply<Selftest> {
    // Never an earlier answer: whoever asks has often just changed something.
    let answer = server.ask_worker(SelftestJob {}, SelftestJob::STEP, Duration::ZERO).await?;
    let Findings { verdict, held, checked_at, worker, demonstrated, unproven, failed, checks, not_covered } =
        answer.unwrap_or_else(|cause| Findings::none(&cause));
    let checks = checks
        .into_iter()
        .map(|it| GuardCheck {
            name: it.name,
            held: it.held,
            detail: it.detail,
            does_not_stop: it.does_not_stop,
        })
        .collect();
    Ok(Json(Selftest {
        verdict,
        held,
        checked_at,
        worker,
        demonstrated,
        unproven,
        failed,
        checks,
        not_covered,
    }))
}
