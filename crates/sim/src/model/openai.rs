//! A turn as OpenAI's chat completions send it.

use chrono::Utc;
use serde_json::{Value, json};

use super::{CACHE_READ_TOKENS, OUTPUT_TOKENS, Turn, UNCACHED_INPUT_TOKENS, turn::deltas};

pub fn completion(turn: &Turn, request: &Value) -> Value {
    let mut message = json!({"role": "assistant", "content": turn.text, "refusal": null});
    if !turn.calls.is_empty() {
        message["content"] = json!(Some(&turn.text).filter(|text| !text.is_empty()));
        message["tool_calls"] =
            turn.calls.iter().map(|call| tool_call(&call.name, &call.arguments)).collect();
    }
    let mut completion = envelope("chat.completion", request);
    completion["choices"] = json!([{"index": 0, "message": message, "finish_reason": finish_reason(turn)}]);
    if !turn.omits_usage {
        completion["usage"] = usage();
    }
    completion
}

pub fn events(turn: &Turn, request: &Value) -> Vec<String> {
    let mut pieces = vec![json!({"role": "assistant", "content": turn.calls.is_empty().then_some("")})];
    pieces.extend(deltas(&turn.text).map(|text| json!({"content": text})));
    for (index, call) in turn.calls.iter().enumerate() {
        let mut opening = tool_call(&call.name, "");
        opening["index"] = json!(index);
        let rest =
            deltas(&call.arguments).map(|text| json!({"index": index, "function": {"arguments": text}}));
        pieces.extend(std::iter::once(opening).chain(rest).map(|call| json!({"tool_calls": [call]})));
    }

    let envelope = envelope("chat.completion.chunk", request);
    let wants_usage = request["stream_options"]["include_usage"] == true;
    let chunk = |choices: Value, usage: Value| {
        let mut chunk = envelope.clone();
        chunk["choices"] = choices;
        if wants_usage {
            chunk["usage"] = usage;
        }
        event(&chunk)
    };
    let choice = |delta: Value, finish: Option<&str>| {
        chunk(json!([{"index": 0, "delta": delta, "finish_reason": finish}]), Value::Null)
    };
    // Gateways keep a stream alive with comments.
    let mut events = vec![": ping\n\n".to_owned()];
    events.extend(pieces.into_iter().map(|delta| choice(delta, None)));
    events.push(choice(json!({}), Some(finish_reason(turn))));
    if wants_usage && !turn.omits_usage {
        events.push(chunk(json!([]), usage()));
    }
    events.push("data: [DONE]\n\n".to_owned());
    events
}

pub fn event(data: &Value) -> String {
    format!("data: {data}\n\n")
}

pub fn error(status: u16, message: &str) -> Value {
    let (kind, code) = match status {
        401 => ("invalid_request_error", Some("invalid_api_key")),
        429 => ("requests", Some("rate_limit_exceeded")),
        500.. => ("server_error", None),
        _ => ("invalid_request_error", None),
    };
    json!({"error": {"message": message, "type": kind, "param": null, "code": code}})
}

fn envelope(object: &str, request: &Value) -> Value {
    json!({"id": new_id("chatcmpl-"), "object": object, "created": Utc::now().timestamp(), "model": request["model"]})
}

fn tool_call(name: &str, arguments: &str) -> Value {
    json!({"id": new_id("call_"), "type": "function", "function": {"name": name, "arguments": arguments}})
}

fn new_id(prefix: &str) -> String {
    format!("{prefix}{}", hex::encode(rand::random::<[u8; 12]>()))
}

fn finish_reason(turn: &Turn) -> &'static str {
    if turn.calls.is_empty() { "stop" } else { "tool_calls" }
}

fn usage() -> Value {
    let prompt_tokens = UNCACHED_INPUT_TOKENS + CACHE_READ_TOKENS;
    json!({
        "prompt_tokens": prompt_tokens,
        "prompt_tokens_details": {"cached_tokens": CACHE_READ_TOKENS},
        "completion_tokens": OUTPUT_TOKENS,
        "total_tokens": prompt_tokens + OUTPUT_TOKENS,
    })
}
