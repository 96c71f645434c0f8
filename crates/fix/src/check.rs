//! A command that was run to test a tree, what came of it, and what it counts for.

use pitcrew_forge::markdown::quoted;
use pitcrew_logs::{Redacted, Redactor, Reducer};
use pitcrew_sandbox::Exit;
use serde::{Deserialize, Serialize};

const MAX_PASSES_SHOWN: usize = 20;

/// A check's part in the proof, which its run on the untouched commit decides.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// It must pass with the patch, and by itself proves nothing.
    #[default]
    Guard,
    /// It fails as CI did, time after time, and must pass with the patch.
    Failure,
    /// It cannot run here, or fails for a reason that is not CI's. It is no part of the proof.
    Aside,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Check {
    /// A command of the policy's, or the name of a job's step.
    pub command: Redacted,
    /// `None` if it did not run, which is never a pass.
    pub exit: Option<Exit>,
    /// The lines that tell why it failed. Empty for a pass.
    pub output: Redacted,
    /// The name of the replayed job that it belongs to.
    pub job: Option<Redacted>,
    /// Tells it from every other step of every replayed job. Empty where there is no replay.
    pub key: String,
    pub role: Role,
    /// Why it is set aside, or proves nothing.
    pub note: Option<Redacted>,
    /// The failed jobs of CI, by [`crate::JobLog::label`], whose failure it shows.
    pub shows: Vec<String>,
    /// Whether its failing here says nothing against a patch: CI passed it, or lets it fail.
    pub is_excused: bool,
    /// Whether it both failed and passed on the untouched commit.
    pub is_flaky: bool,
}

impl Check {
    pub fn passed(&self) -> bool {
        self.exit.is_some_and(Exit::passed)
    }

    pub fn failed(&self) -> bool {
        self.exit.is_some() && !self.passed()
    }

    /// Whether it is a failure that a fix has to cure.
    pub fn is_to_cure(&self) -> bool {
        self.failed() && self.role != Role::Aside
    }

    /// Whether it failed by an exit code. A command that a limit stopped may just have been slow.
    pub fn exited_with_error(&self) -> bool {
        matches!(self.exit, Some(Exit::Code(code)) if code != 0)
    }

    pub fn verdict(&self) -> String {
        self.exit.map_or("not run".into(), |exit| exit.to_string())
    }

    /// The command, after its job's name if it has one.
    pub fn title(&self) -> String {
        self.job.as_ref().map_or_else(|| self.command.to_string(), |job| format!("{job}: {}", self.command))
    }

    /// Whether both are runs of one command.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.key == other.key && self.command == other.command
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Checks(pub Vec<Check>);

impl Checks {
    pub fn to_cure(&self) -> impl Iterator<Item = &Check> {
        self.0.iter().filter(|check| check.is_to_cure())
    }

    pub fn have_any_to_cure(&self) -> bool {
        self.to_cure().next().is_some()
    }

    /// Whether CI's own failure is among them.
    pub fn show_the_failure(&self) -> bool {
        self.0.iter().any(|check| check.role == Role::Failure)
    }

    /// The first that must pass and did not.
    pub fn first_unmet(&self) -> Option<&Check> {
        self.0.iter().find(|check| check.role != Role::Aside && !check.passed())
    }

    /// This list's run of the same command.
    pub fn find(&self, other: &Check) -> Option<&Check> {
        self.0.iter().find(|check| check.is_same_as(other))
    }

    /// Takes on the later runs of the checks that are to be cured.
    pub fn update(&mut self, later: &Self) {
        for check in self.0.iter_mut().filter(|check| check.is_to_cure()) {
            if let Some(again) = later.find(check) {
                *check = again.clone();
            }
        }
    }

    /// The output of a check that is set aside stays out, so that the model does not take it for the fault.
    pub fn for_model(&self, max_bytes: usize) -> String {
        let share = max_bytes / self.to_cure().count().max(1);
        let describe = |check: &Check| {
            let head = format!("$ {}\n{}", check.title(), check.verdict());
            match check.role {
                Role::Aside if check.passed() => head,
                Role::Aside => {
                    format!("{head}. This is not CI's failure, and does not count: leave it alone.")
                }
                _ if check.output.is_empty() => head,
                _ => format!("{head}\n{}", quoted(&reduced(&check.output, share))),
            }
        };
        // In a long job, the steps that passed say little.
        let passed = self.0.iter().filter(|check| !check.failed()).count();
        let is_long = passed > MAX_PASSES_SHOWN;
        let shown = self.0.iter().filter(|check| check.failed() || !is_long).map(describe);
        let rest = is_long.then(|| format!("{passed} other steps passed, or did not run."));
        shown.chain(rest).collect::<Vec<_>>().join("\n\n")
    }
}

/// Returns the lines of an output that tell why it failed, within so many bytes.
pub(crate) fn reduced(output: &Redacted, max_bytes: usize) -> Redacted {
    match output.len() <= max_bytes {
        true => output.clone(),
        false => Reducer::reduce(output.as_bytes(), max_bytes, &Redactor::new([])),
    }
}
