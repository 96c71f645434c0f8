//! The stored result of one tool call.

use pitcrew_agent::ToolResult;
use pitcrew_forge::git::Patch;
use serde::{Deserialize, Serialize};

use super::PatchDelta;
use crate::{Checks, Fix};

/// What the model ends with.
#[derive(Serialize, Deserialize)]
pub enum ModelResult {
    Fix(Box<Fix>),
    Comment(String),
}

/// What a tool call did, as its step stores it.
#[derive(Serialize, Deserialize)]
pub struct CallRecord {
    pub result: ToolResult,
    /// The patch so far, if this call changed it.
    pub patch: Option<Patch>,
    /// What stands in for a large one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub delta: Option<PatchDelta>,
    pub effect: Option<Effect>,
    /// The checks that this call ran on the patch so far, unless they gave a fix.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checks: Option<Checks>,
    /// The trees on which the failure was still there in a clean room, up to this call.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failed_trees: Vec<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_seen_flake: bool,
}

/// What a tool call means for the rest of the conversation.
#[derive(Serialize, Deserialize)]
pub enum Effect {
    Refused(String),
    Reran,
    Finished(ModelResult),
}

impl CallRecord {
    pub fn saying(result: ToolResult) -> Self {
        Self {
            result,
            patch: None,
            delta: None,
            effect: None,
            checks: None,
            failed_trees: Vec::new(),
            has_seen_flake: false,
        }
    }

    pub fn with(result: ToolResult, effect: Effect) -> Self {
        Self { effect: Some(effect), ..Self::saying(result) }
    }
}
