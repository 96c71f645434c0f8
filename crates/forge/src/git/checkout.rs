//! A work tree that untrusted code writes to, and the index by which the host reads its changes.

use std::{ffi::OsStr, os::unix::ffi::OsStrExt, path::PathBuf};

use futures_util::future::BoxFuture;

use super::{
    GitError, Patch, Repository,
    command::{Git, fields, path_list},
    entries::{Entry, INDEX_LISTING, as_path, parse_entries},
};

const MAX_BYPRODUCTS: usize = 2000;

/// A work tree, and the index by which its changes are read. No sandboxed process may be alive while a method
/// runs.
pub struct Checkout {
    pub(super) name: String,
    git_dir: PathBuf,
    pub(super) index: PathBuf,
    pub(super) tree: PathBuf,
    /// Exclude patterns for what is not ignored and yet no part of a patch.
    excluded: Vec<String>,
}

impl Repository {
    /// Fills the empty folder `tree` with the base commit, and the patch if there is one.
    /// `name` tells it from this repository's other checkouts.
    pub async fn check_out(
        &self,
        name: &str,
        tree: PathBuf,
        patch: Option<&Patch>,
    ) -> Result<Checkout, GitError> {
        let checkout = self.checkout_at(name, tree);
        self.fill(&checkout, patch).await?;
        Ok(checkout)
    }

    /// Takes on `tree`, which is a copy of another checkout's.
    pub async fn adopt(&self, name: &str, tree: PathBuf, original: &Checkout) -> Result<Checkout, GitError> {
        let copy = self.checkout_at(name, tree);
        self.copy_indexes(original, &copy).await?;
        Ok(copy)
    }

    pub(super) fn checkout_at(&self, name: &str, tree: PathBuf) -> Checkout {
        let index = self.dir.join(format!("index-{name}"));
        Checkout { name: name.to_owned(), git_dir: self.dir.clone(), index, tree, excluded: Vec::new() }
    }

    fn copy_indexes<'a>(
        &'a self,
        from: &'a Checkout,
        to: &'a Checkout,
    ) -> BoxFuture<'a, Result<(), GitError>> {
        Box::pin(async move {
            tokio::fs::copy(&from.index, &to.index).await?;
            for submodule in self.fetched_submodules().await {
                let (from, to) = (submodule.checkout_in(from), submodule.checkout_in(to));
                if from.is_filled() {
                    submodule.repository.copy_indexes(&from, &to).await?;
                }
            }
            Ok(())
        })
    }

    /// Puts tracked files back to the base commit, and the patch if there is one. Others stay.
    pub async fn reset(&self, checkout: &Checkout, patch: Option<&Patch>) -> Result<(), GitError> {
        // Files that are right keep their times, so that builds stay warm.
        if checkout.is_filled() {
            checkout.refresh().await?;
        }
        self.fill(checkout, patch).await
    }

    async fn fill(&self, checkout: &Checkout, patch: Option<&Patch>) -> Result<(), GitError> {
        if let Some(patch) = patch {
            self.store_patch(patch).await?;
        }
        let tree = patch.map_or(&*self.base, |patch| &patch.tree);
        if checkout.is_filled() && self.has_extras().await? {
            checkout.watch_paths_that_differ(tree).await?;
        }
        checkout.git("read-tree").args(["--reset", "-u", tree]).run().await?;
        self.place_extras(checkout).await
    }

    /// Puts paths back as the base commit has them, or removes them. Call after [`Self::freeze`].
    pub async fn revert<'a>(
        &self,
        checkout: &Checkout,
        paths: impl IntoIterator<Item = &'a [u8]>,
    ) -> Result<(), GitError> {
        let (source, list) =
            (format!("--source={}", self.base), paths.into_iter().collect::<Vec<_>>().join(&0));
        let restore = checkout.git("restore").args([&source, "--staged", "--worktree"]);
        restore.args(["--pathspec-from-file=-", "--pathspec-file-nul"]).input(&list).run().await?;
        self.place_extras(checkout).await
    }

    /// All that differs from the base commit, less ignored files, byproducts, nested repositories,
    /// submodules and the Git LFS files that were fetched.
    pub async fn freeze(&self, checkout: &Checkout, max_bytes: u64) -> Result<Patch, GitError> {
        let tracked = async {
            checkout.refresh().await?;
            checkout
                .git("diff-files")
                .args(["-z", "--raw", "--no-abbrev", "--ignore-submodules=all"])
                .run()
                .await
        };
        let (tracked, untracked) = tokio::try_join!(tracked, checkout.untracked().run())?;
        let (mut gone, mut present) = (Vec::new(), Vec::new());
        let (mut tracked, mut edited) = (fields(&tracked), Vec::new());
        while let Some((header, path)) = tracked.next().zip(tracked.next()) {
            // `:old-mode new-mode old-id new-id status`
            match header.get(1..).unwrap_or_default().split(|&byte| byte == b' ').collect::<Vec<_>>()[..] {
                [old_mode, new_mode, id, _, b"M"] if old_mode == new_mode && old_mode.starts_with(b"100") => {
                    edited.push((path, id))
                }
                [.., b"M"] => present.push(path),
                [.., b"D"] => gone.push(path),
                // A path whose type changed leaves and comes back, unless it has become a folder.
                _ => [&mut gone, &mut present].into_iter().for_each(|list| list.push(path)),
            }
        }
        // Git calls a file modified that was committed with other line endings than its attributes ask for.
        for files in edited.chunks(200) {
            let hash = checkout.git("hash-object").args(["--no-filters", "--"]);
            let ids = hash.args(files.iter().map(|(path, _)| OsStr::from_bytes(path))).run().await?;
            let changed =
                files.iter().zip(ids.split(|&byte| byte == b'\n')).filter(|((_, old), new)| old != new);
            present.extend(changed.map(|((path, _), _)| *path));
        }
        present.extend(fields(&untracked));

        let mut size = 0;
        present.retain(|path| {
            let found = checkout.tree.join(OsStr::from_bytes(path)).symlink_metadata();
            found
                .is_ok_and(|file| (file.is_file() || file.is_symlink()).then(|| size += file.len()).is_some())
        });
        // Changed files may be far larger than their diff, but not without bound.
        let limit = max_bytes.saturating_mul(16);
        if size > limit {
            return Err(GitError::TooLarge { what: "the changed files take", size, limit });
        }
        for (flags, paths) in [(&["--force-remove"][..], gone), (&["--add", "--replace"], present)] {
            if !paths.is_empty() {
                let list = path_list(paths);
                checkout.git("update-index").args(flags).args(["-z", "--stdin"]).input(&list).run().await?;
            }
        }
        self.diff(checkout.git("write-tree").line().await?, max_bytes).await
    }
}

