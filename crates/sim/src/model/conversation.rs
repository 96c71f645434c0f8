//! What a script gets to see of a request, the same on both wires.

use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wire {
    Anthropic,
    OpenAi,
}

#[derive(Clone, Debug)]
pub struct Conversation {
    pub wire: Wire,
    /// The number of assistant messages so far.
    pub turn: usize,
    pub system: String,
    /// The first user message.
    pub first_message: String,
    /// All tool results and user text since the last assistant message, joined by newlines.
    pub last_input: String,
    /// Whether one of those results has `is_error`. OpenAI's wire has no such flag, so there it is
    /// whether one starts with "error", in any case.
    pub last_was_error: bool,
    /// The names of the tools on offer.
    pub tools: Vec<String>,
    /// The request's body.
    pub raw: Value,
}

impl Conversation {
    pub(super) fn read(wire: Wire, raw: Value) -> Self {
        let messages = items(&raw["messages"]);
        let is_system = |message: &&Value| message["role"] == "system" || message["role"] == "developer";
        let since =
            messages.iter().rposition(|message| message["role"] == "assistant").map_or(0, |at| at + 1);
        let latest = || messages[since..].iter().filter(|message| !is_system(message));
        let (system, name_at) = match wire {
            Wire::Anthropic => (text(&raw["system"]), "/name"),
            Wire::OpenAi => (joined(messages.iter().filter(is_system)), "/function/name"),
        };
        let names = items(&raw["tools"]).iter().filter_map(|tool| tool.pointer(name_at)?.as_str());
        Self {
            wire,
            turn: messages.iter().filter(|message| message["role"] == "assistant").count(),
            system,
            first_message: messages
                .iter()
                .find(|message| message["role"] == "user")
                .map(text)
                .unwrap_or_default(),
            last_input: joined(latest()),
            last_was_error: latest().any(reports_error),
            tools: names.map(str::to_owned).collect(),
            raw,
        }
    }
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
