//! A tool call as the record of a conversation knows it: where it stands, and how it went.

use crate::{Prompt, ToolCall};

/// A call, with its place in the conversation.
#[derive(Clone, Copy)]
pub struct NumberedCall<'a> {
    pub turn: u32,
    /// The call's place in its turn, from 1.
    pub index: usize,
    pub call: &'a ToolCall,
    /// Whether the model was offered a tool of that name.
    pub is_offered: bool,
}

impl<'a> NumberedCall<'a> {
    pub fn new(prompt: &Prompt, turn: u32, index: usize, call: &'a ToolCall) -> Self {
        Self { turn, index, call, is_offered: prompt.tools.iter().any(|tool| tool.name == call.name) }
    }

    /// The tool's name. One that the model made up is not repeated, since it could be any text.
    pub fn tool(&self) -> &'a str {
        if self.is_offered { &self.call.name } else { "unknown tool" }
    }
}

/// How a call went. Its text is redacted.
#[derive(Default)]
pub struct CallReport {
    pub is_error: bool,
    /// Why the call was not carried out, or its patch not accepted.
    pub refusal: Option<String>,
    /// The hosts that its sandbox asked for and was refused.
    pub refused_hosts: Vec<String>,
}
