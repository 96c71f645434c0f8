//! What Slack sends when a person writes or presses.

use anyhow::{Context, Result};
use chrono::Utc;
use serde_json::{Value, json};

use super::{BOT, FakeSlack, Message, SIGNING_SECRET};
use crate::inbox::hmac_hex;

/// An event or a press. Sending it again is a retry.
#[derive(Clone)]
pub struct Payload(pub Value);

impl FakeSlack {
    /// A person presses the button with this label.
    pub fn press(&self, message: &Message, label: &str, user: &str) -> Result<Payload> {
        let blocks = message.body["blocks"].as_array().into_iter().flatten();
        let button = blocks
            .filter_map(|block| block["elements"].as_array())
            .flatten()
            .find(|it| it["text"]["text"] == label);
        let button =
            button.with_context(|| format!("there is no button {label:?} in: {}", message.text()))?;
        Ok(Payload(json!({
            "type": "block_actions",
            "user": {"id": user, "team_id": "T0ACME"},
            "channel": {"id": message.channel},
            "container": {"type": "message", "message_ts": message.ts, "channel_id": message.channel},
            "message": {"ts": message.ts, "thread_ts": message.thread_ts, "blocks": message.body["blocks"]},
            "actions": [{"type": "button", "action_id": button["action_id"], "value": button["value"], "action_ts": self.next_ts()}],
        })))
    }

    /// A person writes in a channel, or in one of its threads. `text` is in Slack's own markup.
    pub fn say(&self, channel: &str, thread_ts: Option<&str>, user: &str, text: &str) -> Payload {
        let ts = self.next_ts();
        let mut event = json!({"type": "message", "channel": channel, "user": user, "text": text, "ts": ts});
        thread_ts.into_iter().for_each(|ts| event["thread_ts"] = ts.into());
        Payload(
            json!({"type": "event_callback", "event_id": format!("Ev{ts}"), "event": event, "authorizations": [{"user_id": BOT, "is_bot": true}]}),
        )
    }
}

impl Payload {
    /// The second event that Slack sends for a message which mentions the app.
    pub fn as_mention(&self) -> Self {
        let mut payload = self.0.clone();
        (payload["event"]["type"], payload["event_id"]) =
            ("app_mention".into(), format!("{}b", self.0["event_id"]).into());
        Self(payload)
    }

    /// Returns its content type and its body, as they are posted.
    pub fn body(&self) -> (&'static str, String) {
        match self.0["type"] == "block_actions" {
            true => (
                "application/x-www-form-urlencoded",
                url::form_urlencoded::Serializer::new(String::new())
                    .append_pair("payload", &self.0.to_string())
                    .finish(),
            ),
            false => ("application/json", self.0.to_string()),
        }
    }

    pub fn signature(&self, secret: &str, time: i64) -> String {
        format!("v0={}", hmac_hex(secret, &[format!("v0:{time}:{}", self.body().1).as_bytes()]))
    }

    /// Posts it to a replica's address, and returns the status.
    pub async fn post(&self, replica_url: &str) -> Result<u16> {
        Ok(self.post_signed(replica_url, SIGNING_SECRET, Utc::now().timestamp()).await?.status().as_u16())
    }

    pub async fn post_signed(&self, replica_url: &str, secret: &str, time: i64) -> Result<reqwest::Response> {
        let ((kind, body), request) =
            (self.body(), crate::http().post(format!("{replica_url}/webhooks/slack")));
        let request = request
            .header("x-slack-request-timestamp", time)
            .header("x-slack-signature", self.signature(secret, time));
        Ok(request.header("content-type", kind).body(body).send().await?)
    }
}
