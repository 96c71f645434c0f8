//! A person's own folder as a base commit, uncommitted changes included. Only [`Repository::apply_to`] writes there.

use crate::Author;
use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use futures_util::future::BoxFuture;

use super::{
    GitError, Patch, Repository,
    command::{Git, fields, path_list},
    credential_files::is_credential_file,
    entries::{Entry, INDEX_LISTING, SUBMODULE_MODE, as_path, parse_entries},
    local_history::OwnRepository,
    own_git::{own_default_branch, own_git},
    repository::{blocking, commit_tree, init},
    submodules::{MAX_NESTING, MAX_SUBMODULES, submodule_dir},
    tree_files,
};

/// What a snapshot takes from a folder.
#[derive(Default)]
struct Listing {
    /// The size of each file and symbolic link, by its path.
    files: BTreeMap<Vec<u8>, u64>,
    submodules: Vec<Entry>,
}

impl Repository {
    /// Copies the files of `folder` that git does not ignore into a new directory. It need not be a repository.
    /// What is at or below a `private` path stays out, and a file such as `.env` comes only as it was committed.
    ///
    /// At the root of a repository, the base commit is its head, or a child of that with what is uncommitted.
    /// The history comes too, unless it holds a `private` path.
    pub async fn snapshot(
        dir: PathBuf,
        folder: &Path,
        private: &[PathBuf],
        max_bytes: u64,
    ) -> Result<Self, GitError> {
        Self::snapshot_at_level(dir, folder, private, max_bytes, 0).await
    }

