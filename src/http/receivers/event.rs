//! hookprobe's event receiver.

use axum::{
    Extension, Json,
    body::Body,
    http::{HeaderMap, StatusCode},
};
use pitcrew_oncall::intake::{Event, IntakeResponse};
use serde_json::{Value, json};

use super::header;
use crate::{
    http::{Shared, problem::Problem, webhook::WebhookResponse},
    telemetry::About,
};

/// Takes an alert, its recovery or a follow-up from chat: `{source, event_id, level, title, body, fields, is_recovery}`.
#[utoipa::path(post, path = "/hooks/event", tag = "alerts", request_body = Object, responses(
    (status = 200, description = "`{status, reason, sessionKey, runId}`, for a refusal too"),
))]
pub async fn event(server: Shared, headers: HeaderMap, body: Body) -> WebhookResponse {
    let (body, _) = server.read_signed_body(&headers, body).await?;
    let (event, redacted_body) = server.parse_redacted::<Event>(&body)?;
    if let Some(fault) = event.fault() {
        return Err(Problem::malformed(fault));
    }
    let correlation_id = Some(header(&headers, "x-hook-correlation-id")).filter(|id| !id.is_empty());
    let response = server
        .query(async |db| server.intake(db).receive_event(&event, correlation_id, &redacted_body).await)
        .await?;
    Ok((StatusCode::OK, Extension(About(response.turn_id)), Json(in_json(response))))
}

pub fn in_json(IntakeResponse { status, reason, session_key, turn_id, .. }: IntakeResponse) -> Value {
    let optional =
        [("reason", reason), ("sessionKey", session_key), ("runId", turn_id.map(|id| id.to_string()))];
    let mut answer = json!({"status": status});
    for (name, value) in optional.into_iter().filter(|(_, value)| value.is_some()) {
        answer[name] = value.into();
    }
    answer
}
