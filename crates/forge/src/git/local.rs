//! A person's own folder as a base commit, uncommitted changes included. Only [`Repository::apply_to`] writes there.

use std::{
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use tokio::process::Command;

use super::{
    GitError, Patch, Repository,
    command::{Git, fields},
    commit_tree, init,
};

impl Repository {
    /// Copies the files of `folder` that git does not ignore into a new directory. It need not be a repository.
    /// What is at or below a `private` path stays out.
    pub async fn snapshot(
        dir: PathBuf,
        folder: &Path,
        private: &[PathBuf],
        max_bytes: u64,
    ) -> Result<Self, GitError> {
        init(&dir, "").await?;
        let git = |subcommand| Git::new(&dir, subcommand).work_tree(folder);
        let untracked = ["--others", "--exclude-standard"];
        let listing = match own_git(folder, &["ls-files", "-z", "--cached", "--recurse-submodules"]).await {
            Some(tracked) if !tracked.is_empty() => [
                tracked,
                own_git(folder, &[&["ls-files", "-z"][..], &untracked].concat()).await.unwrap_or_default(),
            ]
            .concat(),
            _ => git("ls-files").args(["-z"]).args(untracked).run().await?,
        };
        let (mut list, mut size) = (Vec::new(), 0);
        for path in fields(&listing) {
            let full = folder.join(OsStr::from_bytes(path));
            let found =
                full.symlink_metadata().ok().filter(|_| !private.iter().any(|it| full.starts_with(it)));
            if let Some(file) = found.filter(|file| file.is_file() || file.is_symlink()) {
                size += file.len();
                list.extend(path.iter().chain(&[0]));
            }
        }
        // The policy's limit is for packed files, and source packs to about a quarter.
        let limit = max_bytes.saturating_mul(4);
        if size > limit {
            return Err(GitError::TooLarge { what: "the files that git does not ignore take", size, limit });
        }
        git("update-index").args(["--add", "--replace", "-z", "--stdin"]).input(&list).run().await?;
        let tree = git("write-tree").line().await?;
        let base = commit_tree(&dir, &[&tree], "The working tree\n", chrono::Utc::now().timestamp()).await?;
        Ok(Self { dir, base, max_bytes })
    }

    /// What is uncommitted in `folder`, as a diff, if it is in a repository and there is any.
    pub async fn own_changes(folder: &Path) -> Option<String> {
        let diff =
            own_git(folder, &["diff", "--no-ext-diff", "--no-textconv", "--no-color", "--relative", "HEAD"])
                .await?;
        Some(String::from_utf8_lossy(&diff).into_owned()).filter(|diff| !diff.is_empty())
    }

    /// Applies all of the patch to the files of `folder`, or none of it.
    pub async fn apply_to(&self, folder: &Path, patch: &Patch) -> Result<(), GitError> {
        self.git("apply")
            .work_tree(folder)
            .args(["--whitespace=nowarn"])
            .input(&patch.diff)
            .run()
            .await
            .map(drop)
    }
}

/// By the person's own git and its settings, which say what they ignore. `None` outside a repository.
async fn own_git(folder: &Path, arguments: &[&str]) -> Option<Vec<u8>> {
    let mut git = Command::new("git");
    git.args(["--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "diff.autoRefreshIndex=false"])
        .args(arguments)
        .current_dir(folder);
    git.output().await.ok().filter(|output| output.status.success()).map(|output| output.stdout)
}
