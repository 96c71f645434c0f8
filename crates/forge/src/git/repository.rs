//! The host's bare repository, from which checkouts and patches are made.

use std::{
    collections::HashSet,
    io,
    path::{Path, PathBuf},
    sync::{Arc, atomic::AtomicBool},
};

use tokio::sync::{Mutex, OnceCell};

use super::{
    command::Git,
    entries::{Entry, parse_entries},
    error::GitError,
    lfs_download::LfsObject,
    refs::Refs,
};
use crate::{Author, CommitSha};

/// A bare repository that holds one commit, `base`, what a job needs around it, and what is made from it.
pub struct Repository {
    pub(super) dir: PathBuf,
    pub(super) base: CommitSha,
    /// Where `base` is a merge that was made here, the forge's commit that it grew from.
    pub(super) merged_from: Option<CommitSha>,
    /// The most to fetch for the commit, as git packs it, and again for each kind of thing around it.
    pub(super) max_bytes: u64,
    /// The lock that is held for the whole of a fetch, so that one that fails can be undone.
    pub(super) fetching: Mutex<()>,
    /// The branch that `origin/HEAD` names in a checkout.
    pub(super) default_branch: Mutex<Option<String>>,
    /// Whether the head of the forge's default branch has been fetched.
    pub(super) has_default_head: AtomicBool,
    /// The base commit's tree.
    tree: OnceCell<String>,
    /// The base commit's paths.
    entries: OnceCell<Vec<Entry>>,
    /// The trees of the patches that are known to be here.
    pub(super) patched_trees: Mutex<HashSet<String>>,
    /// The tags and the forge's branches, if they have been listed since the last fetch.
    pub(super) origin_refs: Mutex<Option<Refs>>,
    /// The base commit's submodules that are here.
    pub(super) submodules: Mutex<Vec<Arc<Submodule>>>,
    /// The base commit's Git LFS files, whether or not their content is here.
    pub(super) lfs_files: OnceCell<Vec<LfsFile>>,
    /// Whether a script of the base commit may run `git fetch --unshallow`.
    pub(super) mentions_unshallow: OnceCell<bool>,
    /// The files of a person's folder that a snapshot left out because they may hold credentials.
    pub(super) withheld: Vec<String>,
}

/// A submodule whose commit is on the host.
pub(super) struct Submodule {
    /// The submodule's path in the repository that holds it.
    pub path: Vec<u8>,
    /// The folder of the submodule's objects, below those of the repository that holds it.
    pub objects_folder: String,
    /// Where it was fetched from. One of a person's own folder was not fetched.
    pub source: Option<Source>,
    pub repository: Repository,
}

/// The address from which a submodule was fetched.
pub(super) struct Source {
    pub url: String,
    pub gets_credential: bool,
}

/// A file of which git holds only a pointer.
pub(super) struct LfsFile {
    pub pointer: Entry,
    pub object: LfsObject,
}

impl Repository {
    pub(super) fn new(dir: PathBuf, base: CommitSha, max_bytes: u64) -> Self {
        Self {
            dir,
            base,
            merged_from: None,
            max_bytes,
            fetching: Mutex::default(),
            default_branch: Mutex::default(),
            has_default_head: AtomicBool::new(false),
            tree: OnceCell::new(),
            entries: OnceCell::new(),
            patched_trees: Mutex::default(),
            origin_refs: Mutex::default(),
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
        let read = || self.git("rev-parse").args([format!("{}^{{tree}}", self.base)]).line();
        self.tree.get_or_try_init(read).await.cloned()
    }

    /// The path of every file and symbolic link of the base commit.
    pub async fn paths(&self) -> Result<Vec<String>, GitError> {
        Ok(self.entries().await?.iter().filter(|entry| !entry.is_submodule()).map(Entry::name).collect())
    }

    pub(super) async fn entries(&self) -> Result<&[Entry], GitError> {
        let list = || async {
            self.git("ls-tree").args(["-r", "-z", &self.base]).run().await.map(|it| parse_entries(&it))
        };
        Ok(self.entries.get_or_try_init(list).await?)
    }

    pub(super) async fn has_submodules(&self) -> Result<bool, GitError> {
        Ok(self.entries().await?.iter().any(Entry::is_submodule))
    }

    pub(super) fn git(&self, subcommand: &'static str) -> Git<'static> {
        Git::new(&self.dir, subcommand)
    }
}

/// Makes an empty repository. `like` is any commit id of the kind that it will hold.
pub(super) async fn init(dir: &Path, like: &str) -> Result<(), GitError> {
    let format = if like.len() == 64 { "--object-format=sha256" } else { "--object-format=sha1" };
    // A sandbox may run as another user, whatever this process's umask is.
    Git::new(dir, "init")
        .env("GIT_DEFAULT_REF_FORMAT", "files")
        .args(["--quiet", "--bare", "--template=", "--shared=0644", format])
        .run()
        .await
        .map(drop)
}

pub(super) async fn commit_tree(
    dir: &Path,
    arguments: &[&str],
    message: &str,
    author: &Author,
    unix_time: i64,
) -> Result<CommitSha, GitError> {
    let mut git = Git::new(dir, "commit-tree").args(arguments);
    for role in ["AUTHOR", "COMMITTER"] {
        git = git
            .env(format!("GIT_{role}_NAME"), &author.name)
            .env(format!("GIT_{role}_EMAIL"), &author.address);
        git = git.env(format!("GIT_{role}_DATE"), format!("@{unix_time} +0000"));
    }
    commit_id("commit-tree", git.input(message.as_bytes()).line().await?)
}

/// Reads the commit id that a subcommand printed.
pub(super) fn commit_id(subcommand: &'static str, id: String) -> Result<CommitSha, GitError> {
    id.try_into().map_err(|expected: &str| GitError::Failed(subcommand, expected.into()))
}

/// Runs work on files away from the threads that serve requests.
pub(super) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> Result<T, GitError> {
    Ok(tokio::task::spawn_blocking(work).await.map_err(io::Error::other)??)
}
