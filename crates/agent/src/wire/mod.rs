//! The providers' formats: a function that builds a request, and a decoder for the answer.

pub mod anthropic;
pub mod chat;

use serde_json::Value;

use crate::Reply;

/// Stands in for a reply with nothing in it, which no provider takes back.
const SILENCE: &str = "(no answer)";

pub trait Decoder: Default {
    fn event(&mut self, event: &Value);

    /// `None` if the stream stopped early.
    fn finish(self) -> Option<Reply>;

    /// An answer that came in one piece. `None` if it is no reply.
    fn whole(answer: &Value) -> Option<Reply>;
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
