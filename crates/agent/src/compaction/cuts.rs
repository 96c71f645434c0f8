//! The record of what a model was shown of a conversation.

use serde::{Deserialize, Serialize};

/// What is left out of a conversation. Each count is of turns from the start, so later turns change nothing before them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Cuts {
    /// How many turns are sent without their reasoning.
    pub stripped: usize,
    /// How many turns also have stubs for long output and arguments.
    pub folded: usize,
    /// How many turns are only a line in the digest.
    pub digested: usize,
    /// The bytes left of the digest and of the first turn after it. The opening keeps twice as many.
    pub clipped: Option<usize>,
}

/// What a reply was asked with.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Asked {
    /// The model's [`id`](crate::Model::id).
    pub(crate) model: String,
    pub(crate) cuts: Cuts,
    /// A hash of the model, the prompt and the messages as they were sent: what its reasoning is bound to.
    pub(crate) fingerprint: String,
    pub(crate) estimated_tokens: u64,
    pub(crate) newly_compacted: bool,
}
