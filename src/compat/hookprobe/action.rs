//! The receiver of actions: a button that a person pressed under a report.

use axum::{
    Json,
    body::Body,
    http::{HeaderMap, StatusCode},
};
use pitcrew_oncall::{
    intake::{Button, ButtonPress, IntakeResponse, RulingChoice},
    queries::deliveries,
};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{
    event::HookReceipt,
    values::{Scalar, text},
};
use crate::{
    http::{Routes, Shared, problem::Problem},
    posture::hash,
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(action))
}

#[derive(Deserialize, ToSchema)]
struct ActionBody {
    action: Action,
    /// The run's session key or work id.
    correlation_id: Option<Scalar>,
    event_id: Option<Scalar>,
    actor: Option<Scalar>,
    /// The time of the press, which tells it from a repeat of its delivery.
    at: Option<Scalar>,
}

#[derive(Deserialize, ToSchema)]
struct Action {
    /// `followup`, `approve`, `remember`, `useful` or `useless`.
    kind: String,
    params: Option<ActionParams>,
}

#[derive(Deserialize, ToSchema)]
struct ActionParams {
    /// What a `followup` asks.
    prompt: Option<String>,
    /// The id of what is approved or remembered.
    #[serde(rename = "ref")]
    reference: Option<Scalar>,
}

impl ActionBody {
    fn reference(&self) -> Option<&str> {
        text(&self.action.params.as_ref()?.reference)
    }

    /// Returns a key that is equal when one press is delivered again, or `None` if the press has no time to
    /// tell it from another.
    fn key(&self) -> Option<String> {
        let (correlation_id, event_id) = (text(&self.correlation_id), text(&self.event_id));
        let parts = json!([correlation_id, event_id, self.action.kind, self.reference(), text(&self.at)?]);
        Some(hash(parts.to_string()))
    }

    /// Says which button was pressed, or why that is not clear.
    fn button(&self) -> Result<Button<'_>, &'static str> {
        let id = self.reference().and_then(|id| id.parse::<i64>().ok()).unwrap_or(0);
        let prompt = self.action.params.as_ref().and_then(|it| it.prompt.as_deref());
        match self.action.kind.as_str() {
            "approve" => Ok(Button::Approve(id.into())),
            "remember" => Ok(Button::Remember(id)),
            "useful" => Ok(Button::Rule(RulingChoice::Useful)),
            "useless" => Ok(Button::Rule(RulingChoice::Useless)),
            "followup" => prompt
                .filter(|it| !it.trim().is_empty())
                .map(Button::FollowUp)
                .ok_or("action.params.prompt is missing or blank"),
            _ => Err("action.kind should be followup, approve, remember, useful or useless"),
        }
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
struct ActionReceipt {
    #[serde(flatten)]
    receipt: HookReceipt,
    kind: String,
    /// Present, and true, if this press was delivered before and this is the answer that it got then.
    #[serde(skip_serializing_if = "Option::is_none")]
    duplicate: Option<bool>,
}

/// Takes the press of a button under a report.
#[utoipa::path(post, path = "/hooks/action", tag = "alerts", request_body = ActionBody, responses(
    (status = 202, description = "What came of it, which may be a refusal", body = ActionReceipt),
))]
async fn action(
    server: Shared,
    headers: HeaderMap,
    body: Body,
) -> Result<(StatusCode, Json<ActionReceipt>), Problem> {
    let (body, caller) = server.read_action(&headers, body).await?;
    let body: ActionBody = server.parse(&body)?;
    let (key, actor) = (body.key(), text(&body.actor));
    let credential = caller.as_ref().map_or("", |caller| &caller.credential);
    let by = caller.as_ref().map(|caller| caller.acting_as(actor));
    let receipt = server.query(async |db| {
        if let Some(key) = &key
            && let Some(earlier) = deliveries::earlier_answer(db, key).await?
        {
            let earlier =
                serde_json::from_value(earlier).map_err(|error| sqlx::Error::Decode(error.into()))?;
            return Ok(ActionReceipt { duplicate: Some(true), ..earlier });
        }
        let response = match body.button() {
            Ok(button) => {
                let (correlation_id, event_id) = (text(&body.correlation_id), text(&body.event_id));
                let (key, by) = (key.as_deref(), by.as_deref());
                server
                    .intake(db)
                    .press(ButtonPress { button, correlation_id, event_id, actor, key, by, credential })
                    .await?
            }
            Err(fault) => IntakeResponse::skipped(fault),
        };
        let took_effect = response.status.took_effect();
        let kind = server.redactor.redact(&body.action.kind).chars().take(100).collect();
        let receipt = ActionReceipt { receipt: response.into(), kind, duplicate: None };
        if let Some(key) = &key {
            deliveries::keep_answer(db, key, &json!(receipt), took_effect).await?;
        }
        Ok(receipt)
    });
    Ok((StatusCode::ACCEPTED, Json(receipt.await?)))
}
