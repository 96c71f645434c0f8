//! What a repair needs from a repository's forge, in no forge's terms. A merge request is a pull request here.

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::{
    CommitSha, Event, Failure, ForgeError,
    git::{Change, Pushed, Remote},
    trigger,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PipelineState {
    Running,
    Passed,
    Failed,
    /// The pipeline's conditions left it nothing to do.
    Skipped,
    /// Cancelled or waiting for a person: neither green nor red.
    Undecided,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pipeline {
    /// The pipeline's id. On GitHub it is the check suite's, which is the one id that both of its events
    /// carry.
    pub id: i64,
    /// The workflow run, or GitLab's pipeline. Another CI's check suite has none, and cannot be rerun from here.
    pub run: Option<i64>,
    /// Grows with each rerun. Where the forge counts no attempts, the time at which it ended stands in.
    pub attempt: i32,
    /// What people see it called. It can differ from run to run, and two workflows can share it.
    pub name: String,
    pub state: PipelineState,
    pub from_fork: bool,
    /// Whether the pipeline ran on a trial merge, so that the commit that it names is on no branch.
    #[serde(default)]
    pub on_trial_merge: bool,
    /// The path of its definition's file. On GitLab this is the project's `ci_config_path` as written, which
    /// may name another project or a URL; a child, or a project with the usual `.gitlab-ci.yml`, has none.
    #[serde(default)]
    pub workflow: Option<String>,
    /// What started it: GitHub's `event`, or GitLab's `source`, which for a child is that of its root.
    /// Another CI names none.
    #[serde(default)]
    pub trigger: Option<String>,
}

impl Pipeline {
    /// Whether it tests a pull request, and not only a branch.
    pub fn is_for_pull_request(&self) -> bool {
        self.trigger.as_deref().map_or(self.on_trial_merge, trigger::is_pull_request)
    }

    /// What stays the same for one workflow on every commit and branch: its path, or else its name.
    pub fn workflow_key(&self) -> &str {
        self.workflow.as_deref().unwrap_or(&self.name)
    }

    /// Passes the texts that a repository's authors chose through `redact`, before the pipeline is stored.
    pub fn redact(&mut self, redact: impl Fn(&str) -> String) {
        self.name = redact(&self.name);
        self.workflow = self.workflow.as_deref().map(redact);
    }

    /// Whether only [`Project::pipelines`] can tell what started it. The webhooks of a check suite and of a
    /// child pipeline do not.
    pub fn lacks_trigger(&self) -> bool {
        self.trigger.as_deref().is_none_or(|name| name == trigger::CHILD)
    }
}

#[derive(Clone, Debug)]
pub struct FailedJob {
    pub name: String,
    pub failed_steps: Vec<String>,
    /// The names of the steps that succeeded. GitLab has no steps.
    pub passed_steps: Vec<String>,
    pub log: LogSource,
    /// The forge's own word for a failure that is not the script's, such as `runner_system_failure`.
    pub infrastructure_fault: Option<String>,
    /// The check run that holds the job's annotations, if it can have any.
    pub check_run: Option<i64>,
}

#[derive(Clone, Debug)]
pub enum LogSource {
    Job(i64),
    /// All that another CI, or a job that only triggers a pipeline, reported.
    Summary(String),
}

/// One workflow, check or commit status of a commit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signal {
    /// The signal's name, which for a pipeline is [`Pipeline::name`].
    pub name: String,
    pub state: PipelineState,
    /// The pipeline, or `None` for a bare commit status, which has no log to repair from.
    pub pipeline: Option<Pipeline>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PullRequestState {
    Open,
    Closed,
    Merged,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PullRequest {
    pub number: u64,
    pub url: String,
    pub head: String,
    pub base: String,
    pub state: PullRequestState,
    pub draft: bool,
    pub labels: Vec<String>,
    pub from_fork: bool,
    /// The description. It is not stored with a step, since it is unredacted and people edit it.
    #[serde(skip)]
    pub body: String,
}

impl PullRequest {
    pub fn is_open(&self) -> bool {
        self.state == PullRequestState::Open
    }
}

pub struct NewPullRequest<'a> {
    pub head: &'a str,
    pub base: &'a str,
    pub title: &'a str,
    pub body: &'a str,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Merge {
    /// The pull request was merged, by this call or before it. Its head was the commit that was named.
    Merged,
    /// The head is another commit.
    Moved,
    /// The forge is still working out whether it can, or has queued the merge: ask again.
    NotYet,
    /// Only a person can go on, as after a conflict, a missing approval or a closed pull request. The forge's
    /// words say which.
    Blocked(String),
}

/// A commit for the forge to make, and so to sign.
pub struct NewCommit<'a> {
    pub branch: &'a str,
    /// Whether the branch is expected at `parent`. If not, it is expected not to exist.
    pub branch_exists: bool,
    pub parent: &'a CommitSha,
    pub parent_tree: &'a str,
    /// The tree that the changes must give.
    pub tree: &'a str,
    pub message: &'a str,
    pub changes: &'a [Change],
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CommentTarget {
    PullRequest(u64),
    Commit(CommitSha),
}

#[derive(Clone, Debug)]
pub struct Comment {
    /// All that the forge needs, beside the target, to find it again.
    pub id: String,
    pub url: String,
    pub author: String,
    pub body: String,
}

/// One repository at its forge. No method retries: that is the queue's to do.
#[async_trait]
pub trait Project: Send + Sync {
    /// Returns where git finds the repository. It is built from the configured server and never from a
    /// payload.
    async fn remote(&self) -> Result<Remote, ForgeError>;

    /// Drops a cached token that git was refused with. False if there is no other to get.
    async fn forget_token(&self) -> bool;

    /// A file on the default branch. At most `max_bytes` and one more are returned.
    async fn default_branch_file(&self, path: &str, max_bytes: usize) -> Result<Option<Vec<u8>>, ForgeError>;

    /// Fails unless the credentials can see the repository: a forge answers "not found" for both.
    async fn check_access(&self) -> Result<(), ForgeError>;

    /// Whether the user, as [`crate::Request::author`] names them, may push to the repository.
    async fn can_write(&self, user: &str) -> Result<bool, ForgeError>;

    /// The source branch's head that went into a trial merge.
    async fn source_of_trial_merge(&self, merge: &CommitSha) -> Result<CommitSha, ForgeError>;

    /// What a webhook would say of this run now.
    async fn run(&self, run: i64) -> Result<Event, ForgeError>;

    /// What webhooks would have said of the runs that ended after `since` and not after `until`.
    async fn ended_runs(&self, since: DateTime<Utc>, until: DateTime<Utc>) -> Result<Vec<Event>, ForgeError>;

    /// The newest pipeline of each workflow for the failure's commit and branch, child pipelines too. The
    /// failure's own, if it has one, comes first. They are of every trigger: the policy says which count.
    async fn pipelines(&self, failure: &Failure) -> Result<Vec<Pipeline>, ForgeError>;

    /// All that any CI says of a commit on a branch, the newest of each. `pull_request` is one whose head it
    /// is: its pipelines count too, on a trial merge as well.
    async fn signals(
        &self,
        branch: &str,
        sha: &CommitSha,
        pull_request: Option<u64>,
    ) -> Result<Vec<Signal>, ForgeError>;

    fn pipeline_url(&self, pipeline: &Pipeline, sha: &CommitSha) -> String;

    /// Lists a pipeline's failed jobs, without those that are allowed to fail.
    async fn failed_jobs(&self, pipeline: &Pipeline) -> Result<Vec<FailedJob>, ForgeError>;

    /// The names of the jobs that [`Self::rerun`] would start again, before those that wait for them.
    async fn jobs_to_rerun(&self, run: i64) -> Result<Vec<String>, ForgeError>;

    /// Streams a job's log into `sink` for as long as it returns true. An expired log is [`ForgeError::Gone`].
    async fn read_log(
        &self,
        job: i64,
        sink: &mut (dyn for<'a> FnMut(&'a [u8]) -> bool + Send),
    ) -> Result<(), ForgeError>;

    /// The first page of a check's annotations, each as `path:line: level: message`.
    async fn annotations(&self, check_run: i64) -> Result<Vec<String>, ForgeError>;

    /// A unified diff: of `sha` since it left the branch `base`, or with no base of that commit alone.
    /// `None` if the forge cannot give it.
    async fn diff(&self, base: Option<&str>, sha: &CommitSha) -> Result<Option<String>, ForgeError>;

    /// Reruns the failed jobs. A run that is running already counts as done.
    async fn rerun(&self, run: i64) -> Result<(), ForgeError>;

    /// Makes the commit through the API, and moves the branch to it without force.
    async fn commit(&self, new: &NewCommit<'_>) -> Result<Pushed, ForgeError>;

    async fn pull_request(&self, number: u64) -> Result<PullRequest, ForgeError>;

    /// Lists the pull requests from this branch of this repository, in any state.
    async fn pull_requests_from(&self, head: &str) -> Result<Vec<PullRequest>, ForgeError>;

    /// Opens a pull request, or returns `None` if there is one already.
    async fn open_pull_request(&self, new: &NewPullRequest<'_>) -> Result<Option<PullRequest>, ForgeError>;

    async fn describe_pull_request(&self, number: u64, body: &str) -> Result<(), ForgeError>;

    async fn close_pull_request(&self, number: u64) -> Result<(), ForgeError>;

    /// Squashes and merges, only if the head is `sha`. It deletes no branch.
    async fn merge(&self, number: u64, sha: &CommitSha) -> Result<Merge, ForgeError>;

    /// People's and programs' comments, oldest first.
    async fn comments(&self, target: &CommentTarget) -> Result<Vec<Comment>, ForgeError>;

    async fn post_comment(&self, target: &CommentTarget, body: &str) -> Result<Comment, ForgeError>;

    /// A deleted one is [`ForgeError::Gone`].
    async fn edit_comment(&self, target: &CommentTarget, id: &str, body: &str) -> Result<(), ForgeError>;

    async fn delete_comment(&self, target: &CommentTarget, id: &str) -> Result<(), ForgeError>;
}
