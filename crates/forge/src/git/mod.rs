//! Staging a commit, carrying a patch and pushing it, with the git CLI.
//!
//! The git directory is the host's alone. Work trees are written by untrusted code, so they are read
//! only with plumbing that runs nothing and enters no repository that it finds there.

mod checkout;
mod command;
mod patch;

use std::{
    io,
    path::{Path, PathBuf},
};

use secrecy::SecretString;

use self::command::Git;
pub use self::{
    checkout::Checkout,
    patch::{Change, Patch},
};
use crate::CommitSha;

const AUTHOR: (&str, &str) = ("Pitcrew", "pitcrew@users.noreply.invalid");

pub struct Remote {
    pub url: String,
    /// The value of an `Authorization` header.
    pub authorization: SecretString,
}

#[derive(Debug, thiserror::Error)]
pub enum GitError {
    #[error("git could not be run: {0}. Install git 2.32 or later")]
    Missing(io::Error),
    #[error(
        "the forge refused git's credentials: {0}. They need read and write access to the repository's contents"
    )]
    Unauthorized(String),
    #[error("the forge no longer has the commit: {0}")]
    CommitGone(String),
    #[error("the forge refused the push: {0}")]
    Rejected(String),
    #[error("{what} {size} bytes, and the limit is {limit}")]
    TooLarge { what: &'static str, size: u64, limit: u64 },
    #[error("git {0} failed: {1}")]
    Failed(&'static str, String),
    #[error("git's files: {0}")]
    Io(io::Error),
}

impl From<io::Error> for GitError {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Pushed {
    /// The branch is at the commit, by this push or an earlier one.
    Done,
    /// The branch exists with another commit, and was left alone.
    Taken,
}

/// A bare repository that holds one fetched commit, `base`, and what is made from it.
pub struct Repository {
    dir: PathBuf,
    base: CommitSha,
}

impl Repository {
    /// Fetches `base` alone into a new directory. `max_bytes` bounds it as git packs it.
    pub async fn stage(
        dir: PathBuf,
        remote: &Remote,
        base: CommitSha,
        max_bytes: u64,
    ) -> Result<Self, GitError> {
        let repository = Self { dir, base };
        let format =
            if repository.base.len() == 64 { "--object-format=sha256" } else { "--object-format=sha1" };
        repository.git("init").args(["--quiet", "--bare", "--template=", format]).run().await?;
        let fetch = repository.git("fetch").remote(remote);
        let fetch =
            fetch.args(["--quiet", "--depth=1", "--no-tags", "--no-recurse-submodules", "--no-auto-gc"]);
        let packs = repository.dir.join("objects/pack");
        let within_limit = async || match folder_size(&packs).await {
            size if size > max_bytes => {
                Err(GitError::TooLarge { what: "the commit takes at least", size, limit: max_bytes })
            }
            _ => Ok(()),
        };
        let watch = async {
            loop {
                tokio::time::sleep(std::time::Duration::from_millis(250)).await;
                within_limit().await?;
            }
        };
        tokio::select! {
            fetched = fetch.args(["--", &remote.url, &repository.base]).run() => drop(fetched?),
            error = watch => return error,
        }
        within_limit().await?;
        Ok(repository)
    }

    /// The same patch, message and time always give the same commit.
    pub async fn commit(&self, patch: &Patch, message: &str, unix_time: i64) -> Result<CommitSha, GitError> {
        self.absorb(patch).await?;
        let mut git = self.git("commit-tree").args(["-p", &self.base, &patch.tree]);
        for role in ["AUTHOR", "COMMITTER"] {
            git = git.env(format!("GIT_{role}_NAME"), AUTHOR.0).env(format!("GIT_{role}_EMAIL"), AUTHOR.1);
            git = git.env(format!("GIT_{role}_DATE"), format!("@{unix_time} +0000"));
        }
        let id = git.input(message.as_bytes()).line().await?;
        id.try_into().map_err(|expected: &str| GitError::Failed("commit-tree", expected.into()))
    }

    /// Creates `branch` at `commit`. The lease names no commit, so nothing that exists is overwritten.
    pub async fn push_new(
        &self,
        remote: &Remote,
        commit: &CommitSha,
        branch: &str,
    ) -> Result<Pushed, GitError> {
        let push = self.git("push").remote(remote).args(["--porcelain", "--no-verify"]);
        let push = push.args([&format!("--force-with-lease=refs/heads/{branch}:"), "--", &remote.url]);
        match push.args([format!("{commit}:refs/heads/{branch}")]).run().await {
            Ok(_) => Ok(Pushed::Done),
            Err(GitError::Failed(_, said)) if said.contains("(stale info)") => Ok(Pushed::Taken),
            Err(GitError::Failed(_, said)) if said.contains("[remote rejected]") && !lost_a_race(&said) => {
                Err(GitError::Rejected(said))
            }
            Err(error) => Err(error),
        }
    }

    fn git(&self, subcommand: &'static str) -> Git<'static> {
        Git::new(&self.dir, subcommand)
    }
}

/// Another push made the branch in the meantime, or the forge stumbled: looking again settles it.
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
    let sum = move || {
        Some(std::fs::read_dir(dir).ok()?.filter_map(|entry| Some(entry.ok()?.metadata().ok()?.len())).sum())
    };
    tokio::task::spawn_blocking(sum).await.ok().flatten().unwrap_or(0)
}
