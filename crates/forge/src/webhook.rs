//! A webhook as it arrives, and the ways in which a forge vouches for one.

use std::borrow::Cow;

use http::HeaderMap;

const MAX_HEADER_BYTES: usize = 200;

/// A webhook that has not been checked yet.
#[derive(Clone, Copy)]
pub struct WebhookRequest<'a> {
    pub headers: &'a HeaderMap,
    pub body: &'a [u8],
    /// The time of its arrival, in seconds since 1970.
    pub now: i64,
}

impl<'a> WebhookRequest<'a> {
    /// Returns a header's bytes, which are empty if the header is missing.
    pub(crate) fn header(&self, name: &str) -> &'a [u8] {
        self.headers.get(name).map_or(&[], |value| value.as_bytes())
    }

    /// Returns a header that is to be stored. The error says what the header must be.
    pub(crate) fn required(&self, name: &str) -> Result<&'a str, String> {
        let value = self.headers.get(name).and_then(|value| value.to_str().ok());
        value.filter(|value| (1..=MAX_HEADER_BYTES).contains(&value.len())).ok_or_else(|| {
            format!("the header {name} must be there, with 1 to {MAX_HEADER_BYTES} ASCII characters")
        })
    }
}

/// A webhook with the forge's wrapping taken off.
pub struct Webhook<'a> {
    /// The id that the webhook keeps when the forge sends it again.
    pub id: String,
    /// The forge's name for the kind of event.
    pub event_name: &'a str,
    pub json: Cow<'a, [u8]>,
}

/// One way in which a forge shows that a webhook is its own, with a secret that the operator sets.
pub struct WebhookScheme {
    /// The scheme's name in `/openapi.json`.
    pub name: &'static str,
    pub header: &'static str,
    /// The setting that holds the secret.
    pub setting: &'static str,
    /// The setting that holds the old secret during a rotation.
    pub previous_setting: &'static str,
    /// Whether the scheme covers the body. One that does not counts only where the policy allows it.
    pub signs_body: bool,
    /// Checks the setting's value. The error says what the value should be.
    pub validate_secret: fn(secret: &str) -> Result<(), &'static str>,
    /// Checks a webhook in constant time. The error is the cause, for the operator.
    pub verify: fn(secret: &str, request: &WebhookRequest) -> Result<(), &'static str>,
}
