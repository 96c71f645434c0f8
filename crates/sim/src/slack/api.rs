//! The methods of Slack's Web API that Pitcrew calls. A refusal is a 200 whose `ok` is false.

use std::time::Duration;

use axum::{
    http::request::Parts,
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::{APP_TOKEN, BOT, BOT_TOKEN, CHANNELS, Message, SlackFault, State, blocks};
use crate::server::{header, json_response, status, with_header};

const SCOPES: &str = "app_mentions:read,channels:history,chat:write,groups:history";
const RANDOM_FAULTS: [SlackFault; 3] = [SlackFault::RateLimited, SlackFault::Error, SlackFault::LostAnswer];

impl State {
    pub(super) fn answer(&mut self, head: &Parts, body: &[u8]) -> Response {
        let method = head.uri.path().strip_prefix("/api/").unwrap_or_default();
        let limited = || {
            with_header(json_response(429, &json!({"ok": false, "error": "ratelimited"})), "retry-after", 1)
        };
        if self.is_down {
            return status(503).into_response();
        } else if self
            .limit
            .as_ref()
            .is_some_and(|(limited, until)| limited == method && Instant::now() < *until)
        {
            self.calls_past_the_limit += 1;
            return limited();
        }
        let injected = if method == "chat.postMessage" { self.faults.pop_front() } else { None };
        let fault = injected.or_else(|| self.random.as_mut()?.pick(&RANDOM_FAULTS));
        match fault {
            Some(SlackFault::RateLimited) => {
                self.limit = Some((method.into(), Instant::now() + Duration::from_secs(1)));
                return limited();
            }
            Some(SlackFault::Error) => return status(500).into_response(),
            Some(SlackFault::LostAnswer) | None => {}
        }
        let arguments = match header(&head.headers, "content-type")
            .is_some_and(|kind| kind.starts_with("application/json"))
        {
            // The methods that only read do not look at JSON.
            true => {
                serde_json::from_slice(body).ok().filter(|_| method.starts_with("chat.")).unwrap_or_default()
            }
            false => url::form_urlencoded::parse(body).into_owned().collect(),
        };
        let token = header(&head.headers, "authorization").and_then(|it| it.strip_prefix("Bearer "));
        let answer = match (token, method == "apps.connections.open") {
            (None, _) => Err("not_authed"),
            (Some(APP_TOKEN), true) => Ok(json!({"url": self.socket_url})),
            (Some(BOT_TOKEN), false) => self.call(method, arguments),
            (Some(APP_TOKEN | BOT_TOKEN), _) => Err("not_allowed_token_type"),
            _ => Err("invalid_auth"),
        };
        let mut answer = answer.unwrap_or_else(|error| json!({"error": error}));
        answer["ok"] = json!(answer["error"].is_null());
        if fault.is_some() {
            status(500).into_response()
        } else {
            with_header(json_response(200, &answer), "x-oauth-scopes", SCOPES)
        }
    }

    fn call(&mut self, method: &str, body: Value) -> Result<Value, &'static str> {
        if method == "auth.test" {
            return Ok(json!({"user": "pitcrew", "user_id": BOT, "team": "Acme", "team_id": "T0ACME"}));
        }
        let text = |name: &str| body[name].as_str().map(String::from);
        let channel =
            text("channel").filter(|it| CHANNELS.contains(&it.as_str())).ok_or("channel_not_found")?;
        if method.starts_with("chat.") {
            blocks::check(&body)?;
        }
        match method {
            "chat.postMessage" | "chat.postEphemeral" => {
                let message =
                    Message { channel, ts: self.next_ts(), thread_ts: text("thread_ts"), body: body.clone() };
                let answer = json!({"channel": message.channel, "ts": message.ts});
                match method {
                    "chat.postMessage" => self.messages.push(message),
                    _ => self.ephemerals.push(text("user").map(|_| message).ok_or("user_not_in_channel")?),
                }
                Ok(answer)
            }
            "chat.update" => {
                let ts = text("ts");
                let message =
                    self.messages.iter_mut().find(|it| it.channel == channel && Some(&it.ts) == ts.as_ref());
                message.ok_or("message_not_found")?.body = body;
                Ok(json!({"channel": channel, "ts": ts}))
            }
            "conversations.history" | "conversations.replies" => {
                let thread = (method == "conversations.replies")
                    .then(|| text("ts").ok_or("thread_not_found"))
                    .transpose()?;
                let mut found: Vec<_> = self
                    .messages
                    .iter()
                    .filter(|it| it.channel == channel && it.thread_ts == thread)
                    .collect();
                found.retain(|it| Some(&it.ts) > text("oldest").as_ref());
                let number = |name| text(name).and_then(|it| it.parse::<usize>().ok());
                let (skip, limit) = (number("cursor").unwrap_or(0), number("limit").unwrap_or(100).min(200));
                let shown = |it: &&Message| json!({"ts": it.ts, "metadata": (body["include_all_metadata"] == "true").then(|| &it.body["metadata"])});
                let cursor =
                    if skip + limit < found.len() { (skip + limit).to_string() } else { String::new() };
                Ok(
                    json!({"messages": found.iter().skip(skip).take(limit).map(shown).collect::<Value>(), "response_metadata": {"next_cursor": cursor}}),
                )
            }
            _ => Err("unknown_method"),
        }
    }
}
