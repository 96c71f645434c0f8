//! Proposals, and a person's decision on one.

use axum::{Extension, Json, extract::Path};
use pitcrew_oncall::queries::remediations::{self, Refusal, Remediation, State};
use pitcrew_store::RemediationId;
use serde::Deserialize;
use serde_json::{Value, json};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{Reply, params::page_size, seconds};
use crate::http::{
    Routes, Server, Shared,
    auth::Caller,
    input::{Input, Params},
    problem::Problem,
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_remediations))
        .routes(routes!(show_remediation))
        .routes(routes!(approve))
        .routes(routes!(reject))
}

/// Writes a remediation as JSON. `status` keeps to hookprobe's six words, and `state` is that of
/// `ops.remediations`.
fn in_json(it: &Remediation) -> Value {
    let (status, outcome) = match it.state {
        State::Expired => (State::Proposed, None),
        State::OutcomeUnknown => (State::Failed, Some("unknown")),
        state => (state, it.outcome.map(<&str>::from)),
    };
    json!({
        "id": it.id.to_string(),
        "session_key": it.session_key,
        "status": status,
        "state": it.state,
        "reason": it.reason,
        "steps": it.steps,
        "results": it.results,
        "approved_by": it.approved_by,
        "approved_at": seconds(it.approved_at),
        "rejected_by": it.rejected_by,
        "note": it.note,
        "expired": it.state == State::Expired,
        "cooling": it.cooling_until.is_some(),
        "cooling_until": seconds(it.cooling_until),
        "outcome": outcome,
        "outcome_reason": it.outcome_reason,
        "created_at": seconds(it.created_at),
        "expires_at": seconds(it.expires_at),
        "finished_at": seconds(it.finished_at),
    })
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Listing {
    /// 100, and at most 500.
    limit: Option<u32>,
    /// Only those that await a decision.
    open: Option<bool>,
    /// The last `id` of the page before.
    before: Option<i64>,
}

/// Proposals, newest first.
#[utoipa::path(get, path = "/v1/remediations", tag = "remediations", params(Listing), responses((status = 200, description = "`{proposals}`")))]
async fn list_remediations(
    server: Shared,
    Params(Listing { limit, open, before }): Params<Listing>,
) -> Reply {
    let proposals = server
        .query(async |db| remediations::list(db, open.unwrap_or(false), before, page_size(limit)).await)
        .await?;
    Ok(Json(json!({"proposals": proposals.iter().map(in_json).collect::<Vec<_>>()})))
}

/// One proposal.
#[utoipa::path(get, path = "/v1/remediations/{id}", tag = "remediations", params(("id" = String, Path)), responses((status = 200, description = "The proposal")))]
async fn show_remediation(server: Shared, Path(id): Path<String>) -> Reply {
    let found =
        server.query(async |db| remediations::get(db, id.parse().unwrap_or(RemediationId(0))).await).await?;
    Ok(Json(in_json(&found.ok_or(Problem::not_found("there is no such proposal"))?)))
}

#[derive(Deserialize, ToSchema)]
struct Decision {
    /// Who decides. A named token speaks only for itself.
    by: Option<String>,
    note: Option<String>,
}

/// Approves a proposal, which then runs once.
#[utoipa::path(post, path = "/v1/remediations/{id}/approve", tag = "remediations", params(("id" = String, Path)), request_body = Decision, responses(
    (status = 200, description = "`{approved, id, status}`"),
    (status = 403, description = "A step is not on the allowlists"),
    (status = 409, description = "It is decided, superseded, expired, or held by a cooldown"),
))]
async fn approve(
    server: Shared,
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
    Input(decision): Input<Decision>,
) -> Reply {
    decide(&server, &caller, &id, true, decision).await?;
    Ok(Json(json!({"approved": true, "id": id, "status": State::Running})))
}

/// Rejects a proposal.
#[utoipa::path(post, path = "/v1/remediations/{id}/reject", tag = "remediations", params(("id" = String, Path)), request_body = Decision, responses(
    (status = 200, description = "`{rejected, id}`"),
    (status = 409, description = "It is decided or superseded"),
))]
async fn reject(
    server: Shared,
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
    Input(decision): Input<Decision>,
) -> Reply {
    decide(&server, &caller, &id, false, decision).await?;
    Ok(Json(json!({"rejected": true, "id": id})))
}

async fn decide(
    server: &Server,
    caller: &Caller,
    id: &str,
    approve: bool,
    decision: Decision,
) -> Result<(), Problem> {
    let (id, by) = (id.parse().unwrap_or(RemediationId(0)), caller.acting_as(decision.by.as_deref()));
    match server
        .query(async |db| server.intake(db).decide(id, approve, &by, decision.note.as_deref()).await)
        .await?
    {
        None => Ok(()),
        Some((Refusal::Unknown, reason)) => Err(Problem::not_found(reason)),
        Some((Refusal::NotAllowed, reason)) => Err(Problem::forbidden(reason)),
        Some((_, reason)) => Err(Problem::conflict(reason)),
    }
}
