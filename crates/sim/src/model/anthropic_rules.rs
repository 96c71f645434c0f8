//! The requests that Anthropic's Messages API refuses.

use std::collections::HashSet;

use axum::http::HeaderMap;
use serde_json::Value;

use super::{
    conversation::{is_identifier, items},
    faults::Refusal,
    thinking,
};
use crate::server::header;

const FIELDS: &str = "cache_control container context_management inference_geo max_tokens mcp_servers messages \
                      metadata model output_config service_tier stop_sequences stream system temperature \
                      thinking tool_choice tools top_k top_p";
const MOST_CACHE_MARKERS: usize = 4;

pub fn check(
    headers: &HeaderMap,
    api_key: &str,
    request: &Value,
    after_overflow: bool,
) -> Result<(), Refusal> {
    let key = match (header(headers, "x-api-key"), header(headers, "authorization")) {
        (Some(_), Some(_)) => {
            return Err(Refusal::new(401, "send either x-api-key or Authorization, not both"));
        }
        (key, authorization) => key.or(authorization.and_then(|value| value.strip_prefix("Bearer "))),
    };
    if key != Some(api_key) {
        return Err(Refusal::new(401, "invalid x-api-key"));
    }
    if header(headers, "anthropic-version") != Some("2023-06-01") {
        return Err(Refusal::new(400, "anthropic-version: header is required"));
    }
    check_fields(request)
        .and_then(|()| check_messages(items(&request["messages"])))
        .and_then(|()| thinking::check(request, after_overflow))
        .map_err(|message| Refusal::new(400, message))
}

fn require(holds: bool, place: &str, rule: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(format!("{place}: {rule}")) }
}

fn check_fields(request: &Value) -> Result<(), String> {
    let fields = request.as_object().ok_or("The request body is not valid JSON")?;
    for name in fields.keys() {
        require(FIELDS.split(' ').any(|known| known == name), name, "Extra inputs are not permitted")?;
    }
    require(request["model"].is_string(), "model", "Field required")?;
    require(request["max_tokens"].as_u64().is_some_and(|most| most > 0), "max_tokens", "Field required")?;
    let (system, tools, messages) =
        (items(&request["system"]), items(&request["tools"]), items(&request["messages"]));
    for (index, tool) in tools.iter().enumerate() {
        let place = format!("tools.{index}");
        require(is_identifier(&tool["name"]), &place, "name should match pattern '^[a-zA-Z0-9_-]{1,64}$'")?;
        require(tool["input_schema"]["type"] == "object", &place, "input_schema.type should be 'object'")?;
        let has_choice = ["oneOf", "allOf", "anyOf"].iter().any(|name| !tool["input_schema"][name].is_null());
        require(
            !has_choice,
            &place,
            "input_schema does not support oneOf, allOf, or anyOf at the top level",
        )?;
    }
    for block in system {
        check_text(&block["text"], "system")?;
    }
    let blocks = messages.iter().flat_map(|message| items(&message["content"]));
    let markable = blocks.chain(system).chain(tools).chain([request]);
    let markers = markable.filter(|it| it["cache_control"].is_object()).count();
    require(
        markers <= MOST_CACHE_MARKERS,
        "messages",
        "A maximum of 4 blocks with cache_control may be provided",
    )
}

fn check_messages(messages: &[Value]) -> Result<(), String> {
    let ends_with_user = messages.last().is_some_and(|message| message["role"] == "user");
    require(ends_with_user, "messages", "The conversation must end with a user message")?;
    let mut ids = HashSet::new();
    let mut unanswered: Vec<&Value> = Vec::new();
    for (at, message) in messages.iter().enumerate() {
        let place = format!("messages.{at}");
        let from_user = message["role"] == "user";
        require(from_user || message["role"] == "assistant", &place, "role should be 'user' or 'assistant'")?;
        let blocks = items(&message["content"]);
        if blocks.is_empty() {
            let filled = message["content"].as_str().is_some_and(|text| !text.trim().is_empty());
            require(filled, &place, "all messages must have non-empty content")?;
        }

        let fields = message.as_object().map_or(0, |fields| fields.len());
        require(fields == 2, &place, "Extra inputs are not permitted")?;
        let ends_in_thought = blocks.last().is_some_and(|block| block["type"] == "thinking");
        require(!ends_in_thought, &place, "The final block in an assistant message cannot be `thinking`")?;

        let results = blocks.iter().take_while(|block| from_user && block["type"] == "tool_result").count();
        for result in &blocks[..results] {
            let call = unanswered.iter().position(|id| **id == result["tool_use_id"]);
            let call = call
                .ok_or_else(|| format!("{place}: unexpected `tool_use_id` found in `tool_result` blocks"))?;
            unanswered.remove(call);
            check_result(result, &place)?;
        }
        let rule = "`tool_use` ids were found without `tool_result` blocks immediately after";
        require(unanswered.is_empty(), &place, rule)?;

        // This fake never sends two thoughts in a row.
        let is_joined = |pair: &[Value]| pair.iter().all(|block| block["type"] == "thinking");
        let rule =
            "`thinking` or `redacted_thinking` blocks in the latest assistant message cannot be modified";
        require(!blocks.windows(2).any(is_joined), &place, rule)?;

        for (index, block) in blocks.iter().enumerate().skip(results) {
            let is_before_thought = blocks.get(index + 1).is_some_and(|next| next["type"] == "thinking");
            match (block["type"].as_str().unwrap_or_default(), from_user) {
                ("text", false) if index > 0 && is_before_thought => {}
                ("text", _) => check_text(&block["text"], &place)?,
                ("tool_use", false) => {
                    require(
                        block["input"].is_object(),
                        &place,
                        "tool_use.input should be a valid dictionary",
                    )?;
                    require(
                        is_identifier(&block["id"]),
                        &place,
                        "tool_use.id should match '^[a-zA-Z0-9_-]+$'",
                    )?;
                    require(block["name"].is_string(), &place, "tool_use.name: Field required")?;
                    require(ids.insert(block["id"].as_str()), &place, "`tool_use` ids must be unique")?;
                    unanswered.push(&block["id"]);
                }
                ("thinking" | "redacted_thinking", false) | ("image" | "document", true) => {}
                (kind, _) => return Err(format!("{place}: a `{kind}` block is not allowed here")),
            }
        }
    }
    Ok(())
}

fn check_result(result: &Value, place: &str) -> Result<(), String> {
    let content = &result["content"];
    let empty = items(content).is_empty() && content.as_str().is_none_or(str::is_empty);
    require(!(empty && result["is_error"] == true), place, "content cannot be empty if `is_error` is true")?;
    let mut texts = items(content).iter().filter(|block| block["type"] == "text");
    texts.try_for_each(|block| check_text(&block["text"], place))
}

fn check_text(text: &Value, place: &str) -> Result<(), String> {
    let filled = text.as_str().is_some_and(|text| !text.trim().is_empty());
    require(filled, place, "text content blocks must be non-empty")
}
