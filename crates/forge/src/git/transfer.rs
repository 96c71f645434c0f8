//! Transfers between the host and the forge: staging a commit, and moving branches under a lease.

use std::{
    path::{Path, PathBuf},
    sync::atomic::Ordering,
};

use super::{
    GitError, Remote, Repository,
    command::Git,
    fetch::ByteBudget,
    refs::{DEFAULT, default_refspec},
    repository::init,
};
use crate::CommitSha;

/// What came of a push.
#[derive(Debug, PartialEq, Eq)]
pub enum Pushed {
    /// The branch is at the commit, by this push or an earlier one.
    Done,
    /// The branch was not as expected, and was left alone.
    Taken,
}

/// A commit whose parent is the base commit.
pub struct Descendant {
    pub sha: CommitSha,
    pub tree: String,
}

impl Remote {
    /// Deletes a branch if it is still at `expected`. `scratch` is a folder that does not exist yet.
    pub async fn delete(
        &self,
        scratch: &Path,
        branch: &str,
        expected: &CommitSha,
    ) -> Result<Pushed, GitError> {
        init(scratch, expected).await?;
        self.push(scratch, "", branch, expected).await
    }

    async fn push(&self, dir: &Path, commit: &str, branch: &str, expected: &str) -> Result<Pushed, GitError> {
        let push = Git::new(dir, "push").remote(self).args(["--porcelain", "--no-verify"]);
        let push =
            push.args([&format!("--force-with-lease=refs/heads/{branch}:{expected}"), "--", &self.url]);
        match push.args([format!("{commit}:refs/heads/{branch}")]).run().await {
            Ok(_) => Ok(Pushed::Done),
            Err(GitError::Failed(_, said)) if said.contains("(stale info)") => Ok(Pushed::Taken),
            Err(GitError::Failed(_, said)) if said.contains("[remote rejected]") && !lost_a_race(&said) => {
                Err(GitError::Rejected(said))
            }
            Err(error) => Err(error),
        }
    }
}

impl Repository {
    /// Fetches `base` into a new directory: alone, or with its history and the tags in that.
    pub async fn stage(
        dir: PathBuf,
        remote: &Remote,
        base: CommitSha,
        with_history: bool,
        max_bytes: u64,
    ) -> Result<Self, GitError> {
        init(&dir, &base).await?;
        let repository = Self::new(dir, base, max_bytes);
        let flags: &[_] = if with_history { &[] } else { &["--depth=1", "--no-tags"] };
        repository
            .fetch(remote, flags, &[repository.base_refspec()], &mut ByteBudget::new(max_bytes))
            .await?;
        Ok(repository)
    }

    /// Moves `branch` to `commit`, a child of the base commit. The lease lets it only create the branch,
    /// or with `exists` only move it forward from the base commit.
    pub async fn push(
        &self,
        remote: &Remote,
        commit: &CommitSha,
        branch: &str,
        exists: bool,
    ) -> Result<Pushed, GitError> {
        remote.push(&self.dir, commit, branch, if exists { &self.base } else { "" }).await
    }

    /// The children of the base commit that `branch` holds. With none, it has not grown from that commit.
    pub async fn children_on(&self, remote: &Remote, branch: &str) -> Result<Vec<Descendant>, GitError> {
        let refspec = format!("+refs/heads/{branch}:refs/other");
        match self.fetch_more(remote, &["--no-tags"], &[refspec], &mut self.budget()).await {
            // A branch that has not grown from the base commit brings all of its history.
            Err(GitError::CommitGone(_) | GitError::TooLarge { .. }) => return Ok(Vec::new()),
            fetched => fetched?,
        }
        let log = self.git("log").args(["--format=%H %T %P", "refs/base..refs/other"]).line().await?;
        let child = |line: &str| {
            let mut words = line.split(' ');
            let (sha, tree) = (words.next()?.to_owned().try_into().ok()?, words.next()?.to_owned());
            words.any(|parent| parent == &*self.base).then_some(Descendant { sha, tree })
        };
        Ok(log.lines().filter_map(child).collect())
    }

    /// The default branch's files of these names, `None` for each that it lacks or if it is too large to fetch.
    pub async fn default_branch_files(
        &self,
        remote: &Remote,
        paths: &[&str],
    ) -> Result<Vec<Option<Vec<u8>>>, GitError> {
        match self.fetch_default_branch(remote).await? {
            Some(commit) => self.read_files_of(commit, paths).await,
            None => Ok(vec![None; paths.len()]),
        }
    }

    /// Fetches the default branch's head and returns its name here, unless it is gone or too large.
    pub(super) async fn fetch_default_branch(
        &self,
        remote: &Remote,
    ) -> Result<Option<&'static str>, GitError> {
        if self.has_default_head.load(Ordering::Relaxed) {
            return Ok(Some(DEFAULT));
        }
        match self.fetch_to_depth(remote, 1, &[default_refspec()], &mut self.budget()).await {
            Err(GitError::CommitGone(_) | GitError::TooLarge { .. }) => Ok(None),
            fetched => fetched.map(|()| Some(DEFAULT)),
        }
    }
}

/// Whether a push failed because another one moved the branch, or for a passing fault of the forge.
fn lost_a_race(said: &str) -> bool {
    let phrases = [
        "already exists",
        "failed to update ref",
        "cannot lock ref",
        "Internal Server Error",
        "unpacker error",
    ];
    phrases.iter().any(|phrase| said.contains(phrase)) && !said.contains("exists; cannot create")
}
