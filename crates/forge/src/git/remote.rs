//! Git's talk with the forge: fetching, looking at branches, and moving them under a lease.

use std::{
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use secrecy::SecretString;

use super::{GitError, Repository, command::Git, init};
use crate::CommitSha;

pub struct Remote {
    pub url: String,
    /// The value of an `Authorization` header.
    pub authorization: SecretString,
}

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
    /// Each branch's head. Unlike the API, this counts against no rate limit.
    pub async fn heads<const N: usize>(
        &self,
        branches: [&str; N],
    ) -> Result<[Option<CommitSha>; N], GitError> {
        let names = branches.map(|branch| format!("refs/heads/{branch}"));
        let list =
            Git::new(Path::new("/dev/null"), "ls-remote").remote(self).args(["--heads", "--", &self.url]);
        let list = list.args(&names).line().await?;
        let head = |name: String| {
            let (sha, _) =
                list.lines().filter_map(|line| line.split_once('\t')).find(|(_, it)| *it == name)?;
            sha.to_owned().try_into().ok()
        };
        Ok(names.map(head))
    }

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
        let repository = Self { dir, base, max_bytes };
        let flags: &[_] = if with_history { &[] } else { &["--depth=1", "--no-tags"] };
        repository.fetch(remote, flags, &format!("{}:refs/base", repository.base)).await?;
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
        match self.fetch(remote, &["--no-tags"], &format!("+refs/heads/{branch}:refs/other")).await {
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
        // In a whole history, a depth would cut it.
        let flags: &[_] =
            if self.dir.join("shallow").exists() { &["--no-tags", "--depth=1"] } else { &["--no-tags"] };
        match self.fetch(remote, flags, "+HEAD:refs/default").await {
            Err(GitError::CommitGone(_) | GitError::TooLarge { .. }) => Ok(vec![None; paths.len()]),
            Err(error) => Err(error),
            Ok(()) => self.read_files_of("refs/default", paths).await,
        }
    }

    async fn fetch(&self, remote: &Remote, flags: &[&str], refspec: &str) -> Result<(), GitError> {
        let fetch =
            self.git("fetch").remote(remote).args(["--quiet", "--no-recurse-submodules", "--no-auto-gc"]);
        let packs = self.dir.join("objects/pack");
        let (before, limit) = (folder_size(&packs).await, self.max_bytes);
        let within_limit = async || match folder_size(&packs).await.saturating_sub(before) {
            size if size > limit => {
                Err(GitError::TooLarge { what: "the commit takes at least", size, limit })
            }
            _ => Ok(()),
        };
        let watch = async {
            loop {
                tokio::time::sleep(Duration::from_millis(250)).await;
                within_limit().await?;
            }
        };
        tokio::select! {
            fetched = fetch.args(flags).args(["--", &remote.url, refspec]).run() => drop(fetched?),
            error = watch => return error,
        }
        within_limit().await
    }
}

/// Another push moved the branch in the meantime, or the forge stumbled: looking again settles it.
fn lost_a_race(said: &str) -> bool {
    let signs = [
        "already exists",
        "failed to update ref",
        "cannot lock ref",
        "Internal Server Error",
        "unpacker error",
    ];
    signs.iter().any(|sign| said.contains(sign)) && !said.contains("exists; cannot create")
}

async fn folder_size(dir: &Path) -> u64 {
    let dir = dir.to_owned();
    let size = |entry: io::Result<std::fs::DirEntry>| Some(entry.ok()?.metadata().ok()?.len());
    let sum = move || Some(std::fs::read_dir(dir).ok()?.filter_map(size).sum());
    tokio::task::spawn_blocking(sum).await.ok().flatten().unwrap_or(0)
}
