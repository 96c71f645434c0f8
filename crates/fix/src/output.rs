//! A command's output as it is shown and stored: redacted, and cut to its head and tail.

use pitcrew_logs::{Redacted, Redactor};
use pitcrew_sandbox::{Command, Exit, Output, SandboxError, SandboxInstance};

/// Captured beyond what is shown, so that the capture's own cut, which may split a secret, falls in ours.
const MARGIN: usize = 16 * 1024;

#[derive(Clone, Copy)]
pub struct OutputLimiter<'a> {
    pub redactor: &'a Redactor,
    pub bytes: usize,
}

impl OutputLimiter<'_> {
    pub fn to_capture(self) -> usize {
        self.bytes + MARGIN
    }

    pub async fn run(
        self,
        sandbox: &SandboxInstance,
        command: Command<'_>,
    ) -> Result<(Exit, Redacted), SandboxError> {
        let output = sandbox.run(Command { keep: self.to_capture(), ..command }).await?;
        Ok((output.exit, self.fit(output)))
    }

    pub fn fit(self, Output { mut bytes, cut, .. }: Output) -> Redacted {
        let mut dropped = 0;
        if cut > 0 {
            // Cleaning can shrink the text until the capture's cut shows, so the words beside it go.
            let middle = bytes.len() / 2;
            let is_gap = |byte: &u8| byte.is_ascii_whitespace();
            let start =
                middle - bytes[..middle].iter().rev().take(MARGIN / 4).take_while(|b| !is_gap(b)).count();
            let end = middle + bytes[middle..].iter().take(MARGIN / 4).take_while(|b| !is_gap(b)).count();
            dropped = bytes.drain(start..end).len() as u64;
        }
        self.redactor.redact(bytes).cut(self.bytes, cut + dropped)
    }
}
