//! A test's handle on one repository: acting as its people, and seeing what became of it.
//! A method that takes a pull request's number panics if there is no such pull request.

use std::{path::PathBuf, sync::Arc};

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::Value;

use super::{
    Comment, CommentTarget, Delivery, FakeForge, File, JobSpec, Kind, Merge, Person, PullRequest, Push, Run,
    RunSpec, branches::ABSENT, conventions::DEFAULT_BRANCH, github, gitlab, merges::Order, people::User,
    pull_record::PullRecord, pulls::NewPull, run_record::Origin, state::RepoState,
};

#[derive(Clone)]
pub struct Repo {
    pub(super) forge: FakeForge,
    pub(super) state: Arc<RepoState>,
}

impl Repo {
    pub fn full_name(&self) -> String {
        self.state.full_name()
    }

    pub fn git_dir(&self) -> PathBuf {
        self.state.bare.dir.clone()
    }

    /// Runs git on the bare repository and returns its standard output.
    pub async fn git(&self, args: &[&str]) -> Result<Vec<u8>> {
        self.state.bare.git(args).await
    }

    /// Commits on top of `branch`, or of `main` when the branch is new, and returns the sha. No rule applies.
    pub async fn commit(&self, branch: &str, message: &str, files: &[File]) -> Result<String> {
        let sha = self.state.bare.commit(branch, message, files).await?;
        self.state.moved(branch, ABSENT, &sha);
        Ok(sha)
    }

    /// Deletes a branch and closes the pull requests from it, and on GitHub those into it.
    pub async fn delete_branch(&self, branch: &str) -> Result<()> {
        let head = self.state.bare.head(branch).with_context(|| format!("there is no branch {branch}"))?;
        self.state.move_branch(branch, &head, ABSENT).await
    }

    /// Lists the branches, sorted by name.
    pub async fn branches(&self) -> Result<Vec<String>> {
        self.state.branches_from("").await
    }

    pub async fn head(&self, branch: &str) -> Option<String> {
        self.state.bare.head(branch)
    }

    pub async fn read(&self, rev: &str, path: &str) -> Option<Vec<u8>> {
        self.git(&["cat-file", "blob", &format!("{rev}:{path}")]).await.ok()
    }

    /// Refuses pushes and the API's commits to the branch, but not merges.
    pub fn protect(&self, branch: &str) {
        self.state.records.lock().rules.protected.push(branch.to_owned());
    }

    /// Blocks merges through the API.
    pub fn require_approval(&self) {
        self.state.records.lock().rules.approval = true;
    }

    /// Refuses to put a commit on a branch unless the forge signed it.
    pub fn require_signed_commits(&self) {
        self.state.records.lock().rules.signed_commits = true;
    }

    /// GitLab signs every commit that it makes; GitHub its merges, and an App's commits that name no author.
    pub fn is_signed(&self, sha: &str) -> bool {
        self.state.records.lock().signed.contains(sha)
    }

    /// The next `looks` at one open pull request, or tries to merge one, find mergeability not yet known.
    pub fn set_merge_checks(&self, looks: usize) {
        self.state.records.lock().rules.merge_checks = looks;
    }

    /// Refuses the next new pull requests as if their branch had not been pushed, as GitLab does for up to a
    /// minute after a push.
    pub fn miss_new_branches(&self, times: usize) {
        self.state.records.lock().rules.unseen_branches = times;
    }

    /// Refuses the next pushes by git, as a forge does when its own checks run out of time.
    pub fn stall_pushes(&self, times: usize) {
        self.state.records.lock().rules.stalled_pushes = times;
    }

    pub fn deploy(&self, sha: &str, environment: &str) {
        self.state.records.lock().deployments.push((sha.into(), environment.into(), chrono::Utc::now()));
    }

    /// Adds a run of CI. No webhook goes out until the test sends one.
    pub fn add_run(&self, spec: RunSpec) -> Run {
        let index = self.state.records.lock().add_run(&self.forge.hub, &self.state, Origin::Native, spec);
        Run { repo: self.clone(), index }
    }

    /// Adds a failure in another CI, and returns its event: a check suite, or GitLab's external pipeline.
    pub fn add_external_check(&self, branch: &str, sha: &str, name: &str, summary: &str) -> Delivery {
        let (hub, job) = (&self.forge.hub, JobSpec::failed(name, summary));
        let index = match hub.kind {
            Kind::GitHub => {
                let spec = RunSpec { jobs: vec![job], ..RunSpec::failed(branch, sha, "") };
                self.state.records.lock().add_run(hub, &self.state, Origin::Checks, spec)
            }
            Kind::GitLab => self.state.records.lock().set_status(hub, &self.state, branch, sha, job),
        };
        Run { repo: self.clone(), index }.check_suite_event()
    }

