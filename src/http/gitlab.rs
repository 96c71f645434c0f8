//! GitLab's receiver.

use axum::{body::Body, http::HeaderMap};
use pitcrew_forge::{Provider, gitlab::webhook};
use pitcrew_store::deliveries::Delivery;
use sha2::{Digest, Sha256};

use super::{
    Server,
    problem::Problem,
    webhook::{Answer, Dialect, Webhook, read_body, required},
};

pub async fn receive(server: &Server, headers: HeaderMap, body: Body, dialect: Dialect) -> Answer {
    let body = read_body(&headers, body, server.config.max_body_bytes).await?;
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

/// True if only the secret token vouches for it. Whether that is enough, the repository's policy says.
fn authenticate(server: &Server, headers: &HeaderMap, body: &[u8]) -> Result<bool, Problem> {
    let (config, header) =
        (&server.config, |name: &str| headers.get(name).map_or(&[][..], |value| value.as_bytes()));
    let signed = config.gitlab_key.as_ref().map_or(Err("GITLAB_SIGNING_TOKEN is not set"), |key| {
        let now = chrono::Utc::now().timestamp();
        key.verify(header("webhook-id"), header("webhook-timestamp"), header("webhook-signature"), body, now)
    });
    match (signed, &config.gitlab_secret) {
        (Ok(()), _) => Ok(false),
        (Err(_), Some(secret)) if webhook::token_matches(secret, header("x-gitlab-token")) => Ok(true),
        (Err(cause), _) => Err(Problem::bad_signature(
            "webhook-signature is missing, wrong or over five minutes old. The webhook's signing token must equal \
             GITLAB_SIGNING_TOKEN, or its secret token GITLAB_SECRET_TOKEN",
        )
        .because(cause)),
    }
}
