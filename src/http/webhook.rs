//! The receiver of every forge's webhooks. It checks one, stores it with its job, and answers. It calls nobody.

use std::sync::Arc;

use axum::{
    Extension, Json,
    body::Body,
    http::{HeaderMap, StatusCode},
};
use pitcrew_forge::{Event, Failure, ForkFailure, Provider, Request, WebhookRequest};
use pitcrew_queue::JobId;
use pitcrew_repair::{
    ForkJob, RepairJob, RequestJob,
    queries::deliveries::{DeliveryVerdict, Ignored, Receipt},
};
use pitcrew_store::Delivery;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::{router::UtoipaMethodRouter, routes};

use super::{Routes, Server, Shared, input::read_body, problem::Problem};
use crate::telemetry::About;

/// A receiver's response, which names the job that it is about.
pub type WebhookResponse<T> = Result<(StatusCode, Extension<About>, Json<T>), Problem>;

/// Returns the route on which a forge's webhooks arrive.
pub fn route(provider: Provider) -> Routes {
    for_forge(routes!(webhook), provider)
}

/// Gives a route to one forge. `FORGE` in its path becomes the forge's name, and its handler gets the
/// [`Provider`] as an extension.
pub fn for_forge(
    (schemas, mut paths, handler): UtoipaMethodRouter<Arc<Server>>,
    provider: Provider,
) -> Routes {
    for (path, mut item) in std::mem::take(&mut paths.paths) {
        if let Some(id) = item.post.as_mut().and_then(|operation| operation.operation_id.as_mut()) {
            *id = format!("{provider}_{id}");
        }
        paths.paths.insert(path.replace("FORGE", provider.as_str()), item);
    }
    Routes::new().routes((schemas, paths, handler.layer(Extension(provider))))
}

/// Takes a forge's signed webhook.
#[utoipa::path(post, path = "/webhooks/FORGE", tag = "webhooks", request_body = Object, responses(
    (status = 202, description = "Stored, and a repair has started", body = WebhookReceipt),
    (status = 200, description = "Stored; `reason` says why it needs no work", body = WebhookReceipt),
))]
async fn webhook(
    server: Shared,
    Extension(provider): Extension<Provider>,
    headers: HeaderMap,
    body: Body,
) -> WebhookResponse<WebhookReceipt> {
    respond(server.receive_webhook(provider, &headers, body).await?)
}

/// What became of a stored webhook.
#[derive(Serialize, ToSchema)]
pub struct WebhookReceipt {
    ok: bool,
    /// Present if the webhook started a repair or a request.
    #[serde(skip_serializing_if = "Option::is_none")]
    accepted: Option<bool>,
    /// Present if the webhook needs no new work.
    #[serde(skip_serializing_if = "Option::is_none")]
    ignored: Option<bool>,
    /// Why the webhook needs no new work.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[schema(value_type = Option<i64>)]
    repair_id: Option<JobId>,
}

/// Makes the response to a stored webhook.
pub fn respond(
    Receipt { verdict, reason, repair_id, request_id }: Receipt,
) -> WebhookResponse<WebhookReceipt> {
    let is_accepted = verdict == DeliveryVerdict::Accepted;
    let body = WebhookReceipt {
        ok: true,
        accepted: is_accepted.then_some(true),
        ignored: (!is_accepted).then_some(true),
        reason: (!is_accepted).then_some(reason),
        repair_id,
    };
    let status = if is_accepted { StatusCode::ACCEPTED } else { StatusCode::OK };
    Ok((status, Extension(About(repair_id.or(request_id))), Json(body)))
}

/// A webhook that has been checked and read.
pub struct Webhook {
    pub delivery: Delivery,
    pub event: Event,
    /// Whether only a secret token vouches for the webhook, and no signature.
    pub by_secret_token: bool,
}

