//! Chat completions, as gateways and the many servers that copy OpenAI speak them.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::{Decoder, items, marked, text, text_to_send, tokens};
use crate::{Message, ModelSettings, Prompt, Provider, Reply, ToolCall, Usage};

const REASONING_CONTENT: &str = "reasoning_content";

pub fn has_reasoning_content(reply: &Reply) -> bool {
    reply.blocks.iter().any(|block| block[REASONING_CONTENT].is_string())
}

/// A server that `wants_reasoning_content` refuses a reply without the field, but takes an empty one.
pub fn request(
    settings: &ModelSettings,
    prompt: &Prompt,
    messages: &[Message],
    wants_reasoning_content: bool,
) -> Value {
    let mut history = vec![json!({"role": "system", "content": prompt.system})];
    for message in messages {
        match message {
            Message::User(text) => history.push(json!({"role": "user", "content": text})),
            Message::Assistant(reply) => history.push(assistant(reply, wants_reasoning_content)),
            Message::Results(results) => history.extend(results.iter().map(
                |(call, result)| json!({"role": "tool", "tool_call_id": call.id, "content": marked(result)}),
            )),
        }
    }
    let mut body = json!({
        "model": settings.name,
        "max_tokens": settings.max_output_tokens,
        "stream": true,
        "stream_options": {"include_usage": true},
        "messages": history,
    });
    if !prompt.tools.is_empty() {
        body["tools"] =
            prompt.tools.iter().map(|tool| json!({"type": "function", "function": tool})).collect();
    }
    if settings.provider == Provider::Gateway {
        // Without it, Anthropic's models pay for the whole history at every turn.
        body["providerOptions"] = json!({"gateway": {"caching": "auto"}});
    }
    body
}

fn assistant(reply: &Reply, wants_reasoning_content: bool) -> Value {
    let mut message = json!({"role": "assistant", "content": text_to_send(reply)});
    if wants_reasoning_content {
        message[REASONING_CONTENT] = "".into();
    }
    for (field, reasoning) in reply.blocks.iter().filter_map(Value::as_object).flatten() {
        message[field] = reasoning.clone();
    }
    if !reply.calls.is_empty() {
        let calls = reply.calls.iter().map(|call| {
            let function = json!({"name": call.name, "arguments": call.arguments_or_empty().to_string()});
            json!({"id": call.id, "type": "function", "function": function})
        });
        message["tool_calls"] = calls.collect();
    }
    message
}

/// A server with no parser for its model's reasoning leaves it in the text, the opening tag perhaps
/// in the prompt.
fn after_thought(text: &str) -> &str {
    let answer = match text.trim_start().strip_prefix("<think>") {
        Some(thought) => Some(thought.split_once("</think>").map_or("", |(_, answer)| answer)),
        None => text.split_once("\n</think>\n").map(|(_, answer)| answer),
    };
    answer.map_or(text, str::trim_start)
}

/// A reply of the Chat Completions API, as far as it has arrived.
#[derive(Default)]
pub struct PartialReply {
    text: String,
    calls: BTreeMap<u64, ToolCall>,
    reasoning_content: Option<String>,
    reasoning_details: Vec<Map<String, Value>>,
    refused: bool,
    stop: Option<String>,
    usage: Option<Usage>,
}

impl PartialReply {
    /// Adds a piece of reasoning. Its text comes in pieces, with its signature in the last, and is only valid
    /// joined.
    fn add_detail(&mut self, piece: &Map<String, Value>) {
        let continues = |detail: &&mut Map<String, Value>| {
            let is_open =
                ["signature", "data"].iter().all(|seal| detail.get(*seal).map_or("", text).is_empty());
            is_open && ["type", "index"].iter().all(|field| detail.get(*field) == piece.get(*field))
        };
        let Some(detail) = self.reasoning_details.last_mut().filter(continues) else {
            return self.reasoning_details.push(piece.clone());
        };
        for (field, value) in piece.iter().filter(|(_, value)| !value.is_null()) {
            match detail.get_mut(field) {
                Some(Value::String(so_far)) if field == "text" || field == "summary" => {
                    *so_far += text(value)
                }
                _ => drop(detail.insert(field.clone(), value.clone())),
            }
        }
    }

    fn absorb(&mut self, chunk: &Value, part: &str) {
        let choice = &chunk["choices"][0];
        self.text += text(&choice[part]["content"]);
        self.refused |= !text(&choice[part]["refusal"]).is_empty();
        if let Some(piece) = choice[part][REASONING_CONTENT].as_str() {
            self.reasoning_content.get_or_insert_default().push_str(piece);
        }
        for piece in items(&choice[part]["reasoning_details"]).iter().filter_map(Value::as_object) {
            self.add_detail(piece);
        }
        for piece in items(&choice[part]["tool_calls"]) {
            // Without an index, a name opens the next call.
            let opens = !text(&piece["function"]["name"]).is_empty();
            let guess = (self.calls.len() as u64).saturating_sub(u64::from(!opens));
            let call = self.calls.entry(piece["index"].as_u64().unwrap_or(guess)).or_default();
            for (field, value) in [(&mut call.id, &piece["id"]), (&mut call.name, &piece["function"]["name"])]
            {
                if field.is_empty() {
                    *field += text(value);
                }
            }
            match &piece["function"]["arguments"] {
                Value::Null => {}
                Value::String(arguments) => call.arguments += arguments,
                object => call.arguments = object.to_string(),
            }
        }
        if let Some(stop) = choice["finish_reason"].as_str().filter(|stop| !stop.is_empty()) {
            self.stop = Some(stop.into());
        }
        let usage = &chunk["usage"];
        if let Some((prompt, output)) =
            tokens(&usage["prompt_tokens"]).zip(tokens(&usage["completion_tokens"]))
        {
            let cache_read =
                tokens(&usage["prompt_tokens_details"]["cached_tokens"]).unwrap_or(0).min(prompt);
            self.usage = Some(Usage { input: prompt - cache_read, cache_read, cache_write: 0, output });
        }
    }
}

impl Decoder for PartialReply {
    fn event(&mut self, event: &Value) {
        self.absorb(event, "delta");
    }

    fn finish(self) -> Option<Reply> {
        let stop = self.stop.filter(|stop| stop != "error")?;
        let content = self.reasoning_content.map(|content| json!({REASONING_CONTENT: content}));
        let details = Some(self.reasoning_details).filter(|details| !details.is_empty());
        Some(Reply {
            text: after_thought(&self.text).into(),
            calls: self.calls.into_values().collect(),
            stop: if self.refused { "refusal".into() } else { stop },
            usage: self.usage,
            blocks: content.into_iter().chain(details.map(|it| json!({"reasoning_details": it}))).collect(),
            ..Reply::default()
        })
    }

    fn whole(answer: &Value) -> Option<Reply> {
        let mut decoder = Self::default();
        if answer["choices"][0]["message"].is_object() {
            decoder.stop = Some("stop".into());
            decoder.absorb(answer, "message");
        }
        decoder.finish()
    }
}
