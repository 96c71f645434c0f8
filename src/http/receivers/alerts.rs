//! Alertmanager's and Grafana's receivers.

use axum::{
    Extension, Json,
    body::Body,
    http::{HeaderMap, StatusCode},
};
use chrono::Utc;
use pitcrew_oncall::queries::runs::{Origin, intake::AlertOutcome};
use pitcrew_oncall::signature::verify_grafana;
use pitcrew_store::RunId;
use secrecy::ExposeSecret;
use serde_json::json;

use super::header;
use crate::{
    http::{Server, Shared, input::read_body, problem::Problem, webhook::WebhookResponse},
    telemetry::About,
};

/// Takes Alertmanager's webhook, with the token as a bearer or as the password of basic authentication.
#[utoipa::path(post, path = "/webhooks/alertmanager", tag = "alerts", request_body = Object, responses(
    (status = 202, description = "Stored, and a run has started or taken a turn"),
    (status = 200, description = "Stored; `reason` says why it needs no work"),
))]
pub async fn alertmanager(server: Shared, headers: HeaderMap, body: Body) -> WebhookResponse {
    server.operator(&headers).await?;
    receive(&server, Origin::Alertmanager, &read_body(&headers, body, server.webhook_limit()).await?).await
}

/// Takes Grafana's webhook, with the token or signed with `PITCREW_GRAFANA_SECRET`.
#[utoipa::path(post, path = "/webhooks/grafana", tag = "alerts", request_body = Object, responses(
    (status = 202, description = "Stored, and a run has started or taken a turn"),
    (status = 200, description = "Stored; `reason` says why it needs no work"),
))]
pub async fn grafana(server: Shared, headers: HeaderMap, body: Body) -> WebhookResponse {
    let signature = header(&headers, "x-grafana-alerting-signature");
    let secrets = server.receiver_secrets.grafana_secret.as_ref().filter(|_| !signature.is_empty());
    if secrets.is_none() {
        server.operator(&headers).await?;
    }
    let body = read_body(&headers, body, server.webhook_limit()).await?;
    if let Some(secrets) = secrets {
        let timestamp = Some(header(&headers, "x-grafana-alerting-timestamp")).filter(|it| !it.is_empty());
        let message = "X-Grafana-Alerting-Signature is wrong. The contact point's secret must equal PITCREW_GRAFANA_SECRET, \
                       and its timestamp header, if it has one, be X-Grafana-Alerting-Timestamp";
        secrets
            .verify(|secret| {
                verify_grafana(secret.expose_secret(), timestamp, signature, &body, Utc::now().timestamp())
            })
            .map_err(|cause| Problem::bad_signature(message).because(cause))?;
    }
    receive(&server, Origin::Grafana, &body).await
}

async fn receive(server: &Server, origin: Origin, body: &[u8]) -> WebhookResponse {
    let (notification, redacted_body) = server.parse_redacted(body)?;
    let over_budget = server.query(async |db| server.intake(db).over_budget().await).await?;
    // A large group takes many statements, and each has its own deadline.
    let db = server.query(async |db| Ok(db.clone())).await?;
    let taken = server
        .intake(&db)
        .receive(origin, notification, over_budget, &redacted_body)
        .await
        .map_err(Problem::of_database)?;

    let is_work =
        taken.iter().any(|it| matches!(it.received.outcome, AlertOutcome::Accepted | AlertOutcome::Refired));
    let first = taken.iter().min_by_key(|it| it.received.outcome as u8);
    let groups = taken.iter().map(|it| {
        let received = &it.received;
        json!({"title": it.title, "status": received.outcome, "reason": it.reason, "session_key": received.session_key, "run_id": received.run_id})
    });
    let answer = json!({
        "ok": true,
        (if is_work { "accepted" } else { "ignored" }): true,
        "reason": first.map_or("it has no alerts", |it| &it.reason),
        "run_id": first.map(|it| it.received.run_id),
        "groups": groups.collect::<Vec<_>>(),
    });
    let about = About(first.and_then(|it| it.received.turn_id.or(it.received.run_id.map(RunId::first_turn))));
    Ok((if is_work { StatusCode::ACCEPTED } else { StatusCode::OK }, Extension(about), Json(answer)))
}
