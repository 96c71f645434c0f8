//! Proposals, and a person's decision on one.

use axum::{Extension, Json, extract::Path};
use pitcrew_oncall::{
    procedure::Step,
    queries::remediations::{self, CommandResult, Remediation, State},
    rules::decisions::{self, Refusal},
    steps_of,
};
use pitcrew_store::RemediationId;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::values::seconds;
use crate::http::{
    Reply, Routes, Server, Shared,
    caller::Caller,
    input::{Input, Params},
    paging::{LONG_PAGE, PageQuery, PagedReply, Paging},
    problem::Problem,
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_remediations))
        .routes(routes!(show_remediation))
        .routes(routes!(approve))
        .routes(routes!(reject))
}

/// A procedure that a run has proposed, and what became of it. Times are seconds since 1970.
#[derive(Serialize, ToSchema)]
struct Proposal {
    id: String,
    session_key: String,
    /// `proposed`, `rejected`, `superseded`, `running`, `executed` or `failed`.
    #[schema(value_type = String)]
    status: State,
    /// The state in `ops.remediations`, which may also be `advice`, `expired` or `outcome_unknown`.
    #[schema(value_type = String)]
    state: State,
    reason: Option<String>,
    steps: Vec<ProposedStep>,
    results: Vec<StepResult>,
    approved_by: Option<String>,
    approved_at: Option<f64>,
    rejected_by: Option<String>,
    note: Option<String>,
    expired: bool,
    /// Whether another remediation of its target or command holds it back.
    cooling: bool,
    cooling_until: Option<f64>,
    /// Why it was approved during a cooldown.
    cooldown_override: Option<String>,
    /// The end of its watch window.
    watch_until: Option<f64>,
    /// `verifying`, `held`, `did_not_hold` or `unknown`.
    outcome: Option<&'static str>,
    outcome_reason: Option<String>,
    created_at: f64,
    expires_at: f64,
    finished_at: Option<f64>,
}

#[derive(Serialize, ToSchema)]
struct ProposedStep {
    action: String,
    command: String,
    target: Option<String>,
    /// `low`, `medium` or `high`.
    risk: &'static str,
    rollback: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct StepResult {
    command: String,
    /// The exit code, which is null while the command runs or if nobody saw it end.
    exit: Option<i32>,
    ms: Option<i64>,
    output: Option<String>,
    worker: String,
}

impl From<Remediation> for Proposal {
    fn from(it: Remediation) -> Self {
        let step = |Step { action, command, target, risk, rollback, .. }| ProposedStep {
            action,
            command,
            target,
            risk: risk.as_str(),
            rollback,
        };
        let result = |CommandResult { command, exit, ms, output, worker }| StepResult {
            command,
            exit,
            ms,
            output,
            worker,
        };
        let steps = steps_of(&it).into_iter().flatten().map(step).collect();
        let (status, outcome) = match it.state {
            State::Expired | State::Advice => (State::Proposed, None),
            State::OutcomeUnknown => (State::Failed, Some("unknown")),
            state => (state, it.outcome.map(Into::into)),
        };
        Self {
            id: it.id.to_string(),
            session_key: it.session_key,
            status,
            state: it.state,
            reason: it.reason,
            steps,
            results: it.results.into_iter().map(result).collect(),
            approved_by: it.approved_by,
            approved_at: it.approved_at.map(seconds),
            rejected_by: it.rejected_by,
            note: it.note,
            expired: it.state == State::Expired,
            cooling: it.cooling_until.is_some(),
            cooling_until: it.cooling_until.map(seconds),
            cooldown_override: it.cooldown_override,
            watch_until: it.watch_until.map(seconds),
            outcome,
            outcome_reason: it.outcome_reason,
            created_at: seconds(it.created_at),
            expires_at: seconds(it.expires_at),
            finished_at: it.finished_at.map(seconds),
        }
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ProposalFilter {
    /// Whether to list only those that await a decision.
    #[serde(default)]
    open: bool,
}

#[derive(Serialize, ToSchema)]
struct Proposals {
    proposals: Vec<Proposal>,
    /// The next page's `before`.
    next: Option<i64>,
}

/// Lists proposals, newest first.
#[utoipa::path(get, path = "/v1/remediations", tag = "remediations", params(PageQuery, ProposalFilter), responses(
    (status = 200, description = "A page, of 100 proposals by default", body = Proposals),
))]
async fn list_remediations(
    server: Shared,
    paging: Paging,
    Params(filter): Params<ProposalFilter>,
) -> PagedReply<Proposals> {
    let cursor = paging.cursor(LONG_PAGE);
    let rows = server
        .query(async |db| remediations::list(db, filter.open, Some(cursor.before), cursor.fetched()).await);
    let page = cursor.page(rows.await?, |row| row.id.0, None);
    let proposals = page.items.into_iter().map(Into::into).collect();
    Ok(paging.answer(page.next, Proposals { proposals, next: page.next }))
}

