//! A turn as OpenAI's Responses API sends it.

use serde_json::{Value, json};

use super::{
    CACHE_READ_TOKENS, OUTPUT_TOKENS, Turn,
    anthropic::event,
    conversation::items,
    openai::{REFUSAL, new_id},
    thinking::History,
    turn::deltas,
};

/// The mark in the id of an item that came after reasoning, so that its loss is noticed without any state.
pub const AFTER_REASONING: &str = "_reasoned_";

pub fn response(turn: &Turn, request: &Value) -> Value {
    let id = |kind| new_id(&format!("{kind}{}", if turn.thinking.is_some() { AFTER_REASONING } else { "_" }));
    let mut output = Vec::new();
    if let Some(thinking) = &turn.thinking {
        let id = new_id("rs_");
        let is_wanted = items(&request["include"]).contains(&json!("reasoning.encrypted_content"));
        let sealed = is_wanted.then(|| History::of(request).sign(&id));
        let summary = json!([{"type": "summary_text", "text": thinking}]);
        output.push(json!({"type": "reasoning", "id": id, "summary": summary, "encrypted_content": sealed}));
    }
    let part = match turn.is_refusal {
        true => json!({"type": "refusal", "refusal": REFUSAL}),
        false => json!({"type": "output_text", "text": turn.text, "annotations": []}),
    };
    if turn.is_refusal || !turn.text.is_empty() {
        output.push(json!({"type": "message", "id": id("msg"), "role": "assistant", "status": "completed", "content": [part]}));
    }
    output.extend(turn.calls.iter().map(|call| {
        json!({
            "type": "function_call",
            "id": id("fc"),
            "call_id": new_id("call_"),
            "name": call.name,
            "arguments": call.arguments,
            "status": "completed",
        })
    }));
    let usage = json!({
        "input_tokens": turn.uncached_tokens() + CACHE_READ_TOKENS,
        "input_tokens_details": {"cached_tokens": CACHE_READ_TOKENS, "cache_write_tokens": 0},
        "output_tokens": OUTPUT_TOKENS,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": turn.uncached_tokens() + CACHE_READ_TOKENS + OUTPUT_TOKENS,
    });
    json!({
        "id": new_id("resp_"),
        "object": "response",
        "created_at": chrono::Utc::now().timestamp(),
        "parallel_tool_calls": true,
        "tool_choice": "auto",
        "tools": items(&request["tools"]),
        "model": request["model"],
        "status": if turn.is_cut_short { "incomplete" } else { "completed" },
        "incomplete_details": turn.is_cut_short.then(|| json!({"reason": "max_output_tokens"})),
        "error": null,
        "output": output,
        "usage": (!turn.omits_usage).then_some(usage),
    })
}

pub fn events(turn: &Turn, request: &Value) -> Vec<String> {
    let response = response(turn, request);
    let mut begun = response.clone();
    (begun["status"], begun["output"], begun["usage"]) = (json!("in_progress"), json!([]), Value::Null);
    let mut events = vec![json!({"type": "response.created", "response": begun})];
    for (index, item) in items(&response["output"]).iter().enumerate() {
        let mut empty = item.clone();
        let (delta, text) = match item["type"].as_str() {
            Some("reasoning") => {
                (empty["summary"], empty["encrypted_content"]) = (json!([]), Value::Null);
                (
                    json!({"type": "response.reasoning_summary_text.delta", "summary_index": 0}),
                    &item["summary"][0]["text"],
                )
            }
            Some("message") => {
                empty["content"] = json!([]);
                (
                    json!({"type": "response.output_text.delta", "content_index": 0, "logprobs": []}),
                    &item["content"][0]["text"],
                )
            }
            _ => {
                empty["arguments"] = json!("");
                (json!({"type": "response.function_call_arguments.delta"}), &item["arguments"])
            }
        };
        events.push(json!({"type": "response.output_item.added", "output_index": index, "item": empty}));
        events.extend(deltas(text.as_str().unwrap_or_default()).map(|piece| {
            let mut delta = delta.clone();
            (delta["item_id"], delta["output_index"], delta["delta"]) =
                (item["id"].clone(), json!(index), json!(piece));
            delta
        }));
        events.push(json!({"type": "response.output_item.done", "output_index": index, "item": item}));
    }
    let end = if turn.is_cut_short { "response.incomplete" } else { "response.completed" };
    events.push(json!({"type": end, "response": response}));
    events.iter_mut().enumerate().for_each(|(number, event)| event["sequence_number"] = json!(number));
    events.iter().map(event).collect()
}

/// The event that ends a stream which has failed after its 200.
pub fn failure(code: &str, message: &str) -> String {
    let response = json!({"status": "failed", "error": {"code": code, "message": message}, "output": []});
    event(&json!({"type": "response.failed", "response": response}))
}
