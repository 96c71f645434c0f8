//! What the checks showed on the untouched commit.

use pitcrew_forge::git::Patch;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{
    Check, Checks, Evidence, JobNote, Role,
    suite::{LegChoice, NOT_DEFINED},
};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Reproduction {
    pub checks: Checks,
    /// What those commands left in the tree without git ignoring it, as exclude patterns.
    pub(crate) byproducts: Vec<String>,
    /// What CI had and the sandbox lacks, which may or may not matter.
    pub gaps: Vec<String>,
    /// A sentence for each toolchain that is not the one that CI had.
    pub substitutions: Vec<String>,
    /// The toolchains that the sandbox was given, each with its version.
    pub(crate) tools: Vec<String>,
    /// The failed jobs that were not replayed.
    pub job_notes: Vec<JobNote>,
    /// The first command that cannot run here, with the cause and the cure.
    pub obstacle: Option<String>,
    /// Whether what failed in CI was left out here, or failed in another way.
    pub(crate) is_inconclusive: bool,
    pub(crate) legs: Vec<LegChoice>,
    /// The hosts that the untouched commit used.
    pub(crate) hosts: Vec<String>,
    /// The tree as it was left by each failed check that compares it with the commit.
    pub(crate) leftovers: Vec<(Check, Patch)>,
}

/// What one job does on a local checkout.
pub enum JobRun {
    Passed,
    Failed(Box<Check>),
    /// The check failed, and passed when it was run again.
    Flaky(Box<Check>),
    CannotRun(String),
}

impl Reproduction {
    /// Equal for the same failure on another commit or branch.
    pub fn fingerprint(&self, evidence: &Evidence) -> String {
        let of_check =
            |check: &Check| format!("{}\0{}", check.command, pitcrew_logs::fingerprint(&check.output));
        let mut parts: Vec<_> = match self.checks.have_any_to_cure() {
            true => self.checks.to_cure().map(of_check).collect(),
            false => evidence.logs.iter().map(|log| pitcrew_logs::fingerprint(&log.excerpt)).collect(),
        };
        parts.sort();
        parts.dedup();
        hex::encode(&Sha256::digest(parts.join("\0"))[..16])
    }

    /// Whether all that failed in CI ran here and passed, at least once, as after a failure by chance.
    pub fn suggests_chance(&self) -> bool {
        !self.checks.have_any_to_cure() && !self.is_inconclusive && self.job_notes.is_empty()
    }

    /// Whether the failure may show on another tree, such as the merge with the base branch, although not here.
    pub fn may_show_on_another_tree(&self) -> bool {
        !self.checks.have_any_to_cure()
            && self.obstacle.is_none()
            && self.job_notes.iter().all(|note| &*note.reason == NOT_DEFINED)
    }

    /// The hosts that the commit used.
    pub fn hosts(&self) -> &[String] {
        &self.hosts
    }

    /// How the replay of one job went.
    pub fn job_run(&self) -> JobRun {
        let flaky = self.checks.0.iter().find(|check| check.is_flaky);
        // The steps of a needed job are set aside, and say nothing of this one.
        let is_own_pass = |check: &Check| check.passed() && (check.role != Role::Aside || check.is_excused);
        match (self.checks.to_cure().next().or(flaky), &self.obstacle) {
            (Some(check), _) if check.is_to_cure() => JobRun::Failed(Box::new(check.clone())),
            (Some(check), _) => JobRun::Flaky(Box::new(check.clone())),
            (None, Some(obstacle)) => JobRun::CannotRun(obstacle.clone()),
            (None, None) if self.checks.0.iter().any(is_own_pass) => JobRun::Passed,
            (None, None) => JobRun::CannotRun("none of its steps can run here".into()),
        }
    }
}
