//! Asking Prometheus, or a server with its API, one PromQL query.

mod table;
mod time;

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use chrono::{DateTime, SecondsFormat, Utc};
use reqwest::Client;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use url::Url;

use crate::web;

const PATIENCE: Duration = Duration::from_secs(30);
const MAX_QUERY_BYTES: usize = 8192;
const MAX_ANSWER_BYTES: usize = 4 << 20;
const USUAL_POINTS: i64 = 60;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Query {
    pub query: String,
    /// The start of the range, if the query is over a range.
    #[serde(default, deserialize_with = "word")]
    pub start: Option<String>,
    #[serde(default, deserialize_with = "word")]
    pub end: Option<String>,
    #[serde(default, deserialize_with = "word")]
    pub step: Option<String>,
}

/// Models also send a number, or an empty string for none.
fn word<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    Ok(match Value::deserialize(deserializer)? {
        Value::Null => None,
        Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
        other => Some(other.to_string()),
    })
}

#[derive(Clone)]
pub struct Prometheus {
    url: Url,
    token: Option<SecretString>,
    client: Arc<OnceLock<Result<Client, String>>>,
}

impl Prometheus {
    /// Makes a client for one server. `url` is what comes before `/api/v1`. A token of the form
    /// `user:password` is for basic authentication.
    pub fn new(url: Url, token: Option<SecretString>) -> Self {
        Self { url, token, client: Arc::default() }
    }

    pub fn url(&self) -> &Url {
        &self.url
    }

    /// The JSON Schema of a [`Query`].
    pub fn schema() -> Value {
        serde_json::from_str(include_str!("schema.json")).expect("the schema is JSON")
    }

    pub async fn query(&self, query: &Query) -> Result<String, String> {
        let (url, step) = self.address(query, Utc::now())?;
        let request = self.client.get_or_init(|| web::client(&self.url)).as_ref()?.get(url).timeout(PATIENCE);
        let request =
            match self.token.as_ref().map(|it| (it.expose_secret(), it.expose_secret().split_once(':'))) {
                Some((_, Some((user, password)))) => request.basic_auth(user, Some(password)),
                Some((token, None)) => request.bearer_auth(token),
                None => request,
            };
        let lost =
            |error: reqwest::Error| format!("Prometheus did not answer: {}", pitcrew_http::cause(&error));
        let (mut response, mut body) = (request.send().await.map_err(lost)?, Vec::new());
        while let Some(chunk) = response.chunk().await.map_err(lost)? {
            body.extend_from_slice(&chunk);
            if body.len() > MAX_ANSWER_BYTES {
                return Err(
                    "The answer is over 4 MiB. Ask for fewer series, with labels, sum by or topk.".into()
                );
            }
        }
        match serde_json::from_slice::<table::QueryResponse>(&body) {
            Ok(answer) => answer.render(step),
            Err(_) => Err(format!(
                "The server answered {}, and not as Prometheus does. Have the operator check \
                 PITCREW_PROMETHEUS_URL and PITCREW_PROMETHEUS_TOKEN.",
                response.status()
            )),
        }
    }

    /// Returns the URL of a query and, for a range, its step in seconds.
    fn address(&self, query: &Query, now: DateTime<Utc>) -> Result<(Url, Option<i64>), String> {
        if query.query.trim().is_empty() || query.query.len() > MAX_QUERY_BYTES {
            return Err(format!("query should be PromQL of 1 to {MAX_QUERY_BYTES} bytes."));
        }
        let moment = |name: &str, text: &Option<String>| {
            let wrong = || format!("{name} should be a time such as 2026-01-31T12:00:00Z, -1h or now.");
            text.as_deref().map(|text| time::moment(text, now).ok_or_else(wrong)).transpose()
        };
        let (start, end) = (moment("start", &query.start)?, moment("end", &query.end)?.unwrap_or(now));
        let text = |time: DateTime<Utc>| time.to_rfc3339_opts(SecondsFormat::Millis, true);
        let mut url = self.url.clone();
        let base = format!("{}/api/v1/query", url.path().trim_end_matches('/'));
        url.query_pairs_mut().append_pair("query", &query.query).append_pair("timeout", "25s");
        let Some(start) = start else {
            url.set_path(&base);
            url.query_pairs_mut().append_pair("time", &text(end));
            return Ok((url, None));
        };
        if start > end {
            return Err("start should be before end.".into());
        }
        let step = match &query.step {
            Some(step) => {
                time::seconds(step).filter(|it| *it > 0).ok_or("step should be such as 30s or 5m.")?
            }
            None => ((end - start).num_seconds() / USUAL_POINTS).max(1),
        };
        url.set_path(&format!("{base}_range"));
        url.query_pairs_mut().extend_pairs([
            ("start", text(start)),
            ("end", text(end)),
            ("step", step.to_string()),
        ]);
        Ok((url, Some(step)))
    }
}
