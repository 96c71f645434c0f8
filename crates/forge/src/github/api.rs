//! Calls to GitHub's REST API: sending, paging, and reading its refusals.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use chrono::Utc;
use http::{HeaderMap, Method, header};
use http_body_util::{BodyExt, Limited, combinators::BoxBody};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Shared;
use crate::{ForgeError, RepoName};

const MAX_ANSWER_BYTES: usize = 32 << 20;
/// At a hundred items a page.
const MAX_PAGES: u32 = 30;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'/');

/// For a path or a query value. Git allows `#`, `%`, `&` and `+` in a branch's name.
pub(super) fn encode(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}

pub(super) struct Api {
    pub github: Arc<Shared>,
    pub repo: RepoName,
    pub installation: Option<u64>,
}

pub(super) struct Call {
    method: Method,
    path: String,
    /// The permission to name if the call is refused.
    needs: &'static str,
    pub body: Option<Value>,
}

impl Call {
    pub fn new(method: Method, path: String, needs: &'static str) -> Self {
        Self { method, path, needs, body: None }
    }

    pub fn with(self, body: Value) -> Self {
        Self { body: Some(body), ..self }
    }

    fn label(&self) -> String {
        format!("{} {}", self.method, self.path.split('?').next().unwrap_or_default())
    }
}

pub(super) struct Answer(pub http::Response<BoxBody<Bytes, octocrab::Error>>);

impl Api {
    /// `path` is below the repository, and empty or with its slash.
    pub fn call(&self, method: Method, path: &str, needs: &'static str) -> Call {
        Call::new(method, format!("/repos/{}{path}", self.repo), needs)
    }

    /// Any status is an answer.
    pub async fn send(&self, call: &Call) -> Result<Answer, ForgeError> {
        let answer = self.send_as(&self.token().await?, call).await?;
        // A token can be revoked before it expires. A call that got 401 had no effect.
        if answer.status() == 401 && self.drop_token().await {
            return self.send_as(&self.token().await?, call).await;
        }
        Ok(answer)
    }

    pub async fn send_as(&self, token: &SecretString, call: &Call) -> Result<Answer, ForgeError> {
        let request = http::Request::builder()
            .method(&call.method)
            .uri(&call.path)
            .header(header::AUTHORIZATION, format!("Bearer {}", token.expose_secret()))
            .header(header::ACCEPT, "application/vnd.github+json");
        let octocrab = &self.github.octocrab;
        let request = octocrab.build_request(request, call.body.as_ref()).map_err(|_| {
            ForgeError::Refused(format!(
                "{} cannot be sent. Check GITHUB_TOKEN for stray characters",
                call.label()
            ))
        })?;
        let response = octocrab.execute(request).await;
        response.map(Answer).map_err(|error| {
            ForgeError::transport(
                &format!("GitHub at {}, {}", self.github.settings.api_url, call.label()),
                &error,
            )
        })
    }

    pub async fn fetch<T: DeserializeOwned>(&self, call: Call) -> Result<T, ForgeError> {
        self.send(&call).await?.accept(&call).await?.json(&call).await
    }

