//! What both forges' receivers do with a signed webhook: store it with its job, and answer. They call nobody.

use std::sync::Arc;

use axum::{
    Extension, Json,
    http::{HeaderMap, StatusCode},
};
use pitcrew_forge::{Event, Failure, Request};
use pitcrew_repair::queries::{
    deliveries::{Ignored, Receipt, Verdict},
    repairs,
};
use pitcrew_repair::{RepairJob, RequestJob};
use pitcrew_store::Delivery;
use serde_json::{Value, json};

use super::{Server, auth::header, problem::Problem};
use crate::telemetry::About;

const MAX_HEADER_BYTES: usize = 200;

pub type WebhookResponse = Result<(StatusCode, Extension<About>, Json<Value>), Problem>;

/// Whose statuses a route answers with.
#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Pitcrew,
    Hootline,
}

pub struct Webhook {
    pub delivery: Delivery,
    pub event: Event,
    /// Whether the webhook had GitLab's secret token, and no signature.
    pub by_secret_token: bool,
}

impl Server {
    pub(super) async fn take(&self, webhook: Webhook, dialect: Dialect) -> WebhookResponse {
        let (id, event) = (webhook.delivery.id.clone(), webhook.delivery.event.clone());
        let Receipt { verdict, reason, repair_id, request_id } = self.store(webhook).await?;
        if verdict == Verdict::Accepted {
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
        let mut answer = match verdict {
            Verdict::Accepted => json!({"ok": true, "accepted": true, "repair_id": repair_id}),
            _ => json!({"ok": true, "ignored": true, "reason": reason, "repair_id": repair_id}),
        };
        let is_202 = match (dialect, verdict, reason.as_str(), repair_id) {
            (Dialect::Pitcrew, ..) => verdict == Verdict::Accepted,
            (_, Verdict::Accepted, _, Some(repair)) => {
                let earlier = self
                    .db_gate
                    .with(async |open| repairs::attempts(&open.db, repair).await.map_err(Arc::new));
                answer["attempt"] = (earlier.await? + 1).into();
                false
            }
            (_, Verdict::Joined, "non_failure_completion", _) => {
                answer = json!({"ok": true, "accepted": true, "action": "success_followup", "repair_id": repair_id});
                false
            }
            (_, _, reason, _) => reason == "repair_already_in_progress",
        };
        let status = if is_202 { StatusCode::ACCEPTED } else { StatusCode::OK };
        Ok((status, Extension(About(repair_id.or(request_id))), Json(answer)))
    }

    async fn store(&self, Webhook { delivery, event, by_secret_token }: Webhook) -> Result<Receipt, Problem> {
        let is_news = matches!(event, Event::Changed { .. });
        let (repo, branch, reason) = match event {
            Event::Failed(Failure { repo_ref, branch, .. }) if !self.rules.serves(&repo_ref) => {
                (Some(repo_ref.repo), Some(branch), "repo_not_configured")
            }
            Event::Requested(Request { repo_ref, .. }) if !self.rules.serves(&repo_ref) => {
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

pub fn required<'a>(headers: &'a HeaderMap, name: &str) -> Result<&'a str, Problem> {
    header(headers, name).filter(|value| (1..=MAX_HEADER_BYTES).contains(&value.len())).ok_or_else(|| {
        Problem::malformed(format!(
            "the header {name} must be there, with 1 to {MAX_HEADER_BYTES} ASCII characters"
        ))
    })
}
