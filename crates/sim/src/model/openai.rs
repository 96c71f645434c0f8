//! A turn as chat completions send it, from a gateway or from a server like OpenAI's.

use chrono::Utc;
use serde_json::{Value, json};

use super::{CACHE_READ_TOKENS, Dialect, OUTPUT_TOKENS, Turn, Wire, thinking::History, turn::deltas};

pub const REFUSAL: &str = "I cannot help with that.";
/// Starts the id of a call that came with `reasoning_content`, so that its loss is noticed without any state.
pub const AFTER_REASONING: &str = "functions.reasoned:";

pub fn completion(wire: Wire, turn: &Turn, request: &Value) -> Value {
    let mut message =
        json!({"role": "assistant", "content": turn.text, "refusal": turn.is_refusal.then_some(REFUSAL)});
    match &turn.thinking {
        Some(text) if wire == Wire::Gateway => {
            message["reasoning_details"] = detail(text, Some(History::of(request).sign(text)));
        }
        Some(text) => message["reasoning_content"] = json!(text),
        None => {}
    }
    if !turn.calls.is_empty() {
        message["content"] = json!(Some(&turn.text).filter(|text| !text.is_empty()));
        let calls = turn.calls.iter().enumerate();
        message["tool_calls"] = calls
            .map(|(index, call)| tool_call(call_id(wire, turn, request, index), &call.name, &call.arguments))
            .collect();
    }
    let mut completion = envelope("chat.completion", request);
    completion["choices"] = json!([{"index": 0, "message": message, "finish_reason": finish_reason(turn)}]);
    if !turn.omits_usage {
        completion["usage"] = usage(turn);
    }
    completion
}

fn pieces(wire: Wire, turn: &Turn, request: &Value) -> Vec<Value> {
    let mut pieces = vec![json!({"role": "assistant", "content": turn.calls.is_empty().then_some("")})];
    match &turn.thinking {
        Some(text) if wire == Wire::Gateway => {
            pieces.extend(
                deltas(text).map(|text| json!({"reasoning": text, "reasoning_details": detail(text, None)})),
            );
            pieces.push(json!({"reasoning_details": detail("", Some(History::of(request).sign(text)))}));
        }
        Some(text) => pieces.extend(deltas(text).map(|text| json!({"reasoning_content": text}))),
        None => {}
    }
    pieces.extend(turn.is_refusal.then(|| json!({"refusal": REFUSAL})));
    pieces.extend(deltas(&turn.text).map(|text| json!({"content": text})));
    for (index, call) in turn.calls.iter().enumerate() {
        let mut opening = tool_call(call_id(wire, turn, request, index), &call.name, "");
        opening["index"] = json!(index);
        let rest =
            deltas(&call.arguments).map(|text| json!({"index": index, "function": {"arguments": text}}));
        pieces.extend(std::iter::once(opening).chain(rest).map(|call| json!({"tool_calls": [call]})));
    }
    pieces
}

pub fn events(wire: Wire, turn: &Turn, request: &Value) -> Vec<String> {
    let pieces =
        turn.dialect.and_then(|dialect| dialect.pieces(turn)).unwrap_or_else(|| pieces(wire, turn, request));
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
    let choice =
        |delta: Value| chunk(json!([{"index": 0, "delta": delta, "finish_reason": null}]), Value::Null);
    // Gateways keep a stream alive with comments.
    let mut events = vec![": ping\n\n".to_owned()];
    events.extend(pieces.into_iter().map(choice));
    let finish = json!([{"index": 0, "delta": {}, "finish_reason": finish_reason(turn)}]);
    match turn.dialect {
        Some(Dialect::Terse) => {}
        // These two report usage without being asked.
        Some(Dialect::Mistral) => events.push(event(&json!({"choices": finish, "usage": usage(turn)}))),
        Some(Dialect::Groq) => {
            events.push(event(&json!({"choices": finish, "x_groq": {"usage": usage(turn)}})))
        }
        _ => {
            events.push(chunk(finish, Value::Null));
            events.extend((wants_usage && !turn.omits_usage).then(|| chunk(json!([]), usage(turn))));
        }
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

fn detail(text: &str, signature: Option<String>) -> Value {
    json!([{"type": "reasoning.text", "text": text, "signature": signature, "format": "anthropic-claude-v1", "index": 0}])
}

fn call_id(wire: Wire, turn: &Turn, request: &Value, index: usize) -> String {
    match (wire, turn.thinking.is_some()) {
        (Wire::Gateway, thought) => History::of(request).call_id(index, thought),
        // As with some real servers, these repeat from turn to turn, and no other API would take them.
        (_, true) => format!("{AFTER_REASONING}{index}"),
        (_, false) => new_id("call_"),
    }
}

fn tool_call(id: String, name: &str, arguments: &str) -> Value {
    json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}})
}

pub fn new_id(prefix: &str) -> String {
    format!("{prefix}{}", hex::encode(rand::random::<[u8; 12]>()))
}

fn finish_reason(turn: &Turn) -> &'static str {
    match turn {
        Turn { is_cut_short: true, .. } => "length",
        _ if turn.calls.is_empty() => "stop",
        _ => "tool_calls",
    }
}

fn usage(turn: &Turn) -> Value {
    let prompt_tokens = turn.uncached_tokens() + CACHE_READ_TOKENS;
    json!({
        "prompt_tokens": prompt_tokens,
        "prompt_tokens_details": {"cached_tokens": CACHE_READ_TOKENS},
        "completion_tokens": OUTPUT_TOKENS,
        "total_tokens": prompt_tokens + OUTPUT_TOKENS,
    })
}