    /// Sets another CI's commit status, which replaces an earlier one of the same context, and returns its event.
    pub fn set_status(&self, sha: &str, context: &str, conclusion: &str) -> Delivery {
        let mut records = self.state.records.lock();
        let branch = records.branch_of.get(sha).map_or(DEFAULT_BRANCH, String::as_str).to_owned();
        let status = JobSpec { conclusion: conclusion.to_owned(), ..JobSpec::passed(context) };
        let index = records.set_status(&self.forge.hub, &self.state, &branch, sha, status);
        self.announce(match self.state.kind {
            Kind::GitHub => github::events::status(&self.state, &records.runs[index]),
            Kind::GitLab => gitlab::events::pipeline(&self.state, &records, &records.runs[index]),
        })
    }

    /// Opens a pull request as [`Person::Writer`].
    pub async fn open_pull_request(&self, head: &str, base: &str) -> Result<u64> {
        let tip =
            |branch| self.state.bare.head(branch).with_context(|| format!("there is no branch {branch}"));
        let (head_sha, _) = (tip(head)?, tip(base)?);
        let mut records = self.state.records.lock();
        ensure!(records.open_between(head, base).is_none(), "{head} has an open pull request into {base}");
        let new =
            NewPull { title: &format!("Merge {head}"), body: "", head, head_sha, base, author: User::WRITER };
        Ok(records.add_pull(&self.forge.hub, &self.state, new).pull.number)
    }

    pub fn set_draft(&self, number: u64, draft: bool) {
        self.change_pull(number, |record| record.draft = draft);
    }

    pub fn add_label(&self, number: u64, name: &str) {
        self.change_pull(number, |record| record.labels.push(name.to_owned()));
    }

    /// Makes the commit that the forge's CI would test, with the target and the source as its parents.
    pub async fn trial_merge(&self, number: u64) -> Result<String> {
        self.state.trial_merge(&self.change_pull(number, |_| ())).await
    }

    /// Closes it unmerged and leaves its branch.
    pub fn close_pull_request(&self, number: u64) -> Delivery {
        self.announce_end(&self.change_pull(number, |record| record.close(&self.state)))
    }

    /// Squashes it as a person, and leaves its branch.
    pub async fn merge_pull_request(&self, number: u64) -> Result<Delivery> {
        let merged =
            self.state.merge(number, Order { by: User::WRITER, sha: None, squash: true, message: None });
        Ok(self.announce_end(&merged.await.map_err(|obstacle| anyhow!("it cannot be merged: {obstacle:?}"))?))
    }

    pub fn comment(&self, number: u64, person: Person, body: &str) -> Delivery {
        let (repo, pull) = (&self.state, self.change_pull(number, |_| ()));
        let (target, author) = (CommentTarget::Issue(number), User::Person(person));
        let comment = repo.records.lock().add_comment(&self.forge.hub, target, author, body).clone();
        self.announce(match repo.kind {
            Kind::GitHub => github::events::comment(repo, &pull, &comment),
            Kind::GitLab => gitlab::events::note(repo, &pull, &comment),
        })
    }

    pub fn delete_comment(&self, id: u64) {
        self.state.records.lock().delete_comment(id);
    }

    /// Lists the pull requests in every state, oldest first.
    pub fn pull_requests(&self) -> Vec<PullRequest> {
        self.state.records.lock().pulls.iter().filter(|it| !it.implied).map(|it| it.pull.clone()).collect()
    }

    /// Lists the comments that were not deleted, oldest first, without GitLab's system notes and those on a line.
    pub fn comments(&self) -> Vec<Comment> {
        self.state
            .records
            .lock()
            .comments
            .iter()
            .filter(|it| !it.system && !it.is_on_line)
            .map(|it| it.comment.clone())
            .collect()
    }

    /// The ref updates that took effect by git or the API, oldest first, but for those that a merge made.
    pub fn pushes(&self) -> Vec<Push> {
        self.state.records.lock().pushes.clone()
    }

    /// Lists the merges that were made through the API, oldest first.
    pub fn merges(&self) -> Vec<Merge> {
        self.state.records.lock().merges.clone()
    }

    pub(super) fn change_pull(&self, number: u64, change: impl FnOnce(&mut PullRecord)) -> PullRecord {
        let mut records = self.state.records.lock();
        let record = records.pull_mut(number).expect("the pull request exists");
        change(record);
        record.clone()
    }

    fn announce_end(&self, record: &PullRecord) -> Delivery {
        self.announce(match self.state.kind {
            Kind::GitHub => github::events::pull_closed(&self.state, record),
            Kind::GitLab => gitlab::events::merge_request_ended(&self.state, record),
        })
    }

    pub(super) fn announce(&self, (event, body): (&str, Value)) -> Delivery {
        self.forge.delivery(event, body.to_string())
    }
}
