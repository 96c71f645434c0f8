//! The job that sends an alarm, in the form that a Slack incoming webhook takes.

use std::{sync::Arc, time::Duration};

use pitcrew_queue::{Halt, Job, Task};
use reqwest::{Client, StatusCode, header::RETRY_AFTER, redirect};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use serde_json::json;

pub struct AlarmContext {
    target: Option<(Client, SecretString)>,
}

impl AlarmContext {
    /// With no URL, alarms are only logged.
    pub fn new(url: Option<SecretString>) -> reqwest::Result<Self> {
        let client =
            || Client::builder().redirect(redirect::Policy::none()).timeout(Duration::from_secs(15)).build();
        Ok(Self { target: url.map(|url| client().map(|client| (client, url))).transpose()? })
    }
}

/// `pitcrew.raise_alarm` writes this payload.
#[derive(Serialize, Deserialize)]
pub(crate) struct Alarm {
    key: String,
    message: String,
}

impl Task for Alarm {
    const KIND: &'static str = "alarm";
    type Context = AlarmContext;

    async fn run(self, job: Job, context: Arc<AlarmContext>) -> Result<(), Halt> {
        tracing::warn!(alarm = self.key, "{}", self.message);
        let Some((client, url)) = &context.target else { return Ok(()) };
        // Escaping these three is also what keeps `<!channel>` from ringing.
        let text = format!("Pitcrew: {} [{}]", self.message, self.key);
        let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        let request = client.post(url.expose_secret()).json(&json!({"text": text, "mrkdwn": false}));
        job.step("send", async {
            job.check_lease().await?;
            let sent = request.send().await;
            let response =
                sent.map_err(|error| Halt::Retry(format!("the alarm URL: {}", error.without_url())))?;
            let answered = format!("the alarm URL answered {}", response.status());
            match response.status() {
                status if status.is_success() => Ok(()),
                StatusCode::TOO_MANY_REQUESTS => {
                    let wait =
                        response.headers().get(RETRY_AFTER).and_then(|it| it.to_str().ok()?.parse().ok());
                    Err(Halt::Snooze(Duration::from_secs(wait.unwrap_or(5).clamp(1, 3600)), answered))
                }
                status if status.is_server_error() || status == StatusCode::REQUEST_TIMEOUT => {
                    Err(Halt::Retry(answered))
                }
                _ => Err(Halt::Fail(format!("{answered}. Check PITCREW_ALARM_URL"))),
            }
        })
        .await
    }
}
