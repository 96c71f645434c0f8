//! HTTP as both forges speak it: the client, a call, and reading an answer or a refusal within limits.

use std::{error::Error, time::Duration};

use bytes::Bytes;
use chrono::{DateTime, SecondsFormat, Utc};
use http::{HeaderMap, Method};
use http_body_util::{BodyExt, combinators::BoxBody};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use crate::{ForgeError, markdown};

const MAX_ANSWER_BYTES: usize = 32 << 20;
const MAX_REFUSAL_BYTES: usize = 64 << 10;
/// The most pages that are read of one list, at a hundred items a page.
pub const MAX_PAGES: u32 = 30;
const IN_SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
const IN_PATH: &AsciiSet = &IN_SEGMENT.remove(b'/');

type Sink<'s> = dyn for<'a> FnMut(&'a [u8]) -> bool + Send + 's;

/// Encodes text for a path or a query value. Git allows `#`, `%`, `&` and `+` in a branch's name.
pub fn encode(text: &str) -> String {
    utf8_percent_encode(text, IN_PATH).to_string()
}

/// Encodes text for one segment of a path, slashes included.
pub fn segment(text: &str) -> String {
    utf8_percent_encode(text, IN_SEGMENT).to_string()
}

pub fn query_time(time: DateTime<Utc>) -> String {
    encode(&time.to_rfc3339_opts(SecondsFormat::Secs, true))
}

/// The rest of a browser's address, without its query, if it lies below `base`.
pub fn path_below(base: &str, url: &str) -> Option<String> {
    let (base, url) = (Url::parse(base).ok()?, Url::parse(url).ok()?);
    let rest = url.path().strip_prefix(base.path().trim_end_matches('/'))?.strip_prefix('/')?;
    (base.origin() == url.origin()).then(|| rest.to_owned())
}

/// Builds the HTTP client.
pub fn client() -> Result<reqwest::Client, ForgeError> {
    pitcrew_http::client()
        .read_timeout(Duration::from_secs(60))
        .build()
        .map_err(|error| ForgeError::Refused(format!("no HTTP client: {error}")))
}

/// What to tell a person when a forge refuses.
pub struct Advice {
    pub forge: &'static str,
    pub unauthorized: &'static str,
    pub redirected: &'static str,
    /// Parts of the messages, in lower case, with which a 403 says that the credentials lack a right. A 403 has
    /// other causes too, such as an archived repository.
    pub lack_of_rights: &'static [&'static str],
    /// Puts [`Call::needs`] into words.
    pub forbidden: fn(&str) -> String,
}

impl Advice {
    /// Whether a refusal in these words is for a right that the credentials lack.
    pub fn blames_rights(&self, said: &str) -> bool {
        self.lack_of_rights.iter().any(|sign| said.to_lowercase().contains(sign))
    }
}

/// A request to a forge's API.
pub struct Call {
    pub method: Method,
    pub path: String,
    /// The permission or role to name if the call is refused.
    pub needs: &'static str,
    pub body: Option<Value>,
}

impl Call {
    pub fn new(method: Method, path: String, needs: &'static str) -> Self {
        Self { method, path, needs, body: None }
    }

    pub fn with(self, body: Value) -> Self {
        Self { body: Some(body), ..self }
    }

    pub fn page(&self, page: u32) -> Self {
        let joint = if self.path.contains('?') { '&' } else { '?' };
        Self::new(Method::GET, format!("{}{joint}per_page=100&page={page}", self.path), self.needs)
    }

    pub fn label(&self) -> String {
        format!("{} {}", self.method, self.path.split('?').next().unwrap_or_default())
    }
}

/// A forge's response, whose body has not been read yet.
pub struct ForgeResponse {
    pub status: u16,
    headers: HeaderMap,
    body: BoxBody<Bytes, Box<dyn Error + Send + Sync>>,
    advice: &'static Advice,
    label: String,
    needs: &'static str,
}

