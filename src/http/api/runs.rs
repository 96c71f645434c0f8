//! Runs: the list, one in full, a retry and a ruling.

use axum::{Extension, Json, extract::Path};
use pitcrew_oncall::intake::{RulingChoice, Scalar};
use pitcrew_oncall::queries::runs::{self, Cause, Run, Turn};
use pitcrew_store::RunId;
use serde::Deserialize;
use serde_json::{Value, json};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{Reply, params::page_size, seconds, sessions::accepted};
use crate::http::{
    Routes, Server, Shared,
    auth::Caller,
    input::{Input, Params},
    problem::Problem,
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_runs))
        .routes(routes!(show_run))
        .routes(routes!(retry_run))
        .routes(routes!(rule))
}

pub fn no_such_run() -> Problem {
    Problem::not_found("no run has this session key")
}

async fn find(server: &Server, key: &str) -> Result<Run, Problem> {
    server.query(async |db| runs::by_key(db, key).await).await?.ok_or_else(no_such_run)
}

fn in_brief(run: &Run) -> Value {
    let mut meta = run.meta.clone();
    meta.extend(
        [
            ("source", json!(run.source)),
            ("title", json!(run.title)),
            ("level", json!(run.level)),
            ("work_id", json!(run.work_id)),
        ]
        .map(|(name, value)| (name.into(), value)),
    );
    json!({
        "id": run.id,
        "session_key": run.session_key,
        "run_id": run.job_id.to_string(),
        "status": run.state,
        "title": run.title,
        "summary": run.summary,
        "verified": run.verified,
        "error": run.reason,
        "cost_usd": run.cost_usd,
        "created_at": seconds(run.created_at),
        "finished_at": seconds(run.finished_at),
        "recovered_at": seconds(run.recovered_at),
        "refires": run.refires,
        "return_status": run.return_status,
        "meta": meta,
        "ruling": run.ruling,
        "turn_count": run.turns,
    })
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Listing {
    /// 100, and at most 500.
    limit: Option<u32>,
    /// Only those with an answer and no ruling.
    #[param(value_type = Option<bool>)]
    unruled: Option<Scalar>,
    /// The last `id` of the page before.
    before: Option<i64>,
}

/// Runs, newest first, without their text.
#[utoipa::path(get, path = "/v1/runs", tag = "runs", params(Listing), responses((status = 200, description = "An array")))]
async fn list_runs(server: Shared, Params(listing): Params<Listing>) -> Reply {
    let unruled = listing.unruled.as_ref().is_some_and(Scalar::is_true);
    let runs = server
        .query(async |db| runs::list(db, unruled, listing.before, page_size(listing.limit)).await)
        .await?;
    Ok(Json(runs.iter().map(in_brief).collect()))
}

/// A run with its turns and gaps. `text` is its newest answer, which a failed turn does not erase.
#[utoipa::path(get, path = "/v1/runs/{key}", tag = "runs", params(("key" = String, Path)), responses((status = 200, description = "The run")))]
async fn show_run(server: Shared, Path(key): Path<String>) -> Reply {
    let run = find(&server, &key).await?;
    let (turns, gaps) = server
        .query(async |db| Ok((runs::turns(db, run.id).await?, runs::gaps_of(db, run.id).await?)))
        .await?;
    let of_turn = |turn: &Turn| {
        json!({
            "run_id": turn.job_id.to_string(),
            "cause": turn.cause,
            "sender": turn.sender,
            "message": turn.message,
            "text": turn.text,
            "error": turn.error,
            "cost_usd": turn.cost_usd,
            "verified": turn.verified,
            "evidence": turn.evidence,
            "notes": turn.notes,
            "verdict": turn.verdict,
        })
    };
    let (mut whole, shown) = (in_brief(&run), runs::answer(&turns).or(turns.last()));
    whole["text"] = shown.and_then(|turn| turn.text.as_deref()).unwrap_or_default().into();
    whole["model"] = json!(shown.map(|turn| &turn.model));
    whole["turns"] = turns.iter().map(of_turn).collect();
    whole["gaps"] = json!(gaps);
    Ok(Json(whole))
}

#[derive(Deserialize, ToSchema)]
struct Retry {
    by: Option<String>,
}

/// Carries a failed turn on from its last finished step. No budget holds it.
#[utoipa::path(post, path = "/v1/runs/{key}/retry", tag = "runs", params(("key" = String, Path)), request_body = Retry, responses(
    (status = 200, description = "`{status, sessionKey, runId, resumed, attempt}`"),
    (status = 400, description = "Its last turn did not fail"),
    (status = 409, description = "The run is busy"),
))]
async fn retry_run(
    server: Shared,
    Extension(caller): Extension<Caller>,
    Path(key): Path<String>,
    Input(retry): Input<Retry>,
) -> Reply {
    let by = caller.acting_as(retry.by.as_deref());
    let added = server.query(async |db| server.intake(db).retry(&key, &by).await).await?;
    let turn = accepted(&added)?;
    let mut turns = server.query(async |db| runs::turns(db, added.run_id.unwrap_or(RunId(0))).await).await?;
    turns.retain(|turn| Some(turn.job_id) < added.turn_id);
    let resumed = turns.iter().any(|turn| turn.replies > 0);
    let attempt = 2 + turns.iter().rev().take_while(|turn| turn.cause == Cause::Retry).count();
    Ok(Json(
        json!({"status": "retrying", "sessionKey": key, "runId": turn, "resumed": resumed, "attempt": attempt}),
    ))
}

#[derive(Deserialize, ToSchema)]
struct Word {
    /// `useful`, `useless` or `clear`.
    #[schema(value_type = String)]
    ruling: RulingChoice,
    by: Option<String>,
}

/// Says whether a report was right. A useful one becomes the draft of a runbook.
#[utoipa::path(post, path = "/v1/runs/{key}/ruling", tag = "runs", params(("key" = String, Path)), request_body = Word, responses(
    (status = 200, description = "`{ruling, consequence}`"),
))]
async fn rule(
    server: Shared,
    Extension(caller): Extension<Caller>,
    Path(key): Path<String>,
    Input(word): Input<Word>,
) -> Reply {
    let (run, by) = (find(&server, &key).await?, caller.acting_as(word.by.as_deref()));
    let consequence = server.query(async |db| server.intake(db).rule(&run, word.ruling, &by).await).await?;
    Ok(Json(json!({"ruling": word.ruling, "consequence": consequence})))
}
