//! The messages that Slack refuses.

use std::collections::HashSet;

use serde_json::Value;

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn is_string(value: &Value, longest: usize) -> bool {
    value.as_str().is_some_and(|text| (1..=longest).contains(&text.encode_utf16().count()))
}

fn is_plain(text: &Value, longest: usize) -> bool {
    text["type"] == "plain_text" && is_string(&text["text"], longest)
}

fn is_text(text: &Value, longest: usize) -> bool {
    is_plain(text, longest) || (text["type"] == "mrkdwn" && is_string(&text["text"], longest))
}

fn is_button(button: &Value) -> bool {
    let ask = &button["confirm"];
    let is_question = is_plain(&ask["title"], 100)
        && is_text(&ask["text"], 300)
        && is_plain(&ask["confirm"], 30)
        && is_plain(&ask["deny"], 30);
    let has_parts = is_plain(&button["text"], 75)
        && is_string(&button["action_id"], 255)
        && is_string(&button["value"], 2000);
    button["type"] == "button" && has_parts && (ask.is_null() || is_question)
}

fn is_block(block: &Value) -> bool {
    let elements = items(&block["elements"]);
    match block["type"].as_str().unwrap_or_default() {
        "header" => is_plain(&block["text"], 150),
        "section" => is_text(&block["text"], 3000),
        "context" => (1..=10).contains(&elements.len()) && elements.iter().all(|text| is_text(text, 3000)),
        "actions" => {
            let ids: HashSet<_> = elements.iter().map(|button| button["action_id"].as_str()).collect();
            (1..=25).contains(&elements.len())
                && ids.len() == elements.len()
                && elements.iter().all(is_button)
        }
        "rich_text" => elements
            .iter()
            .flat_map(|part| items(&part["elements"]))
            .all(|text| is_string(&text["text"], 12_000)),
        _ => false,
    }
}

/// Checks the arguments of a post or an edit. The error is Slack's word.
pub fn check(message: &Value) -> Result<(), &'static str> {
    let (blocks, metadata) = (items(&message["blocks"]), &message["metadata"]);
    match () {
        () if blocks.is_empty() && !is_string(&message["text"], 40_000) => Err("no_text"),
        () if blocks.len() > 50 || !blocks.iter().all(is_block) => Err("invalid_blocks"),
        () if !(metadata.is_null()
            || is_string(&metadata["event_type"], 255) && metadata["event_payload"].is_object()) =>
        {
            Err("invalid_metadata_format")
        }
        () => Ok(()),
    }
}