/// Shows one proposal.
#[utoipa::path(get, path = "/v1/remediations/{id}", tag = "remediations", params(("id" = String, Path)), responses(
    (status = 200, description = "The proposal", body = Proposal),
))]
async fn show_remediation(server: Shared, Path(id): Path<String>) -> Reply<Proposal> {
    let found =
        server.query(async |db| remediations::get(db, id.parse().unwrap_or(RemediationId(0))).await).await?;
    Ok(Json(found.ok_or(Problem::not_found("there is no such proposal"))?.into()))
}

#[derive(Deserialize, ToSchema)]
struct Decision {
    /// Who decides. A named token speaks only for itself.
    by: Option<String>,
    note: Option<String>,
    /// Why it is to run although a cooldown holds it back.
    override_cooldown: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Approved {
    approved: bool,
    id: String,
    /// Always `running`.
    status: &'static str,
}

/// Approves a proposal, which then runs once.
#[utoipa::path(post, path = "/v1/remediations/{id}/approve", tag = "remediations", params(("id" = String, Path)), request_body = Decision, responses(
    (status = 200, description = "It is approved", body = Approved),
    (status = 403, description = "A step is not on the allowlists, or this token delivered the alert"),
    (status = 409, description = "It is decided, superseded, expired, or held by a cooldown"),
))]
async fn approve(
    server: Shared,
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
    Input(decision): Input<Decision>,
) -> Reply<Approved> {
    decide(&server, &caller, &id, true, decision).await?;
    Ok(Json(Approved { approved: true, id, status: "running" }))
}

#[derive(Serialize, ToSchema)]
struct Rejected {
    rejected: bool,
    id: String,
}

/// Rejects a proposal.
#[utoipa::path(post, path = "/v1/remediations/{id}/reject", tag = "remediations", params(("id" = String, Path)), request_body = Decision, responses(
    (status = 200, description = "It is rejected", body = Rejected),
    (status = 409, description = "It is decided or superseded"),
))]
async fn reject(
    server: Shared,
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
    Input(decision): Input<Decision>,
) -> Reply<Rejected> {
    decide(&server, &caller, &id, false, decision).await?;
    Ok(Json(Rejected { rejected: true, id }))
}

async fn decide(
    server: &Server,
    caller: &Caller,
    id: &str,
    approve: bool,
    decision: Decision,
) -> Result<(), Problem> {
    let (id, by) = (id.parse().unwrap_or(RemediationId(0)), caller.acting_as(decision.by.as_deref()));
    let decision = decisions::Decision {
        approve,
        by: &by,
        credential: &caller.credential,
        note: decision.note.as_deref(),
        cooldown_override: decision.override_cooldown.as_deref(),
    };
    match server.query(async |db| server.intake(db).decide(id, decision).await).await? {
        None => Ok(()),
        Some((Refusal::Unknown, reason)) => Err(Problem::not_found(reason)),
        Some((Refusal::NotAllowed | Refusal::OwnAlert, reason)) => Err(Problem::forbidden(reason)),
        Some((_, reason)) => Err(Problem::conflict(reason)),
    }
}
