//! Asking a run, and fetching its answer.

use axum::{
    Extension, Json,
    extract::Path,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use pitcrew_oncall::{intake::Question, queries::runs};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::refusals::{added_turn, no_such_run};
use crate::{
    http::{Reply, Routes, Shared, caller::Caller, input::Input, problem::Problem},
    telemetry::About,
};

const MAX_KEY_CHARS: usize = 400;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(ask))
        .routes(routes!(answer))
        .routes(routes!(continue_run))
        .routes(routes!(stop))
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Message {
    message: String,
    /// The run's key, at `/hooks/agent`. A key that has a run returns that run, and starts nothing.
    session_key: Option<String>,
    /// The turn's time, at most `PITCREW_MAX_TIMEOUT_SECONDS`. 0 means the default.
    timeout_seconds: Option<f64>,
}

impl Message {
    fn question<'a>(&'a self, key: &'a str, caller: &'a Caller) -> Result<Question<'a>, Problem> {
        if self.message.trim().is_empty() {
            return Err(Problem::malformed("message: it is blank"));
        }
        if self.timeout_seconds.is_some_and(|it| it < 0.0) {
            return Err(Problem::malformed("timeoutSeconds: it is negative. Leave it out for the default"));
        }
        let timeout_seconds = self.timeout_seconds.filter(|it| *it > 0.0).map(|it| it.ceil().min(1e9) as u32);
        Ok(Question { key, message: &self.message, by: caller.name.as_deref(), timeout_seconds })
    }
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct TurnStarted {
    /// The id of the turn.
    run_id: String,
    session_key: String,
}

/// Starts a run on a question.
#[utoipa::path(post, path = "/hooks/agent", tag = "runs", request_body = Message, responses(
    (status = 200, description = "The run has its turn", body = TurnStarted),
))]
async fn ask(
    server: Shared,
    Extension(caller): Extension<Caller>,
    Input(message): Input<Message>,
) -> Result<(Extension<About>, Json<TurnStarted>), Problem> {
    let given = message.session_key.clone().filter(|key| !key.trim().is_empty());
    let key = given.unwrap_or_else(|| {
        let id = hex::encode(rand::random::<[u8; 16]>());
        format!("hookprobe:{}-{}-4{}-a{}-{}", &id[..8], &id[8..12], &id[13..16], &id[17..20], &id[20..])
    });
    if key.chars().count() > MAX_KEY_CHARS {
        return Err(Problem::malformed(format!(
            "sessionKey: it is over the limit of {MAX_KEY_CHARS} characters"
        )));
    }
    let question = message.question(&key, &caller)?;
    let turn = server.query(async |db| server.intake(db).ask(question).await).await?;
    Ok((Extension(About(Some(turn))), Json(TurnStarted { run_id: turn.to_string(), session_key: key })))
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct FinalText {
    /// Always true.
    is_final: bool,
    /// The answer, or a JSON report of the turn's failure.
    text: String,
    /// The number of the model's replies.
    message_count: i64,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct StillProcessing {
    /// Always true.
    is_processing: bool,
}

/// Gives the answer of a run's newest turn, failed or not.
#[utoipa::path(get, path = "/sessions/{key}/final", tag = "runs", params(("key" = String, Path)), responses(
    (status = 200, description = "The turn has ended", body = FinalText),
    (status = 202, description = "The turn has not ended", body = StillProcessing),
))]
async fn answer(server: Shared, Path(key): Path<String>) -> Result<Response, Problem> {
    let newest = server.query(async |db| runs::newest_turn(db, &key).await).await?.ok_or_else(no_such_run)?;
    Ok(match newest.text {
        Some(text) => Json(FinalText { is_final: true, text, message_count: newest.replies }).into_response(),
        None => (StatusCode::ACCEPTED, Json(StillProcessing { is_processing: true })).into_response(),
    })
}

/// Continues a run's conversation.
#[utoipa::path(post, path = "/sessions/{key}/continue", tag = "runs", params(("key" = String, Path)), request_body = Message, responses(
    (status = 200, description = "The run has its turn", body = TurnStarted),
    (status = 409, description = "The run is busy"),
))]
async fn continue_run(
    server: Shared,
    Extension(caller): Extension<Caller>,
    Path(key): Path<String>,
    Input(message): Input<Message>,
) -> Reply<TurnStarted> {
    let question = message.question(&key, &caller)?;
    let turn = added_turn(&server.query(async |db| server.intake(db).continue_run(question).await).await?)?;
    Ok(Json(TurnStarted { run_id: turn, session_key: key }))
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct TurnStopping {
    /// Always `stopping`.
    status: &'static str,
    session_key: String,
}

/// Stops a run's turn, which then fails.
#[utoipa::path(post, path = "/sessions/{key}/stop", tag = "runs", params(("key" = String, Path)), responses(
    (status = 200, description = "The turn is being stopped", body = TurnStopping),
    (status = 409, description = "No turn is running"),
))]
async fn stop(server: Shared, caller: Extension<Caller>, Path(key): Path<String>) -> Reply<TurnStopping> {
    let by = caller.acting_as(None);
    match server.query(async |db| runs::stop(db, &key, &by).await).await?.ok_or_else(no_such_run)? {
        true => Ok(Json(TurnStopping { status: "stopping", session_key: key })),
        false => Err(Problem::conflict("no turn of this run is running")),
    }
}
