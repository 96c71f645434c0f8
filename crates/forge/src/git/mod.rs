//! Staging a commit, carrying a patch and pushing it, with the git CLI.
//!
//! The git directory is the host's alone. Work trees are written by untrusted code, so they are read
//! only with plumbing that runs nothing and enters no repository that it finds there.

mod base_branches;
mod checkout;
mod command;
mod credential_files;
mod entries;
mod extras;
mod fetch;
mod lfs;
mod lfs_download;
mod local;
mod local_history;
mod own_git;
mod patch;
mod placement;
mod refs;
mod remote;
mod scratch;
mod submodule_url;
mod submodules;
mod tree_files;

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use tokio::sync::{Mutex, OnceCell};

pub use self::{
    checkout::Checkout,
    extras::Extras,
    own_git::LocalOrigin,
    patch::{Change, Patch},
    remote::{Descendant, Pushed, Remote},
    scratch::ScratchGitDir,
};
use self::{command::Git, lfs::LfsFile, submodules::Submodule};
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

impl GitError {
    /// The sentence that says that this error kept `thing` out of the checkouts.
    fn shortfall(&self, thing: &str) -> String {
        match self {
            Self::TooLarge { limit, .. } => shortfall(
                thing,
                &format!(
                    "that would pass the limit of {limit} bytes, which `maxSnapshotBytes` in the policy sets"
                ),
            ),
            _ => shortfall(thing, &self.to_string()),
        }
    }
}

/// The sentence that says why checkouts lack `thing`.
fn shortfall(thing: &str, reason: &str) -> String {
    crate::markdown::one_line(&format!("{thing} could not be fetched: {}.", reason.trim_end_matches('.')))
}

impl From<io::Error> for GitError {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

/// A bare repository that holds one commit, `base`, what a job needs around it, and what is made from it.
pub struct Repository {
    dir: PathBuf,
    base: CommitSha,
    /// The most to fetch for the commit, as git packs it, and again for each kind of thing around it.
    max_bytes: u64,
    /// Held for the whole of a fetch, so that one that fails can be undone.
    fetching: Mutex<()>,
    /// The branch that `origin/HEAD` names in a checkout.
    default_branch: Mutex<Option<String>>,
    /// The base commit's submodules that are here.
    submodules: Mutex<Vec<Arc<Submodule>>>,
    /// The base commit's Git LFS files, whether or not their content is here.
    lfs_files: OnceCell<Vec<LfsFile>>,
    /// Whether a script of the base commit may run `git fetch --unshallow`.
    mentions_unshallow: OnceCell<bool>,
    /// The files of a person's folder that a snapshot left out because they may hold credentials.
    withheld: Vec<String>,
}

impl Repository {
    fn new(dir: PathBuf, base: CommitSha, max_bytes: u64) -> Self {
        Self {
            dir,
            base,
            max_bytes,
            fetching: Mutex::default(),
            default_branch: Mutex::default(),
            submodules: Mutex::default(),
            lfs_files: OnceCell::new(),
            mentions_unshallow: OnceCell::new(),
            withheld: Vec::new(),
        }
    }

    /// The commit that checkouts hold and patches apply to.
    pub fn base(&self) -> &CommitSha {
        &self.base
    }

    /// The base commit's whole message, without its last newline.
    pub async fn commit_message(&self) -> Result<String, GitError> {
        self.git("log").args(["-1", "--format=%B", &self.base, "--"]).line().await
    }

    /// When the base commit was made, in seconds since 1970.
    pub async fn commit_time(&self) -> Result<i64, GitError> {
        let time = self.git("log").args(["-1", "--format=%ct", &self.base, "--"]).line().await?;
        time.parse().map_err(|_| GitError::Failed("log", format!("{time:?} is no time")))
    }

    /// The folder that a sandbox may be shown, read-only: it holds the repository's content and nothing else.
    pub fn objects(&self) -> PathBuf {
        self.dir.join("objects")
    }

    pub async fn base_tree(&self) -> Result<String, GitError> {
        self.git("rev-parse").args([format!("{}^{{tree}}", self.base)]).line().await
    }

    /// Commits a patch on the base commit. The same patch, message and time always give the same commit.
    pub async fn commit(&self, patch: &Patch, message: &str, unix_time: i64) -> Result<CommitSha, GitError> {
        self.absorb(patch).await?;
        commit_tree(&self.dir, &["-p", &self.base, &patch.tree], message, unix_time).await
    }

    fn git(&self, subcommand: &'static str) -> Git<'static> {
        Git::new(&self.dir, subcommand)
    }
}

/// Makes an empty repository. `like` is any commit id of the kind that it will hold.
async fn init(dir: &Path, like: &str) -> Result<(), GitError> {
    let format = if like.len() == 64 { "--object-format=sha256" } else { "--object-format=sha1" };
    // A sandbox may run as another user, whatever this process's umask is.
    Git::new(dir, "init")
        .env("GIT_DEFAULT_REF_FORMAT", "files")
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
    commit_id("commit-tree", git.input(message.as_bytes()).line().await?)
}

/// Reads the commit id that a subcommand printed.
fn commit_id(subcommand: &'static str, id: String) -> Result<CommitSha, GitError> {
    id.try_into().map_err(|expected: &str| GitError::Failed(subcommand, expected.into()))
}

/// Runs work on files away from the threads that serve requests.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> Result<T, GitError> {
    Ok(tokio::task::spawn_blocking(work).await.map_err(io::Error::other)??)
}
