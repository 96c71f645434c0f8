//! What all of Pitcrew's HTTP clients share: their settings, and how they read an answer or a failure.

use std::{error::Error, time::Duration};

use chrono::{DateTime, Utc};
use reqwest::{Client, ClientBuilder, Response, header::HeaderMap, redirect};
use serde_json::Value;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// The longest wait that a server can ask for.
const MAX_WAIT: Duration = Duration::from_secs(24 * 3600);

/// Starts a client, to which the caller adds its own time limits. It follows no redirect, which could take a
/// credential to another host.
pub fn client() -> ClientBuilder {
    Client::builder()
        .user_agent(concat!("pitcrew/", env!("CARGO_PKG_VERSION")))
        .redirect(redirect::Policy::none())
        .referer(false)
        .connect_timeout(CONNECT_TIMEOUT)
}

/// Reads a response's body. Returns `None` as soon as it is longer than `max_bytes`.
pub async fn read_at_most(mut response: Response, max_bytes: usize) -> reqwest::Result<Option<Vec<u8>>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > max_bytes {
            return Ok(None);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Some(body))
}

/// Reads a response's body as a JSON object. The error says why it cannot, and quotes nothing.
pub async fn read_object(response: Response, max_bytes: usize) -> Result<Value, String> {
    let body = read_at_most(response, max_bytes).await;
    let body = body.map_err(|error| format!("its answer broke off: {}", cause(&error.without_url())))?;
    let body = body.ok_or_else(|| format!("its answer is over the limit of {max_bytes} bytes"))?;
    serde_json::from_slice(&body).map(Value::Object).map_err(|_| "its answer is no JSON object".into())
}

/// The text of the innermost error, which says what happened and holds no address.
pub fn cause(error: &(dyn Error + 'static)) -> String {
    error.source().map_or_else(|| error.to_string(), cause)
}

/// How long a response asks its client to wait, in milliseconds, in seconds or until a date.
pub fn retry_after(headers: &HeaderMap, now: DateTime<Utc>) -> Option<Duration> {
    let header = |name| Some(headers.get(name)?.to_str().ok()?.trim());
    let number =
        |name, unit: f64| Duration::try_from_secs_f64(header(name)?.parse::<f64>().ok()? * unit).ok();
    let date = || (DateTime::parse_from_rfc2822(header("retry-after")?).ok()?.to_utc() - now).to_std().ok();
    let wait = number("retry-after-ms", 0.001).or_else(|| number("retry-after", 1.0)).or_else(date)?;
    Some(wait.min(MAX_WAIT))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn headers(pairs: &[(&'static str, &str)]) -> HeaderMap {
        pairs.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect()
    }

    #[tokio::test]
    async fn an_object_is_read_within_its_limit() {
        let read = |body: &'static str| read_object(http::Response::new(body).into(), 8);
        assert_eq!(read(r#"{"a": 1}"#).await.unwrap()["a"], 1);
        assert_eq!(read(r#"{"a": 10}"#).await.unwrap_err(), "its answer is over the limit of 8 bytes");
        assert_eq!(read("[1]").await.unwrap_err(), "its answer is no JSON object");
    }

    #[test]
    fn reads_every_form_of_retry_after() {
        let now = "2026-07-08T08:00:00Z".parse().unwrap();
        let wait = |pairs: &[_]| retry_after(&headers(pairs), now).map(|wait| wait.as_millis());
        assert_eq!(wait(&[("retry-after-ms", "250"), ("retry-after", "9")]), Some(250));
        assert_eq!(wait(&[("retry-after", "1.5")]), Some(1500));
        assert_eq!(wait(&[("retry-after", "Wed, 08 Jul 2026 08:00:30 GMT")]), Some(30_000));
        assert_eq!(wait(&[("retry-after", "-1")]), None);
        assert_eq!(wait(&[("retry-after", "soon")]), None);
    }
}
