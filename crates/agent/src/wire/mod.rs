//! The providers' formats: a function that builds a request, and a decoder for the answer.

pub mod adjustments;
pub mod anthropic;
pub mod body;
pub mod chat;
pub mod responses;
mod schema;
#[cfg(test)]
mod tests;

use std::time::Duration;

use reqwest::Response;
use serde_json::{Value, json};

use self::body::{Receipt, read};
use crate::{ModelError, Provider, Reply, ToolResult, Usage, provider::Format};

/// Reads an answer in the provider's format. The model must make some progress within `patience`.
pub async fn read_reply(
    provider: Provider,
    response: Response,
    patience: Duration,
    receipt: &mut Receipt,
) -> Result<Reply, ModelError> {
    match provider.format() {
        Format::Messages => read::<anthropic::PartialReply>(response, patience, receipt).await,
        Format::Responses => read::<responses::PartialReply>(response, patience, receipt).await,
        Format::Chat => read::<chat::PartialReply>(response, patience, receipt).await,
    }
}

/// Builds a reply from a provider's events.
pub trait Decoder: Default {
    fn event(&mut self, event: &Value);

    /// Hears the `[DONE]` with which some servers end a stream.
    fn done(&mut self) {}

    /// Returns the reply, or `None` if the stream stopped early.
    fn finish(self) -> Option<Reply>;

    /// An answer that came in one piece. `None` if it is no reply.
    fn whole(answer: &Value) -> Option<Reply>;
}

/// A reply's text, if any. No provider takes back a reply with nothing in it.
fn text_to_send(reply: &Reply) -> Option<&str> {
    let said = Some(reply.text.as_str()).filter(|text| !text.trim().is_empty());
    said.or(reply.calls.is_empty().then_some("(no answer)"))
}

/// Returns a result's text with a mark on a failure, for the APIs that have no flag for a failed call.
fn marked(result: &ToolResult) -> String {
    format!("{}{}", if result.is_error { "Error: " } else { "" }, result.text)
}

/// Marks a message as the end of what a Claude model is to cache.
fn mark_for_cache(message: &mut Value) {
    if let Some(text) = message["content"].as_str() {
        message["content"] = json!([{"type": "text", "text": text}]);
    }
    if let Some(last) = message["content"].as_array_mut().and_then(|parts| parts.last_mut()) {
        last["cache_control"] = json!({"type": "ephemeral"});
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn tokens(value: &Value) -> Option<u32> {
    value.as_u64()?.try_into().ok()
}

/// Reads usage as OpenAI counts it, where the input includes what `details` says was cached.
fn usage(all_input: &Value, details: &Value, output: &Value) -> Option<Usage> {
    let (all_input, output) = (tokens(all_input)?, tokens(output)?);
    let cache_read = tokens(&details["cached_tokens"]).unwrap_or(0).min(all_input);
    let cache_write = tokens(&details["cache_write_tokens"]).unwrap_or(0).min(all_input - cache_read);
    Some(Usage { input: all_input - cache_read - cache_write, cache_read, cache_write, output })
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
