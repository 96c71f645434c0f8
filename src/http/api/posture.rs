//! What a run can reach, and whether its credentials are read-only.

use std::time::Duration;

use axum::Json;
use pitcrew_oncall::{Posture, PostureJob};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use crate::http::{Routes, Shared, input::Params, problem::Problem};

const MAX_AGE: Duration = Duration::from_secs(120);

pub fn routes() -> Routes {
    Routes::new().routes(routes!(posture))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Wanted {
    /// Check again, even if there is an answer from the last two minutes.
    #[serde(default)]
    fresh: bool,
}

/// Says what a run can reach, and asks Kubernetes and AWS whether its credentials can write or read secrets.
#[utoipa::path(get, path = "/v1/posture", tag = "runs", params(Wanted), responses((
    status = 200,
    description = "Its `verdict` is readonly-confirmed, wider-than-declared, unverifiable or no-credentials",
)))]
async fn posture(server: Shared, Params(wanted): Params<Wanted>) -> Result<Json<Posture>, Problem> {
    let max_age = if wanted.fresh { Duration::ZERO } else { MAX_AGE };
    let answer = server.ask_worker(PostureJob {}, PostureJob::STEP, max_age).await?;
    Ok(Json(answer.unwrap_or_else(Posture::unverifiable)))
}
