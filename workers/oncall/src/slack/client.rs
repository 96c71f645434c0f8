//! Calling Slack's Web API.

use std::time::Duration;

use chrono::Utc;
use pitcrew_queue::{Halt, Job};
use pitcrew_store::rate_limits;
use reqwest::{Client, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use tokio::sync::OnceCell;

const PATIENCE: Duration = Duration::from_secs(10);
/// The longest answer, which leaves room for a page of 200 long messages.
const MAX_ANSWER_BYTES: usize = 16 << 20;
/// The age of a job from which Slack's trouble counts as a failure, so that it cannot wait for ever.
const OUTAGE_PATIENCE: Duration = Duration::from_secs(48 * 3600);
const PASSING_ERRORS: [&str; 5] =
    ["internal_error", "fatal_error", "service_unavailable", "request_timeout", "ratelimited"];

/// The operator's settings for the Slack app.
#[derive(Clone)]
pub struct SlackSettings {
    /// The API's address, which ends in `/api`.
    pub api_url: String,
    pub bot_token: SecretString,
    /// The token for Socket Mode.
    pub app_token: Option<SecretString>,
}

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
pub enum SlackError {
    #[error("Slack is unavailable: {0}")]
    Unavailable(String),
    #[error("Slack's rate limit is reached")]
    RateLimited(Duration),
    /// Slack's own word for what it has against the call.
    #[error("Slack answered {0}. {cure}", cure = cure(.0))]
    Refused(String),
}

fn cure(error: &str) -> &'static str {
    match error {
        "channel_not_found" | "not_in_channel" | "is_archived" => {
            "Give the channel by its id, and invite the app to it"
        }
        "missing_scope" => {
            "Give the app the manifest that `pitcrew slack setup` prints, and install it again"
        }
        _ => {
            "Compare PITCREW_SLACK_BOT_TOKEN and PITCREW_SLACK_APP_TOKEN with the tokens in the app's settings"
        }
    }
}

pub struct SlackClient {
    settings: SlackSettings,
    http: OnceCell<Client>,
}

fn unavailable(error: reqwest::Error) -> SlackError {
    SlackError::Unavailable(pitcrew_http::cause(&error.without_url()))
}

impl SlackClient {
    pub fn new(settings: SlackSettings) -> Self {
        Self { settings, http: OnceCell::new() }
    }

    pub(super) async fn http(&self) -> Result<&Client, SlackError> {
        self.http
            .get_or_try_init(async || pitcrew_http::client().http1_only().build())
            .await
            .map_err(unavailable)
    }

    /// Calls a method as the bot. The answer's `scopes` are those that its token has.
    pub async fn call(&self, method: &str, arguments: &Value) -> Result<Value, SlackError> {
        self.call_with(&self.settings.bot_token, method, arguments).await
    }

    /// Asks for the address of a Socket Mode connection, unless there is no token for that.
    pub async fn socket_url(&self) -> Result<Option<SecretString>, SlackError> {
        let Some(token) = &self.settings.app_token else { return Ok(None) };
        let answer = self.call_with(token, "apps.connections.open", &serde_json::json!({})).await?;
        Ok(Some(answer["url"].as_str().unwrap_or_default().into()))
    }

    async fn call_with(
        &self,
        token: &SecretString,
        method: &str,
        arguments: &Value,
    ) -> Result<Value, SlackError> {
        let request =
            self.http().await?.post(format!("{}/{method}", self.settings.api_url)).timeout(PATIENCE);
        // Only the methods that write take JSON.
        let request = match method.starts_with("chat.") {
            true => {
                request.header("content-type", "application/json; charset=utf-8").body(arguments.to_string())
            }
            false => {
                let pairs = arguments.as_object().into_iter().flatten();
                let pairs =
                    pairs.map(|(name, value)| (name, value.as_str().map_or(value.to_string(), Into::into)));
                let form = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
                request.header("content-type", "application/x-www-form-urlencoded").body(form)
            }
        };
        let response = request.bearer_auth(token.expose_secret()).send().await.map_err(unavailable)?;
        if response.status() == StatusCode::TOO_MANY_REQUESTS {
            let wait =
                pitcrew_http::retry_after(response.headers(), Utc::now()).unwrap_or(Duration::from_secs(1));
            return Err(SlackError::RateLimited(wait.min(Duration::from_secs(3600))));
        }
        let scopes = response
            .headers()
            .get("x-oauth-scopes")
            .and_then(|scopes| scopes.to_str().ok())
            .map(String::from);
        let response = response.error_for_status().map_err(unavailable)?;
        let mut answer =
            pitcrew_http::read_object(response, MAX_ANSWER_BYTES).await.map_err(SlackError::Unavailable)?;
        match answer["error"].as_str().unwrap_or("nothing that can be read") {
            _ if answer["ok"] == true => {
                answer["scopes"] = scopes.into();
                Ok(answer)
            }
            error if PASSING_ERRORS.contains(&error) => Err(SlackError::Unavailable(error.into())),
            error => Err(SlackError::Refused(crate::text::line(error, 100))),
        }
    }

    /// Calls a method for a job, within the rate limits that Slack has told any worker of. The inner error is Slack's
    /// word for a refusal.
    pub(super) async fn call_for(
        &self,
        job: &Job,
        method: &str,
        arguments: &Value,
    ) -> Result<Result<Value, String>, Halt> {
        // Posting is limited for each channel, and all else for each method.
        let channel =
            arguments["channel"].as_str().filter(|_| method == "chat.postMessage").unwrap_or_default();
        let scope = format!("slack:{method}:{channel}");
        let age = (Utc::now() - job.created_at).to_std().unwrap_or_default();
        // A backlog spreads out as it ages, or all of it would come back in the same second.
        let spread = (age / 4).min(Duration::from_secs(120)).mul_f64(rand::random());
        let later = |wait: Duration, error: SlackError| match age > OUTAGE_PATIENCE {
            true => Halt::Retry(error.to_string()),
            false => Halt::Snooze(wait + spread, error.to_string()),
        };
        if let Some(wait) = rate_limits::remaining(job.db(), &scope).await? {
            return Err(later(wait, SlackError::RateLimited(wait)));
        }
        job.check_lease().await?;
        match self.call(method, arguments).await {
            Ok(answer) => Ok(Ok(answer)),
            Err(SlackError::Refused(error)) => Ok(Err(error)),
            Err(error @ SlackError::RateLimited(wait)) => {
                rate_limits::place(job.db(), job.lease, &scope, wait).await?;
                Err(later(wait, error))
            }
            Err(error) => Err(later(Duration::from_secs(1), error)),
        }
    }
}

/// Ends a job that Slack has refused.
pub(super) fn refused(error: String) -> Halt {
    Halt::Fail(SlackError::Refused(error).to_string())
}
