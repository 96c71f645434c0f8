//! Asking a run, and fetching its answer.

use axum::{Extension, Json, extract::Path, http::StatusCode};
use pitcrew_oncall::intake::{Question, refusal};
use pitcrew_oncall::queries::runs::{
    self,
    intake::{self, Added, Verdict},
};
use serde::Deserialize;
use serde_json::{Value, json};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{Reply, runs::no_such_run};
use crate::{
    http::{Routes, Shared, auth::Caller, input::Input, problem::Problem, webhook::WebhookResponse},
    telemetry::About,
};

const MAX_KEY_CHARS: usize = 400;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(ask)).routes(routes!(answer)).routes(routes!(carry_on)).routes(routes!(stop))
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Message {
    message: String,
    /// For `/hooks/agent`. A key that has a run returns that run, and starts nothing.
    session_key: Option<String>,
    /// Held to `PITCREW_MAX_TIMEOUT_SECONDS`. 0 means the default.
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

/// Starts a run on a question.
#[utoipa::path(post, path = "/hooks/agent", tag = "runs", request_body = Message, responses(
    (status = 200, description = "`{runId, sessionKey}`"),
))]
async fn ask(
    server: Shared,
    Extension(caller): Extension<Caller>,
    Input(message): Input<Message>,
) -> WebhookResponse {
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
    Ok((
        StatusCode::OK,
        Extension(About(Some(turn))),
        Json(json!({"runId": turn.to_string(), "sessionKey": key})),
    ))
}

/// The answer of a run's newest turn, failed or not.
#[utoipa::path(get, path = "/sessions/{key}/final", tag = "runs", params(("key" = String, Path)), responses(
    (status = 200, description = "`{isFinal, text, messageCount}`"),
    (status = 202, description = "`{isProcessing}`"),
))]
async fn answer(server: Shared, Path(key): Path<String>) -> Result<(StatusCode, Json<Value>), Problem> {
    let newest = server.query(async |db| runs::newest_turn(db, &key).await).await?.ok_or_else(no_such_run)?;
    Ok(match newest.text {
        Some(text) => {
            (StatusCode::OK, Json(json!({"isFinal": true, "text": text, "messageCount": newest.replies})))
        }
        None => (StatusCode::ACCEPTED, Json(json!({"isProcessing": true}))),
    })
}

/// Continues a run's conversation.
#[utoipa::path(post, path = "/sessions/{key}/continue", tag = "runs", params(("key" = String, Path)), request_body = Message, responses(
    (status = 200, description = "`{runId, sessionKey}`"),
    (status = 409, description = "The run is busy"),
))]
async fn carry_on(
    server: Shared,
    Extension(caller): Extension<Caller>,
    Path(key): Path<String>,
    Input(message): Input<Message>,
) -> Reply {
    let question = message.question(&key, &caller)?;
    let turn = accepted(&server.query(async |db| server.intake(db).carry_on(question).await).await?)?;
    Ok(Json(json!({"runId": turn, "sessionKey": key})))
}

/// The new turn's id.
pub fn accepted(added: &Added) -> Result<Option<String>, Problem> {
    match (added.verdict, refusal(added.verdict)) {
        (_, None) => Ok(added.turn_id.map(|id| id.to_string())),
        (Verdict::Unknown, _) => Err(no_such_run()),
        (Verdict::Busy, Some(reason)) => Err(Problem::conflict(reason)),
        (_, Some(reason)) => Err(Problem::malformed(reason)),
    }
}

/// Stops a run's turn, which then fails.
#[utoipa::path(post, path = "/sessions/{key}/stop", tag = "runs", params(("key" = String, Path)), responses(
    (status = 200, description = "`{status, sessionKey}`"),
    (status = 409, description = "No turn is running"),
))]
async fn stop(server: Shared, caller: Extension<Caller>, Path(key): Path<String>) -> Reply {
    let by = caller.acting_as(None);
    match server.query(async |db| intake::stop(db, &key, &by).await).await?.ok_or_else(no_such_run)? {
        true => Ok(Json(json!({"status": "stopping", "sessionKey": key}))),
        false => Err(Problem::conflict("no turn of this run is running")),
    }
}
