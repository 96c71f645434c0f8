//! The forges' webhooks at Hootline's addresses, with its statuses.

use axum::{
    Extension, Json,
    body::Body,
    http::{HeaderMap, StatusCode},
};
use pitcrew_forge::Provider;
use pitcrew_repair::queries::{deliveries::DeliveryVerdict, repairs};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::{
    http::{
        Routes, Shared,
        webhook::{WebhookResponse, for_forge},
    },
    telemetry::About,
};

/// The forges that Hootline knew.
pub const FORGES: [Provider; 2] = [Provider::GitHub, Provider::GitLab];

pub fn route(provider: Provider) -> Routes {
    for_forge(routes!(hootline_webhook), provider)
}

/// What became of a stored webhook.
#[derive(Default, Serialize, ToSchema)]
struct HootlineReceipt {
    ok: bool,
    /// Present if the webhook started work, or told of a pipeline that a repair waits for.
    #[serde(skip_serializing_if = "Option::is_none")]
    accepted: Option<bool>,
    /// Which attempt at its commit the new repair is, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    attempt: Option<i64>,
    /// `success_followup`, for a pipeline that did not fail.
    #[serde(skip_serializing_if = "Option::is_none")]
    action: Option<&'static str>,
    /// Present if the webhook needs no new work.
    #[serde(skip_serializing_if = "Option::is_none")]
    ignored: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    repair_id: Option<i64>,
}

/// Takes a forge's signed webhook, and answers with Hootline's statuses.
#[utoipa::path(post, path = "/eve/v1/ci/FORGE", tag = "webhooks", request_body = Object, responses(
    (status = 200, description = "Stored", body = HootlineReceipt),
    (status = 202, description = "Stored; a repair is already in progress", body = HootlineReceipt),
))]
async fn hootline_webhook(
    server: Shared,
    Extension(provider): Extension<Provider>,
    headers: HeaderMap,
    body: Body,
) -> WebhookResponse<HootlineReceipt> {
    let receipt = server.receive_webhook(provider, &headers, body).await?;
    let mut body =
        HootlineReceipt { ok: true, repair_id: receipt.repair_id.map(|id| id.0), ..Default::default() };
    match (receipt.verdict, receipt.reason.as_str()) {
        (DeliveryVerdict::Accepted, _) => {
            body.accepted = Some(true);
            if let Some(repair) = receipt.repair_id {
                body.attempt = Some(server.query(async |db| repairs::attempts(db, repair).await).await? + 1);
            }
        }
        (DeliveryVerdict::Joined, "non_failure_completion") => {
            (body.accepted, body.action) = (Some(true), Some("success_followup"));
        }
        (_, reason) => (body.ignored, body.reason) = (Some(true), Some(reason.into())),
    }
    let is_in_progress = receipt.reason == "repair_already_in_progress";
    let status = if is_in_progress { StatusCode::ACCEPTED } else { StatusCode::OK };
    Ok((status, Extension(About(receipt.repair_id.or(receipt.request_id))), Json(body)))
}
