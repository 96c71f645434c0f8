//! The routes that take alerts and chat. A signature vouches for a caller here, or else the token.

mod action;
mod alerts;
mod event;

use axum::{body::Body, http::HeaderMap};
use chrono::Utc;
use pitcrew_oncall::signature::verify_hook;
use secrecy::ExposeSecret;
use utoipa_axum::routes;

use super::{
    Routes, Server,
    auth::{self, Caller},
    input::{Limit, read_body},
    problem::Problem,
};

const LIMIT: Limit = Limit(128 * 1024, "the limit of an event");

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(alerts::alertmanager))
        .routes(routes!(alerts::grafana))
        .routes(routes!(event::event))
        .routes(routes!(action::action))
}

/// Returns a header's value, which is empty if it is missing.
fn header<'a>(headers: &'a HeaderMap, name: &str) -> &'a str {
    auth::header(headers, name).unwrap_or_default()
}

impl Server {
    /// The body of a call at one of hookprobe's receivers. There is no caller if nothing vouches for it, which only
    /// a setting allows.
    async fn read_signed_body(
        &self,
        headers: &HeaderMap,
        body: Body,
    ) -> Result<(Vec<u8>, Option<Caller>), Problem> {
        let body = read_body(headers, body, LIMIT).await?;
        let (timestamp, signature) =
            (header(headers, "x-hook-timestamp"), header(headers, "x-hook-signature"));
        let signed = self.receiver_secrets.event_secret.as_ref().map(|secrets| {
            secrets.verify(|secret| {
                verify_hook(secret.expose_secret(), timestamp, signature, &body, Utc::now().timestamp())
            })
        });
        let cause = match signed {
            Some(Ok(())) => return Ok((body, Some(Caller::SIGNER))),
            _ if headers.contains_key("authorization") => {
                return Ok((body, Some(self.operator(headers).await?)));
            }
            None if self.receiver_secrets.allows_unsigned => return Ok((body, None)),
            None => "PITCREW_EVENT_SECRET is not set",
            Some(Err(cause)) => cause,
        };
        let message = "X-Hook-Signature is missing, wrong or over five minutes old. Sign with PITCREW_EVENT_SECRET, or send the token";
        Err(Problem::bad_signature(message).because(cause))
    }
}
