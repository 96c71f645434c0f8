//! What a repair needs from a repository's forge, in no forge's terms. A merge request is a pull request here.

use async_trait::async_trait;
use chrono::{DateTime, Utc};

use crate::{
    Author, Comment, CommentTarget, CommitSha, Event, Failure, ForgeError, Happening, Jobs, Merge, NewCommit,
    NewPullRequest, Pipeline, PullRequest, RecentCommits, Rerun, Signal, Suggestion,
    git::{Pushed, Remote},
};

/// One repository at its forge. No method retries: that is the queue's to do.
#[async_trait]
pub trait Project: Send + Sync {
    /// Returns where git finds the repository. It is built from the configured server and never from a
    /// payload.
    async fn remote(&self) -> Result<Remote, ForgeError>;

    /// Drops a cached token that git was refused with. Returns false if there is no other to get.
    async fn forget_token(&self) -> bool;

    /// Reads a file on the default branch. At most `max_bytes` and one more are returned.
    async fn default_branch_file(&self, path: &str, max_bytes: usize) -> Result<Option<Vec<u8>>, ForgeError>;

    /// Fails unless the credentials can see the repository: a forge answers "not found" for both.
    async fn check_access(&self) -> Result<(), ForgeError>;

    /// Whether the user, as [`crate::Request::author`] names them, may push to the repository.
    async fn can_write(&self, user: &str) -> Result<bool, ForgeError>;

    /// Returns the source branch's head that went into a trial merge.
    async fn source_of_trial_merge(&self, merge: &CommitSha) -> Result<CommitSha, ForgeError>;

    /// Returns what a webhook would say of this run now.
    async fn run(&self, run: i64) -> Result<Event, ForgeError>;

    /// Returns what webhooks would have said of the runs that ended after `since` and not after `until`.
    async fn ended_runs(&self, since: DateTime<Utc>, until: DateTime<Utc>) -> Result<Vec<Event>, ForgeError>;

    /// Lists the newest pipeline of each workflow for the failure's commit and branch, child pipelines too. The
    /// failure's own, if it has one, comes first. They are of every trigger: the policy says which count.
    async fn pipelines(&self, failure: &Failure) -> Result<Vec<Pipeline>, ForgeError>;

    /// Lists all that any CI says of a commit on a branch, the newest of each. `pull_request` is one whose head it
    /// is: its pipelines count too, on a trial merge as well.
    async fn signals(
        &self,
        branch: &str,
        sha: &CommitSha,
        pull_request: Option<u64>,
    ) -> Result<Vec<Signal>, ForgeError>;

    fn pipeline_url(&self, pipeline: &Pipeline, sha: &CommitSha) -> String;

    async fn jobs(&self, pipeline: &Pipeline) -> Result<Jobs, ForgeError>;

    /// Names the jobs that [`Self::rerun`] would start again, before those that wait for them.
    async fn jobs_to_rerun(&self, run: i64) -> Result<Vec<String>, ForgeError>;

    /// Streams a job's log into `sink` for as long as it returns true. An expired log is [`ForgeError::Gone`].
    async fn read_log(
        &self,
        job: i64,
        sink: &mut (dyn for<'a> FnMut(&'a [u8]) -> bool + Send),
    ) -> Result<(), ForgeError>;

    /// Reads the first page of a check's annotations, each as `path:line: level: message`.
    async fn annotations(&self, check_run: i64) -> Result<Vec<String>, ForgeError>;

    /// Returns the unified diff of `sha` since it left the branch `base`, or with no base of that commit alone.
    /// It is `None` if the forge cannot give it.
    async fn diff(&self, base: Option<&str>, sha: &CommitSha) -> Result<Option<String>, ForgeError>;

    /// Lists the newest pull requests that were merged after `since`.
    async fn merges(&self, since: DateTime<Utc>) -> Result<Vec<Happening>, ForgeError>;

    /// Lists the newest deployments after `since`.
    async fn deployments(&self, since: DateTime<Utc>) -> Result<Vec<Happening>, ForgeError>;

    /// Reruns the failed jobs.
    async fn rerun(&self, run: i64) -> Result<Rerun, ForgeError>;

    /// Returns the account that the credentials act as, as it would sign a commit.
    async fn account(&self) -> Result<Author, ForgeError>;

    async fn recent_commits(&self, sha: &CommitSha) -> Result<RecentCommits, ForgeError>;

    /// Turns names into what [`NewPullRequest::reviewers`] takes. One that the forge does not know is left out.
    async fn find_reviewers(&self, names: &[String]) -> Result<Vec<String>, ForgeError>;

    /// Makes the commit through the API, and moves the branch to it without force.
    async fn commit(&self, new: &NewCommit<'_>) -> Result<Pushed, ForgeError>;

    async fn pull_request(&self, number: u64) -> Result<PullRequest, ForgeError>;

    /// Lists the pull requests from this branch of this repository, in any state.
    async fn pull_requests_from(&self, head: &str) -> Result<Vec<PullRequest>, ForgeError>;

    /// Opens a pull request, or returns `None` if there is one already. A forge that does not know the head
    /// branch yet, as just after its push, gives [`ForgeError::Transient`].
    async fn open_pull_request(&self, new: &NewPullRequest<'_>) -> Result<Option<PullRequest>, ForgeError>;

    /// Gives a pull request the labels and the reviewers that could not be named when it was opened.
    async fn complete_pull_request(&self, number: u64, new: &NewPullRequest<'_>) -> Result<(), ForgeError>;

    /// Finds the open pull request that a [`crate::ForkFailure`] is of.
    async fn pull_request_of_fork(&self, source: &str) -> Result<Option<PullRequest>, ForgeError>;

    /// Returns the pull request that a failure is of, if it failed in a merge queue or train.
    async fn queued_pull_request(&self, failure: &Failure) -> Result<Option<u64>, ForgeError>;

    /// Posts review suggestions on a pull request's head `sha`, unless those with this mark are there already.
    async fn suggest(
        &self,
        number: u64,
        sha: &CommitSha,
        suggestions: &[Suggestion],
        mark: &str,
    ) -> Result<(), ForgeError>;

    async fn describe_pull_request(&self, number: u64, body: &str) -> Result<(), ForgeError>;

    async fn close_pull_request(&self, number: u64) -> Result<(), ForgeError>;

    /// Squashes and merges, or joins the merge queue, only if the head is `sha`. It deletes no branch.
    async fn merge(&self, number: u64, sha: &CommitSha) -> Result<Merge, ForgeError>;

    /// Lists people's and programs' comments, oldest first.
    async fn comments(&self, target: &CommentTarget) -> Result<Vec<Comment>, ForgeError>;

    async fn post_comment(&self, target: &CommentTarget, body: &str) -> Result<Comment, ForgeError>;

    /// Replaces a comment's text. A deleted comment is [`ForgeError::Gone`].
    async fn edit_comment(&self, target: &CommentTarget, id: &str, body: &str) -> Result<(), ForgeError>;

    async fn delete_comment(&self, target: &CommentTarget, id: &str) -> Result<(), ForgeError>;
}