impl ForgeResponse {
    pub fn new<B>(advice: &'static Advice, call: &Call, response: http::Response<B>) -> Self
    where
        B: BodyExt<Data = Bytes, Error: Error + Send + Sync> + Send + Sync + 'static,
    {
        let (head, body) = response.into_parts();
        let (status, body) = (head.status.as_u16(), body.map_err(Into::into).boxed());
        Self { status, headers: head.headers, body, advice, label: call.label(), needs: call.needs }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// Turns every status but success into its error.
    pub async fn accept(mut self) -> Result<Self, ForgeError> {
        if (200..300).contains(&self.status) {
            return Ok(self);
        }
        let (said, status, advice) = (self.said().await, self.status, self.advice);
        if let Some(wait) = rate_limit(status, &self.headers, &said, Utc::now().timestamp()) {
            return Err(ForgeError::RateLimited(wait));
        }
        let cause = format!("{} answered {status} to {}: {said}", advice.forge, self.label);
        Err(match status {
            408 | 500.. => ForgeError::Transient(cause),
            404 | 410 => ForgeError::Gone(cause),
            401 => ForgeError::Unauthorized(format!("{cause}. {}", advice.unauthorized)),
            403 if advice.blames_rights(&said) => {
                ForgeError::Refused(format!("{cause}. The call needs {}", (advice.forbidden)(self.needs)))
            }
            300..=399 => ForgeError::Refused(format!("{cause}. {}", advice.redirected)),
            _ => ForgeError::Refused(cause),
        })
    }

    /// Reads the words of a refusal.
    pub async fn said(&mut self) -> String {
        let said = words(&self.first_bytes(MAX_REFUSAL_BYTES).await.unwrap_or_default());
        if said.is_empty() { "no reason given".into() } else { said }
    }

    /// Parses the body of a success.
    pub async fn json<T: DeserializeOwned>(self) -> Result<T, ForgeError> {
        self.json_at(None).await
    }

    /// Parses the body of a success, or one field of it.
    pub async fn json_at<T: DeserializeOwned>(self, field: Option<&str>) -> Result<T, ForgeError> {
        let mut response = self.accept().await?;
        let body = response.whole_body().await?;
        let read = match field {
            None => serde_json::from_slice(&body),
            Some(field) => {
                serde_json::from_slice::<Value>(&body).and_then(|json| T::deserialize(&json[field]))
            }
        };
        read.map_err(|error| response.unreadable(&error))
    }

    /// Reads the body, and refuses one that is over the limit.
    pub async fn whole_body(&mut self) -> Result<Vec<u8>, ForgeError> {
        let body = self.first_bytes(MAX_ANSWER_BYTES + 1).await?;
        if body.len() > MAX_ANSWER_BYTES {
            let (forge, label, limit) = (self.advice.forge, &self.label, MAX_ANSWER_BYTES >> 20);
            return Err(ForgeError::Refused(format!("{forge}'s answer to {label} is over {limit} MiB")));
        }
        Ok(body)
    }

    /// Makes the error for a body that is not what the forge documents.
    pub fn unreadable(&self, error: &dyn Error) -> ForgeError {
        ForgeError::transport(
            &format!("{}'s answer to {} cannot be read", self.advice.forge, self.label),
            error,
        )
    }

    pub async fn first_bytes(&mut self, most: usize) -> Result<Vec<u8>, ForgeError> {
        let mut bytes = Vec::new();
        let mut keep = |chunk: &[u8]| {
            bytes.extend_from_slice(&chunk[..chunk.len().min(most - bytes.len())]);
            bytes.len() < most
        };
        self.stream(&mut keep).await?;
        Ok(bytes)
    }

    async fn stream(&mut self, sink: &mut Sink<'_>) -> Result<(), ForgeError> {
        while let Some(frame) = self.body.frame().await {
            let frame = frame.map_err(|error| {
                ForgeError::transport(&format!("{}, {}", self.advice.forge, self.label), &*error)
            })?;
            if !frame.data_ref().is_none_or(|data| sink(data)) {
                break;
            }
        }
        Ok(())
    }

    /// Streams a log. It is in the response, or on a host that this points to and that must not get the token.
    pub async fn stream_log(self, http: &reqwest::Client, sink: &mut Sink<'_>) -> Result<(), ForgeError> {
        let Some(location) = self.header("location").filter(|_| matches!(self.status, 302 | 307)) else {
            return self.accept().await?.stream(sink).await;
        };
        let broken =
            |error: reqwest::Error| ForgeError::transport("downloading a job's log", &error.without_url());
        let mut log = http.get(location).send().await.map_err(broken)?;
        let cause = format!("{}'s log store answered {}", self.advice.forge, log.status().as_u16());
        match log.status().as_u16() {
            200 => {}
            404 | 410 => return Err(ForgeError::Gone(cause)),
            _ => return Err(ForgeError::Transient(cause)),
        }
        while log.chunk().await.map_err(broken)?.is_some_and(|chunk| sink(&chunk)) {}
        Ok(())
    }
}

/// Finds the words in a refusal's body. GitHub's may be in `errors`, even as only a field and a code. GitLab's
/// `message` may be a list or a map.
fn words(body: &[u8]) -> String {
    let text = match serde_json::from_slice::<Value>(body) {
        Ok(json) => {
            let fields = ["message", "errors", "error", "error_description"].map(|name| &json[name]);
            let parts =
                fields.into_iter().flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), |list| list));
            let word = |part: &Value| {
                part.as_str().or(part["message"].as_str()).map_or(part.to_string(), Into::into)
            };
            parts.filter(|part| !part.is_null()).map(word).collect::<Vec<_>>().join("; ")
        }
        // A proxy's page says no more than its status.
        Err(_) if body.trim_ascii_start().starts_with(b"<") => String::new(),
        Err(_) => String::from_utf8_lossy(body).into_owned(),
    };
    markdown::shorten(&markdown::one_line(&text.replace(char::is_control, " ")), 500)
}

fn rate_limit(status: u16, headers: &HeaderMap, said: &str, now: i64) -> Option<Duration> {
    let number = |name| headers.get(name)?.to_str().ok()?.trim().parse::<i64>().ok();
    let seconds = if !matches!(status, 403 | 429) {
        return None;
    } else if let Some(wait) = pitcrew_http::retry_after(headers, DateTime::from_timestamp(now, 0)?) {
        wait.as_secs().cast_signed()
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
mod tests;
