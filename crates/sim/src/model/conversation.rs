//! What a script gets to see of a request, the same on every wire.

use serde_json::{Value, json};

/// How Pitcrew's compaction begins its digest, after the opening. The number of turns follows.
const DIGEST: &str = "\n\n[Turns removed to save room: ";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wire {
    Anthropic,
    /// Chat completions, as `openai-compatible` servers speak them.
    OpenAi,
    Responses,
    /// Chat completions with signed `reasoning_details`.
    Gateway,
}

#[derive(Clone, Debug)]
pub struct Conversation {
    pub wire: Wire,
    /// The number of replies so far, with those that compaction has removed.
    pub turn: usize,
    pub system: String,
    /// The first user message, without a digest, and whole if this fake has ever seen it whole.
    pub first_message: String,
    /// All tool results and user text since the last assistant message, joined by newlines.
    pub last_input: String,
    /// Whether one of those results has `is_error`. The other wires have no such flag as Anthropic's, so there it is
    /// whether one starts with "error", in any case.
    pub last_was_error: bool,
    /// The names of the tools on offer.
    pub tools: Vec<String>,
    /// The request's body.
    pub raw: Value,
}

impl Conversation {
    pub(super) fn read(wire: Wire, raw: Value) -> Self {
        let converted = as_messages(items(&raw["input"]));
        let messages = if wire == Wire::Responses { &converted } else { items(&raw["messages"]) };
        let is_system = |message: &&Value| message["role"] == "system" || message["role"] == "developer";
        let since =
            messages.iter().rposition(|message| message["role"] == "assistant").map_or(0, |at| at + 1);
        let latest = || messages[since..].iter().filter(|message| !is_system(message));
        let (system, name_at) = match wire {
            Wire::Anthropic => (text(&raw["system"]), "/name"),
            Wire::Responses => (text(&raw["instructions"]), "/name"),
            Wire::OpenAi | Wire::Gateway => (joined(messages.iter().filter(is_system)), "/function/name"),
        };
        let names = items(&raw["tools"]).iter().filter_map(|tool| tool.pointer(name_at)?.as_str());
        let first = messages.iter().find(|message| message["role"] == "user").map(text).unwrap_or_default();
        let (opening, digest) = first.rsplit_once(DIGEST).unwrap_or((&first, ""));
        let removed = digest.split('.').next().and_then(|count| count.parse().ok()).unwrap_or(0);
        Self {
            wire,
            turn: removed + messages.iter().filter(|message| message["role"] == "assistant").count(),
            system,
            first_message: opening.to_owned(),
            last_input: joined(latest()),
            last_was_error: latest().any(reports_error),
            tools: names.map(str::to_owned).collect(),
            raw,
        }
    }

    /// Undoes a cut in the opening's middle, from an earlier request that fits around it.
    pub(super) fn restore_opening<'a>(&mut self, earlier: impl DoubleEndedIterator<Item = &'a Self>) {
        let shown = &self.first_message;
        let cuts = shown.match_indices("\n[... ").filter_map(|(at, mark)| {
            let (bytes, tail) = shown[at + mark.len()..].split_once(" bytes cut ...]\n")?;
            Some((&shown[..at], bytes.parse::<usize>().ok()?, tail))
        });
        let cuts: Vec<_> = cuts.collect();
        let whole = earlier.rev().map(|it| &it.first_message).find(|whole| {
            cuts.iter().any(|(head, bytes, tail)| {
                whole.len().checked_sub(*bytes) == Some(head.len() + tail.len())
                    && whole.starts_with(head)
                    && whole.ends_with(tail)
            })
        });
        if let Some(whole) = whole {
            self.first_message.clone_from(whole);
        }
    }
}

/// The Responses API's items as chat messages. All that the model put out in a row is one reply.
fn as_messages(input: &[Value]) -> Vec<Value> {
    let messages = input.iter().map(|item| match item["type"].as_str() {
        Some("function_call_output") => json!({"role": "tool", "content": item["output"]}),
        Some("function_call" | "reasoning") => json!({"role": "assistant"}),
        _ => item.clone(),
    });
    let mut messages: Vec<_> = messages.collect();
    messages.dedup_by(|next, last| next["role"] == "assistant" && last["role"] == "assistant");
    messages
}

fn reports_error(message: &Value) -> bool {
    if message["role"] == "tool" {
        return text(message).get(..5).is_some_and(|start| start.eq_ignore_ascii_case("error"));
    }
    items(&message["content"]).iter().any(|block| block["is_error"] == true)
}

/// The text of a string, a block, a message or a list of them.
fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(blocks) => joined(blocks.iter()),
        Value::Object(fields) => fields.get("text").or(fields.get("content")).map(text).unwrap_or_default(),
        _ => String::new(),
    }
}

fn joined<'a>(values: impl Iterator<Item = &'a Value>) -> String {
    values.map(text).collect::<Vec<_>>().join("\n")
}

/// An array's items; anything else has none.
pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// What both APIs accept as a tool's name, and Anthropic as a call's id.
pub(super) fn is_identifier(value: &Value) -> bool {
    let allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    value.as_str().is_some_and(|name| (1..=64).contains(&name.len()) && name.chars().all(allowed))
}
