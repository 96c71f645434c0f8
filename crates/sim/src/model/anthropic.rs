//! A turn as Anthropic's Messages API sends it.

use serde_json::{Value, json};

use super::{
    CACHE_READ_TOKENS, OUTPUT_TOKENS, Turn, conversation::items, openai::REFUSAL, thinking::History,
    turn::deltas,
};

pub fn message(turn: &Turn, request: &Value) -> Value {
    let history = History::of(request);
    let mut content = Vec::new();
    if let Some(thinking) = &turn.thinking {
        content.push(json!({"type": "thinking", "thinking": thinking, "signature": history.sign(thinking)}));
        if turn.thinks_twice {
            content.extend([json!({"type": "text", "text": ""}), content[0].clone()]);
        }
    }
    if !turn.text.is_empty() {
        content.push(json!({"type": "text", "text": turn.text}));
    }
    for (index, call) in turn.calls.iter().enumerate() {
        let id = history.call_id(index, turn.thinking.is_some());
        let input = serde_json::from_str(&call.arguments).unwrap_or_else(|_| json!({}));
        content.push(json!({"type": "tool_use", "id": id, "name": call.name, "input": input}));
    }
    let mut message = json!({
        "id": format!("msg_{}", hex::encode(rand::random::<[u8; 12]>())),
        "type": "message",
        "role": "assistant",
        "model": request["model"],
        "content": content,
        "stop_reason": stop_reason(turn),
        "stop_sequence": null,
        "stop_details": turn.is_refusal.then(|| json!({"type": "refusal", "category": "cyber", "explanation": REFUSAL})),
    });
    if !turn.omits_usage {
        message["usage"] = json!({
            "input_tokens": turn.uncached_tokens(),
            "cache_read_input_tokens": CACHE_READ_TOKENS,
            "cache_creation_input_tokens": 0,
            "output_tokens": OUTPUT_TOKENS,
        });
    }
    message
}

fn stop_reason(turn: &Turn) -> &'static str {
    match turn {
        Turn { is_refusal: true, .. } => "refusal",
        Turn { is_cut_short: true, .. } => "max_tokens",
        _ if turn.calls.is_empty() => "end_turn",
        _ => "tool_use",
    }
}

pub fn events(turn: &Turn, request: &Value) -> Vec<String> {
    let mut message = message(turn, request);
    let content = std::mem::replace(&mut message["content"], json!([]));
    let stop = json!({"stop_reason": message["stop_reason"].take(), "stop_sequence": null, "stop_details": message["stop_details"].take()});
    let mut closing = json!({"type": "message_delta", "delta": stop});
    if !turn.omits_usage {
        // The closing figures are totals: a client that adds them to the opening ones overcounts.
        closing["usage"] = message["usage"].clone();
        message["usage"]["output_tokens"] = json!(1);
    }
    let mut events = vec![json!({"type": "message_start", "message": message}), json!({"type": "ping"})];
    let mut arguments = turn.calls.iter().map(|call| call.arguments.as_str());
    for (index, block) in items(&content).iter().enumerate() {
        let (empty, deltas) = split_block(block, &mut arguments);
        events.push(json!({"type": "content_block_start", "index": index, "content_block": empty}));
        for delta in deltas {
            events.push(json!({"type": "content_block_delta", "index": index, "delta": delta}));
        }
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    events.extend([closing, json!({"type": "message_stop"})]);
    events.iter().map(event).collect()
}

/// The block as it starts, and the deltas that fill it.
fn split_block<'a>(block: &Value, arguments: &mut impl Iterator<Item = &'a str>) -> (Value, Vec<Value>) {
    let pieces = |kind: &str, field: &str, text: Option<&str>| -> Vec<Value> {
        deltas(text.unwrap_or_default()).map(|piece| json!({"type": kind, field: piece})).collect()
    };
    match block["type"].as_str() {
        Some("thinking") => {
            let mut deltas = pieces("thinking_delta", "thinking", block["thinking"].as_str());
            deltas.push(json!({"type": "signature_delta", "signature": block["signature"]}));
            (json!({"type": "thinking", "thinking": "", "signature": ""}), deltas)
        }
        Some("text") => {
            (json!({"type": "text", "text": ""}), pieces("text_delta", "text", block["text"].as_str()))
        }
        _ => {
            // The first delta is empty, and a call without arguments has no other.
            let mut deltas = vec![json!({"type": "input_json_delta", "partial_json": ""})];
            deltas.extend(pieces(
                "input_json_delta",
                "partial_json",
                arguments.next().filter(|it| *it != "{}"),
            ));
            (json!({"type": "tool_use", "id": block["id"], "name": block["name"], "input": {}}), deltas)
        }
    }
}

pub fn event(data: &Value) -> String {
    format!("event: {}\ndata: {data}\n\n", data["type"].as_str().unwrap_or_default())
}

pub fn error(status: u16, message: &str) -> Value {
    let kind = match status {
        401 => "authentication_error",
        402 => "billing_error",
        403 => "permission_error",
        404 => "not_found_error",
        413 => "request_too_large",
        429 => "rate_limit_error",
        529 => "overloaded_error",
        500.. => "api_error",
        _ => "invalid_request_error",
    };
    json!({"type": "error", "error": {"type": kind, "message": message}})
}
