//! Signatures that bind a thinking block to its text and to all that came before it.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::conversation::items;

/// A running digest of a conversation.
pub struct History(Sha256);

impl History {
    fn before_messages(request: &Value) -> Self {
        let mut history = Self(Sha256::new());
        history.add_content(&request["system"]);
        history.add(&request["tools"]);
        history
    }

    pub fn of(request: &Value) -> Self {
        let mut history = Self::before_messages(request);
        for message in items(&request["messages"]) {
            history.add_content(&message["content"]);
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
        let blocks = items(&message["content"]);
        for (index, block) in blocks.iter().enumerate().filter(|(_, block)| block["type"] == "thinking") {
            let expected = block["thinking"].as_str().map(|thinking| history.sign(thinking));
            if expected.is_none_or(|expected| block["signature"] != expected) {
                return Err(format!(
                    "messages.{at}.content.{index}: Invalid `signature` in `thinking` block. The block was \
                     modified, or is bound to a different conversation."
                ));
            }
        }
        if Some(at) == last_reply && !after_overflow {
            let id_after_thinking = history.call_id(0, true);
            if blocks.iter().any(|block| block["id"] == id_after_thinking) && blocks[0]["type"] != "thinking"
            {
                return Err(format!(
                    "messages.{at}.content.0.type: Expected `thinking` or `redacted_thinking`, but found {}.",
                    blocks[0]["type"]
                ));
            }
        }
        history.add_content(&message["content"]);
    }
    Ok(())
}