    fn snapshot_at_level<'a>(
        dir: PathBuf,
        folder: &'a Path,
        private: &'a [PathBuf],
        max_bytes: u64,
        level: usize,
    ) -> BoxFuture<'a, Result<Self, GitError>> {
        Box::pin(async move {
            let own = OwnRepository::at(folder).await;
            init(&dir, own.as_ref().map_or("", |own| &own.head)).await?;
            let git = |subcommand| Git::new(&dir, subcommand).work_tree(folder);
            let mut listing = list_folder(&dir, folder, private).await?;

            let mut head = None;
            if let Some(own) = own {
                let repository = Self::new(dir.clone(), own.head.clone(), max_bytes);
                head = repository.copy_history(folder, &own, private).await?.then_some(repository);
            }
            if let Some(head) = &head {
                let pointers = head.keep_lfs_content(folder, &listing).await?;
                let entries = head.entries().await?;
                let gone =
                    entries.iter().map(|it| &it.path[..]).filter(|path| !listing.files.contains_key(*path));
                let gone = path_list(gone);
                git("read-tree").args([&*head.base]).run().await?;
                git("update-index").args(["--force-remove", "-z", "--stdin"]).input(&gone).run().await?;
                listing.files.retain(|path, _| !pointers.contains(path));
            }

            let withheld = stage_credential_files(&dir, folder, &mut listing).await?;

            // The policy's limit is for packed files, and source packs to about a quarter.
            let (size, limit) = (listing.files.values().sum(), max_bytes.saturating_mul(4));
            if size > limit {
                return Err(GitError::TooLarge {
                    what: "the files that git does not ignore take",
                    size,
                    limit,
                });
            }
            let files = path_list(listing.files.keys().map(Vec::as_slice));
            git("update-index").args(["--add", "--replace", "-z", "--stdin"]).input(&files).run().await?;

            let mut submodules = Vec::new();
            for (number, link) in listing.submodules.into_iter().enumerate() {
                let (inner, mut commit) = (folder.join(as_path(&link.path)), link.id);
                if number < MAX_SUBMODULES && level < MAX_NESTING && inner.join(".git").exists() {
                    let inner_dir = submodule_dir(&dir, number);
                    let copy =
                        Self::snapshot_at_level(inner_dir, &inner, private, max_bytes, level + 1).await?;
                    commit = copy.base.to_string();
                    submodules.push((number, link.path.clone(), copy));
                }
                let line = [format!("{SUBMODULE_MODE} {commit}\t").as_bytes(), &link.path, b"\0"].concat();
                git("update-index").args(["-z", "--index-info"]).input(&line).run().await?;
            }

            let tree = git("write-tree").line().await?;
            let (message, now) = ("The working tree\n", chrono::Utc::now().timestamp());
            let base = match head {
                Some(head) if head.base_tree().await? == tree => head.base.clone(),
                Some(ref head) => {
                    commit_tree(&dir, &["-p", &head.base, &tree], message, &Author::default(), now).await?
                }
                None => commit_tree(&dir, &[&tree], message, &Author::default(), now).await?,
            };
            let mut repository = Self::new(dir, base, max_bytes);
            repository.withheld = withheld;
            *repository.default_branch.get_mut() = own_default_branch(folder).await;
            if repository.lfs_store().exists() {
                repository.all_lfs_files().await?;
            }
            for (number, path, copy) in submodules {
                let submodule = repository.attach(number, path, None, copy)?;
                repository.submodules.get_mut().push(submodule);
            }
            Ok(repository)
        })
    }

    /// The uncommitted files that a snapshot left out because they may hold credentials.
    pub fn withheld_files(&self) -> &[String] {
        &self.withheld
    }

    /// Stores the content of the base commit's LFS files that `folder` holds unchanged, and returns their paths.
    async fn keep_lfs_content(
        &self,
        folder: &Path,
        listing: &Listing,
    ) -> Result<BTreeSet<Vec<u8>>, GitError> {
        let (mut paths, mut budget) = (BTreeSet::new(), self.budget());
        for file in
            self.all_lfs_files().await?.iter().filter(|it| listing.files.contains_key(&it.pointer.path))
        {
            let (source, store) = (folder.join(as_path(&file.pointer.path)), self.lfs_store());
            let (size, hash, target) =
                (file.object.size, file.object.oid.clone(), file.object.path_in(&store));
            // Past the limit, a checkout has the pointer alone.
            let fits = budget.take(size).is_ok();
            let keep = move || {
                let is_unchanged = tree_files::holds(&source, size, &hash);
                if is_unchanged && fits && !target.exists() {
                    fs::create_dir_all(store)?;
                    fs::copy(source, target)?;
                }
                Ok(is_unchanged)
            };
            if blocking(keep).await? {
                paths.insert(file.pointer.path.clone());
            }
        }
        Ok(paths)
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

/// Takes the files that may hold credentials out of the listing, and stages those that are committed as the
/// head has them. Returns the paths of the others.
async fn stage_credential_files(
    dir: &Path,
    folder: &Path,
    listing: &mut Listing,
) -> Result<Vec<String>, GitError> {
    let mut paths: BTreeSet<_> = listing.files.keys().filter(|it| is_credential_file(it)).cloned().collect();
    if paths.is_empty() {
        return Ok(Vec::new());
    }
    listing.files.retain(|path, _| !paths.contains(path));
    let committed = own_git(folder, &["ls-tree", "-r", "-z", "HEAD"]).await.unwrap_or_default();
    let mut lines = Vec::new();
    for entry in parse_entries(&committed) {
        if paths.contains(&entry.path)
            && let Some(content) = own_git(folder, &["cat-file", "blob", &entry.id]).await
        {
            let id = Git::new(dir, "hash-object").args(["-w", "--stdin"]).input(&content).line().await?;
            lines.extend([format!("{} {id}\t", entry.mode).as_bytes(), &entry.path, b"\0"].concat());
            paths.remove(&entry.path);
        }
    }
    Git::new(dir, "update-index").work_tree(folder).args(["-z", "--index-info"]).input(&lines).run().await?;
    Ok(paths.iter().map(|path| String::from_utf8_lossy(path).into_owned()).collect())
}

/// Lists what is tracked or not ignored. In a repository, the person's own settings say what is ignored.
async fn list_folder(dir: &Path, folder: &Path, private: &[PathBuf]) -> Result<Listing, GitError> {
    let tracked = own_git(folder, &[&["ls-files"][..], &INDEX_LISTING].concat()).await.unwrap_or_default();
    let (tracked, flags) = (parse_entries(&tracked), ["-z", "--others", "--exclude-standard"]);
    let mut untracked = own_git(folder, &[&["ls-files"][..], &flags].concat()).await.unwrap_or_default();
    // The folder is in no repository, or in one that ignores all of it.
    if tracked.is_empty() && untracked.is_empty() {
        untracked = Git::new(dir, "ls-files").work_tree(folder).args(flags).run().await?;
    }
    let look_at = |path: &[u8]| {
        let full = folder.join(as_path(path));
        full.symlink_metadata().ok().filter(|_| !private.iter().any(|it| full.starts_with(it)))
    };
    let mut listing = Listing::default();
    for path in tracked.iter().map(|entry| &entry.path[..]).chain(fields(&untracked)) {
        if let Some(file) = look_at(path).filter(|file| file.is_file() || file.is_symlink()) {
            listing.files.insert(path.to_vec(), file.len());
        }
    }
    let is_submodule =
        |entry: &Entry| entry.is_submodule() && look_at(&entry.path).is_some_and(|it| it.is_dir());
    listing.submodules = tracked.into_iter().filter(is_submodule).collect();
    Ok(listing)
}
