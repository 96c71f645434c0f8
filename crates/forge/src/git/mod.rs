//! Staging a commit, carrying a patch and pushing it, with the git CLI.
//!
//! The git directory is the host's alone. Work trees are written by untrusted code, so they are read
//! only with plumbing that runs nothing and enters no repository that it finds there.

mod checkout;
mod command;
mod local;
mod patch;
mod remote;
mod stand_in;

use std::{
    io,
    path::{Path, PathBuf},
};

use self::command::Git;
pub use self::{
    checkout::Checkout,
    patch::{Change, Patch},
    remote::{Descendant, Pushed, Remote},
    stand_in::StandIn,
};
use crate::CommitSha;

const AUTHOR: (&str, &str) = ("Pitcrew", "pitcrew@users.noreply.invalid");

#[derive(Debug, thiserror::Error)]
pub enum GitError {
    #[error("git could not be run: {0}. Install git 2.32 or later")]
    Missing(io::Error),
    #[error(
        "the forge refused git's credentials: {0}. They need the permission `contents: write` on GitHub, and on GitLab the scope `api` and the role Developer"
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

/// A bare repository that holds one commit, `base`, and what is made from it.
pub struct Repository {
    dir: PathBuf,
    base: CommitSha,
    /// A bound on what is fetched into it, as git packs it.
    max_bytes: u64,
}

impl Repository {
    /// The folder that a sandbox may be shown, read-only: it holds the repository's content and nothing else.
    pub fn objects(&self) -> PathBuf {
        self.dir.join("objects")
    }

    pub async fn base_tree(&self) -> Result<String, GitError> {
        self.git("rev-parse").args([format!("{}^{{tree}}", self.base)]).line().await
    }

    /// The same patch, message and time always give the same commit.
    pub async fn commit(&self, patch: &Patch, message: &str, unix_time: i64) -> Result<CommitSha, GitError> {
        self.absorb(patch).await?;
        commit_tree(&self.dir, &["-p", &self.base, &patch.tree], message, unix_time).await
    }

    fn git(&self, subcommand: &'static str) -> Git<'static> {
        Git::new(&self.dir, subcommand)
    }
}

/// `like` is any commit id of the kind that it will hold.
async fn init(dir: &Path, like: &str) -> Result<(), GitError> {
    let format = if like.len() == 64 { "--object-format=sha256" } else { "--object-format=sha1" };
    // A sandbox may run as another user, whatever this process's umask is.
    Git::new(dir, "init")
        .args(["--quiet", "--bare", "--template=", "--shared=0644", format])
        .run()
        .await
        .map(drop)
}

async fn commit_tree(
    dir: &Path,
    arguments: &[&str],
    message: &str,
    unix_time: i64,
) -> Result<CommitSha, GitError> {
    let mut git = Git::new(dir, "commit-tree").args(arguments);
    for role in ["AUTHOR", "COMMITTER"] {
        git = git.env(format!("GIT_{role}_NAME"), AUTHOR.0).env(format!("GIT_{role}_EMAIL"), AUTHOR.1);
        git = git.env(format!("GIT_{role}_DATE"), format!("@{unix_time} +0000"));
    }
    let id = git.input(message.as_bytes()).line().await?;
    id.try_into().map_err(|expected: &str| GitError::Failed("commit-tree", expected.into()))
}
