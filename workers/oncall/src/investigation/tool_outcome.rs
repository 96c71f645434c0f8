//! What a tool call of a run did.

use pitcrew_agent::ToolResult;
use pitcrew_logs::Redacted;
use serde::{Deserialize, Serialize};

use super::evidence::ToolEvidence;
use crate::report::Ran;

/// What a tool call did, as its step stores it.
#[derive(Serialize, Deserialize)]
pub struct ToolOutcome {
    pub result: ToolResult,
    #[serde(default, rename = "ledger")]
    pub evidence: ToolEvidence,
    /// Whether nothing ran. This field and the next go to the audit chain, and are not stored in the step.
    #[serde(skip)]
    pub is_refused: bool,
    #[serde(skip)]
    pub refused_hosts: Vec<Redacted>,
}

impl ToolOutcome {
    pub(super) fn new(result: ToolResult, evidence: ToolEvidence) -> Self {
        Self { result, evidence, is_refused: false, refused_hosts: Vec::new() }
    }

    /// Makes the outcome of a call for which nothing ran.
    pub fn refused(cause: impl Into<String>) -> Self {
        Self { is_refused: true, ..Self::new(ToolResult::error(cause), ToolEvidence::default()) }
    }

    /// Makes the outcome of a call that ran. `citation` is how a report names the call.
    pub fn ran(tool: &str, citation: String, result: ToolResult) -> Self {
        let ran = vec![Ran { script: citation, passed: !result.is_error }];
        Self::new(result, ToolEvidence { ran, used: vec![tool.into()], ..ToolEvidence::default() })
    }
}
