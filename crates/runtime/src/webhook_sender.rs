//! An address of the operator's that is sent JSON: the alarm URL, the return URL, Slack.

use std::time::Duration;

use chrono::Utc;
use pitcrew_queue::{Halt, Job};
use reqwest::{Client, RequestBuilder, StatusCode, header::CONTENT_TYPE};
use secrecy::{ExposeSecret, SecretString};
use tokio::sync::OnceCell;

/// Posts JSON to one address that the operator has set.
pub struct WebhookSender {
    /// What errors call it, since the address may be a secret.
    setting: &'static str,
    url: SecretString,
    client: OnceCell<Client>,
}

impl WebhookSender {
    pub fn new(setting: &'static str, url: SecretString) -> Self {
        Self { setting, url, client: OnceCell::new() }
    }

    /// Posts a JSON body. `finish` may add headers to the request.
    pub async fn post(
        &self,
        job: &Job,
        body: String,
        finish: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<(), Halt> {
        let setting = self.setting;
        let trouble = |error: reqwest::Error| {
            Halt::Retry(format!("{setting} was not reached: {}", pitcrew_http::cause(&error.without_url())))
        };
        let build = async || pitcrew_http::client().timeout(Duration::from_secs(15)).build();
        let client = self.client.get_or_try_init(build).await.map_err(trouble)?;
        job.check_lease().await?;
        let request =
            client.post(self.url.expose_secret()).header(CONTENT_TYPE, "application/json").body(body);
        let response = finish(request).send().await.map_err(trouble)?;
        let answered = format!("{setting} answered {}", response.status());
        let age = (Utc::now() - job.created_at).num_seconds();
        match response.status() {
            status if status.is_success() => Ok(()),
            // From then on it counts as a failure, so that the job dies and someone hears of it.
            StatusCode::TOO_MANY_REQUESTS if age > 3600 => Err(Halt::Retry(answered)),
            StatusCode::TOO_MANY_REQUESTS => {
                let asked =
                    pitcrew_http::retry_after(response.headers(), Utc::now()).map(|wait| wait.as_secs());
                // A backlog spreads out as it ages, or all of it would come back in the same second.
                let spread = rand::random_range(0..=age.clamp(0, 300));
                Err(Halt::Snooze(
                    Duration::from_secs(asked.unwrap_or(5).clamp(1, 3600) + spread.unsigned_abs()),
                    answered,
                ))
            }
            status if status.is_server_error() || status == StatusCode::REQUEST_TIMEOUT => {
                Err(Halt::Retry(answered))
            }
            _ => Err(Halt::Fail(format!("{answered}. Check {setting}"))),
        }
    }
}
