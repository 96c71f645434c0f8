//! A signed webhook, and sending it as its forge does.

use std::{sync::LazyLock, time::Duration};

use anyhow::Result;
use base64::{Engine, engine::general_purpose::STANDARD};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::Value;
use sha2::Sha256;

use super::{Kind, conventions::random_hex, state::Hub};

static CLIENT: LazyLock<reqwest::Client> = LazyLock::new(crate::http);
/// One for every fake GitLab in the process, since a delivery is plain data and does not know its own.
pub static SECRET_TOKEN: LazyLock<String> = LazyLock::new(random_hex::<16>);

/// Sending the same one again is a redelivery.
#[derive(Clone, Debug)]
pub struct Delivery {
    pub id: String,
    pub event: String,
    pub body: Vec<u8>,
    /// All that are sent, the id and the event among them. Names are in lower case.
    pub headers: Vec<(String, String)>,
    pub kind: Kind,
}

impl Delivery {
    pub(super) fn signed(hub: &Hub, event: &str, body: Vec<u8>, unix_seconds: i64) -> Self {
        let id = uuid();
        let sign = |prefix: &str| {
            let mac = Hmac::<Sha256>::new_from_slice(&hub.webhook_key).expect("HMAC takes any key");
            mac.chain_update(prefix).chain_update(&body).finalize().into_bytes()
        };
        let mut headers = match hub.kind {
            Kind::GitHub => vec![
                ("x-github-event", event.to_owned()),
                ("x-github-delivery", id.clone()),
                ("x-hub-signature-256", format!("sha256={}", hex::encode(sign("")))),
            ],
            Kind::GitLab => vec![
                ("x-gitlab-event", event.to_owned()),
                ("x-gitlab-event-uuid", uuid()),
                ("x-gitlab-instance", hub.server_url.clone()),
                ("idempotency-key", id.clone()),
                ("webhook-id", id.clone()),
                ("webhook-timestamp", unix_seconds.to_string()),
                (
                    "webhook-signature",
                    format!("v1,{}", STANDARD.encode(sign(&format!("{id}.{unix_seconds}.")))),
                ),
            ],
        };
        headers.push(("content-type", "application/json".to_owned()));
        let headers = headers.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        Self { id, event: event.to_owned(), body, headers, kind: hub.kind }
    }

    /// Returns the delivery as a GitLab that cannot sign sends it. GitHub's is unchanged.
    pub fn with_secret_token(&self) -> Self {
        let mut delivery = self.clone();
        if self.kind == Kind::GitLab {
            delivery.headers.retain(|(name, _)| !name.starts_with("webhook-") && name != "x-gitlab-token");
            delivery.headers.push(("x-gitlab-token".to_owned(), SECRET_TOKEN.clone()));
        }
        delivery
    }

    /// Returns the delivery with a signature or secret token that is well formed, and wrong.
    pub fn with_bad_signature(&self) -> Self {
        let mut delivery = self.clone();
        for (name, value) in &mut delivery.headers {
            *value = match name.as_str() {
                "x-hub-signature-256" => format!("sha256={}", random_hex::<32>()),
                "webhook-signature" => format!("v1,{}", STANDARD.encode(rand::random::<[u8; 32]>())),
                "x-gitlab-token" => random_hex::<16>(),
                _ => continue,
            };
        }
        delivery
    }

    /// The receiver's status and body, within a forge's ten seconds. A body that is not JSON comes
    /// back as a string.
    pub async fn send(&self, url: impl AsRef<str>) -> Result<(u16, Value)> {
        let request = CLIENT.post(url.as_ref()).timeout(Duration::from_secs(10));
        let request = self.headers.iter().fold(request, |request, (name, value)| request.header(name, value));
        let response = request.body(self.body.clone()).send().await?;
        let status = response.status().as_u16();
        let text = response.text().await?;
        Ok((status, serde_json::from_str(&text).unwrap_or(Value::String(text))))
    }
}

fn uuid() -> String {
    [random_hex::<4>(), random_hex::<2>(), random_hex::<2>(), random_hex::<2>(), random_hex::<6>()].join("-")
}
