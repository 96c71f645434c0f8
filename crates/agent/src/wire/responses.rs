//! OpenAI's Responses API, with nothing stored at OpenAI.

use serde_json::{Value, json};

use super::{Decoder, items, marked, schema, text, text_to_send};
use crate::{Message, ModelSettings, Prompt, Reply, ToolCall, Usage};

/// Requests with one `cache_key` are routed to the same cache.
pub fn request(settings: &ModelSettings, prompt: &Prompt, messages: &[Message], cache_key: &str) -> Value {
    let mut input = Vec::new();
    for message in messages {
        match message {
            Message::User(text) => input.push(json!({"role": "user", "content": text})),
            Message::Assistant(reply) if !reply.blocks.is_empty() => input.extend_from_slice(&reply.blocks),
            // Without the items' own ids, which would call for the reasoning that came with them.
            Message::Assistant(reply) => {
                input.extend(text_to_send(reply).map(|text| json!({"role": "assistant", "content": text})));
                input.extend(reply.calls.iter().map(|call| {
                    let arguments = call.arguments_or_empty().to_string();
                    json!({"type": "function_call", "call_id": call.id, "name": call.name, "arguments": arguments})
                }));
            }
            Message::Results(results) => input.extend(results.iter().map(|(call, result)| {
                json!({"type": "function_call_output", "call_id": call.id, "output": marked(result)})
            })),
        }
    }
    let tools = prompt.tools.iter().map(|tool| {
        let mut tool = json!(tool);
        tool["parameters"] = schema::rooted(&tool["parameters"]);
        // Strict, the default here, makes every optional argument a required one.
        (tool["type"], tool["strict"]) = ("function".into(), false.into());
        tool
    });
    let mut body = json!({
        "model": settings.name,
        "max_output_tokens": settings.output_limit(),
        "stream": true,
        "store": false,
        "prompt_cache_key": cache_key,
        "instructions": prompt.system,
        "tools": tools.collect::<Vec<_>>(),
        "input": input,
    });
    if let Some((_, effort)) = settings.reasoning() {
        // Without a summary, a long thought looks like silence.
        body["reasoning"] = json!({"effort": <&str>::from(effort), "summary": "auto"});
        body["include"] = json!(["reasoning.encrypted_content"]);
    }
    body
}

/// A reply of the Responses API, as far as it has arrived. The deltas are not needed, since each item comes again
/// whole.
#[derive(Default)]
pub struct PartialReply {
    output: Vec<Value>,
    response: Option<Value>,
}

impl Decoder for PartialReply {
    fn event(&mut self, event: &Value) {
        match text(&event["type"]) {
            "response.output_item.done" => self.output.push(event["item"].clone()),
            "response.completed" | "response.incomplete" => self.response = Some(event["response"].clone()),
            _ => {}
        }
    }

    fn finish(self) -> Option<Reply> {
        let response = self.response?;
        let stop = response["incomplete_details"]["reason"].as_str().unwrap_or(text(&response["status"]));
        let mut reply = Reply { stop: stop.into(), usage: usage(&response["usage"]), ..Reply::default() };
        let output = Some(items(&response["output"])).filter(|all| !all.is_empty()).unwrap_or(&self.output);
        for item in output {
            match text(&item["type"]) {
                "reasoning" => {
                    let (id, summary, sealed) =
                        (&item["id"], items(&item["summary"]), &item["encrypted_content"]);
                    let item = json!({"type": "reasoning", "id": id, "summary": summary, "encrypted_content": sealed});
                    reply.blocks.push(item);
                    continue;
                }
                "function_call" => {
                    let [id, name, arguments] =
                        ["call_id", "name", "arguments"].map(|it| text(&item[it]).into());
                    reply.calls.push(ToolCall { id, name, arguments });
                }
                "message" => {
                    for part in items(&item["content"]) {
                        match text(&part["type"]) {
                            "output_text" => reply.text += text(&part["text"]),
                            "refusal" => {
                                (reply.stop, reply.refusal) =
                                    ("refusal".into(), text(&part["refusal"]).into())
                            }
                            _ => {}
                        }
                    }
                }
                _ => continue,
            }
            reply.blocks.push(item.clone());
        }
        // The API refuses reasoning that nothing follows, and reasoning that it would have to look up.
        let is_reasoning = |item: &Value| item["type"] == "reasoning";
        while reply.blocks.pop_if(|item| is_reasoning(item)).is_some() {}
        if reply.blocks.iter().any(|item| is_reasoning(item) && text(&item["encrypted_content"]).is_empty()) {
            reply.blocks.clear();
        }
        Some(reply)
    }

    fn whole(answer: &Value) -> Option<Reply> {
        let is_final = ["completed", "incomplete"].contains(&text(&answer["status"]));
        Self { output: Vec::new(), response: is_final.then(|| answer.clone()) }.finish()
    }
}

fn usage(report: &Value) -> Option<Usage> {
    super::usage(&report["input_tokens"], &report["input_tokens_details"], &report["output_tokens"])
}
