//! Having a worker try its own boundaries.

use std::time::Duration;

use axum::Json;
use pitcrew_upkeep::selftest::{Findings, SelftestJob};
use utoipa_axum::routes;

use crate::http::{Routes, Shared, problem::Problem};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(selftest))
}

/// Has a worker try each boundary now. `held` is true only if every check held; a check's is null if it was not made.
#[utoipa::path(get, path = "/v1/selftest", tag = "audit", responses(
    (status = 200, description = "Its `verdict` is pass, fail or inconclusive"),
))]
async fn selftest(server: Shared) -> Result<Json<Findings>, Problem> {
    // Never an earlier answer: whoever asks has often just changed something.
    let answer = server.ask_worker(SelftestJob {}, SelftestJob::STEP, Duration::ZERO).await?;
    Ok(Json(answer.unwrap_or_else(|cause| Findings::none(&cause))))
}
