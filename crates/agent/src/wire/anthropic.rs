//! The Anthropic Messages API.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::{Decoder, items, text, text_to_send, tokens};
use crate::{Message, ModelSettings, Prompt, Reply, ToolCall, Usage};

pub fn request(settings: &ModelSettings, prompt: &Prompt, messages: &[Message]) -> Value {
    let tools = prompt.tools.iter();
    let tools = tools.map(
        |tool| json!({"name": tool.name, "description": tool.description, "input_schema": tool.parameters}),
    );
    // A marker of its own, so that other conversations, and this one after a compaction, find it cached.
    let system = (!prompt.system.trim().is_empty())
        .then(|| json!({"type": "text", "text": prompt.system, "cache_control": {"type": "ephemeral"}}));
    json!({
        "model": settings.name,
        "max_tokens": settings.max_output_tokens,
        "stream": true,
        "cache_control": {"type": "ephemeral"},
        "system": system.as_slice(),
        "tools": tools.collect::<Vec<_>>(),
        "messages": messages.iter().map(message).collect::<Vec<_>>(),
    })
}

fn message(message: &Message) -> Value {
    match message {
        Message::User(text) => json!({"role": "user", "content": text}),
        Message::Assistant(reply) if !reply.blocks.is_empty() => {
            json!({"role": "assistant", "content": reply.blocks})
        }
        // An empty reply, a compacted one, or another model's.
        Message::Assistant(reply) => {
            let said = text_to_send(reply).map(|text| json!({"type": "text", "text": text}));
            let blocks = said.into_iter().chain(reply.calls.iter().map(tool_use));
            json!({"role": "assistant", "content": blocks.collect::<Vec<_>>()})
        }
        Message::Results(results) => {
            let blocks = results.iter().map(|(call, result)| {
                json!({"type": "tool_result", "tool_use_id": call.id, "content": result.text, "is_error": result.is_error})
            });
            json!({"role": "user", "content": blocks.collect::<Vec<_>>()})
        }
    }
}

fn tool_use(call: &ToolCall) -> Value {
    json!({"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments_or_empty()})
}

/// One block of a reply, as far as it has arrived.
#[derive(Default)]
struct Block {
    fields: Map<String, Value>,
    arguments: String,
}

/// A reply of the Messages API, as far as it has arrived.
#[derive(Default)]
pub struct PartialReply {
    blocks: BTreeMap<u64, Block>,
    stop: String,
    usage: Option<Usage>,
    complete: bool,
}

impl PartialReply {
    fn start_block(&mut self, index: u64, block: &Value) {
        self.blocks.insert(
            index,
            Block { fields: block.as_object().cloned().unwrap_or_default(), ..Block::default() },
        );
    }

    fn extend_block(&mut self, index: u64, delta: &Value) {
        let Some(block) = self.blocks.get_mut(&index) else { return };
        block.arguments += text(&delta["partial_json"]);
        for field in ["text", "thinking", "signature"].into_iter().filter(|field| delta[field].is_string()) {
            if let Value::String(so_far) = block.fields.entry(field).or_insert_with(|| "".into()) {
                *so_far += text(&delta[field]);
            }
        }
    }

    /// Takes in a report of usage. Each is a running total, and may leave out what has not changed.
    fn count(&mut self, report: &Value) {
        if report.is_object() {
            let usage = self.usage.get_or_insert_default();
            for (total, field) in [
                (&mut usage.input, "input_tokens"),
                (&mut usage.output, "output_tokens"),
                (&mut usage.cache_read, "cache_read_input_tokens"),
                (&mut usage.cache_write, "cache_creation_input_tokens"),
            ] {
                *total = tokens(&report[field]).unwrap_or(*total);
            }
        }
    }
}

impl Decoder for PartialReply {
    fn event(&mut self, event: &Value) {
        let index = event["index"].as_u64().unwrap_or(0);
        match text(&event["type"]) {
            "message_start" => self.count(&event["message"]["usage"]),
            "content_block_start" => self.start_block(index, &event["content_block"]),
            "content_block_delta" => self.extend_block(index, &event["delta"]),
            "message_delta" => {
                self.stop = text(&event["delta"]["stop_reason"]).into();
                self.count(&event["usage"]);
            }
            "message_stop" => self.complete = true,
            _ => {}
        }
    }

    fn finish(self) -> Option<Reply> {
        let mut reply = Reply { stop: self.stop, usage: self.usage, ..Reply::default() };
        for Block { fields, arguments } in self.blocks.into_values() {
            let block = Value::Object(fields);
            match text(&block["type"]) {
                "tool_use" => {
                    let given = block.get("input").filter(|_| arguments.is_empty()).map(Value::to_string);
                    let (id, name) = (text(&block["id"]).into(), text(&block["name"]).into());
                    let call = ToolCall { id, name, arguments: given.unwrap_or(arguments) };
                    reply.blocks.push(tool_use(&call));
                    reply.calls.push(call);
                }
                // The API sends blocks that it would refuse to take back.
                "text" if text(&block["text"]).trim().is_empty() => {}
                "thinking" if text(&block["signature"]).is_empty() => {}
                _ => {
                    reply.text += text(&block["text"]);
                    reply.blocks.push(block);
                }
            }
        }
        // Nor may a message end in thought, as one that was cut short does.
        while reply.blocks.pop_if(|block| text(&block["type"]).ends_with("thinking")).is_some() {}
        self.complete.then_some(reply)
    }

    fn whole(answer: &Value) -> Option<Reply> {
        let stop = text(&answer["stop_reason"]).into();
        let mut decoder = Self { stop, complete: answer["content"].is_array(), ..Self::default() };
        decoder.count(&answer["usage"]);
        (0..).zip(items(&answer["content"])).for_each(|(index, block)| decoder.start_block(index, block));
        decoder.finish()
    }
}
