//! One scripted reply, whichever wire carries it.

use std::time::Duration;

use serde_json::Value;

use super::{CACHE_READ_TOKENS, Dialect, UNCACHED_INPUT_TOKENS};

#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Turn {
    pub(super) text: String,
    pub(super) thinking: Option<String>,
    pub(super) calls: Vec<ToolCall>,
    pub(super) omits_usage: bool,
    pub(super) is_refusal: bool,
    pub(super) is_cut_short: bool,
    pub(super) delay: Duration,
    /// The request's tokens, if they are counted.
    pub(super) input_tokens: Option<u64>,
    pub(super) dialect: Option<Dialect>,
    pub(super) thinks_twice: bool,
}

#[derive(Clone, Debug)]
pub(super) struct ToolCall {
    pub name: String,
    pub arguments: String,
}

impl Turn {
    pub fn call(name: &str, arguments: Value) -> Self {
        Self::default().and_call(name, arguments)
    }

    /// Sends `arguments` verbatim. An unstreamed Anthropic reply cannot hold bad JSON, and has `{}`.
    pub fn raw_call(name: &str, arguments: &str) -> Self {
        Self {
            calls: vec![ToolCall { name: name.to_owned(), arguments: arguments.to_owned() }],
            ..Self::default()
        }
    }

    pub fn text(text: &str) -> Self {
        Self::default().saying(text)
    }

    pub fn refusal() -> Self {
        Self { is_refusal: true, ..Self::default() }
    }

    /// Ends as a reply does that has reached the output limit.
    pub fn cut_short(self) -> Self {
        Self { is_cut_short: true, ..self }
    }

    pub(super) fn uncached_tokens(&self) -> u64 {
        self.input_tokens.map_or(UNCACHED_INPUT_TOKENS, |all| all.saturating_sub(CACHE_READ_TOKENS))
    }

    pub fn and_call(mut self, name: &str, arguments: Value) -> Self {
        self.calls.push(ToolCall { name: name.to_owned(), arguments: arguments.to_string() });
        self
    }

    pub fn saying(self, text: &str) -> Self {
        Self { text: text.to_owned(), ..self }
    }

    /// Reasoning in the wire's own form, which must come back as that API demands.
    pub fn thinking(self, text: &str) -> Self {
        Self { thinking: Some(text.to_owned()), ..self }
    }

    /// Has Anthropic send its reasoning as two blocks, with an empty text between them.
    pub fn thinking_twice(self, text: &str) -> Self {
        Self { thinks_twice: true, ..self.thinking(text) }
    }

    pub fn without_usage(self) -> Self {
        Self { omits_usage: true, ..self }
    }

    pub fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }
}

/// Splits `text` into about three deltas, without regard for what it says.
pub(super) fn deltas(mut text: &str) -> impl Iterator<Item = &str> {
    let size = text.len().div_ceil(3);
    std::iter::from_fn(move || {
        let (delta, rest) = text.split_at(text.ceil_char_boundary(size));
        text = rest;
        (!delta.is_empty()).then_some(delta)
    })
}
