//! The job that sends an alarm, in the form that a Slack incoming webhook takes.

use std::sync::Arc;

use pitcrew_queue::{Halt, Job, Task};
use pitcrew_runtime::WebhookSender;
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use serde_json::json;

/// Where alarms are sent.
pub struct AlarmContext(Option<WebhookSender>);

impl AlarmContext {
    /// Makes the context for alarms. With no URL, they are only logged.
    pub fn new(url: Option<SecretString>) -> Self {
        Self(url.map(|url| WebhookSender::new("PITCREW_ALARM_URL", url)))
    }
}

/// The job that sends an alarm. `pitcrew.raise_alarm` writes this payload.
#[derive(Serialize, Deserialize)]
pub struct AlarmJob {
    key: String,
    message: String,
}

impl Task for AlarmJob {
    const KIND: &'static str = "alarm";
    type Context = AlarmContext;

    async fn run(self, job: Job, context: Arc<AlarmContext>) -> Result<(), Halt> {
        tracing::warn!(alarm = self.key, "{}", self.message);
        let Some(webhook) = &context.0 else { return Ok(()) };
        // Escaping these three is also what keeps `<!channel>` from ringing.
        let text = format!("Pitcrew: {} [{}]", self.message, self.key);
        let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        job.step("send", webhook.post(&job, json!({"text": text, "mrkdwn": false}).to_string(), |it| it))
            .await
    }
}
