//! A test's handle on one repository: acting as its people, and seeing what became of it.

use std::{path::PathBuf, sync::Arc};

use anyhow::{Context, Result, anyhow};

use super::{
    Comment, Delivery, FakeGitHub, File, PullRequest, Push, Run, RunSpec,
    auth::Caller,
    payloads,
    pulls::{self, NewPull},
    runs::{ExternalCheck, RunRecord},
    state::RepoState,
};

#[derive(Clone)]
pub struct Repo {
    pub(super) github: FakeGitHub,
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

    /// Commits on top of `branch`, or of `main` when the branch is new, and returns the sha.
    pub async fn commit(&self, branch: &str, message: &str, files: &[File]) -> Result<String> {
        let sha = self.state.bare.commit(branch, message, files).await?;
        self.state.records.lock().known_commits.insert(sha.clone());
        Ok(sha)
    }

    /// Also closes the pull requests from and into the branch.
    pub async fn delete_branch(&self, branch: &str) -> Result<()> {
        let head = self.state.bare.head(branch).with_context(|| format!("there is no branch {branch}"))?;
        self.git(&["update-ref", "-d", &format!("refs/heads/{branch}")]).await?;
        self.state.records.lock().close_pulls_of(branch, &head);
        Ok(())
    }

    /// Sorted by name.
    pub async fn branches(&self) -> Result<Vec<String>> {
        let names = self.git(&["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"]).await?;
        Ok(String::from_utf8(names)?.lines().map(str::to_owned).collect())
    }

    pub async fn head(&self, branch: &str) -> Option<String> {
        self.state.bare.head(branch)
    }

    pub async fn read(&self, rev: &str, path: &str) -> Option<Vec<u8>> {
        self.git(&["cat-file", "blob", &format!("{rev}:{path}")]).await.ok()
    }

    /// Adds a finished run. No webhook goes out until the test sends one.
    pub fn add_run(&self, spec: RunSpec) -> Run {
        let runs = &mut self.state.records.lock().runs;
        let index = runs.len();
        runs.push(RunRecord::new(&self.github.hub, index + 1, spec));
        Run { repo: self.clone(), index }
    }

    /// Adds a failed check suite of another CI app, which has no workflow run, and returns its event.
    pub fn add_external_check(&self, branch: &str, sha: &str, name: &str, summary: &str) -> Delivery {
        let check = ExternalCheck {
            id: self.github.hub.next_id(),
            suite_id: self.github.hub.next_id(),
            branch: branch.to_owned(),
            sha: sha.to_owned(),
            name: name.to_owned(),
            summary: summary.to_owned(),
        };
        let mut records = self.state.records.lock();
        let event = payloads::check_suite_event(&self.state, &records, (&check).into());
        records.external_checks.push(check);
        self.github.delivery("check_suite", event.to_string())
    }

    pub async fn open_pull_request(&self, head: &str, base: &str) -> Result<u64> {
        let title = Some(format!("Merge {head}"));
        let new = NewPull { title, body: None, head: head.to_owned(), base: base.to_owned(), draft: false };
        let opened = pulls::open(&self.github.hub, &self.state, &Caller::Person, new).await;
        opened.map_err(|refusal| anyhow!("the pull request was refused: {}", refusal.body))
    }

    /// Closes it unmerged and leaves its branch.
    ///
    /// # Panics
    /// If there is no such pull request.
    pub fn close_pull_request(&self, number: u64) {
        let mut records = self.state.records.lock();
        let record = records.pulls.iter_mut().find(|record| record.pull.number == number);
        let record = record.expect("the pull request exists");
        record.close(self.state.bare.head(&record.pull.head));
    }

    /// Open and closed, oldest first.
    pub fn pull_requests(&self) -> Vec<PullRequest> {
        self.state.records.lock().pulls.iter().map(|record| record.pull.clone()).collect()
    }

    /// Those that were not deleted, oldest first.
    pub fn comments(&self) -> Vec<Comment> {
        self.state.records.lock().comments.iter().map(|record| record.comment.clone()).collect()
    }

    /// The ref updates that took effect over HTTP, oldest first.
    pub fn pushes(&self) -> Vec<Push> {
        self.state.records.lock().pushes.clone()
    }
}
