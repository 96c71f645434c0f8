//! The event that started a pipeline, which a definition's conditions and variables can see.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TriggerKind {
    /// A push to a branch or a pull request, whichever starts the job. A local checkout has no event.
    #[default]
    Any,
    Push,
    PullRequest,
    /// Another event, by the forge's name for it, such as `schedule`.
    Other(String),
}

/// All of its text is untrusted, and must stay text in a replayed command.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Trigger {
    pub kind: TriggerKind,
    /// The repository's full name, such as `acme/shop`.
    pub repository: String,
    /// The forge's web address, with no slash at its end.
    pub server_url: String,
    pub branch: String,
    pub default_branch: String,
    /// The branch that a pull request would be merged into.
    pub base_branch: Option<String>,
    /// The commit at which `branch` left the base branch, or else the commit's parent.
    pub base_sha: Option<String>,
    pub pull_request: Option<u64>,
    pub sha: String,
    pub commit_message: String,
    /// The file that a GitLab project names in place of `.gitlab-ci.yml`.
    pub config_path: Option<String>,
    /// What stands in for the variables in the forge's settings.
    pub variables: BTreeMap<String, String>,
    /// The harmless values that stand in for secrets, by their names in upper case.
    pub secrets: BTreeMap<String, String>,
}

impl Trigger {
    pub(crate) fn gitlab_root_file(&self) -> &str {
        self.config_path.as_deref().unwrap_or(".gitlab-ci.yml")
    }
}
