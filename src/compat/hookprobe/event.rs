//! The receiver of events: an alert, its recovery, or a follow-up from chat.

use axum::{Extension, Json, body::Body, http::HeaderMap};
use pitcrew_oncall::intake::{Event, EventKind, IntakeResponse, IntakeStatus};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::values::Scalar;
use crate::{
    http::{
        Routes, Shared,
        auth::{header, no_sender},
        problem::Problem,
    },
    telemetry::About,
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(event))
}

#[derive(Deserialize, ToSchema)]
struct EventBody {
    source: Option<String>,
    event_id: Option<Scalar>,
    level: Option<String>,
    title: Option<String>,
    body: Option<String>,
    /// Any details. `kind` may be `task`, `brief` or `follow_up`.
    #[schema(value_type = Option<Object>)]
    fields: Option<Map<String, Value>>,
    is_recovery: Option<Scalar>,
    /// A value that comes back with each report.
    reference: Option<Scalar>,
}

impl EventBody {
    fn field(&self, name: &str) -> Option<String> {
        let Scalar(text) = self.fields.as_ref()?.get(name)?.clone().try_into().ok()?;
        Some(text).filter(|text| !text.trim().is_empty())
    }

    /// Says what kind of event this is, or what it lacks.
    fn kind(&self) -> Result<EventKind, &'static str> {
        let is_blank = |text: &Option<String>| text.as_deref().unwrap_or_default().trim().is_empty();
        if self.is_recovery.as_ref().is_some_and(|flag| !flag.is_true() && !flag.is_false()) {
            return Err("is_recovery: it should be true or false");
        }
        let is_recovery =
            self.is_recovery.iter().chain(&self.field("is_recovery").map(Scalar)).any(Scalar::is_true);
        match self.field("kind").as_deref() {
            Some("follow_up") if is_blank(&self.body) => Err("body: a follow-up needs its message here"),
            Some("follow_up") => Ok(EventKind::FollowUp {
                session_key: self.field("session").unwrap_or_default(),
                message_id: self.field("message_id"),
            }),
            _ if is_recovery => Ok(EventKind::Recovery),
            _ if is_blank(&self.title) => Err("title: it is missing or blank"),
            Some("task") => Ok(EventKind::Task),
            Some("brief") if !is_blank(&self.body) => Ok(EventKind::Prompt),
            _ => Ok(EventKind::Alert),
        }
    }

    fn into_event(self, correlation_id: Option<&str>) -> Result<Event, &'static str> {
        Ok(Event {
            kind: self.kind()?,
            sender: self.field("sender"),
            thread_root: self.field("thread_root"),
            work_id: self.field("work_id").or(correlation_id.map(Into::into)),
            correlation_id: correlation_id.map(Into::into),
            source: self.source,
            id: self.event_id.map(|it| it.0),
            level: self.level,
            title: self.title.unwrap_or_default(),
            body: self.body.unwrap_or_default(),
            fields: self.fields.unwrap_or_default(),
            reference: self.reference.map(|it| it.0),
        })
    }
}

/// What came of an event or an action.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct HookReceipt {
    /// For an event: `accepted`, `coalesced`, `verified`, `skipped`, `refused`, `already_done`, `busy` or
    /// `declined`. For an action also `approved`, `remembered` or `recorded`.
    #[schema(value_type = String)]
    status: IntakeStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    session_key: Option<String>,
    /// The id of the run's turn.
    #[serde(skip_serializing_if = "Option::is_none")]
    run_id: Option<String>,
}

impl From<IntakeResponse> for HookReceipt {
    fn from(IntakeResponse { status, reason, session_key, turn_id, .. }: IntakeResponse) -> Self {
        Self { status, reason, session_key, run_id: turn_id.map(|id| id.to_string()) }
    }
}

/// Takes an alert, its recovery or a follow-up from chat.
#[utoipa::path(post, path = "/hooks/event", tag = "alerts", request_body = EventBody, responses(
    (status = 200, description = "What came of it, which may be a refusal", body = HookReceipt),
))]
async fn event(
    server: Shared,
    headers: HeaderMap,
    body: Body,
) -> Result<(Extension<About>, Json<HookReceipt>), Problem> {
    let (body, caller) = server.read_event(&headers, body).await?;
    let (body, redacted_body) = server.parse_redacted::<EventBody>(&body)?;
    let correlation_id = header(&headers, "x-hook-correlation-id").filter(|id| !id.is_empty());
    let event = body.into_event(correlation_id).map_err(Problem::malformed)?;
    let credential = match (caller, &event.kind) {
        (Some(caller), EventKind::FollowUp { .. }) => no_sender(caller)?.credential,
        (Some(caller), _) => caller.credential,
        (None, _) => "an unsigned request".into(),
    };
    let response = server
        .query(async |db| server.intake(db).receive_event(&event, &credential, &redacted_body).await)
        .await?;
    Ok((Extension(About(response.turn_id)), Json(response.into())))
}
