//! The operator's limits on what repairs may do. A repository's policy chooses within it.

use std::{collections::BTreeMap, num::NonZeroU16, time::Duration};

use pitcrew_forge::{Author, RepoRef};
use pitcrew_policy::{Mode, Policy, PolicyFiles, RepoGlobs};

/// The shortest wait of a fix's timer, which is only for what neither a webhook nor the sweep reports.
pub(crate) const SHORTEST_WAIT: Duration = Duration::from_secs(300);

/// The operator's limits on repairs.
#[derive(Clone, Debug)]
pub struct Rules {
    /// The repositories that are served. `None` is all.
    pub repos: Option<RepoGlobs>,
    pub modes: Vec<Mode>,
    pub merge_without_ci: bool,
    /// Repairs at once for one repository, across the fleet.
    pub per_repo: NonZeroU16,
    /// The files in which a repository's policy is looked for, in order.
    pub policy_files: PolicyFiles,
    pub policy_bytes: usize,
    /// How long a fix's CI gets to start, and to finish.
    pub ci_start: Duration,
    pub ci_end: Duration,
    pub sweep_period: Option<Duration>,
    /// Who commits a fix. `None` is the account of the forge's credentials.
    pub commit_author: Option<Author>,
    /// The harmless values that a job gets for its secrets, by their names in upper case.
    pub job_secrets: BTreeMap<String, String>,
}

impl Rules {
    pub fn serves(&self, RepoRef { provider, repo, .. }: &RepoRef) -> bool {
        self.repos.as_ref().is_none_or(|repos| repos.matches(provider.as_str(), repo))
    }

    /// Returns the wanted mode if it is allowed, or else a milder one.
    pub(crate) fn mode(&self, repo_ref: &RepoRef, wanted: Mode) -> Mode {
        let milder =
            [wanted, Mode::PrMr].into_iter().find(|mode| *mode == Mode::Observe || self.modes.contains(mode));
        milder.filter(|_| self.serves(repo_ref)).unwrap_or(Mode::Observe)
    }

    /// Returns how long after a fix is published its timer makes the first pass.
    pub(crate) fn first_pass_delay(&self, policy: &Policy) -> Duration {
        match policy.mode == Mode::AutoMerge && !policy.auto_merge.require_successful_pipeline {
            true => Duration::ZERO,
            false => SHORTEST_WAIT.min(self.ci_start),
        }
    }

    /// Brings a repository's policy within these rules.
    pub(crate) fn cap(&self, repo_ref: &RepoRef, policy: &mut Policy) {
        policy.mode = self.mode(repo_ref, policy.mode);
        policy.auto_merge.require_successful_pipeline |= !self.merge_without_ci;
        self.policy_files.protect(policy);
    }
}
