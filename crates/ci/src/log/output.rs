//! Keeps the start and the end of what one step prints.

use std::collections::VecDeque;

/// The most of one step's output that is kept, half from its start and half from its end.
pub const MAX_OUTPUT_BYTES: usize = 2 * 1024 * 1024;
const CUT_MARK: &[u8] = b"\n[...]\n";
const HALF_BYTES: usize = (MAX_OUTPUT_BYTES - CUT_MARK.len()) / 2;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FailedStepLog {
    /// The first line of the step's commands, or the action that it uses.
    pub heading: String,
    /// What the step printed, without timestamps, colours and the runner's own lines.
    pub output: Vec<u8>,
}

/// A step whose output is still coming.
#[derive(Debug)]
pub(super) struct OpenStep {
    pub heading: String,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    is_cut: bool,
}

impl OpenStep {
    pub fn new(heading: &[u8]) -> Self {
        let heading = String::from_utf8_lossy(heading).trim().to_owned();
        Self { heading, head: Vec::new(), tail: VecDeque::new(), is_cut: false }
    }

    pub fn add(&mut self, bytes: &[u8]) {
        let (for_head, for_tail) = bytes.split_at(bytes.len().min(HALF_BYTES - self.head.len()));
        self.head.extend(for_head);
        self.tail.extend(for_tail);
        let excess = self.tail.len().saturating_sub(HALF_BYTES);
        self.is_cut |= excess > 0;
        self.tail.drain(..excess);
    }

    pub fn add_line(&mut self, line: &[u8]) {
        self.add(line);
        self.add(b"\n");
    }

    /// Takes back the last line's newline.
    pub fn reopen_line(&mut self) {
        if self.tail.pop_back().is_none() {
            self.head.pop();
        }
    }

    pub fn close(self) -> FailedStepLog {
        let mut output = self.head;
        output.extend(if self.is_cut { CUT_MARK } else { b"" });
        output.extend(self.tail);
        FailedStepLog { heading: self.heading, output }
    }
}
