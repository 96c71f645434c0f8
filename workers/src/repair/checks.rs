//! Running a policy's commands in a room, and what came of each.

use pitcrew_forge::policy::Policy;
use pitcrew_logs::{Redacted, Redactor};
use pitcrew_sandbox::{Command, Exit, Output, Room, SandboxError};
use serde::{Deserialize, Serialize};

use super::report::quoted;

/// Captured beyond what is shown, so that the sandbox's own cut, which may split a secret, falls in ours.
const MARGIN: usize = 16 * 1024;

#[derive(Clone, Serialize, Deserialize)]
pub struct Check {
    pub command: Redacted,
    /// `None` if it did not run, which is never a pass.
    pub exit: Option<Exit>,
    /// Empty for a pass.
    pub output: Redacted,
}

impl Check {
    pub fn passed(&self) -> bool {
        self.exit.is_some_and(Exit::passed)
    }

    pub fn verdict(&self) -> String {
        self.exit.map_or("not run".into(), |exit| exit.to_string())
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Checks(pub Vec<Check>);

impl Checks {
    pub fn passed(&self) -> bool {
        self.0.iter().all(Check::passed)
    }

    /// Only an exit code shows a fault. A command that a limit stopped may just have been slow.
    pub fn prove_a_fault(&self) -> bool {
        self.failures().any(|check| matches!(check.exit, Some(Exit::Code(_))))
    }

    pub fn failures(&self) -> impl Iterator<Item = &Check> {
        self.0.iter().filter(|check| check.exit.is_some() && !check.passed())
    }

    pub fn for_model(&self, max_bytes: usize) -> String {
        let share = max_bytes / self.failures().count().max(1);
        let describe = |check: &Check| match check.output.is_empty() {
            true => format!("$ {}\n{}", check.command, check.verdict()),
            false => {
                format!("$ {}\n{}\n{}", check.command, check.verdict(), quoted(&check.output.cut(share, 0)))
            }
        };
        self.0.iter().map(describe).collect::<Vec<_>>().join("\n\n")
    }
}

/// A room, with the means to make its output fit to store and show.
#[derive(Clone, Copy)]
pub struct Runner<'a> {
    pub room: &'a Room,
    pub redactor: &'a Redactor,
    pub shown_bytes: usize,
}

impl Runner<'_> {
    pub async fn run(&self, command: Command<'_>) -> Result<(Exit, Redacted), SandboxError> {
        let Output { exit, mut bytes, cut } =
            self.room.run(Command { keep: self.shown_bytes + MARGIN, ..command }).await?;
        let mut dropped = 0;
        if cut > 0 {
            // Cleaning can shrink the text until the sandbox's cut shows, so the words beside it go.
            let middle = bytes.len() / 2;
            let is_gap = |byte: &u8| byte.is_ascii_whitespace();
            let start =
                middle - bytes[..middle].iter().rev().take(MARGIN / 4).take_while(|b| !is_gap(b)).count();
            let end = middle + bytes[middle..].iter().take(MARGIN / 4).take_while(|b| !is_gap(b)).count();
            dropped = bytes.drain(start..end).len() as u64;
        }
        Ok((exit, self.redactor.redact(bytes).cut(self.shown_bytes, cut + dropped)))
    }

    /// Stops at the first failure; the rest are listed as not run.
    pub async fn set_up(&self, policy: &Policy) -> Result<Checks, SandboxError> {
        let mut checks = Checks::default();
        for command in &policy.setup_commands {
            checks.0.push(self.check(command, checks.passed()).await?);
        }
        Ok(checks)
    }

    /// Adds the verification commands to `setup`. All run, whatever the others do, unless setup failed.
    pub async fn verify(&self, policy: &Policy, mut setup: Checks) -> Result<Checks, SandboxError> {
        let ready = setup.passed();
        for command in &policy.verification_commands {
            setup.0.push(self.check(command, ready).await?);
        }
        Ok(setup)
    }

    async fn check(&self, script: &str, run: bool) -> Result<Check, SandboxError> {
        let mut check =
            Check { command: self.redactor.redact(script), exit: None, output: Redacted::default() };
        if run {
            let (exit, output) = self.run(Command { strict: true, ..Command::new(script) }).await?;
            check.exit = Some(exit);
            if !exit.passed() {
                check.output = output;
            }
        }
        Ok(check)
    }
}
