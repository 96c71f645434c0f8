//! GitHub's receiver: check the signature, store the delivery with its job, answer. It calls nobody.

use std::{sync::Arc, time::Duration};

use axum::{
    Json,
    body::Body,
    extract::State,
    http::{HeaderMap, StatusCode, header::CONTENT_LENGTH},
};
use futures_util::StreamExt;
use pitcrew_forge::{
    Failure,
    github::{
        PROVIDER,
        webhook::{self, Event},
    },
};
use pitcrew_store::deliveries::{Delivery, Failed, Ignored, Receipt, Verdict};
use pitcrew_workers::RepairJob;
use serde_json::{Value, json};

use super::{Server, problem::Problem};

const BODY_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_HEADER_BYTES: usize = 200;

pub async fn receive(
    State(server): State<Arc<Server>>,
    headers: HeaderMap,
    body: Body,
) -> Result<(StatusCode, Json<Value>), Problem> {
    let body = read_body(&headers, body, server.config.max_body_bytes).await?;
    check_signature(&server, &headers, &body)?;
    let (id, event) = (required(&headers, "X-GitHub-Delivery")?, required(&headers, "X-GitHub-Event")?);
    let json = webhook::json_of(&body);
    let read = webhook::read(event, &json)
        .map_err(|fault| Problem::malformed(server.redactor.redact(fault).cut(500, 0)))?;
    let body = server.redactor.mask(&json).into_owned();
    let delivery = Delivery { provider: PROVIDER, id: id.into(), event: event.into(), body };

    let Receipt { verdict, reason, repair_id } = match read {
        Event::Ignored { repo, reason } => {
            let ignored = Ignored { delivery, repo: repo.map(|repo| repo.to_string()), reason };
            server.link.with(async |link| link.intake.ignore(ignored).await).await?
        }
        Event::Failed(mut failure) => {
            failure.pipeline.name = server.redactor.redact(&failure.pipeline.name).into();
            let repair = RepairJob { failure };
            let (job, Failure { repo, branch, sha, pipeline, .. }) =
                (repair.job(server.config.repairs_per_repo), repair.failure);
            let (repo, sha) = (repo.to_string(), sha.to_string());
            let failed =
                Failed { delivery, repo, branch, sha, pipeline: pipeline.id, attempt: pipeline.attempt, job };
            server.link.with(async |link| link.intake.receive(failed).await).await?
        }
    };

    if verdict == Verdict::Accepted {
        tracing::info!(delivery = id, event, job = repair_id, "delivery accepted");
        return Ok((
            StatusCode::ACCEPTED,
            Json(json!({"ok": true, "accepted": true, "repair_id": repair_id})),
        ));
    }
    tracing::debug!(delivery = id, event, job = repair_id, reason, "delivery needs no work");
    Ok((StatusCode::OK, Json(json!({"ok": true, "ignored": true, "reason": reason, "repair_id": repair_id}))))
}

fn check_signature(server: &Server, headers: &HeaderMap, body: &[u8]) -> Result<(), Problem> {
    let cause = match (&server.config.github_secret, headers.get("x-hub-signature-256")) {
        (None, _) => "GITHUB_WEBHOOK_SECRET is not set, so every webhook is refused",
        (_, None) => "the header is missing",
        (Some(secret), Some(signature)) if webhook::verify(secret, signature.as_bytes(), body) => {
            return Ok(());
        }
        _ => "the signature does not match",
    };
    let message =
        "X-Hub-Signature-256 is missing or wrong. The webhook's secret must equal GITHUB_WEBHOOK_SECRET";
    Err(Problem::new(StatusCode::UNAUTHORIZED, "invalid_signature", message).because(cause))
}

fn required<'a>(headers: &'a HeaderMap, name: &str) -> Result<&'a str, Problem> {
    let value = headers.get(name).and_then(|value| value.to_str().ok());
    value.filter(|value| (1..=MAX_HEADER_BYTES).contains(&value.len())).ok_or_else(|| {
        Problem::malformed(format!(
            "the header {name} must be there, with 1 to {MAX_HEADER_BYTES} ASCII characters"
        ))
    })
}

async fn read_body(headers: &HeaderMap, body: Body, limit: usize) -> Result<Vec<u8>, Problem> {
    let too_large = || {
        let message = format!("the body is over the limit of {limit} bytes (PITCREW_MAX_WEBHOOK_BYTES)");
        Problem::new(StatusCode::PAYLOAD_TOO_LARGE, "payload_too_large", message)
    };
    let announced =
        headers.get(CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse().ok()).unwrap_or(0);
    if announced > limit {
        return Err(too_large());
    }
    let read = async {
        let (mut chunks, mut bytes) = (body.into_data_stream(), Vec::with_capacity(announced.min(64 * 1024)));
        while let Some(chunk) = chunks.next().await {
            bytes.extend_from_slice(&chunk.map_err(|_| Problem::malformed("the body broke off"))?);
            if bytes.len() > limit {
                return Err(too_large());
            }
        }
        Ok(bytes)
    };
    let too_slow =
        |_| Problem::new(StatusCode::REQUEST_TIMEOUT, "timeout", "the body did not arrive within 30 s");
    tokio::time::timeout(BODY_TIMEOUT, read).await.map_err(too_slow)?
}
