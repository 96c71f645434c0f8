//! GitHub's receiver.

use axum::{body::Body, http::HeaderMap};
use pitcrew_forge::{Provider, github::webhook};
use pitcrew_store::Delivery;
use utoipa_axum::routes;

use super::{
    Routes, Server, Shared,
    input::read_body,
    problem::Problem,
    webhook::{Dialect, Webhook, WebhookResponse, required},
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(github_webhook)).routes(routes!(hootline_github_webhook))
}

/// Takes a GitHub webhook, signed with `GITHUB_WEBHOOK_SECRET`.
#[utoipa::path(post, path = "/webhooks/github", tag = "webhooks", request_body = Object, responses(
    (status = 202, description = "Stored, and a repair has started"),
    (status = 200, description = "Stored; `reason` says why it needs no work"),
))]
async fn github_webhook(server: Shared, headers: HeaderMap, body: Body) -> WebhookResponse {
    receive(&server, headers, body, Dialect::Pitcrew).await
}

/// Takes a GitHub webhook, and answers with Hootline's statuses.
#[utoipa::path(post, path = "/eve/v1/ci/github", tag = "webhooks", request_body = Object, responses(
    (status = 200, description = "Stored"),
    (status = 202, description = "Stored; a repair is already in progress"),
))]
async fn hootline_github_webhook(server: Shared, headers: HeaderMap, body: Body) -> WebhookResponse {
    receive(&server, headers, body, Dialect::Hootline).await
}

async fn receive(server: &Server, headers: HeaderMap, body: Body, dialect: Dialect) -> WebhookResponse {
    let body = read_body(&headers, body, server.webhook_limit()).await?;
    check_signature(server, &headers, &body)?;
    let (id, name) = (required(&headers, "X-GitHub-Delivery")?, required(&headers, "X-GitHub-Event")?);
    let json = webhook::json_of(&body);
    let event = webhook::read(name, &json).map_err(|fault| server.malformed(fault))?;
    let body = server.redactor.mask(&json).into_owned();
    let delivery = Delivery { provider: Provider::GitHub.as_str(), id: id.into(), event: name.into(), body };
    server.take(Webhook { delivery, event, by_secret_token: false }, dialect).await
}

fn check_signature(server: &Server, headers: &HeaderMap, body: &[u8]) -> Result<(), Problem> {
    let cause = match (&server.config.github_secret, headers.get("x-hub-signature-256")) {
        (None, _) => "GITHUB_WEBHOOK_SECRET is not set, so every webhook is refused",
        (_, None) => "the header is missing",
        (Some(secrets), Some(signature))
            if secrets.accepts(|secret| webhook::verify(secret, signature.as_bytes(), body)) =>
        {
            return Ok(());
        }
        _ => "the signature does not match",
    };
    let message =
        "X-Hub-Signature-256 is missing or wrong. The webhook's secret must equal GITHUB_WEBHOOK_SECRET";
    Err(Problem::bad_signature(message).because(cause))
}
