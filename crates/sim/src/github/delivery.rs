//! A signed webhook, and sending it as GitHub does.

use std::{sync::LazyLock, time::Duration};

use anyhow::Result;
use hmac::{Hmac, KeyInit, Mac};
use serde_json::Value;
use sha2::Sha256;

use super::state::random_hex;

static CLIENT: LazyLock<reqwest::Client> = LazyLock::new(crate::http);

/// Sending the same one again is a redelivery.
#[derive(Clone, Debug)]
pub struct Delivery {
    pub id: String,
    pub event: String,
    pub body: Vec<u8>,
    /// The whole header: `sha256=<hex>`.
    pub signature: String,
}

impl Delivery {
    pub(super) fn signed(secret: &str, event: &str, body: Vec<u8>) -> Self {
        let mut mac = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).expect("HMAC takes any key");
        mac.update(&body);
        let signature = format!("sha256={}", hex::encode(mac.finalize().into_bytes()));
        let guid =
            [random_hex::<4>(), random_hex::<2>(), random_hex::<2>(), random_hex::<2>(), random_hex::<6>()];
        Self { id: guid.join("-"), event: event.to_owned(), body, signature }
    }

    /// The receiver's status and body, within GitHub's ten seconds. A body that is not JSON comes
    /// back as a string.
    pub async fn send(&self, url: impl AsRef<str>) -> Result<(u16, Value)> {
        let request = CLIENT
            .post(url.as_ref())
            .timeout(Duration::from_secs(10))
            .header("content-type", "application/json")
            .header("x-github-event", &self.event)
            .header("x-github-delivery", &self.id)
            .header("x-hub-signature-256", &self.signature);
        let response = request.body(self.body.clone()).send().await?;
        let status = response.status().as_u16();
        let text = response.text().await?;
        Ok((status, serde_json::from_str(&text).unwrap_or(Value::String(text))))
    }
}
