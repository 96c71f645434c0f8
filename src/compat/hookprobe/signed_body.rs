//! Reading the body of an event or an action. A signature vouches for its caller, or else the token.

use axum::{body::Body, http::HeaderMap};
use chrono::Utc;
use pitcrew_oncall::signature::verify_hook;
use secrecy::ExposeSecret;

use crate::http::{
    Server,
    auth::{Caller, header},
    input::{Limit, read_body},
    problem::Problem,
};

const LIMIT: Limit = Limit(128 * 1024, "the limit of an event");

impl Server {
    /// Reads a body, and returns it with its caller. There is no caller if nothing vouches for it, which only a
    /// setting allows.
    pub(super) async fn read_signed_body(
        &self,
        headers: &HeaderMap,
        body: Body,
    ) -> Result<(Vec<u8>, Option<Caller>), Problem> {
        let body = read_body(headers, body, LIMIT).await?;
        let [timestamp, signature] =
            ["x-hook-timestamp", "x-hook-signature"].map(|name| header(headers, name).unwrap_or_default());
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