/// An exclude pattern for just this path.
fn pattern(path: &[u8]) -> String {
    let literal = |&byte: &u8| match byte {
        b'*' | b'?' | b'[' | b'\\' | b' ' => format!("\\{}", char::from(byte)),
        b'!'..=b'~' => char::from(byte).to_string(),
        _ => "?".to_owned(),
    };
    format!("/{}", path.iter().map(literal).collect::<String>())
}

impl Checkout {
    /// Patterns for the untracked files that are there now and not ignored: what builds leave behind.
    pub async fn byproducts(&self) -> Result<Vec<String>, GitError> {
        let listing = self.untracked().args(["--directory", "--no-empty-directory"]).run().await?;
        Ok(fields(&listing).take(MAX_BYPRODUCTS).map(pattern).collect())
    }

    /// The outermost folders that hold no tracked file, whether or not they are ignored.
    pub async fn untracked_folders(&self) -> Result<Vec<PathBuf>, GitError> {
        let listing = self.git("ls-files").args(["-z", "--others", "--directory"]).run().await?;
        Ok(fields(&listing).filter_map(|path| path.strip_suffix(b"/")).map(|it| as_path(it).into()).collect())
    }

    /// Keeps untracked files that match these patterns out of every patch.
    pub fn exclude(&mut self, patterns: &[String]) {
        self.excluded.extend_from_slice(patterns);
    }

    /// Lifts whatever [`Self::exclude`] holds against this path.
    pub fn include(&mut self, path: &str) {
        let wanted = pattern(path.as_bytes());
        self.excluded.retain(|held| *held != wanted && !(held.ends_with('/') && wanted.starts_with(held)));
    }

    /// Whether files were ever written to it. A submodule that was fetched after a checkout was made has none.
    pub(super) fn is_filled(&self) -> bool {
        self.index.exists()
    }

    fn untracked(&self) -> Git<'static> {
        let excluded = self.excluded.iter().map(|pattern| format!("--exclude={pattern}"));
        self.git("ls-files").args(["-z", "--others", "--exclude-standard"]).args(excluded)
    }

    /// Lists what the host's index holds. Git has checked that each path stays inside the tree and out of `.git`.
    pub(super) async fn entries(&self) -> Result<Vec<Entry>, GitError> {
        Ok(parse_entries(&self.git("ls-files").args(INDEX_LISTING).run().await?))
    }

    async fn refresh(&self) -> Result<(), GitError> {
        self.git("update-index").args(["-q", "--ignore-submodules", "--refresh"]).run().await.map(drop)
    }

    pub(super) fn git(&self, subcommand: &'static str) -> Git<'static> {
        Git::new(&self.git_dir, subcommand).work_tree(&self.tree).env("GIT_INDEX_FILE", &self.index)
    }
}
