//! A fix that has passed the clean room, and where it came from.

use serde::{Deserialize, Serialize};

use crate::Verified;

/// The ways to a fix, cheapest first.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FixStrategy {
    KnownPatch,
    ToolFixer,
    FixCommands,
    Model,
}

impl FixStrategy {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::KnownPatch => "known_patch",
            Self::ToolFixer => "tool_fixer",
            Self::FixCommands => "fix_commands",
            Self::Model => "model",
        }
    }
}

/// What a fix is, in words.
#[derive(Clone, Serialize, Deserialize)]
pub struct FixDescription {
    pub summary: String,
    pub cause: Option<String>,
    pub title: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Fix {
    pub verified: Verified,
    #[serde(rename = "account")]
    pub description: FixDescription,
    #[serde(rename = "rung")]
    pub strategy: FixStrategy,
}
