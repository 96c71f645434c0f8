//! Runs: the list, one in full, a retry and a ruling.

use axum::{Extension, Json, extract::Path};
use pitcrew_oncall::{
    intake::{RulingChoice, RulingResult},
    queries::runs::{self, Cause, Ruling, Run, State, Turn},
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{
    refusals::{added_turn, no_such_run},
    values::{Scalar, seconds},
};
use crate::http::{
    Reply, Routes, Server, Shared,
    api::board::RunGap,
    caller::Caller,
    input::{Input, Params},
    paging::{LONG_PAGE, PageQuery, PagedReply, Paging},
    problem::Problem,
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_runs))
        .routes(routes!(show_run))
        .routes(routes!(retry_run))
        .routes(routes!(rule))
}

async fn find(server: &Server, key: &str) -> Result<Run, Problem> {
    server.query(async |db| runs::by_key(db, key).await).await?.ok_or_else(no_such_run)
}

/// A run without its text. Times are seconds since 1970.
#[derive(Serialize, ToSchema)]
struct RunSummary {
    id: i64,
    session_key: String,
    /// The id of its newest turn.
    run_id: String,
    /// `running`, `completed` or `failed`.
    #[schema(value_type = String)]
    status: State,
    title: String,
    summary: Option<String>,
    /// Whether its newest answer passed the evidence check. It is null if that cites nothing.
    verified: Option<bool>,
    error: Option<String>,
    /// Its cost, which is null if that of any model turn is unknown.
    cost_usd: Option<f64>,
    /// Whether a price or some usage was unknown, or a request failed.
    cost_is_estimate: bool,
    created_at: f64,
    finished_at: Option<f64>,
    /// Whether any of its alerts still fires. It is null for a question or a task.
    is_firing: Option<bool>,
    /// Why its newest turn cannot go on, such as a model that is down.
    waits_for: Option<String>,
    recovered_at: Option<f64>,
    refires: i32,
    /// `pending`, `delivered`, `undelivered` or `no_address`.
    return_status: Option<String>,
    /// Its `source`, `title`, `level` and `work_id`, and what its caller wants back with each report.
    #[schema(value_type = Object)]
    meta: Map<String, Value>,
    /// `useful` or `useless`.
    #[schema(value_type = Option<String>)]
    ruling: Option<Ruling>,
    turn_count: i64,
}

impl From<Run> for RunSummary {
    fn from(mut run: Run) -> Self {
        run.meta.extend([
            ("source".into(), run.source.into()),
            ("title".into(), run.title.clone().into()),
            ("level".into(), run.level.into()),
            ("work_id".into(), run.work_id.into()),
        ]);
        Self {
            id: run.id.0,
            session_key: run.session_key,
            run_id: run.job_id.to_string(),
            status: run.state,
            title: run.title,
            summary: run.summary,
            verified: run.verified,
            error: run.reason,
            cost_usd: run.cost_usd,
            cost_is_estimate: run.cost_is_estimate,
            created_at: seconds(run.created_at),
            finished_at: run.finished_at.map(seconds),
            is_firing: run.is_firing,
            waits_for: run.waits_for,
            recovered_at: run.recovered_at.map(seconds),
            refires: run.refires,
            return_status: run.return_status,
            meta: run.meta,
            ruling: run.ruling,
            turn_count: run.turns,
        }
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct RunFilter {
    /// Whether to list only the runs with an answer and no ruling.
    #[param(value_type = Option<bool>)]
    unruled: Option<Scalar>,
}

/// Lists runs, newest first.
#[utoipa::path(get, path = "/v1/runs", tag = "runs", params(PageQuery, RunFilter), responses(
    (status = 200, description = "A page, of 100 runs by default. The header `Link` leads to the next", body = Vec<RunSummary>),
))]
async fn list_runs(
    server: Shared,
    paging: Paging,
    Params(filter): Params<RunFilter>,
) -> PagedReply<Vec<RunSummary>> {
    let (cursor, unruled) = (paging.cursor(LONG_PAGE), filter.unruled.as_ref().is_some_and(Scalar::is_true));
    let runs = server.query(async |db| runs::list(db, unruled, Some(cursor.before), cursor.fetched()).await);
    let page = cursor.page(runs.await?, |run| run.id.0, None);
    Ok(paging.answer(page.next, page.items.into_iter().map(Into::into).collect()))
}

#[derive(Serialize, ToSchema)]
struct RunDetail {
    #[serde(flatten)]
    summary: RunSummary,
    /// Its newest answer, which a failed turn does not erase.
    text: String,
    /// The answers before that one, oldest first.
    previous_texts: Vec<String>,
    model: Option<String>,
    turns: Vec<RunTurn>,
    gaps: Vec<RunGap>,
}

