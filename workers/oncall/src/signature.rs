//! Signs and verifies webhook bodies with HMAC-SHA256.

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

const TOLERANCE_SECONDS: u64 = 300;

/// The value of `X-Hook-Signature`.
pub fn sign(secret: &str, timestamp: i64, body: &[u8]) -> String {
    hex::encode(mac(secret, &format!("{timestamp}."), body).finalize().into_bytes())
}

/// Checks `X-Hook-Timestamp` and `X-Hook-Signature`.
pub fn verify_hook(
    secret: &str,
    timestamp: &str,
    signature: &str,
    body: &[u8],
    now: i64,
) -> Result<(), &'static str> {
    verify(secret, &format!("{}.", fresh(timestamp, now)?), signature, body)
}

/// Checks `X-Grafana-Alerting-Signature`, which covers a timestamp only if the contact point sends one.
pub fn verify_grafana(
    secret: &str,
    timestamp: Option<&str>,
    signature: &str,
    body: &[u8],
    now: i64,
) -> Result<(), &'static str> {
    let prefix = match timestamp {
        Some(timestamp) => format!("{}:", fresh(timestamp, now)?),
        None => String::new(),
    };
    verify(secret, &prefix, signature, body)
}

/// Checks `X-Slack-Request-Timestamp` and `X-Slack-Signature`.
pub fn verify_slack(
    secret: &str,
    timestamp: &str,
    signature: &str,
    body: &[u8],
    now: i64,
) -> Result<(), &'static str> {
    let signature = signature.strip_prefix("v0=").ok_or("the signature must start with v0=")?;
    verify(secret, &format!("v0:{}:", fresh(timestamp, now)?), signature, body)
}

/// Checks `X-PagerDuty-Signature`, which has several signatures while a secret is rotated.
pub fn verify_pagerduty(secret: &str, signatures: &str, body: &[u8]) -> Result<(), &'static str> {
    let given = signatures.split(',').take(10).filter_map(|it| it.trim().strip_prefix("v1="));
    given
        .map(|signature| verify(secret, "", signature, body))
        .min()
        .unwrap_or(Err("there is no signature that starts with v1="))
}

fn fresh(timestamp: &str, now: i64) -> Result<&str, &'static str> {
    let timestamp = timestamp.trim();
    let seconds: i64 = timestamp.parse().map_err(|_| "the timestamp must be whole seconds since 1970")?;
    if seconds.abs_diff(now) > TOLERANCE_SECONDS {
        return Err("the timestamp is more than 300 seconds from now; check the sender's clock");
    }
    Ok(timestamp)
}

fn verify(secret: &str, prefix: &str, signature: &str, body: &[u8]) -> Result<(), &'static str> {
    if secret.is_empty() {
        return Err("no secret is set to check a signature with");
    }
    let signature = signature.trim();
    let given = hex::decode(signature.strip_prefix("sha256=").unwrap_or(signature))
        .map_err(|_| "the signature must be an HMAC-SHA256 in hex")?;
    mac(secret, prefix, body)
        .verify_slice(&given)
        .map_err(|_| "the signature does not match; check that both sides have the same secret")
}

fn mac(secret: &str, prefix: &str, body: &[u8]) -> Hmac<Sha256> {
    let mac = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).expect("HMAC takes a key of any length");
    mac.chain_update(prefix).chain_update(body)
}
