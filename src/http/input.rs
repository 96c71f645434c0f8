//! Reading a request's body and query, within limits, with errors that name the field.

use std::{error::Error, io, sync::Arc};

use axum::{
    body::Body,
    extract::{FromRequest, FromRequestParts, Query, Request},
    http::{HeaderMap, StatusCode, header::CONTENT_LENGTH, request::Parts},
};
use futures_util::StreamExt;
use pitcrew_oncall::intake::RedactedBody;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Server, json_size, problem::Problem};

/// A body's greatest size, and what to do about a larger one.
#[derive(Clone, Copy)]
pub struct Limit(pub usize, pub &'static str);

/// A JSON body. An empty one reads as `{}`.
pub struct Input<T>(pub T);

impl<T: DeserializeOwned> FromRequest<Arc<Server>> for Input<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, server: &Arc<Server>) -> Result<Self, Problem> {
        let (parts, body) = request.into_parts();
        let bytes = read_body(&parts.headers, body, server.api_limit()).await?;
        server.parse(&bytes).map(Self)
    }
}

/// The parameters of a request's query.
pub struct Params<T>(pub T);

impl<T: DeserializeOwned> FromRequestParts<Arc<Server>> for Params<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> Result<Self, Problem> {
        let query = Query::try_from_uri(&parts.uri).map_err(|error| server.malformed(error.body_text()))?;
        Ok(Self(query.0))
    }
}

/// Rewords an error of serde's, which names Rust's types, in the terms of JSON.
fn in_json_terms(error: impl ToString) -> String {
    let error = error.to_string();
    let Some((fault, wanted)) = error.rsplit_once(", expected ") else { return error };
    let wanted = match wanted {
        "f64" => "a number",
        "i32" | "i64" | "u16" | "u32" | "u64" | "usize" => "a whole number",
        "a sequence" => "an array",
        _ if wanted == "a map" || wanted.starts_with("struct ") => "an object",
        _ => wanted,
    };
    format!("{fault}, expected {wanted}")
}

impl Server {
    pub(super) fn api_limit(&self) -> Limit {
        Limit(self.config.max_api_bytes, "Send less, or raise PITCREW_MAX_API_BYTES")
    }

    pub(super) fn webhook_limit(&self) -> Limit {
        Limit(self.config.max_body_bytes, "Send less, or raise PITCREW_MAX_WEBHOOK_BYTES")
    }

    pub(super) fn notification_limit(&self) -> Limit {
        Limit(
            self.config.max_body_bytes,
            "Lower max_alerts in the sender's webhook, or raise PITCREW_MAX_WEBHOOK_BYTES",
        )
    }

    pub(crate) fn parse<T: DeserializeOwned>(&self, bytes: &[u8]) -> Result<T, Problem> {
        json_size::check(bytes)?;
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii();
        let mut value = serde_json::from_slice(if bytes.is_empty() { b"{}" } else { bytes })
            .map_err(|error| self.malformed(format!("the body is not JSON: {error}")))?;
        if !matches!(value, Value::Object(_)) {
            return Err(Problem::malformed("the body should be a JSON object"));
        }
        replace_nul(&mut value);
        serde_path_to_error::deserialize(value).map_err(|error| self.malformed(in_json_terms(error)))
    }

    /// Parses a body and redacts it, for what is stored and shown to a model.
    pub(crate) fn parse_redacted<T: DeserializeOwned>(
        &self,
        bytes: &[u8],
    ) -> Result<(T, RedactedBody), Problem> {
        let redacted_body = RedactedBody::new(&self.redactor, bytes, self.parse(bytes)?);
        let read = serde_path_to_error::deserialize(&redacted_body.json);
        Ok((read.map_err(|error| self.malformed(in_json_terms(error)))?, redacted_body))
    }

    /// Makes the error for a fault whose words may quote the request.
    pub(crate) fn malformed(&self, fault: String) -> Problem {
        Problem::malformed(self.redactor.redact(fault).cut(500, 0))
    }
}

/// Replaces each NUL, which Postgres cannot store.
fn replace_nul(value: &mut Value) {
    let replaced = |text: &str| text.replace('\0', "\u{fffd}");
    match value {
        Value::String(text) if text.contains('\0') => *text = replaced(text),
        Value::Array(items) => items.iter_mut().for_each(replace_nul),
        Value::Object(fields) => {
            if fields.keys().any(|key| key.contains('\0')) {
                *fields =
                    std::mem::take(fields).into_iter().map(|(key, value)| (replaced(&key), value)).collect();
            }
            fields.values_mut().for_each(replace_nul);
        }
        _ => {}
    }
}

pub async fn read_body(
    headers: &HeaderMap,
    body: Body,
    Limit(limit, cure): Limit,
) -> Result<Vec<u8>, Problem> {
    let too_large = || Problem::too_large(format!("the body is over the limit of {limit} bytes. {cure}"));
    let announced =
        headers.get(CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse().ok()).unwrap_or(0);
    if announced > limit {
        return Err(too_large());
    }
    let (mut chunks, mut bytes) = (body.into_data_stream(), Vec::with_capacity(announced.min(64 * 1024)));
    while let Some(chunk) = chunks.next().await {
        bytes.extend_from_slice(&chunk.map_err(unfinished)?);
        if bytes.len() > limit {
            return Err(too_large());
        }
    }
    Ok(bytes)
}

fn unfinished(error: axum::Error) -> Problem {
    let mut causes = std::iter::successors(error.source(), |cause| (*cause).source());
    if causes
        .any(|cause| cause.downcast_ref::<io::Error>().is_some_and(|it| it.kind() == io::ErrorKind::TimedOut))
    {
        let message = "the body did not arrive within PITCREW_BODY_TIMEOUT_SECONDS";
        return Problem::new(StatusCode::REQUEST_TIMEOUT, "timeout", message);
    }
    Problem::malformed("the body broke off")
}
