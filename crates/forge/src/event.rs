//! What a webhook asks for, in no forge's terms.

use serde::{Deserialize, Serialize};

use crate::{CommitSha, Pipeline, Provider, RepoName};

/// A repository, and all that is needed to reach it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RepoRef {
    pub provider: Provider,
    pub repo: RepoName,
    /// The installation of the GitHub App that the webhook was sent for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub installation: Option<u64>,
}

/// A commit that needs repair.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    #[serde(flatten)]
    pub repo_ref: RepoRef,
    pub branch: String,
    pub sha: CommitSha,
    /// The pipeline that was reported, or `None` when a person asked.
    pub pipeline: Option<Pipeline>,
}

/// A pipeline that failed on a fork's code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ForkFailure {
    #[serde(flatten)]
    pub repo_ref: RepoRef,
    /// What [`crate::Project::pull_request_of_fork`] finds its pull request by.
    pub source: String,
    pub sha: CommitSha,
    pub pipeline: Pipeline,
}

impl ForkFailure {
    /// Makes it the failure of the pull request that it was found to be of.
    pub fn of_pull_request(self, number: u64) -> Failure {
        let Self { repo_ref, sha, pipeline, .. } = self;
        Failure { repo_ref, branch: crate::fork::branch(number), sha, pipeline: Some(pipeline) }
    }
}

/// A comment on a pull request, with a line that starts with `/pitcrew`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Request {
    #[serde(flatten)]
    pub repo_ref: RepoRef,
    pub pull_request: u64,
    /// GitHub's login, or GitLab's user id.
    pub author: String,
    /// What the comment asks for. It may be empty.
    pub instruction: String,
}

/// What a webhook reports.
#[derive(Debug, PartialEq, Eq)]
pub enum Event {
    /// A pipeline failed. The failure always has its pipeline.
    Failed(Failure),
    ForkFailed(ForkFailure),
    Requested(Request),
    /// A pipeline ended without failing, or a pull request was closed or merged. That starts nothing, but may
    /// matter to a repair of this branch or from it.
    Changed {
        repo: RepoName,
        branch: String,
        reason: &'static str,
    },
    Ignored {
        repo: Option<RepoName>,
        reason: &'static str,
    },
}