/// One message to a run, and its answer.
#[derive(Serialize, ToSchema)]
struct RunTurn {
    /// The id of the turn.
    run_id: String,
    /// `opening`, `continue`, `follow_up`, `refire`, `new_alert` or `retry`.
    #[schema(value_type = String)]
    cause: Cause,
    sender: Option<String>,
    message: String,
    text: Option<String>,
    error: Option<String>,
    cost_usd: Option<f64>,
    verified: Option<bool>,
    /// The commands that it cites and that ran.
    evidence: Option<Vec<String>>,
    notes: Option<Vec<String>>,
    verdict: Option<String>,
}

impl From<Turn> for RunTurn {
    fn from(turn: Turn) -> Self {
        let Turn {
            job_id,
            cause,
            sender,
            message,
            text,
            error,
            cost_usd,
            verified,
            evidence,
            notes,
            verdict,
            ..
        } = turn;
        Self {
            run_id: job_id.to_string(),
            cause,
            sender,
            message,
            text,
            error,
            cost_usd,
            verified,
            evidence,
            notes,
            verdict,
        }
    }
}

/// Shows a run, with its turns and gaps.
#[utoipa::path(get, path = "/v1/runs/{key}", tag = "runs", params(("key" = String, Path)), responses(
    (status = 200, description = "The run", body = RunDetail),
))]
async fn show_run(server: Shared, Path(key): Path<String>) -> Reply<RunDetail> {
    let run = find(&server, &key).await?;
    let (turns, gaps) = server
        .query(async |db| Ok((runs::turns(db, run.id).await?, runs::gaps_of(db, run.id).await?)))
        .await?;
    let shown = runs::answer(&turns).or(turns.last());
    let earlier =
        turns.iter().filter(|turn| turn.error.is_none() && shown.is_some_and(|it| turn.job_id < it.job_id));
    Ok(Json(RunDetail {
        previous_texts: earlier.filter_map(|turn| turn.text.clone()).collect(),
        summary: run.into(),
        text: shown.and_then(|turn| turn.text.clone()).unwrap_or_default(),
        model: shown.and_then(|turn| turn.model.clone()),
        turns: turns.into_iter().map(Into::into).collect(),
        gaps: gaps.into_iter().map(Into::into).collect(),
    }))
}

#[derive(Deserialize, ToSchema)]
struct RetryBody {
    /// Who asks. A named token speaks only for itself.
    by: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct TurnRetrying {
    /// Always `retrying`.
    status: &'static str,
    session_key: String,
    /// The id of the new turn.
    run_id: String,
    /// Whether the model had replied before, so that the turn does not begin anew.
    resumed: bool,
    attempt: usize,
}

/// Carries a failed turn on from its last finished step. No budget holds it.
#[utoipa::path(post, path = "/v1/runs/{key}/retry", tag = "runs", params(("key" = String, Path)), request_body = RetryBody, responses(
    (status = 200, description = "The run has a new turn", body = TurnRetrying),
    (status = 400, description = "Its last turn did not fail"),
    (status = 409, description = "The run is busy"),
))]
async fn retry_run(
    server: Shared,
    Extension(caller): Extension<Caller>,
    Path(key): Path<String>,
    Input(retry): Input<RetryBody>,
) -> Reply<TurnRetrying> {
    let by = caller.acting_as(retry.by.as_deref());
    let added = server.query(async |db| server.intake(db).retry(&key, &by).await).await?;
    let (run_id, run) = (added_turn(&added)?, added.run_id.ok_or_else(no_such_run)?);
    let mut turns = server.query(async |db| runs::turns(db, run).await).await?;
    turns.retain(|turn| Some(turn.job_id) < added.turn_id);
    let resumed = turns.iter().any(|turn| turn.replies > 0);
    let attempt = 2 + turns.iter().rev().take_while(|turn| turn.cause == Cause::Retry).count();
    Ok(Json(TurnRetrying { status: "retrying", session_key: key, run_id, resumed, attempt }))
}

#[derive(Deserialize, ToSchema)]
struct RulingBody {
    /// `useful`, `useless` or `clear`.
    #[schema(value_type = String)]
    ruling: RulingChoice,
    /// Who rules. A named token speaks only for itself.
    by: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct RulingRecorded {
    #[schema(value_type = String)]
    ruling: RulingChoice,
    /// What follows from it.
    consequence: String,
    /// The name of the runbook that was drafted.
    runbook: Option<String>,
}

/// Says whether a report was right. A useful one becomes the draft of a runbook.
#[utoipa::path(post, path = "/v1/runs/{key}/ruling", tag = "runs", params(("key" = String, Path)), request_body = RulingBody, responses(
    (status = 200, description = "The ruling is recorded", body = RulingRecorded),
))]
async fn rule(
    server: Shared,
    Extension(caller): Extension<Caller>,
    Path(key): Path<String>,
    Input(RulingBody { ruling, by }): Input<RulingBody>,
) -> Reply<RulingRecorded> {
    let (run, by) = (find(&server, &key).await?, caller.acting_as(by.as_deref()));
    let RulingResult { consequence, runbook } =
        server.query(async |db| server.intake(db).rule(&run, ruling, &by).await).await?;
    Ok(Json(RulingRecorded { ruling, consequence, runbook }))
}
