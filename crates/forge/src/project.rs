//! What a repair needs from a repository's forge, in no forge's terms.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::{CommitSha, ForgeError, RepoName, git::Remote};

/// A failed pipeline, as a webhook reports it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub repo: RepoName,
    pub branch: String,
    pub sha: CommitSha,
    pub pipeline: Pipeline,
    /// The installation of the GitHub App that the webhook was sent for.
    pub installation: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PipelineState {
    Running,
    Passed,
    Failed,
    /// Cancelled, skipped or waiting for approval: neither green nor red.
    Undecided,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pipeline {
    /// On GitHub, the check suite: the one id that both of its events carry.
    pub id: i64,
    /// The workflow run. Another CI's check suite has none, and cannot be rerun from here.
    pub run: Option<i64>,
    pub attempt: i32,
    pub name: String,
    pub state: PipelineState,
    pub from_fork: bool,
}

#[derive(Clone, Debug)]
pub struct FailedJob {
    pub name: String,
    pub failed_steps: Vec<String>,
    pub log: LogSource,
}

#[derive(Clone, Debug)]
pub enum LogSource {
    Job(i64),
    /// All that another CI reported.
    Summary(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PullRequest {
    pub number: u64,
    pub url: String,
    pub base: String,
    pub open: bool,
}

pub struct NewPullRequest<'a> {
    pub head: &'a str,
    pub base: &'a str,
    pub title: &'a str,
    pub body: &'a str,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum CommentTarget {
    PullRequest(u64),
    Commit(CommitSha),
}

#[derive(Clone, Debug)]
pub struct Comment {
    pub id: u64,
    pub url: String,
    pub author: String,
    pub body: String,
}

/// One repository at its forge. No method retries: that is the queue's to do.
#[async_trait]
pub trait Project: Send + Sync {
    /// Where git finds the repository, built from the configured server and never from a payload.
    async fn remote(&self) -> Result<Remote, ForgeError>;

    /// Drops a cached token that git was refused with. False if there is no other to get.
    async fn forget_token(&self) -> bool;

    /// A file on the default branch. At most `max_bytes` and one more are returned.
    async fn default_branch_file(&self, path: &str, max_bytes: usize) -> Result<Option<Vec<u8>>, ForgeError>;

    /// Fails unless the credentials can see the repository: a forge answers "not found" for both.
    async fn check_access(&self) -> Result<(), ForgeError>;

    async fn branch_head(&self, branch: &str) -> Result<Option<CommitSha>, ForgeError>;

    /// The newest pipeline of each workflow for the failure's commit and branch, its own among them.
    async fn pipelines(&self, failure: &Failure) -> Result<Vec<Pipeline>, ForgeError>;

    fn pipeline_url(&self, pipeline: &Pipeline, sha: &CommitSha) -> String;

    async fn failed_jobs(&self, pipeline: &Pipeline) -> Result<Vec<FailedJob>, ForgeError>;

    /// Streams a job's log into `sink` for as long as it returns true. An expired log is [`ForgeError::Gone`].
    async fn read_log(
        &self,
        job: i64,
        sink: &mut (dyn for<'a> FnMut(&'a [u8]) -> bool + Send),
    ) -> Result<(), ForgeError>;

    /// Reruns the failed jobs. A run that is running already counts as done.
    async fn rerun(&self, run: i64) -> Result<(), ForgeError>;

    /// Open and closed ones, from this branch of this repository.
    async fn pull_requests_from(&self, head: &str) -> Result<Vec<PullRequest>, ForgeError>;

    /// `None` if there is one already.
    async fn open_pull_request(&self, new: &NewPullRequest<'_>) -> Result<Option<PullRequest>, ForgeError>;

    async fn comments(&self, target: &CommentTarget) -> Result<Vec<Comment>, ForgeError>;

    async fn post_comment(&self, target: &CommentTarget, body: &str) -> Result<Comment, ForgeError>;

    async fn delete_comment(&self, target: &CommentTarget, id: u64) -> Result<(), ForgeError>;
}
