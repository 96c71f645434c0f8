//! Putting submodules and the content of LFS files into a checkout.
//!
//! The host's index marks both as `skip-worktree`. So its git never looks into a submodule's folder, where
//! a command may have left a `.git`, and neither becomes part of a patch.

use std::collections::{HashMap, HashSet};

use futures_util::future::BoxFuture;

use super::{
    Checkout, GitError, Repository,
    command::path_list,
    entries::{Entry, as_path},
    repository::blocking,
    tree_files,
};

const MAX_UNFETCHED_PATHS: usize = 2000;

impl Repository {
    /// The submodules and Git LFS files whose content the checkout lacks.
    pub async fn unfetched_paths(&self, checkout: &Checkout) -> Result<Vec<String>, GitError> {
        let mut paths = self.unfetched_paths_below(checkout).await?;
        paths.truncate(MAX_UNFETCHED_PATHS);
        Ok(paths)
    }

    fn unfetched_paths_below<'a>(
        &'a self,
        checkout: &'a Checkout,
    ) -> BoxFuture<'a, Result<Vec<String>, GitError>> {
        Box::pin(async move {
            let pointers: HashSet<_> =
                self.all_lfs_files().await?.iter().map(|it| &it.pointer.path).collect();
            if pointers.is_empty() && !self.has_submodules().await? {
                return Ok(Vec::new());
            }
            let (submodules, mut paths) = (self.fetched_submodules().await, Vec::new());
            for entry in checkout.entries().await? {
                let submodule = submodules.iter().find(|it| entry.is_submodule() && it.path == entry.path);
                let inner = submodule.map(|it| (&it.repository, it.checkout_in(checkout)));
                if let Some((repository, inner)) = inner.filter(|(_, inner)| inner.is_filled()) {
                    let (name, below) = (entry.name(), repository.unfetched_paths_below(&inner).await?);
                    paths.extend(below.iter().map(|path| format!("{name}/{path}")));
                } else if entry.is_submodule() || (pointers.contains(&entry.path) && !entry.is_skipped) {
                    paths.push(entry.name());
                }
            }
            Ok(paths)
        })
    }

    /// Whether a checkout holds more than git itself writes there. No patch brings a submodule of its own.
    pub(super) async fn has_extras(&self) -> Result<bool, GitError> {
        Ok(self.has_submodules().await? || self.fetched_lfs_files().next().is_some())
    }

    /// Brings the submodules and LFS files of a checkout into line with its index.
    pub(super) fn place_extras<'a>(&'a self, checkout: &'a Checkout) -> BoxFuture<'a, Result<(), GitError>> {
        Box::pin(async move {
            if !self.has_extras().await? {
                return Ok(());
            }
            let entries = checkout.entries().await?;
            let lfs_files: HashMap<_, _> = (self.fetched_lfs_files())
                .map(|(file, content)| ((&file.pointer.path, &file.pointer.id), (&file.object.oid, content)))
                .collect();
            let submodules = self.fetched_submodules().await;
            let (mut to_skip, mut to_watch) = (Vec::new(), Vec::new());
            for entry in &entries {
                let lfs_file = lfs_files.get(&(&entry.path, &entry.id)).filter(|_| entry.is_regular_file());
                match (entry.is_submodule() || lfs_file.is_some(), entry.is_skipped) {
                    (true, false) => to_skip.push(entry),
                    (false, true) => to_watch.push(entry),
                    _ => {}
                }
                if let Some((hash, content)) = lfs_file {
                    let (tree, below) = (checkout.tree.clone(), as_path(&entry.path).to_owned());
                    let (content, hash, is_executable) =
                        (content.clone(), (*hash).clone(), entry.mode == "100755");
                    blocking(move || tree_files::place_file(&tree, &below, &content, &hash, is_executable))
                        .await?;
                } else if entry.is_submodule() {
                    checkout.make_folder(entry).await?;
                    if let Some(submodule) = submodules.iter().find(|it| it.path == entry.path) {
                        submodule.repository.reset(&submodule.checkout_in(checkout), None).await?;
                    }
                }
            }
            checkout.mark("--skip-worktree", &to_skip).await?;
            checkout.mark("--no-skip-worktree", &to_watch).await
        })
    }
}

impl Checkout {
    /// Makes sure that a submodule's path is a real folder in the tree.
    pub(super) async fn make_folder(&self, submodule: &Entry) -> Result<(), GitError> {
        let (tree, below) = (self.tree.clone(), as_path(&submodule.path).to_owned());
        blocking(move || tree_files::make_folder(&tree, &below).map(drop)).await
    }

    /// Clears `skip-worktree` wherever `tree` differs from the index, since git replaces no path that has it.
    pub(super) async fn watch_paths_that_differ(&self, tree: &str) -> Result<(), GitError> {
        let diff = self.git("diff-index").args(["--cached", "-z", "--name-only", "--ignore-submodules=none"]);
        let paths = diff.args(["--diff-filter=d", tree, "--"]).run().await?;
        self.mark_paths("--no-skip-worktree", &paths).await
    }

    /// Sets or clears a flag of these entries in the index.
    pub(super) async fn mark(&self, flag: &str, entries: &[&Entry]) -> Result<(), GitError> {
        self.mark_paths(flag, &path_list(entries.iter().map(|entry| &entry.path[..]))).await
    }

    async fn mark_paths(&self, flag: &str, paths: &[u8]) -> Result<(), GitError> {
        if !paths.is_empty() {
            self.git("update-index").args([flag, "-z", "--stdin"]).input(paths).run().await?;
        }
        Ok(())
    }
}
