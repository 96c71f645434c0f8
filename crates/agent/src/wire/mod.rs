//! The providers' formats: a function that builds a request, and a decoder for the answer.

pub mod anthropic;
pub mod body;
pub mod chat;
pub mod responses;
#[cfg(test)]
mod tests;

use serde_json::Value;

use crate::{Reply, ToolResult};

/// Builds a reply from a provider's events.
pub trait Decoder: Default {
    fn event(&mut self, event: &Value);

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

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn tokens(value: &Value) -> Option<u32> {
    value.as_u64()?.try_into().ok()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
