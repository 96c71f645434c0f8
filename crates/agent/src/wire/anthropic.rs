//! The Anthropic Messages API.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::{Decoder, items, mark_for_cache, schema, text, text_to_send, tokens};
use crate::{Effort, Message, ModelSettings, Prompt, Provider, Reply, ToolCall, Usage, catalog::Reasoning};

/// The fewest tokens that a model can be given to think with.
const SMALLEST_BUDGET: u32 = 1024;

pub fn request(settings: &ModelSettings, prompt: &Prompt, messages: &[Message]) -> Value {
    let tools = prompt.tools.iter();
    let tools = tools.map(
        |tool| json!({"name": tool.name, "description": tool.description, "input_schema": schema::rooted(&tool.parameters)}),
    );
    // A marker of its own, so that other conversations, and this one after a compaction, find it cached.
    let system = (!prompt.system.trim().is_empty())
        .then(|| json!({"type": "text", "text": prompt.system, "cache_control": {"type": "ephemeral"}}));
    let mut history: Vec<_> = messages.iter().map(message).collect();
    let mut body =
        json!({"max_tokens": settings.output_limit(), "stream": true, "system": system.as_slice()});
    match settings.provider {
        Provider::Anthropic => body["cache_control"] = json!({"type": "ephemeral"}),
        // The clouds cache only up to a mark on a block.
        _ => history.last_mut().into_iter().for_each(mark_for_cache),
    }
    match settings.provider {
        Provider::Vertex => body["anthropic_version"] = "vertex-2023-10-16".into(),
        _ => body["model"] = settings.name.as_str().into(),
    }
    ask_to_think(&mut body, settings, &history);
    (body["tools"], body["messages"]) = (tools.collect(), history.into());
    body
}

fn ask_to_think(body: &mut Value, settings: &ModelSettings, history: &[Value]) {
    match settings.reasoning() {
        None | Some((Reasoning::Budget, Effort::None)) => {}
        Some((Reasoning::Budget, effort)) => {
            let budget = settings.output_limit() / if effort == Effort::Low { 8 } else { 2 };
            // These models refuse to go on thinking behind a reply whose thinking was cut.
            let last = history.iter().rfind(|message| message["role"] == "assistant");
            if budget >= SMALLEST_BUDGET && last.is_none_or(|last| is_thought(&last["content"][0])) {
                body["thinking"] = json!({"type": "enabled", "budget_tokens": budget});
            }
        }
        // The newest models always think.
        Some((_, Effort::None)) => body["output_config"] = json!({"effort": "low"}),
        Some((_, effort)) => {
            // Without a summary, a long thought looks like silence.
            body["thinking"] = json!({"type": "adaptive", "display": "summarized"});
            body["output_config"] = json!({"effort": <&str>::from(effort)});
        }
    }
}

fn is_thought(block: &Value) -> bool {
    text(&block["type"]).ends_with("thinking")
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
    refusal: String,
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
                self.refusal = refusal(&event["delta"]["stop_details"]);
                self.count(&event["usage"]);
            }
            "message_stop" => self.complete = true,
            _ => {}
        }
    }

    fn finish(self) -> Option<Reply> {
        let mut reply =
            Reply { stop: self.stop, refusal: self.refusal, usage: self.usage, ..Reply::default() };
        for Block { fields, arguments } in self.blocks.into_values() {
            let mut block = Value::Object(fields);
            match text(&block["type"]) {
                "tool_use" => {
                    let given = block.get("input").filter(|_| arguments.is_empty()).map(Value::to_string);
                    let (id, name) = (text(&block["id"]).into(), text(&block["name"]).into());
                    let call = ToolCall { id, name, arguments: given.unwrap_or(arguments) };
                    block["input"] = call.arguments_or_empty();
                    reply.blocks.push(block);
                    reply.calls.push(call);
                }
                "thinking" if text(&block["signature"]).is_empty() => {}
                _ => {
                    reply.text += text(&block["text"]);
                    reply.blocks.push(block);
                }
            }
        }
        // The API refuses blank text, unless it stands between thoughts, where it refuses its absence.
        let is_blank = |block: &Value| block["type"] == "text" && text(&block["text"]).trim().is_empty();
        let (first, last) =
            (reply.blocks.iter().position(is_thought), reply.blocks.iter().rposition(is_thought));
        let blocks = (0..).zip(std::mem::take(&mut reply.blocks));
        let kept = blocks
            .filter(|(at, block)| !is_blank(block) || (first.is_some_and(|it| it < *at) && last > Some(*at)));
        reply.blocks = kept.map(|(_, block)| block).collect();
        // Nor may a message end in thought, as one that was cut short does.
        while reply.blocks.pop_if(|block| is_thought(block) || is_blank(block)).is_some() {}
        self.complete.then_some(reply)
    }

    fn whole(answer: &Value) -> Option<Reply> {
        let stop = text(&answer["stop_reason"]).into();
        let mut decoder = Self {
            stop,
            refusal: refusal(&answer["stop_details"]),
            complete: answer["content"].is_array(),
            ..Self::default()
        };
        decoder.count(&answer["usage"]);
        (0..).zip(items(&answer["content"])).for_each(|(index, block)| decoder.start_block(index, block));
        decoder.finish()
    }
}

fn refusal(details: &Value) -> String {
    details["explanation"].as_str().unwrap_or(text(&details["category"])).into()
}
