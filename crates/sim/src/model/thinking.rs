//! Signatures that bind reasoning to its text, to its model and to all that came before it.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::conversation::items;

/// A running digest of a conversation.
pub struct History(Sha256);

impl History {
    pub fn before_messages(request: &Value) -> Self {
        let mut history = Self(Sha256::new());
        history.add_content(&request["system"]);
        for field in ["model", "instructions", "tools"] {
            history.add(&request[field]);
        }
        history
    }

    pub fn of(request: &Value) -> Self {
        let mut history = Self::before_messages(request);
        for message in items(&request["messages"]).iter().chain(items(&request["input"])) {
            history.add_message(message);
        }
        history
    }

    pub fn sign(&self, thinking: &str) -> String {
        hex::encode(self.0.clone().chain_update(thinking).finalize())
    }

    /// The id says whether the turn thought, so that a dropped block is noticed without any state.
    pub fn call_id(&self, index: usize, thought: bool) -> String {
        format!("toolu_{}", &self.sign(&format!("call {index} {thought}"))[..24])
    }

    pub fn add_message(&mut self, message: &Value) {
        self.add_content(&message["content"]);
        for field in
            ["tool_calls", "reasoning_details", "call_id", "arguments", "output", "encrypted_content"]
        {
            self.add(&message[field]);
        }
    }

    /// A string means the same as one text block.
    fn add_content(&mut self, content: &Value) {
        match content {
            Value::String(text) => self.add(&json!([{"type": "text", "text": text}])),
            blocks => self.add(blocks),
        }
    }

    /// The order of keys means nothing, and a client moves its cache markers along as it goes.
    fn add(&mut self, value: &Value) {
        match value {
            Value::Object(fields) => {
                let mut fields: Vec<_> = fields.iter().filter(|(key, _)| *key != "cache_control").collect();
                fields.sort_by_key(|(key, _)| *key);
                for (key, value) in fields {
                    self.0.update(key);
                    self.add(value);
                }
            }
            Value::Array(values) => values.iter().for_each(|value| self.add(value)),
            Value::String(text) => self.0.update(text),
            scalar => self.0.update(scalar.to_string()),
        }
        self.0.update([0]);
    }
}

/// Stripping the blocks is how a client compacts. So a missing one is refused only in the turn whose
/// calls are being answered, when nothing before it has changed and no overflow gave cause to compact.
pub fn check(request: &Value, after_overflow: bool) -> Result<(), String> {
    let messages = items(&request["messages"]);
    let last_reply = messages.iter().rposition(|message| message["role"] == "assistant");
    let mut history = History::before_messages(request);
    for (at, message) in messages.iter().enumerate() {
        // A gateway passes its `reasoning_details` on as thinking blocks.
        let blocks =
            || ["content", "reasoning_details", "tool_calls"].into_iter().flat_map(|it| items(&message[it]));
        let is_thought = |block: &&Value| block["type"] == "thinking" || block["type"] == "reasoning.text";
        for (index, block) in blocks().filter(is_thought).enumerate() {
            let expected =
                block["thinking"].as_str().or(block["text"].as_str()).map(|text| history.sign(text));
            if expected.is_none_or(|expected| block["signature"] != expected) {
                return Err(format!(
                    "messages.{at}.content.{index}: Invalid `signature` in `thinking` block. The block was \
                     modified, or is bound to a different conversation."
                ));
            }
        }
        if Some(at) == last_reply && !after_overflow {
            let id_after_thinking = history.call_id(0, true);
            if blocks().any(|block| block["id"] == id_after_thinking) && !blocks().any(|it| is_thought(&it)) {
                return Err(format!(
                    "messages.{at}.content.0.type: Expected `thinking` or `redacted_thinking`, but found `tool_use`."
                ));
            }
        }
        history.add_message(message);
    }
    Ok(())
}