impl Server {
    /// Checks a webhook, reads it and stores it.
    pub(crate) async fn receive_webhook(
        &self,
        provider: Provider,
        headers: &HeaderMap,
        body: Body,
    ) -> Result<Receipt, Problem> {
        let (platform, body) = (provider.platform(), read_body(headers, body, self.webhook_limit()).await?);
        let request = WebhookRequest { headers, body: &body, now: chrono::Utc::now().timestamp() };
        let scheme = self.config.webhook_secrets.verify(provider, &request);
        let scheme =
            scheme.map_err(|cause| Problem::bad_signature(platform.webhook_refusal()).because(cause))?;
        let sent = platform.unwrap_webhook(&request).map_err(Problem::malformed)?;
        let read = || {
            let event =
                platform.read_event(sent.event_name, &sent.json).map_err(|fault| self.malformed(fault))?;
            Ok((event, self.redactor.mask(&platform.without_secrets(&sent.json)).into_owned()))
        };
        let ((event, body), _room) = self.parsing_room.parse(&sent.json, read).await?;
        let delivery =
            Delivery { provider: provider.as_str(), id: sent.id, event: sent.event_name.into(), body };
        self.store_webhook(Webhook { delivery, event, by_secret_token: !scheme.signs_body }).await
    }

    /// Stores a webhook together with the job that it calls for.
    pub(crate) async fn store_webhook(&self, webhook: Webhook) -> Result<Receipt, Problem> {
        let (id, event) = (webhook.delivery.id.clone(), webhook.delivery.event.clone());
        let receipt = self.store(webhook).await?;
        let Receipt { verdict, reason, repair_id, .. } = &receipt;
        if *verdict == DeliveryVerdict::Accepted {
            tracing::info!(delivery = id, event, job = repair_id.map(|id| id.0), "delivery accepted");
        } else {
            tracing::debug!(
                delivery = id,
                event,
                job = repair_id.map(|id| id.0),
                reason,
                "delivery starts no work"
            );
        }
        Ok(receipt)
    }

    async fn store(&self, Webhook { delivery, event, by_secret_token }: Webhook) -> Result<Receipt, Problem> {
        let is_news = matches!(event, Event::Changed { .. });
        let (repo, branch, reason) = match event {
            Event::Failed(Failure { repo_ref, branch, .. }) if !self.rules.serves(&repo_ref) => {
                (Some(repo_ref.repo), Some(branch), "repo_not_configured")
            }
            Event::Requested(Request { repo_ref, .. }) | Event::ForkFailed(ForkFailure { repo_ref, .. })
                if !self.rules.serves(&repo_ref) =>
            {
                (Some(repo_ref.repo), None, "repo_not_configured")
            }
            Event::Failed(mut failure) => {
                if let Some(pipeline) = &mut failure.pipeline {
                    pipeline.redact(|text| self.redactor.redact(text).into());
                }
                let mut repair = RepairJob::new(failure);
                repair.by_secret_token = by_secret_token;
                let failed = repair.delivered(delivery, self.rules.per_repo);
                return self.db_gate.with(async |open| open.intake.receive(failed).await).await;
            }
            Event::ForkFailed(mut failure) => {
                failure.pipeline.redact(|text| self.redactor.redact(text).into());
                let repo = failure.repo_ref.repo.clone();
                let job = ForkJob { failure, delivery: delivery.id.clone(), by_secret_token }.job();
                return self
                    .db_gate
                    .with(async |open| open.intake.request(delivery, &repo, &job).await)
                    .await;
            }
            Event::Requested(mut request) => {
                request.instruction = self.redactor.redact(&request.instruction).into();
                let repo = request.repo_ref.repo.clone();
                let job = RequestJob { request, delivery: delivery.id.clone(), by_secret_token }.job();
                return self
                    .db_gate
                    .with(async |open| open.intake.request(delivery, &repo, &job).await)
                    .await;
            }
            Event::Changed { repo, branch, reason } => (Some(repo), Some(branch), reason),
            Event::Ignored { repo, reason } => (repo, None, reason),
        };
        let ignored = Ignored { delivery, repo: repo.map(|repo| repo.to_string()), branch, is_news, reason };
        self.db_gate.with(async |open| open.intake.ignore(ignored).await).await
    }
}
