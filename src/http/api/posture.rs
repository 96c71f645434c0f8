//! What a run can reach, and whether its credentials are read-only.

use std::time::Duration;

use axum::Json;
use chrono::{DateTime, Utc};
use pitcrew_oncall::{Posture, PostureJob};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use crate::http::{Reply, Routes, Shared, input::Params, problem::Problem};

const MAX_AGE: Duration = Duration::from_secs(120);

pub fn routes() -> Routes {
    Routes::new().routes(routes!(posture))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct PostureQuery {
    /// Check again, even if there is an answer from the last two minutes.
    #[serde(default)]
    fresh: bool,
}

/// What a run can reach, and whether its credentials only read.
#[derive(Serialize, Deserialize, ToSchema)]
struct RunPosture {
    checked_at: DateTime<Utc>,
    bash_guard: String,
    /// `readonly-confirmed`, `wider-than-declared`, `unverifiable` or `no-credentials`.
    verdict: String,
    kube: CredentialFinding,
    aws: CredentialFinding,
    /// What a run can reach. It is null if no worker has answered.
    reach: Option<RunReach>,
}

/// What one provider said of the credentials.
#[derive(Serialize, Deserialize, ToSchema)]
struct CredentialFinding {
    verdict: String,
    /// The contexts or ARNs that were asked about.
    identities: Vec<String>,
    /// What they may do, and should not.
    allowed: Vec<String>,
    /// Why a question went unanswered.
    errors: Vec<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
struct RunReach {
    hosts: Vec<String>,
    forwards: Vec<String>,
    variables: Vec<String>,
    missing_variables: Vec<String>,
    files: Vec<String>,
    prometheus: Option<String>,
    mcp_tools: Vec<String>,
    mcp_errors: Vec<String>,
}

/// Says what a run can reach, and asks Kubernetes and AWS whether its credentials can write or read secrets.
#[utoipa::path(get, path = "/v1/posture", tag = "runs", params(PostureQuery), responses(
    (status = 200, description = "The posture", body = RunPosture),
))]
async fn posture(server: Shared, Params(query): Params<PostureQuery>) -> Reply<RunPosture> {
    let max_age = if query.fresh { Duration::ZERO } else { MAX_AGE };
    let answer = server.ask_worker(PostureJob {}, PostureJob::STEP, max_age).await?;
    let posture =
        answer.or_else(|cause| serde_json::from_value(serde_json::to_value(Posture::unverifiable(cause))?));
    posture.map(Json).map_err(|error| Problem::internal().because(error.to_string()))
}
