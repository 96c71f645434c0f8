//! Alertmanager's and Grafana's receivers.

use axum::{
    Extension, Json,
    body::Body,
    http::{HeaderMap, StatusCode},
};
use chrono::Utc;
use pitcrew_oncall::{
    intake::{GroupResult, Sender},
    queries::runs::Origin,
    rules::alerts::AlertOutcome,
    signature::verify_grafana,
};
use pitcrew_store::RunId;
use secrecy::ExposeSecret;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{Routes, Server, Shared, auth::header, input::read_body, problem::Problem};
use crate::telemetry::About;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(alertmanager)).routes(routes!(grafana))
}

/// What came of a notification.
#[derive(Serialize, ToSchema)]
struct AlertReceipt {
    ok: bool,
    /// Present, and true, if a run has started or taken a turn.
    #[serde(skip_serializing_if = "Option::is_none")]
    accepted: Option<bool>,
    /// Present, and true, otherwise.
    #[serde(skip_serializing_if = "Option::is_none")]
    ignored: Option<bool>,
    /// The reason of the group that led to the most work.
    reason: String,
    /// That group's run.
    run_id: Option<i64>,
    groups: Vec<GroupReceipt>,
}

/// What came of one group of alerts.
#[derive(Serialize, ToSchema)]
struct GroupReceipt {
    title: String,
    #[schema(value_type = String)]
    status: AlertOutcome,
    reason: String,
    session_key: Option<String>,
    run_id: Option<i64>,
}

type AlertReply = Result<(StatusCode, Extension<About>, Json<AlertReceipt>), Problem>;

/// Takes Alertmanager's webhook, with a sender's token as a bearer or as the password of basic authentication.
#[utoipa::path(post, path = "/webhooks/alertmanager", tag = "alerts", security(("token" = []), ("basic" = [])),
    request_body = Object, responses(
    (status = 202, description = "Stored, and a run has started or taken a turn", body = AlertReceipt),
    (status = 200, description = "Stored; `reason` says why it needs no work", body = AlertReceipt),
))]
async fn alertmanager(server: Shared, headers: HeaderMap, body: Body) -> AlertReply {
    let caller = server.sender(&headers).await?;
    let sender = Sender { origin: Origin::Alertmanager, credential: &caller.credential };
    receive(&server, sender, &read_body(&headers, body, server.notification_limit()).await?).await
}

/// Takes Grafana's webhook, with a sender's token or signed with `PITCREW_GRAFANA_SECRET`.
#[utoipa::path(post, path = "/webhooks/grafana", tag = "alerts",
    security(("token" = []), ("basic" = []), ("grafana_signature" = [])), request_body = Object, responses(
    (status = 202, description = "Stored, and a run has started or taken a turn", body = AlertReceipt),
    (status = 200, description = "Stored; `reason` says why it needs no work", body = AlertReceipt),
))]
async fn grafana(server: Shared, headers: HeaderMap, body: Body) -> AlertReply {
    let signature = header(&headers, "x-grafana-alerting-signature").unwrap_or_default();
    let secrets = server.receiver_secrets.grafana_secret.as_ref().filter(|_| !signature.is_empty());
    let credential = match secrets {
        Some(_) => "PITCREW_GRAFANA_SECRET".into(),
        None => server.sender(&headers).await?.credential,
    };
    let body = read_body(&headers, body, server.notification_limit()).await?;
    if let Some(secrets) = secrets {
        let timestamp = header(&headers, "x-grafana-alerting-timestamp").filter(|it| !it.is_empty());
        let message = "X-Grafana-Alerting-Signature is wrong. The contact point's secret must equal PITCREW_GRAFANA_SECRET, \
                       and its timestamp header, if it has one, be X-Grafana-Alerting-Timestamp";
        secrets
            .verify(|secret| {
                verify_grafana(secret.expose_secret(), timestamp, signature, &body, Utc::now().timestamp())
            })
            .map_err(|cause| Problem::bad_signature(message).because(cause))?;
    }
    receive(&server, Sender { origin: Origin::Grafana, credential: &credential }, &body).await
}

async fn receive(server: &Server, sender: Sender<'_>, body: &[u8]) -> AlertReply {
    let ((notification, redacted_body), _room) =
        server.parsing_room.parse(body, || server.parse_redacted(body)).await?;
    let over_budget = server.query(async |db| server.intake(db).over_budget().await).await?;
    // A large group takes many statements, and each has its own deadline.
    let db = server.query(async |db| Ok(db.clone())).await?;
    let taken = server
        .intake(&db)
        .receive(sender, notification, over_budget.as_deref(), &redacted_body)
        .await
        .map_err(Problem::of_database)?;

    let is_work = taken.iter().any(|it| matches!(it.outcome, AlertOutcome::Accepted | AlertOutcome::Refired));
    let first = taken.iter().min_by_key(|it| it.outcome);
    let about = About(first.and_then(|it| it.turn_id.or(it.run_id.map(RunId::first_turn))));
    let group = |GroupResult { title, outcome, reason, session_key, run_id, .. }| GroupReceipt {
        title,
        status: outcome,
        reason,
        session_key,
        run_id: run_id.map(|id| id.0),
    };
    let receipt = AlertReceipt {
        ok: true,
        accepted: is_work.then_some(true),
        ignored: (!is_work).then_some(true),
        reason: first.map_or("it has no alerts", |it| &it.reason).into(),
        run_id: first.and_then(|it| it.run_id).map(|id| id.0),
        groups: taken.into_iter().map(group).collect(),
    };
    Ok((if is_work { StatusCode::ACCEPTED } else { StatusCode::OK }, Extension(about), Json(receipt)))
}
