//! A Slack workspace with Pitcrew's app in it, and people who write and press buttons.

mod api;
pub(crate) mod blocks;
mod payloads;
mod socket;

use std::collections::VecDeque;

use anyhow::{Context, Result};
use axum::{body::to_bytes, extract::Request, response::Response};
use serde_json::Value;
use tokio::{
    sync::{mpsc, watch},
    task::JoinSet,
    time::{Instant, timeout},
};

pub use self::payloads::Payload;
use crate::{
    chance::Chance,
    fleet::PATIENCE,
    server::{Port, Server},
};

pub const BOT_TOKEN: &str = "the-slack-bots-token";
pub const APP_TOKEN: &str = "the-slack-apps-token";
pub const SIGNING_SECRET: &str = "the-slack-apps-signing-secret";
pub const BOT: &str = "U0PITCREW";
/// The channels that the app is in.
pub const CHANNELS: [&str; 2] = ["C0ALERTS", "C0PAYMENTS"];
/// A member who may approve and ask.
pub const ON_CALL: &str = "U0ONCALL";

#[derive(Clone, Copy, PartialEq)]
pub enum SlackFault {
    /// A 429, and another for each call of that method in the next second.
    RateLimited,
    /// A 500, with no effect.
    Error,
    /// The call has its effect, and then gets a 500.
    LostAnswer,
}

/// A message, as it is now.
#[derive(Clone, Debug)]
pub struct Message {
    pub channel: String,
    pub ts: String,
    pub thread_ts: Option<String>,
    /// The arguments with which it was last posted or edited.
    pub body: Value,
}

#[derive(Default)]
struct State {
    socket_url: String,
    messages: Vec<Message>,
    /// What only one person was shown.
    ephemerals: Vec<Message>,
    serial: u64,
    faults: VecDeque<SlackFault>,
    random: Option<Chance>,
    is_down: bool,
    /// The method that is rate-limited, and until when.
    limit: Option<(String, Instant)>,
    calls_past_the_limit: usize,
    sockets: Vec<mpsc::UnboundedSender<Value>>,
    acknowledged: Vec<Value>,
}

/// Serves until it is dropped.
pub struct FakeSlack {
    url: String,
    state: watch::Sender<State>,
    _running: (Server, JoinSet<()>),
}

impl FakeSlack {
    pub async fn start() -> Result<Self> {
        let (port, state) = (Port::bind()?, watch::Sender::<State>::default());
        let (url, serving) = (port.url.clone(), state.clone());
        let server = port.serve(move |request: Request| {
            let state = serving.clone();
            async move {
                let (head, body) = request.into_parts();
                let (body, mut answer) =
                    (to_bytes(body, 4 << 20).await.unwrap_or_default(), Response::default());
                state.send_modify(|state| answer = state.answer(&head, &body));
                answer
            }
        });
        Ok(Self { url, _running: (server, socket::listen(&state).await?), state })
    }

    /// Returns the settings for signed HTTP. Socket Mode also takes [`APP_TOKEN`].
    pub fn env(&self) -> Vec<(String, String)> {
        let settings = [
            ("PITCREW_SLACK_API_URL", &*format!("{}/api", self.url)),
            ("PITCREW_SLACK_BOT_TOKEN", BOT_TOKEN),
            ("PITCREW_SLACK_SIGNING_SECRET", SIGNING_SECRET),
            ("PITCREW_SLACK_CHANNEL", CHANNELS[0]),
            ("PITCREW_APPROVERS", ON_CALL),
            ("PITCREW_FOLLOW_UP_SENDERS", ON_CALL),
        ]
        .map(|(name, value)| (name.into(), value.into()));
        settings.into()
    }

    /// Spoils the next post that no earlier fault is waiting for.
    pub fn inject(&self, fault: SlackFault) {
        self.state.send_modify(|state| state.faults.push_back(fault));
    }

    pub fn set_random_faults(&self, seed: u64, probability: f64) {
        self.state.send_modify(|state| state.random = Some(Chance::new(seed, probability)));
    }

    pub fn set_down(&self, is_down: bool) {
        self.state.send_modify(|state| state.is_down = is_down);
    }

    /// Counts the calls that came although Slack had said to wait.
    pub fn calls_past_the_limit(&self) -> usize {
        self.state.borrow().calls_past_the_limit
    }

    /// Returns the app's messages, oldest first.
    pub fn messages(&self) -> Vec<Message> {
        self.state.borrow().messages.clone()
    }

    pub fn ephemerals(&self) -> Vec<Message> {
        self.state.borrow().ephemerals.clone()
    }

    /// Waits for the first message, or else the first ephemeral one, that shows all of these texts.
    pub async fn message_with(&self, texts: &[&str]) -> Result<Message> {
        let shows_all = |message: &&Message| message.shows_all(texts);
        let found = self
            .wait_for(|state| state.messages.iter().chain(&state.ephemerals).find(shows_all).cloned())
            .await;
        found.with_context(|| {
            format!(
                "no message shows {texts:?}: {:#?}",
                self.messages().iter().rev().take(20).map(Message::text).collect::<Vec<_>>()
            )
        })
    }

    /// Waits for a new message that shows all of these texts. Unlike [`Self::message_with`] it looks at each message
    /// once, from the one of this number on, and so suits a long run.
    pub async fn message_since(&self, first: usize, texts: &[&str]) -> Result<Message> {
        let mut unseen = first;
        let found = self.wait_for(|state| {
            let new = &state.messages[std::mem::replace(&mut unseen, state.messages.len())..];
            new.iter().find(|message| message.shows_all(texts)).cloned()
        });
        found.await.with_context(|| format!("no new message shows {texts:?}"))
    }

    pub fn message_count(&self) -> usize {
        self.state.borrow().messages.len()
    }

    async fn wait_for<T>(&self, mut look: impl FnMut(&State) -> Option<T>) -> Option<T> {
        let (mut state, mut found) = (self.state.subscribe(), None);
        let _ =
            timeout(PATIENCE, state.wait_for(|state| look(state).map(|it| found = Some(it)).is_some())).await;
        found
    }

    fn next_ts(&self) -> String {
        let mut ts = String::new();
        self.state.send_modify(|state| ts = state.next_ts());
        ts
    }
}

impl State {
    fn next_ts(&mut self) -> String {
        self.serial += 1;
        format!("{}.{:06}", chrono::Utc::now().timestamp(), self.serial)
    }
}

impl Message {
    /// Returns all that a reader sees, with each button's label in brackets.
    pub fn text(&self) -> String {
        fn shown(part: &Value) -> String {
            match part {
                Value::Array(parts) => parts.iter().map(shown).collect::<Vec<_>>().join("\n"),
                Value::Object(_) if part["type"] == "button" => format!("[{}]", shown(&part["text"])),
                Value::Object(_) => shown(&part["text"]) + &shown(&part["elements"]),
                other => other.as_str().unwrap_or_default().into(),
            }
        }
        shown(self.body.get("blocks").unwrap_or(&self.body["text"]))
    }

    fn shows_all(&self, texts: &[&str]) -> bool {
        let shown = self.text();
        texts.iter().all(|text| shown.contains(text))
    }

    /// The time of the first message of its thread.
    pub fn thread(&self) -> &str {
        self.thread_ts.as_ref().unwrap_or(&self.ts)
    }
}