    /// Every page of a list. `field` names the list inside each page, unless the page is the list.
    pub async fn list<T: DeserializeOwned>(
        &self,
        path: &str,
        field: Option<&str>,
        needs: &'static str,
    ) -> Result<Vec<T>, ForgeError> {
        let (mut all, joint) = (Vec::new(), if path.contains('?') { '&' } else { '?' });
        for page in 1..=MAX_PAGES {
            let call = self.call(Method::GET, &format!("{path}{joint}per_page=100&page={page}"), needs);
            let answer = self.send(&call).await?.accept(&call).await?;
            let more = text(answer.0.headers(), "link").is_some_and(|links| links.contains(r#"rel="next""#));
            let mut json: Value = answer.json(&call).await?;
            let items = match field {
                Some(field) => json.get_mut(field).map(Value::take).unwrap_or_default(),
                None => json,
            };
            all.extend(serde_json::from_value::<Vec<T>>(items).map_err(|error| unreadable(&call, &error))?);
            if !more {
                break;
            }
        }
        Ok(all)
    }
}

impl Answer {
    pub fn status(&self) -> u16 {
        self.0.status().as_u16()
    }

    /// Turns every status but success into its error.
    pub async fn accept(self, call: &Call) -> Result<Self, ForgeError> {
        if self.0.status().is_success() {
            return Ok(self);
        }
        let (status, headers) = (self.status(), self.0.headers().clone());
        let body = self.json::<Value>(call).await.unwrap_or_default();
        // The cause of a 422 is in `errors`, as a message or only as a field and a code.
        let details = body["errors"].as_array().into_iter().flatten();
        let details =
            details.map(|error| error["message"].as_str().map_or_else(|| error.to_string(), str::to_owned));
        let said: Vec<_> = body["message"].as_str().map(str::to_owned).into_iter().chain(details).collect();
        let said = crate::markdown::shorten(&said.join("; "), 500);
        if let Some(wait) = rate_limit(status, &headers, &said, Utc::now().timestamp()) {
            return Err(ForgeError::RateLimited(wait));
        }
        let cause = format!("GitHub answered {status} to {}: {said}", call.label());
        Err(match status {
            408 | 500.. => ForgeError::Transient(cause),
            404 | 410 => ForgeError::Gone(cause),
            401 => ForgeError::Unauthorized(format!(
                "{cause}. Check GITHUB_APP_ID and GITHUB_APP_PRIVATE_KEY, or GITHUB_TOKEN"
            )),
            403 => ForgeError::Refused(format!("{cause}. The call needs the permission `{}`", call.needs)),
            300..=399 => ForgeError::Refused(format!(
                "{cause}. The repository was renamed, or GITHUB_API_URL is wrong"
            )),
            _ => ForgeError::Refused(cause),
        })
    }

    pub async fn json<T: DeserializeOwned>(self, call: &Call) -> Result<T, ForgeError> {
        let body = Limited::new(self.0.into_body(), MAX_ANSWER_BYTES).collect().await;
        let body =
            body.map_err(|error| ForgeError::transport(&format!("GitHub, {}", call.label()), &*error))?;
        serde_json::from_slice(&body.to_bytes()).map_err(|error| unreadable(call, &error))
    }
}

fn unreadable(call: &Call, error: &serde_json::Error) -> ForgeError {
    ForgeError::Transient(format!("GitHub's answer to {} cannot be read: {error}", call.label()))
}

pub(super) fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn rate_limit(status: u16, headers: &HeaderMap, said: &str, now: i64) -> Option<Duration> {
    let number = |name| text(headers, name)?.trim().parse::<i64>().ok();
    let seconds = if !matches!(status, 403 | 429) {
        return None;
    } else if let Some(seconds) = number("retry-after") {
        seconds
    } else if number("x-ratelimit-remaining") == Some(0) {
        number("x-ratelimit-reset").map_or(60, |reset| reset.saturating_sub(now))
    } else if status == 429 || said.to_lowercase().contains("rate limit") {
        60
    } else {
        return None;
    };
    Some(Duration::from_secs(seconds.clamp(1, 3600).unsigned_abs()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_rate_limits_from_missing_permissions() {
        let wait = |status, pairs: &[(&'static str, &str)], said| {
            let headers =
                pairs.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
            rate_limit(status, &headers, said, 1000).map(|wait| wait.as_secs())
        };
        let spent = [("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "1090")];
        assert_eq!(wait(403, &spent, ""), Some(90));
        assert_eq!(wait(429, &[("retry-after", "7"), spent[0], spent[1]], ""), Some(7));
        assert_eq!(wait(403, &[spent[0], ("x-ratelimit-reset", "900")], ""), Some(1));
        assert_eq!(wait(403, &[], "You have exceeded a secondary rate limit"), Some(60));
        assert_eq!(wait(403, &[("x-ratelimit-remaining", "9"), spent[1]], "Resource not accessible"), None);
        assert_eq!(wait(404, &spent, ""), None);
    }
}
