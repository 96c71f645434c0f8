//! Running a policy's commands in a room, and what came of each.

use pitcrew_forge::policy::Policy;
use pitcrew_logs::{Redacted, Redactor};
use pitcrew_sandbox::{Command, Exit, Room, SandboxError, ServiceFailure, Services};
use serde::{Deserialize, Serialize};

use super::{Journal, brief::quoted};

use crate::shown::Shown;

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

    pub fn failed(&self) -> bool {
        self.exit.is_some() && !self.passed()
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
        self.0.iter().filter(|check| check.failed())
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
    pub policy: &'a Policy,
    pub redactor: &'a Redactor,
    pub shown_bytes: usize,
    pub journal: Journal<'a>,
}

impl Runner<'_> {
    pub async fn run(&self, command: Command<'_>) -> Result<(Exit, Redacted), SandboxError> {
        self.shown().run(self.room, command).await
    }

    fn shown(&self) -> Shown<'_> {
        Shown { redactor: self.redactor, bytes: self.shown_bytes }
    }

    /// Stops at the first failure; the rest are listed as not run.
    pub async fn set_up(&self) -> Result<Checks, SandboxError> {
        let mut checks = Checks::default();
        for command in &self.policy.setup_commands {
            checks.0.push(self.check(command, checks.passed()).await?);
        }
        Ok(checks)
    }

    /// Adds the services and the verification commands to `setup`. All of the latter run, whatever the
    /// others do, unless setup or a service failed.
    pub async fn verify(&self, mut setup: Checks) -> Result<Checks, SandboxError> {
        let (services, started) = self.start_services(setup.passed()).await?;
        setup.0.extend(started.0);
        let ready = setup.passed();
        for command in &self.policy.verification_commands {
            setup.0.push(self.check(command, ready).await?);
        }
        if let Some(services) = services {
            services.stop().await;
        }
        Ok(setup)
    }

    /// The services if all are up, and what came of each.
    pub async fn start_services(&self, run: bool) -> Result<(Option<Services>, Checks), SandboxError> {
        let commands = &self.policy.service_commands;
        let mut checks = Checks(commands.iter().map(|command| self.not_run(command)).collect());
        if !run {
            return Ok((None, checks));
        }
        let started = self.room.start_services(commands).await?;
        let failed =
            started.as_ref().err().and_then(|failure| commands.iter().position(|it| *it == failure.command));
        checks.0[..failed.unwrap_or(commands.len())]
            .iter_mut()
            .for_each(|check| check.exit = Some(Exit::Code(0)));
        match started {
            Ok(services) => Ok((Some(services), checks)),
            Err(ServiceFailure { output, .. }) => {
                let check = &mut checks.0[failed.unwrap_or(0)];
                (check.exit, check.output) =
                    (Some(output.exit).filter(|exit| !exit.passed()), self.shown().fit(output));
                self.journal.log(check).await;
                Ok((None, checks))
            }
        }
    }

    pub async fn check(&self, script: &str, run: bool) -> Result<Check, SandboxError> {
        let mut check = self.not_run(script);
        if run {
            let (exit, output) = self.run(Command { strict: true, ..Command::new(script) }).await?;
            (check.exit, check.output) = (Some(exit), output);
            self.journal.log(&check).await;
            if exit.passed() {
                check.output = Redacted::default();
            }
        }
        Ok(check)
    }

    fn not_run(&self, script: &str) -> Check {
        Check { command: self.redactor.redact(script), exit: None, output: Redacted::default() }
    }
}
