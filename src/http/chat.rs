//! Slack's and PagerDuty's receivers. Each stores what it is sent, and leaves the rest to a worker.

use axum::{Json, body::Body, http::HeaderMap};
use chrono::Utc;
use pitcrew_oncall::{
    pagerduty,
    signature::{verify_pagerduty, verify_slack},
    slack,
};
use secrecy::ExposeSecret;
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{Reply, Routes, Shared, auth::header, input::read_body, problem::Problem};
use crate::config::Rotating;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(from_slack)).routes(routes!(from_pagerduty))
}

#[derive(Serialize, ToSchema)]
struct SlackAnswer {
    /// Present when Slack checks the address.
    #[serde(skip_serializing_if = "Option::is_none")]
    challenge: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct PagerDutyAnswer {
    /// Whether the event is of a kind that Pitcrew acts on.
    accepted: bool,
}

fn verify(
    secrets: Option<&Rotating>,
    cure: &str,
    check: impl Fn(&str) -> Result<(), &'static str>,
) -> Result<(), Problem> {
    let checked = secrets
        .ok_or("no secret is set to check a signature with")
        .and_then(|it| it.verify(|secret| check(secret.expose_secret())));
    checked.map_err(|cause| Problem::bad_signature(cure).because(cause))
}

/// Takes the Slack app's events and the presses of its buttons.
#[utoipa::path(post, path = "/webhooks/slack", tag = "alerts", security(("slack_signature" = [])), request_body = Object, responses(
    (status = 200, description = "Stored, or of no concern to Pitcrew", body = SlackAnswer),
))]
async fn from_slack(server: Shared, headers: HeaderMap, body: Body) -> Reply<SlackAnswer> {
    let body = read_body(&headers, body, server.api_limit()).await?;
    let [timestamp, signature] = ["x-slack-request-timestamp", "x-slack-signature"]
        .map(|name| header(&headers, name).unwrap_or_default());
    let cure =
        "X-Slack-Signature is wrong or old. PITCREW_SLACK_SIGNING_SECRET must be the app's signing secret";
    verify(server.receiver_secrets.slack_secret.as_ref(), cure, |secret| {
        verify_slack(secret, timestamp, signature, &body, Utc::now().timestamp())
    })?;

    let payload: Value =
        match header(&headers, "content-type").is_some_and(|kind| kind.contains("x-www-form-urlencoded")) {
            true => server.parse(
                url::form_urlencoded::parse(&body)
                    .find(|(name, _)| name == "payload")
                    .unwrap_or_default()
                    .1
                    .as_bytes(),
            )?,
            false => server.parse(&body)?,
        };
    if payload["type"] == "url_verification" {
        return Ok(Json(SlackAnswer { challenge: payload["challenge"].as_str().map(Into::into) }));
    }
    server.query(async |db| slack::receive(db, &server.redactor, &payload).await).await?;
    Ok(Json(SlackAnswer { challenge: None }))
}

/// Takes PagerDuty's version 3 webhooks.
#[utoipa::path(post, path = "/webhooks/pagerduty", tag = "alerts", security(("pagerduty_signature" = [])), request_body = Object, responses(
    (status = 200, description = "Stored, or of no concern to Pitcrew", body = PagerDutyAnswer),
))]
async fn from_pagerduty(server: Shared, headers: HeaderMap, body: Body) -> Reply<PagerDutyAnswer> {
    let body = read_body(&headers, body, server.api_limit()).await?;
    let signatures = header(&headers, "x-pagerduty-signature").unwrap_or_default();
    let cure = "X-PagerDuty-Signature is wrong. PITCREW_PAGERDUTY_SECRET must be the secret of the webhook subscription";
    verify(server.receiver_secrets.pagerduty_secret.as_ref(), cure, |secret| {
        verify_pagerduty(secret, signatures, &body)
    })?;
    let event: Value = server.parse(&body)?;
    let accepted = server.query(async |db| pagerduty::receive(db, &server.redactor, &event).await).await?;
    Ok(Json(PagerDutyAnswer { accepted }))
}
