//! What all of Pitcrew's HTTP clients share: their settings, and how they read an answer or a failure.

use std::{error::Error, time::Duration};

use chrono::{DateTime, Utc};
use reqwest::{Client, ClientBuilder, Response, header::HeaderMap, redirect};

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
