//! Storing what Slack sends, over HTTP or a socket. A worker acts on it, so that Slack has its answer at once.

use std::sync::LazyLock;

use pitcrew_logs::Redactor;
use pitcrew_queue::Db;
use regex::{Captures, Regex};
use serde_json::Value;

use super::requests::{Action, ChatJob, Request};
use crate::queries::threads;

const MAX_MESSAGE_BYTES: usize = 40_000;

/// A mention or a link, as Slack writes it.
static MARKUP: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"<([^<>|]*)(?:\|([^<>]*))?>").expect("a valid pattern"));

/// Stores an event or a press once, however often it comes. What is of no concern to Pitcrew is dropped.
pub async fn receive(db: &Db, redactor: &Redactor, payload: &Value) -> sqlx::Result<()> {
    let read = match payload["type"].as_str() {
        Some("event_callback") => read_message(payload, redactor),
        Some("block_actions") => read_press(payload),
        _ => None,
    };
    let Some(job) = read else { return Ok(()) };
    let needs_thread = matches!(job.request, Request::Message { is_mention: false, .. });
    threads::store_request(db, &job.key, needs_thread.then_some((&job.channel, &job.thread_ts)), &job.job())
        .await
}

/// Reads one of Slack's ids or times.
fn id(value: &Value) -> Option<String> {
    let is_id = |text: &&str| {
        (1..=64).contains(&text.len()) && text.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
    };
    value.as_str().filter(is_id).map(Into::into)
}

fn read_message(payload: &Value, redactor: &Redactor) -> Option<ChatJob> {
    let event = &payload["event"];
    let is_a_persons = event["bot_id"].is_null()
        && matches!(event["subtype"].as_str(), None | Some("thread_broadcast" | "file_share"));
    let (text, bot) =
        (event["text"].as_str()?, id(&payload["authorizations"][0]["user_id"]).map(|bot| format!("@{bot}")));
    let mut is_mention = match event["type"].as_str().filter(|_| is_a_persons)? {
        "app_mention" => true,
        "message" if event["thread_ts"].is_string() => false,
        _ => return None,
    };
    let mut is_for_another = false;
    let plain = MARKUP.replace_all(text, |markup: &Captures| match (&markup[1], markup.get(2)) {
        (target, _) if Some(target) == bot.as_deref() => {
            is_mention = true;
            String::new()
        }
        (target, label) if target.starts_with(['@', '!']) => {
            is_for_another = true;
            label.map_or(target, |label| label.as_str()).into()
        }
        (target, Some(label)) if !target.ends_with(label.as_str()) => {
            format!("{} ({target})", label.as_str())
        }
        (target, label) => label.map_or(target, |label| label.as_str()).into(),
    });
    if is_for_another && !is_mention {
        return None;
    }
    let text = plain.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&");
    let text = redactor.with_settings().redact(text.trim()).cut(MAX_MESSAGE_BYTES, 0).into();
    let (channel, ts) = (id(&event["channel"])?, id(&event["ts"])?);
    Some(ChatJob {
        // A reply that mentions the app comes as two events, with one time.
        key: format!("slack:{channel}:{ts}"),
        user: id(&event["user"])?,
        thread_ts: id(&event["thread_ts"]).unwrap_or(ts),
        channel,
        request: Request::Message { text, is_mention },
    })
}

fn read_press(payload: &Value) -> Option<ChatJob> {
    let (press, message, user) = (&payload["actions"][0], &payload["message"], id(&payload["user"]["id"])?);
    let (action, target): (Action, i64) =
        (press["action_id"].as_str()?.parse().ok()?, press["value"].as_str()?.parse().ok()?);
    let places = [
        &message["thread_ts"],
        &payload["container"]["thread_ts"],
        &message["ts"],
        &payload["container"]["message_ts"],
    ];
    Some(ChatJob {
        key: format!("slack:{user}:{action}:{target}:{}", id(&press["action_ts"]).unwrap_or_default()),
        channel: id(&payload["channel"]["id"]).or(id(&payload["container"]["channel_id"]))?,
        thread_ts: places.into_iter().find_map(id)?,
        user,
        request: Request::Press { action, target },
    })
}
