//! GitHub's webhook routes.

use std::sync::Arc;

use axum::{
    Extension, Json,
    body::Body,
    http::{HeaderMap, StatusCode},
};
use pitcrew_forge::Provider;
use pitcrew_repair::queries::{deliveries::Verdict, repairs};
use serde_json::{Value, json};
use utoipa_axum::routes;

use super::{Routes, Shared, problem::Problem, webhook};
use crate::telemetry::About;

pub fn routes() -> Routes {
    webhook::route(Provider::GitHub).merge(hootline_route(Provider::GitHub))
}

pub fn hootline_route(provider: Provider) -> Routes {
    webhook::for_forge(routes!(hootline_webhook), provider)
}

/// Takes a forge's signed webhook, and answers with Hootline's statuses.
#[utoipa::path(post, path = "/eve/v1/ci/FORGE", tag = "webhooks", request_body = Object, responses(
    (status = 200, description = "Stored"),
    (status = 202, description = "Stored; a repair is already in progress"),
))]
async fn hootline_webhook(
    server: Shared,
    Extension(provider): Extension<Provider>,
    headers: HeaderMap,
    body: Body,
) -> Result<(StatusCode, Extension<About>, Json<Value>), Problem> {
    let receipt = server.receive_webhook(provider, &headers, body).await?;
    let (verdict, reason, repair_id) = (receipt.verdict, receipt.reason.clone(), receipt.repair_id);
    let (_, about, Json(body)) = webhook::respond(receipt)?;
    let mut body = json!(body);
    match (verdict, reason.as_str(), repair_id) {
        (Verdict::Accepted, _, Some(repair)) => {
            let earlier =
                server.db_gate.with(async |open| repairs::attempts(&open.db, repair).await.map_err(Arc::new));
            body["attempt"] = (earlier.await? + 1).into();
        }
        (Verdict::Joined, "non_failure_completion", _) => {
            body =
                json!({"ok": true, "accepted": true, "action": "success_followup", "repair_id": repair_id});
        }
        _ => {}
    }
    let status = if reason == "repair_already_in_progress" { StatusCode::ACCEPTED } else { StatusCode::OK };
    Ok((status, about, Json(body)))
}
