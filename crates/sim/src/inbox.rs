//! Where reports go: a return URL that checks their signatures, and a Slack incoming webhook.

use std::collections::VecDeque;

use anyhow::{Context, Result};
use axum::{
    body::to_bytes,
    extract::Request,
    http::HeaderMap,
    response::{IntoResponse, Response},
};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::Value;
use sha2::Sha256;
use tokio::{sync::watch, time::timeout};

use crate::{
    fleet::PATIENCE,
    server::{Port, Server, header, status, with_header},
};

const SECRET: &str = "the-return-urls-secret";

pub struct Inbox {
    url: String,
    state: watch::Sender<State>,
    _running: Server,
}

#[derive(Default)]
struct State {
    reports: Vec<Value>,
    slack: Vec<Value>,
    /// A path, and the status that its next request gets.
    faults: VecDeque<(&'static str, u16)>,
}

/// The hex HMAC-SHA256 of the parts, joined.
pub fn hmac_hex(secret: &str, parts: &[&[u8]]) -> String {
    let mut mac = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).expect("any length is a key");
    parts.iter().for_each(|part| mac.update(part));
    hex::encode(mac.finalize().into_bytes())
}

impl Inbox {
    pub fn start() -> Result<Self> {
        let (port, state) = (Port::bind()?, watch::Sender::<State>::default());
        let (url, serving) = (port.url.clone(), state.clone());
        let server = port.serve(move |request: Request| {
            let state = serving.clone();
            async move {
                let (parts, body) = request.into_parts();
                let body = to_bytes(body, 4 << 20).await.unwrap_or_default();
                let mut answer = Response::default();
                state.send_modify(|state| answer = state.take(parts.uri.path(), &parts.headers, &body));
                answer
            }
        });
        Ok(Self { url, state, _running: server })
    }

    pub fn env(&self) -> Vec<(String, String)> {
        let settings = [
            ("PITCREW_RETURN_URL", format!("{}/return", self.url)),
            ("PITCREW_RETURN_SECRET", SECRET.into()),
            ("PITCREW_SLACK_URL", format!("{}/slack", self.url)),
        ];
        settings.map(|(name, value)| (name.into(), value)).into()
    }

    /// Refuses the next request to `path`, which is `/return` or `/slack`.
    pub fn refuse_next(&self, path: &'static str, status: u16) {
        self.state.send_modify(|state| state.faults.push_back((path, status)));
    }

    /// Returns the reports that the return URL took, repeats included.
    pub fn reports(&self) -> Vec<Value> {
        self.state.borrow().reports.clone()
    }

    pub fn slack(&self) -> Vec<Value> {
        self.state.borrow().slack.clone()
    }

    /// The first report whose JSON holds `text`.
    pub async fn report_with(&self, text: &str) -> Result<Value> {
        let (mut state, mut seen) = (self.state.subscribe(), 0);
        let arrived = state.wait_for(|state| {
            seen +=
                state.reports[seen..].iter().take_while(|report| !report.to_string().contains(text)).count();
            seen < state.reports.len()
        });
        drop(
            timeout(PATIENCE, arrived)
                .await
                .with_context(|| format!("no report with {text:?} arrived"))??,
        );
        Ok(self.state.borrow().reports[seen].clone())
    }
}

impl State {
    fn take(&mut self, path: &str, headers: &HeaderMap, body: &[u8]) -> Response {
        if let Some((_, code)) =
            self.faults.iter().position(|(at, _)| *at == path).and_then(|n| self.faults.remove(n))
        {
            return with_header(status(code).into_response(), "retry-after", 1);
        }
        let Ok(json) = serde_json::from_slice::<Value>(body) else {
            return (status(400), "invalid_payload").into_response();
        };
        if path == "/return" {
            let timestamp = header(headers, "x-hook-timestamp").unwrap_or_default();
            let is_fresh =
                timestamp.parse::<i64>().is_ok_and(|at| (chrono::Utc::now().timestamp() - at).abs() <= 300);
            if !is_fresh
                || header(headers, "x-hook-signature")
                    != Some(&hmac_hex(SECRET, &[timestamp.as_bytes(), b".", body]))
            {
                return status(401).into_response();
            }
            self.reports.push(json);
        } else {
            if let Err(error) = crate::slack::blocks::check(&json) {
                return (status(400), error).into_response();
            }
            self.slack.push(json);
        }
        "ok".into_response()
    }
}
