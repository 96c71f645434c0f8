//! hookprobe's action receiver.

use axum::{
    Json,
    body::Body,
    http::{HeaderMap, StatusCode},
};
use pitcrew_oncall::intake::Action;
use pitcrew_oncall::queries::runs::intake;

use super::event::in_json;
use crate::http::{Shared, problem::Problem};

/// Takes the press of a button under a report: `{action: {kind, params}, correlation_id, event_id, actor, at}`.
#[utoipa::path(post, path = "/hooks/action", tag = "alerts", request_body = Object, responses(
    (status = 202, description = "`{status, kind, reason}`, for a refusal too. A repeat gets the same, with `duplicate`"),
))]
pub async fn action(
    server: Shared,
    headers: HeaderMap,
    body: Body,
) -> Result<(StatusCode, Json<serde_json::Value>), Problem> {
    let (body, caller) = server.read_signed_body(&headers, body).await?;
    let action: Action = server.parse(&body)?;
    let (key, by) = (action.key(), caller.map(|caller| caller.acting_as(action.actor())));
    let answer = server.query(async |db| {
        if let Some(key) = &key
            && let Some(mut answer) = intake::earlier_answer(db, key).await?
        {
            answer["duplicate"] = true.into();
            return Ok(answer);
        }
        let (response, took_effect) = server.intake(db).act(&action, by.as_deref()).await?;
        let mut answer = in_json(response);
        answer["kind"] = server.redactor.redact(action.kind()).chars().take(100).collect::<String>().into();
        if let Some(key) = &key {
            intake::keep_answer(db, key, &answer, took_effect).await?;
        }
        Ok(answer)
    });
    Ok((StatusCode::ACCEPTED, Json(answer.await?)))
}
