//! The policy file: what a repository lets a repair change, and how the repair is proven.

mod ci;
mod display;
mod encoding;
mod files;
mod fix_branch;
mod glob;
mod house_rules;
mod parse;
mod problem;
mod protection;
mod repo_globs;
mod section;
mod spelling;
#[cfg(test)]
mod tests;
mod value;
mod yaml;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use files::{ForeignFile, PolicyFiles};
pub use glob::Globs;
pub use house_rules::{CommitRules, PullRequestRules, TITLE, is_variable_name};
pub use parse::Format;
pub use problem::{PolicyError, Problem};
pub use protection::{ALWAYS_PROTECTED, PathVerdict};
pub use repo_globs::RepoGlobs;

/// The name of the policy file, at a repository's root.
pub const FILE_NAME: &str = ".pitcrew.yaml";

/// The shortest policy, which [`Policy::replay_everything`] equals.
pub const SHORTEST: &str = "version: 1\n";

pub const DEFAULT_MAX_BYTES: usize = 256 * 1024;

/// A policy with every default filled in. Files go through [`Policy::parse`]; `Deserialize` checks
/// nothing, and is for reading back a policy that Pitcrew stored itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Policy {
    pub version: u32,
    pub mode: Mode,
    pub allowed_branches: Globs,
    pub allowed_file_globs: Globs,
    pub protected_paths: Globs,
    pub setup_commands: Vec<String>,
    pub service_commands: Vec<String>,
    /// The commands that test a patch. The list is empty when the job that failed is replayed instead.
    pub verification_commands: Vec<String>,
    pub fix_commands: Vec<String>,
    pub refuse_weakened_checks: bool,
    /// The hosts that a sandbox may reach, or `None` when the file has no such key: see
    /// [`Policy::learns_hosts`].
    pub sandbox_network_allow: Option<Vec<String>>,
    pub sandbox_image: Option<String>,
    pub fetch_history: bool,
    /// The events whose pipelines are repaired, beside pushes and pull requests.
    #[serde(default)]
    pub triggers: Vec<String>,
    pub ignored_workflows: Globs,
    pub ignored_jobs: Globs,
    #[serde(default)]
    pub rerun_jobs: Globs,
    pub skip_labels: Vec<String>,
    pub repair_drafts: bool,
    /// Whether a fork's failure is repaired although nobody has asked.
    #[serde(default)]
    pub repair_forks: bool,
    /// Plain variables for every command, which stand in for those in the forge's settings.
    #[serde(default)]
    pub variables: BTreeMap<String, String>,
    #[serde(default)]
    pub commit: CommitRules,
    #[serde(default)]
    pub pull_request: PullRequestRules,
    pub fix_branch_prefix: String,
    pub sign_commits: bool,
    pub max_attempts_per_sha: u32,
    pub max_attempts_per_failure: u32,
    pub max_attempts_per_branch: u32,
    pub max_snapshot_bytes: u64,
    pub allow_gitlab_secret_token_fallback: bool,
    pub auto_merge: AutoMerge,
    /// Added by [`Policy::protect`]. Kept apart from the globs, which cannot escape a `*` or `?`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    protected_literals: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    PrMr,
    PushBranch,
    AutoMerge,
    /// All the work, and nothing written to the forge.
    Observe,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AutoMerge {
    pub require_successful_pipeline: bool,
    pub delete_source_branch: bool,
}

/// A valid policy, and whatever in its file probably does not do what its author meant.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Parsed {
    pub policy: Policy,
    pub warnings: Vec<Problem>,
}

impl Policy {
    /// Whether the sandbox's hosts are those that a replay of the untouched commit uses. A policy with
    /// `verificationCommands` reaches only the hosts that it lists.
    pub fn learns_hosts(&self) -> bool {
        self.sandbox_network_allow.is_none() && self.verification_commands.is_empty()
    }

    pub fn allows_branch(&self, branch: &str) -> bool {
        self.allowed_branches.matches(branch.as_bytes())
    }

    /// The first of these labels that opts out. Forges take labels in any case.
    pub fn skip_label<'a>(&self, labels: &'a [String]) -> Option<&'a String> {
        labels
            .iter()
            .find(|label| self.skip_labels.iter().any(|it| it.to_lowercase() == label.to_lowercase()))
    }
}

impl Mode {
    pub const ALL: [Mode; 4] = [Mode::PrMr, Mode::PushBranch, Mode::AutoMerge, Mode::Observe];

    pub fn name(self) -> &'static str {
        match self {
            Mode::PrMr => "pr_mr",
            Mode::PushBranch => "push_branch",
            Mode::AutoMerge => "auto_merge",
            Mode::Observe => "observe",
        }
    }
}
