//! Alerts, runs and remediations, and the harness that their tests share.

mod alerts;
mod board;
mod chat;
mod code_fixes;
mod commands;
mod desk;
mod identity;
mod knowledge;
mod pagerduty;
mod remediations;
mod runs;
mod senders;
mod sight;
mod slack;

use std::ops::{Deref, DerefMut};

use chrono::{DateTime, Utc};
use pitcrew_sim::{
    alerting::notification,
    fleet::{Postgres, Replica, until},
    inbox::{Inbox, hmac_hex},
    model::{Conversation, FakeModel, Turn},
};
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use crate::harness::*;

const EVENT_SECRET: &str = "the-event-doors-secret";
const ACTION_SECRET: &str = "the-action-doors-secret";

/// A report that proposes these commands, all on one target.
pub fn proposing(target: &str, commands: &[&str]) -> Turn {
    let steps: Vec<_> =
        commands.iter().map(|it| json!({"action": "mend", "command": it, "target": target})).collect();
    Turn::text(&format!("## Summary\nIt is broken.\n\n```remediation\n{}\n```", json!(steps)))
}

/// A shop that also takes alerts, with somewhere to send reports.
pub struct OnCall {
    shop: Shop,
    pub inbox: Inbox,
    /// The token of the operator who approves, since the deployment's own delivers the alerts.
    duty: OnceCell<String>,
}

impl Deref for OnCall {
    type Target = Shop;

    fn deref(&self) -> &Shop {
        &self.shop
    }
}

impl DerefMut for OnCall {
    fn deref_mut(&mut self) -> &mut Shop {
        &mut self.shop
    }
}

impl OnCall {
    pub async fn new(script: impl Fn(&Conversation) -> Turn + Send + Sync + 'static) -> Self {
        Self::on(&POSTGRES, script).await
    }

    pub async fn on(
        postgres: &Postgres,
        script: impl Fn(&Conversation) -> Turn + Send + Sync + 'static,
    ) -> Self {
        let (mut shop, inbox) =
            (Shop::on(postgres, FakeModel::start(script).await.unwrap()).await, Inbox::start().unwrap());
        shop.set_all(inbox.env());
        shop.set("PITCREW_EVENT_SECRET", EVENT_SECRET);
        shop.set("PITCREW_ACTION_SECRET", ACTION_SECRET);
        shop.set("PITCREW_APPROVERS", "lead");
        Self { shop, inbox, duty: OnceCell::new() }
    }

    /// Once the server is started.
    pub fn api(&self) -> &Replica {
        self.shop.server.as_ref().unwrap()
    }

    pub async fn get(&self, path: &str) -> Value {
        let (status, answer) = self.api().get(path).await.unwrap();
        assert_eq!(status, 200, "{path}: {answer}");
        answer
    }

    pub async fn post(&self, path: &str, body: Value) -> (u16, Value) {
        self.api().post(path, body).await.unwrap()
    }

    pub async fn put(&self, path: &str, content: &str) -> (u16, Value) {
        self.api().ask("PUT", path, Some(json!({"content": content}))).await.unwrap()
    }

    pub async fn begin(&self, key: &str, message: &str) -> Value {
        let (status, answer) =
            self.post("/hooks/agent", json!({"message": message, "sessionKey": key})).await;
        assert_eq!(status, 200, "{answer}");
        answer
    }

    /// The text of the run's newest turn, once it has one.
    pub async fn answer(&self, key: &str) -> String {
        let path = format!("/sessions/{}/final", key.replace(' ', "%20"));
        let text = async || self.api().get(&path).await.unwrap().1["text"].as_str().map(String::from);
        until(&path, text).await.unwrap()
    }

    pub async fn ask(&self, key: &str, message: &str) -> String {
        self.begin(key, message).await;
        self.answer(key).await
    }

    /// At one of hookprobe's signed receivers.
    pub async fn signed(&self, path: &str, body: Value) -> (u16, Value) {
        let (body, now) = (body.to_string(), Utc::now().timestamp().to_string());
        let secret = if path == "/hooks/action" { ACTION_SECRET } else { EVENT_SECRET };
        let signature = hmac_hex(secret, &[now.as_bytes(), b".", body.as_bytes()]);
        let request = http().post(self.api().url(path)).header("X-Hook-Timestamp", now);
        let response = request
            .header("X-Hook-Signature", format!("sha256={signature}"))
            .body(body)
            .send()
            .await
            .unwrap();
        (response.status().as_u16(), response.json().await.unwrap())
    }

    pub async fn event(&self, id: &str, title: &str, more: Value) -> Value {
        let mut event =
            json!({"source": "mon", "event_id": id, "level": "high", "title": title, "body": "it hurts"});
        event.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        let (status, answer) = self.signed("/hooks/event", event).await;
        assert_eq!(status, 200, "{answer}");
        answer
    }

    /// What came of it.
    pub async fn alert(&self, name: &str, starts_at: DateTime<Utc>, is_firing: bool) -> Value {
        let (status, answer) =
            self.post("/webhooks/alertmanager", notification(name, starts_at, is_firing)).await;
        assert_eq!(status / 100, 2, "{answer}");
        answer["groups"][0].clone()
    }

    /// Sends a notification of alerts with these labels, and returns what came of each group.
    pub async fn notify(&self, labels: &[Value], starts_at: DateTime<Utc>, more: Value) -> Vec<Value> {
        let alerts: Vec<_> =
            labels.iter().map(|labels| json!({"labels": labels, "startsAt": starts_at})).collect();
        let mut body =
            json!({"status": "firing", "externalURL": "http://alertmanager.example.com", "alerts": alerts});
        body.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        let (status, answer) = self.post("/webhooks/alertmanager", body).await;
        assert_eq!(status / 100, 2, "{answer}");
        answer["groups"].as_array().unwrap().iter().map(|group| group["status"].clone()).collect()
    }

    pub async fn page(&self, path: &str, language: &str) -> String {
        let request = http().get(self.api().url(path)).bearer_auth(pitcrew_sim::fleet::TOKEN);
        request.header("accept-language", language).send().await.unwrap().text().await.unwrap()
    }

    /// Waits until the board has the run with that title in this state, verified so.
    pub async fn expect_card(&self, title: &str, state: &str) {
        let card = format!(
            "SELECT concat_ws(' by ', state, verified_by) FROM ops.board WHERE kind = 'run' AND title = '{title}' ORDER BY id DESC LIMIT 1"
        );
        self.wait_for(&card, &[state]).await;
    }
}

#[track_caller]
fn assert_refused((status, answer): (u16, Value), wanted: u16, detail: &str) {
    assert_eq!(status, wanted, "{answer}");
    assert_has(answer["detail"].as_str().unwrap(), detail);
}
