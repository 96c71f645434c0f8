//! GitLab's receiver.

use axum::{body::Body, http::HeaderMap};
use pitcrew_forge::{Provider, gitlab::webhook};
use pitcrew_store::Delivery;
use sha2::{Digest, Sha256};
use utoipa_axum::routes;

use super::{
    Routes, Server, Shared,
    input::read_body,
    problem::Problem,
    webhook::{Dialect, Webhook, WebhookResponse, required},
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(gitlab_webhook)).routes(routes!(hootline_gitlab_webhook))
}

/// Takes a GitLab webhook, signed with `GITLAB_SIGNING_TOKEN`.
#[utoipa::path(post, path = "/webhooks/gitlab", tag = "webhooks", request_body = Object, responses(
    (status = 202, description = "Stored, and a repair has started"),
    (status = 200, description = "Stored; `reason` says why it needs no work"),
))]
async fn gitlab_webhook(server: Shared, headers: HeaderMap, body: Body) -> WebhookResponse {
    receive(&server, headers, body, Dialect::Pitcrew).await
}

/// Takes a GitLab webhook, and answers with Hootline's statuses.
#[utoipa::path(post, path = "/eve/v1/ci/gitlab", tag = "webhooks", request_body = Object, responses(
    (status = 200, description = "Stored"),
    (status = 202, description = "Stored; a repair is already in progress"),
))]
async fn hootline_gitlab_webhook(server: Shared, headers: HeaderMap, body: Body) -> WebhookResponse {
    receive(&server, headers, body, Dialect::Hootline).await
}

async fn receive(server: &Server, headers: HeaderMap, body: Body, dialect: Dialect) -> WebhookResponse {
    let body = read_body(&headers, body, server.webhook_limit()).await?;
    let by_secret_token = authenticate(server, &headers, &body)?;
    let id = match ["webhook-id", "Idempotency-Key"].into_iter().find(|name| headers.contains_key(*name)) {
        Some(name) => required(&headers, name)?.to_owned(),
        // Before 17.4 no header names a delivery, and a resent one has the same body.
        None => hex::encode(Sha256::digest(&body)),
    };
    let event = webhook::read(&body).map_err(|fault| server.malformed(fault))?;
    let name = required(&headers, "X-Gitlab-Event").unwrap_or("unknown").into();
    let body = server.redactor.mask(&webhook::without_variables(&body)).into_owned();
    let delivery = Delivery { provider: Provider::GitLab.as_str(), id, event: name, body };
    server.take(Webhook { delivery, event, by_secret_token }, dialect).await
}

/// Checks a webhook, and returns true if only the secret token vouches for it. The repository's policy says
/// whether that is enough.
fn authenticate(server: &Server, headers: &HeaderMap, body: &[u8]) -> Result<bool, Problem> {
    let (config, header) =
        (&server.config, |name: &str| headers.get(name).map_or(&[][..], |value| value.as_bytes()));
    let signed = config.gitlab_key.as_ref().map_or(Err("GITLAB_SIGNING_TOKEN is not set"), |keys| {
        let now = chrono::Utc::now().timestamp();
        let [id, timestamp, signatures] =
            ["webhook-id", "webhook-timestamp", "webhook-signature"].map(header);
        keys.verify(|key| key.verify(id, timestamp, signatures, body, now))
    });
    match (signed, &config.gitlab_secret) {
        (Ok(()), _) => Ok(false),
        (Err(_), Some(secrets)) if secrets.accepts(|secret| webhook::token_matches(secret, header("x-gitlab-token"))) => Ok(true),
        (Err(cause), _) => Err(Problem::bad_signature(
            "webhook-signature is missing, wrong or over five minutes old. The webhook's signing token must equal \
             GITLAB_SIGNING_TOKEN, or its secret token GITLAB_SECRET_TOKEN",
        )
        .because(cause)),
    }
}
