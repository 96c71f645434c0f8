//! The requests that OpenAI's Responses API refuses. This one stores nothing, and binds reasoning to all
//! that came before it, as the strictest providers do.

use serde_json::Value;

use super::{
    conversation::{is_identifier, items},
    faults::Refusal,
    openai_rules::require,
    responses::AFTER_REASONING,
    thinking::History,
};

const FIELDS: &str = "include input instructions max_output_tokens metadata model parallel_tool_calls \
                      prompt_cache_key reasoning service_tier store stream temperature text tool_choice tools \
                      top_p truncation";

pub fn check(request: &Value) -> Result<(), Refusal> {
    for name in request.as_object().into_iter().flat_map(|fields| fields.keys()) {
        require(FIELDS.split(' ').any(|known| known == name), &format!("Unknown parameter: '{name}'."))?;
    }
    let key_length = request["prompt_cache_key"].as_str().map_or(0, str::len);
    require(key_length <= 64, "Invalid 'prompt_cache_key': string too long.")?;
    for tool in items(&request["tools"]) {
        let valid = tool["type"] == "function" && is_identifier(&tool["name"]);
        require(valid, "Missing required parameter: 'tools[0].name'.")?;
    }
    let input = items(&request["input"]);
    require(!input.is_empty(), "Missing required parameter: 'input'.")?;

    let (mut history, mut unanswered, mut reasoned) = (History::before_messages(request), Vec::new(), false);
    for (at, item) in input.iter().enumerate() {
        let id = item["id"].as_str().unwrap_or_default();
        require(
            reasoned || !id.contains(AFTER_REASONING),
            &format!("Item '{id}' was provided without its required 'reasoning' item."),
        )?;
        match item["type"].as_str().unwrap_or("message") {
            "reasoning" => check_reasoning(item, input.get(at + 1), &history)?,
            "function_call" => {
                let valid = is_identifier(&item["name"]) && is_identifier(&item["call_id"]);
                require(valid && item["arguments"].is_string(), &format!("Invalid 'input[{at}]'."))?;
                unanswered.push(&item["call_id"]);
            }
            "function_call_output" => {
                let call = unanswered.iter().position(|id| **id == item["call_id"]);
                let orphan = || Refusal::new(400, "No tool call found for function call output.");
                unanswered.remove(call.ok_or_else(orphan)?);
            }
            "message" => {
                let is_text = |part: &Value| part["type"] == "input_text" || part["type"] == "output_text";
                let valid = item["role"].is_string() && items(&item["content"]).iter().all(is_text);
                require(valid, &format!("Invalid 'input[{at}].content'."))?;
            }
            kind => return Err(Refusal::new(400, format!("Invalid value: '{kind}'."))),
        }
        reasoned = item["type"] == "reasoning" || (reasoned && !id.is_empty());
        history.add_message(item);
    }
    require(unanswered.is_empty(), "No tool output found for function call.")
}

fn check_reasoning(item: &Value, next: Option<&Value>, history: &History) -> Result<(), Refusal> {
    let id = item["id"].as_str().unwrap_or_default();
    require(item["summary"].is_array(), "Missing required parameter: 'summary'.")?;
    if item["encrypted_content"].is_null() {
        let message =
            format!("Item with id '{id}' not found. Items are not persisted when `store` is set to false.");
        return Err(Refusal::new(404, message));
    }
    if item["encrypted_content"] != history.sign(id) {
        let message = format!("The encrypted content for item {id} could not be verified.");
        return Err(Refusal::new(400, message).with_code("invalid_encrypted_content"));
    }
    require(
        next.is_some_and(|next| next["id"].is_string()),
        &format!("Item '{id}' of type 'reasoning' was provided without its required following item."),
    )
}
