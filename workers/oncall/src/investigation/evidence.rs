//! What a conversation really did, and what that says of its report. No model has a part in it.

use serde::{Deserialize, Serialize};

use crate::report::{Ran, Report};

/// What a conversation's tool calls did, against which its report is checked.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolEvidence {
    /// Commands and queries as a report cites them, redacted as it is.
    pub ran: Vec<Ran>,
    /// Tools that were called and not refused.
    pub used: Vec<String>,
    /// The tools that the loaded runbooks require.
    pub requires: Vec<String>,
    pub was_compacted: bool,
}

impl ToolEvidence {
    pub fn add(&mut self, more: &Self) {
        self.ran.extend_from_slice(&more.ran);
        self.used.extend_from_slice(&more.used);
        self.requires.extend_from_slice(&more.requires);
        self.was_compacted |= more.was_compacted;
    }

    /// Lists what is wrong with a report. The list is empty for one that passes.
    pub fn faults(&self, report: &Report) -> Vec<String> {
        let invented = report
            .never_ran(&self.ran)
            .into_iter()
            .map(|command| format!("it cites `{command}`, which never ran"));
        let mut unused: Vec<_> = self.requires.iter().filter(|tool| !self.has_used(tool)).collect();
        unused.sort();
        unused.dedup();
        let unused =
            unused.into_iter().map(|tool| format!("its runbook requires `{tool}`, which was not used"));
        let unreadable =
            report.procedure.as_ref().err().map(|fault| format!("its procedure cannot be read: {fault}"));
        invented.take(10).chain(unused).chain(unreadable).collect()
    }

    /// A runbook may name one of the model's tools, or a program in the sandbox.
    fn has_used(&self, tool: &str) -> bool {
        self.used.iter().any(|used| used.eq_ignore_ascii_case(tool))
            || self.ran.iter().any(|ran| crate::guard::programs(&ran.script).iter().any(|it| it == tool))
    }
}
