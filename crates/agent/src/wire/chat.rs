//! OpenAI's chat completions, and the many servers that copy them.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Decoder, SILENCE, items, text, tokens};
use crate::{Message, ModelSettings, Prompt, Provider, Reply, ToolCall, Usage};

pub fn request(settings: &ModelSettings, prompt: &Prompt, messages: &[Message]) -> Value {
    let mut history = vec![json!({"role": "system", "content": prompt.system})];
    for message in messages {
        match message {
            Message::User(text) => history.push(json!({"role": "user", "content": text})),
            Message::Assistant(reply) => history.push(assistant(reply)),
            Message::Results(results) => history.extend(results.iter().map(|(call, result)| {
                let mark = if result.is_error { "Error: " } else { "" };
                json!({"role": "tool", "tool_call_id": call.id, "content": format!("{mark}{}", result.text)})
            })),
        }
    }
    let tools = prompt.tools.iter().map(|tool| json!({"type": "function", "function": tool}));
    // OpenAI's reasoning models refuse the old name, and other servers may know no other.
    let limit = if settings.provider == Provider::OpenAi { "max_completion_tokens" } else { "max_tokens" };
    let mut body = json!({
        "model": settings.name,
        limit: settings.max_output_tokens,
        "stream": true,
        "stream_options": {"include_usage": true},
        "tools": tools.collect::<Vec<_>>(),
        "messages": history,
    });
    if settings.provider == Provider::Gateway {
        // Without it, Anthropic's models pay for the whole history at every turn.
        body["providerOptions"] = json!({"gateway": {"caching": "auto"}});
    }
    body
}

fn assistant(reply: &Reply) -> Value {
    let said = Some(reply.text.as_str()).filter(|text| !text.trim().is_empty());
    if reply.calls.is_empty() {
        return json!({"role": "assistant", "content": said.unwrap_or(SILENCE)});
    }
    let calls = reply.calls.iter().map(|call| {
        let function = json!({"name": call.name, "arguments": call.arguments_or_empty().to_string()});
        json!({"id": call.id, "type": "function", "function": function})
    });
    json!({"role": "assistant", "content": said, "tool_calls": calls.collect::<Vec<_>>()})
}

#[derive(Default)]
pub struct Answer {
    text: String,
    calls: BTreeMap<u64, ToolCall>,
    stop: Option<String>,
    usage: Option<Usage>,
}

impl Answer {
    fn absorb(&mut self, chunk: &Value, part: &str) {
        let choice = &chunk["choices"][0];
        self.text += text(&choice[part]["content"]);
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

impl Decoder for Answer {
    fn event(&mut self, event: &Value) {
        self.absorb(event, "delta");
    }

    fn finish(self) -> Option<Reply> {
        let calls = self.calls.into_values().collect();
        Some(Reply { text: self.text, calls, stop: self.stop?, usage: self.usage, ..Reply::default() })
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
