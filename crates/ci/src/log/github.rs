//! Finds the failed steps in a GitHub Actions log.

use super::output::{FailedStepLog, OpenStep};

/// The most failed steps that are kept: the first ones, and the last.
const MAX_FAILED_STEPS: usize = 8;

#[derive(Debug, Default)]
pub(super) struct Steps {
    failed: Vec<FailedStepLog>,
    current: Option<OpenStep>,
    /// Whether the current step uses an action, which fails with an error and no exit code.
    is_action: bool,
    has_failed: bool,
    /// A group whose title starts with `Run`. It is a step's header, unless a step printed it.
    group: Option<OpenStep>,
    group_names_shell: bool,
    /// Whether this log's headers name their shells at all. If not, every such group is taken for a header.
    names_shells: bool,
}

impl Steps {
    /// `line` has no timestamp and no colours.
    pub fn read(&mut self, line: &[u8]) {
        let is_exit = line.starts_with(b"##[error]Process completed with exit code ");
        let is_cleanup = line == b"Post job cleanup." || line == b"Cleaning up orphan processes";
        let title = line.strip_prefix(b"##[group]Run ");
        if line == b"##[endgroup]" {
            return self.end_group();
        }
        if is_exit || is_cleanup || title.is_some() {
            self.return_group();
            self.group = title.map(OpenStep::new);
            self.group_names_shell = false;
            if title.is_none() {
                self.has_failed |= is_exit;
                self.end_step();
            }
            return;
        }
        if let Some(message) = line.strip_prefix(b"##[error]") {
            let message = String::from_utf8_lossy(message);
            let was_stopped =
                message.contains("has timed out after") || message == "The operation was canceled.";
            self.has_failed |= self.is_action || was_stopped;
        }
        self.group_names_shell |= line.starts_with(b"shell: ");
        if let Some(step) = self.group.as_mut().or(self.current.as_mut()) {
            step.add_line(line.strip_prefix(b"##[group]").unwrap_or(line));
        }
    }

    pub fn finish(mut self) -> Vec<FailedStepLog> {
        self.return_group();
        self.end_step();
        self.failed
    }

    fn end_group(&mut self) {
        let Some(OpenStep { heading, .. }) = &self.group else { return };
        let names_action = !heading.contains(' ') && heading.contains('/');
        self.names_shells |= self.group_names_shell;
        if self.names_shells && !self.group_names_shell && !names_action && self.current.is_some() {
            return self.return_group();
        }
        let step = OpenStep::new(heading.as_bytes());
        self.end_step();
        self.is_action = names_action && !self.group_names_shell;
        self.current = Some(step);
        self.group = None;
    }

    /// Gives a group that turned out to be no header back to the step that printed it.
    fn return_group(&mut self) {
        if let (Some(group), Some(step)) = (self.group.take(), &mut self.current) {
            step.add_line(format!("Run {}", group.heading).as_bytes());
            step.add(&group.close().output);
        }
    }

    fn end_step(&mut self) {
        if let Some(step) = self.current.take().filter(|_| self.has_failed) {
            self.failed.truncate(MAX_FAILED_STEPS - 1);
            self.failed.push(step.close());
        }
        self.has_failed = false;
    }
}
