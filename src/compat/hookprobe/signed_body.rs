//! Reading the body of an event or an action. A signature vouches for its caller, or else a token.

use axum::{body::Body, http::HeaderMap};
use chrono::Utc;
use pitcrew_oncall::signature::verify_hook;
use secrecy::ExposeSecret;

use crate::{
    config::Rotating,
    http::{
        Server,
        auth::header,
        caller::Caller,
        input::{Limit, read_body},
        problem::Problem,
    },
};

const LIMIT: Limit = Limit(128 * 1024, "Send a shorter event, with a link to the rest");

impl Server {
    /// Reads an event, and returns it with its caller. There is no caller if nothing vouches for it, which only a
    /// setting allows.
    pub(super) async fn read_event(
        &self,
        headers: &HeaderMap,
        body: Body,
    ) -> Result<(Vec<u8>, Option<Caller>), Problem> {
        let (body, secrets) = (read_body(headers, body, LIMIT).await?, &self.receiver_secrets);
        let caller = match check(secrets.event_secret.as_ref(), headers, &body) {
            Some(Ok(())) => Some(Caller::holding("PITCREW_EVENT_SECRET")),
            _ if headers.contains_key("authorization") => Some(self.sender(headers).await?),
            None if secrets.allows_unsigned => None,
            checked => return Err(refusal("PITCREW_EVENT_SECRET", checked)),
        };
        Ok((body, caller))
    }

    /// Reads an action. Where actions have no secret of their own, one is let in as an event is, but with no caller.
    pub(super) async fn read_action(
        &self,
        headers: &HeaderMap,
        body: Body,
    ) -> Result<(Vec<u8>, Option<Caller>), Problem> {
        let (body, secrets) = (read_body(headers, body, LIMIT).await?, &self.receiver_secrets);
        let as_event = || check(secrets.event_secret.as_ref(), headers, &body);
        let caller = match check(secrets.action_secret.as_ref(), headers, &body) {
            Some(Ok(())) => Some(Caller::holding("PITCREW_ACTION_SECRET")),
            _ if headers.contains_key("authorization") => Some(self.operator(headers).await?),
            None if as_event().map_or(secrets.allows_unsigned, |checked| checked.is_ok()) => None,
            checked => return Err(refusal("PITCREW_ACTION_SECRET", checked)),
        };
        Ok((body, caller))
    }
}

/// Checks a body's signature, or returns `None` if the secret is unset.
fn check(secrets: Option<&Rotating>, headers: &HeaderMap, body: &[u8]) -> Option<Result<(), &'static str>> {
    let [timestamp, signature] =
        ["x-hook-timestamp", "x-hook-signature"].map(|name| header(headers, name).unwrap_or_default());
    Some(secrets?.verify(|secret| {
        verify_hook(secret.expose_secret(), timestamp, signature, body, Utc::now().timestamp())
    }))
}

fn refusal(setting: &str, checked: Option<Result<(), &'static str>>) -> Problem {
    let message = format!(
        "X-Hook-Signature is missing, wrong or over five minutes old. Sign with {setting}, or send a token"
    );
    let cause = checked.and_then(Result::err).unwrap_or("its secret is not set");
    Problem::bad_signature(&message).because(cause)
}
