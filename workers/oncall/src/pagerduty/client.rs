//! Calling PagerDuty's REST API.

use std::time::Duration;

use chrono::Utc;
use pitcrew_queue::Halt;
use reqwest::{Client, Method};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use tokio::sync::OnceCell;

/// The longest answer, which leaves room for ten alerts of the 512 KB that PagerDuty takes.
const MAX_ANSWER_BYTES: usize = 16 << 20;

#[derive(Clone)]
pub struct PagerDutySettings {
    pub api_url: String,
    pub token: SecretString,
    /// The address of the user in whose name notes are written.
    pub from: String,
}

pub struct PagerDutyClient {
    settings: PagerDutySettings,
    http: OnceCell<Client>,
}

impl PagerDutyClient {
    pub fn new(settings: PagerDutySettings) -> Self {
        Self { settings, http: OnceCell::new() }
    }

    /// Lists the first of the alerts that an incident is made of.
    pub(super) async fn alerts(&self, incident: &str) -> Result<Vec<Value>, Halt> {
        let mut answer =
            self.call(Method::GET, &format!("incidents/{incident}/alerts?limit=10"), None).await?;
        Ok(serde_json::from_value(answer["alerts"].take()).unwrap_or_default())
    }

    pub(super) async fn has_note_ending_in(&self, incident: &str, ending: &str) -> Result<bool, Halt> {
        let answer = self.call(Method::GET, &format!("incidents/{incident}/notes"), None).await?;
        let mut contents =
            answer["notes"].as_array().into_iter().flatten().filter_map(|note| note["content"].as_str());
        Ok(contents.any(|content| content.trim_end().ends_with(ending)))
    }

    pub(super) async fn add_note(&self, incident: &str, content: &str) -> Result<(), Halt> {
        self.call(
            Method::POST,
            &format!("incidents/{incident}/notes"),
            Some(json!({"note": {"content": content}})),
        )
        .await
        .map(drop)
    }

    /// Checks that the token may read incidents.
    pub async fn check(&self) -> Result<(), Halt> {
        self.call(Method::GET, "incidents?limit=1", None).await.map(drop)
    }

    async fn call(&self, method: Method, path: &str, body: Option<Value>) -> Result<Value, Halt> {
        let lost = |error: reqwest::Error| {
            Halt::Retry(format!("PagerDuty was not reached: {}", pitcrew_http::cause(&error.without_url())))
        };
        let build = async || pitcrew_http::client().timeout(Duration::from_secs(15)).build();
        let PagerDutySettings { api_url, token, from } = &self.settings;
        let request = (self
            .http
            .get_or_try_init(build)
            .await
            .map_err(lost)?
            .request(method, format!("{api_url}/{path}")))
        .header("authorization", format!("Token token={}", token.expose_secret()))
        .header("accept", "application/vnd.pagerduty+json;version=2")
        .header("content-type", "application/json")
        .header("from", from);
        let response = body
            .iter()
            .fold(request, |request, body| request.body(body.to_string()))
            .send()
            .await
            .map_err(lost)?;
        let answered = format!("PagerDuty answered {}", response.status());
        match response.status().as_u16() {
            200..300 => pitcrew_http::read_object(response, MAX_ANSWER_BYTES)
                .await
                .map_err(|cause| Halt::Retry(format!("{answered}, but {cause}"))),
            429 => {
                let reset = response
                    .headers()
                    .get("ratelimit-reset")
                    .and_then(|it| it.to_str().ok()?.parse().ok())
                    .map(Duration::from_secs);
                let wait = pitcrew_http::retry_after(response.headers(), Utc::now())
                    .or(reset)
                    .unwrap_or(Duration::from_secs(30));
                Err(Halt::Snooze(wait.clamp(Duration::from_secs(1), Duration::from_secs(600)), answered))
            }
            408 | 500.. => Err(Halt::Retry(answered)),
            _ => Err(Halt::Fail(format!(
                "{answered}. Check PITCREW_PAGERDUTY_TOKEN, and that PITCREW_PAGERDUTY_FROM is a user's address"
            ))),
        }
    }
}
