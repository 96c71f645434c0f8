//! The requests that OpenAI's chat completions, or a server compatible with them, refuse.

use axum::http::HeaderMap;
use serde_json::Value;

use super::{
    conversation::{is_identifier, items},
    faults::Refusal,
    openai::AFTER_REASONING,
};
use crate::server::header;

const UNANSWERED: &str = "An assistant message with 'tool_calls' must be followed by tool messages responding \
                          to each 'tool_call_id'.";

/// What holds for every one of OpenAI's APIs.
pub fn check_caller(headers: &HeaderMap, api_key: &str, request: &Value) -> Result<(), Refusal> {
    if header(headers, "authorization").and_then(|value| value.strip_prefix("Bearer ")) != Some(api_key) {
        return Err(Refusal::new(401, "Incorrect API key provided."));
    }
    require(request.is_object(), "We could not parse the JSON body of your request.")?;
    require(request["model"].is_string(), "you must provide a model parameter")
}

pub fn check(request: &Value) -> Result<(), Refusal> {
    require(
        request["stream_options"].is_null() || request["stream"] == true,
        "The 'stream_options' parameter is only allowed when 'stream' is enabled.",
    )?;
    require(
        request["max_tokens"].is_null() || request["max_completion_tokens"].is_null(),
        "Setting 'max_tokens' and 'max_completion_tokens' at the same time is not supported.",
    )?;
    require(!is_empty_array(&request["tools"]), "Invalid 'tools': empty array.")?;
    for tool in items(&request["tools"]) {
        let valid = tool["type"] == "function" && is_identifier(&tool["function"]["name"]);
        require(valid, "Invalid 'tools': each needs the type 'function' and a 'function.name'.")?;
    }
    check_messages(items(&request["messages"]))
}

fn check_messages(messages: &[Value]) -> Result<(), Refusal> {
    require(!messages.is_empty(), "Invalid 'messages': empty array.")?;
    let mut unanswered: Vec<&Value> = Vec::new();
    for message in messages {
        let calls = items(&message["tool_calls"]);
        let has_content = message["content"].is_string() || !items(&message["content"]).is_empty();
        require(!is_empty_array(&message["tool_calls"]), "Invalid 'tool_calls': empty array.")?;
        require(has_content || !calls.is_empty(), "Invalid value for 'content': expected a string.")?;
        match message["role"].as_str() {
            Some("tool") => {
                let rule =
                    "Messages with role 'tool' must be a response to a preceding message with 'tool_calls'.";
                let call = unanswered.iter().position(|id| **id == message["tool_call_id"]);
                unanswered.remove(call.ok_or_else(|| Refusal::new(400, rule))?);
            }
            Some("system" | "developer" | "user" | "assistant") => {
                require(unanswered.is_empty(), UNANSWERED)?
            }
            _ => return Err(Refusal::new(400, "Invalid value for 'role'.")),
        }
        for call in calls {
            check_call(call)?;
            let reasoned = call["id"].as_str().is_some_and(|id| id.starts_with(AFTER_REASONING));
            require(
                !reasoned || message["reasoning_content"].is_string(),
                "The `reasoning_content` in the thinking mode must be passed back to the API.",
            )?;
            unanswered.push(&call["id"]);
        }
    }
    require(unanswered.is_empty(), UNANSWERED)
}

fn check_call(call: &Value) -> Result<(), Refusal> {
    let named = call["id"].is_string() && call["type"] == "function" && call["function"]["name"].is_string();
    let Some(arguments) = call["function"]["arguments"].as_str().filter(|_| named) else {
        return Err(Refusal::new(
            400,
            "Invalid 'tool_calls': each needs an id, a type, a name and string arguments.",
        ));
    };
    // llama.cpp parses the history to fill its template, and fails the same way on every retry.
    match serde_json::from_str::<Value>(arguments) {
        Ok(_) => Ok(()),
        Err(error) => Err(Refusal::new(500, format!("Failed to parse tool call arguments as JSON: {error}"))),
    }
}

fn is_empty_array(value: &Value) -> bool {
    value.as_array().is_some_and(Vec::is_empty)
}

pub fn require(holds: bool, rule: &str) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err(Refusal::new(400, rule)) }
}
