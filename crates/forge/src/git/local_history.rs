//! Copying the history of a person's own repository, newest first, as far as the limit allows.
//!
//! Only what `HEAD`, the tags and `origin`'s branches reach is copied. Stashes, other branches and files
//! that were once staged may hold secrets, and the copy is shown to a sandbox.

use std::{
    collections::{BTreeSet, HashMap},
    fs,
    path::{Path, PathBuf},
};

use super::{
    GitError, Repository,
    fetch::{read_shallow, write_shallow},
    own_git::{own_git, own_line},
    refs::{ORIGIN, TAGS, packed},
};
use crate::CommitSha;

const MAX_COMMITS: usize = 20_000;

/// The repository of which a person's folder is the root.
pub(super) struct OwnRepository {
    pub head: CommitSha,
    /// The git directory that holds its objects, which its worktrees share.
    common_dir: PathBuf,
}

impl OwnRepository {
    /// Opens the repository, if `folder` is the root of one that has a commit.
    pub async fn at(folder: &Path) -> Option<Self> {
        let questions = ["rev-parse", "--is-inside-work-tree", "--show-prefix", "--git-common-dir", "HEAD"];
        match own_line(folder, &questions).await?.lines().collect::<Vec<_>>()[..] {
            ["true", "", dir, head] => Some(Self {
                head: head.to_owned().try_into().ok()?,
                common_dir: folder.join(dir).canonicalize().ok()?,
            }),
            _ => None,
        }
    }
}

/// A tag, or a branch of `origin`.
struct OwnRef {
    name: String,
    id: String,
    commit: String,
}

/// The objects to copy.
#[derive(Default)]
struct Selection {
    /// The ids of the selected objects, a line for each.
    objects: String,
    /// The parents of each commit among them, with spaces between.
    commits: HashMap<String, String>,
}

impl Repository {
    /// Copies the base commit, which is `own`'s head, with its history, tags and `origin`'s branches. Returns
    /// false, and copies nothing, if that would show a `private` path or the head cannot be copied.
    pub(super) async fn copy_history(
        &self,
        folder: &Path,
        own: &OwnRepository,
        private: &[PathBuf],
    ) -> Result<bool, GitError> {
        // The host's git reads their objects, so that none of their settings applies.
        let alternates = self.objects().join("info/alternates");
        fs::write(&alternates, own.common_dir.join("objects").as_os_str().as_encoded_bytes())?;
        write_shallow(&self.dir, &read_shallow(&own.common_dir)?)?;
        let copied = match self.copy_from_alternate(folder, private).await {
            // A repository that is damaged still has its files.
            Err(GitError::Failed(..) | GitError::TooLarge { .. }) => Ok(false),
            copied => copied,
        };
        fs::remove_file(alternates)?;
        if !matches!(copied, Ok(true)) {
            write_shallow(&self.dir, &BTreeSet::new())?;
            fs::write(self.dir.join("packed-refs"), "")?;
        }
        copied
    }

    async fn copy_from_alternate(&self, folder: &Path, private: &[PathBuf]) -> Result<bool, GitError> {
        let refs = self.own_refs(folder).await?;
        let head = format!("{}\n", self.base);
        let tips: String = refs.iter().map(|it| format!("{}\n", it.commit)).chain([head.clone()]).collect();
        let (selection, shows_private) =
            tokio::join!(self.select(&tips, MAX_COMMITS), self.ever_held(&tips, folder, private));
        if shows_private? {
            return Ok(false);
        }
        // Newer branches may have used up the limit, and old commits may be unreadable.
        let has_head = |selection: &Selection| selection.commits.contains_key(&*self.base);
        let mut selection = selection.unwrap_or_default();
        for count in [MAX_COMMITS, 1] {
            if !has_head(&selection) {
                selection = self.select(&head, count).await.unwrap_or_default();
            }
        }
        if !has_head(&selection) {
            return Ok(false);
        }
        let Selection { objects, commits } = selection;
        let kept = refs.into_iter().filter(|it| commits.contains_key(&it.commit));
        fs::write(self.dir.join("packed-refs"), packed(&kept.map(|it| (it.name, it.id)).collect()))?;
        // Deltas that exist are kept, and no time goes into finding more.
        let pack = self.git("pack-objects").args(["--window=0", "--delta-base-offset", "--compression=1"]);
        let pack = pack.args(["--quiet", "--include-tag"]).args([self.objects().join("pack/pack")]);
        pack.input(objects.as_bytes()).run().await?;

        let mut cuts = read_shallow(&self.dir)?;
        cuts.retain(|commit| commits.contains_key(commit));
        let lacks_parent = |parents: &str| parents.split_whitespace().any(|it| !commits.contains_key(it));
        cuts.extend(commits.iter().filter(|(_, parents)| lacks_parent(parents)).map(|(id, _)| id.clone()));
        write_shallow(&self.dir, &cuts)?;
        Ok(true)
    }

    /// The newest commits that `tips` reach, each with all of its files that are there, within the limit.
    async fn select(&self, tips: &str, max_commits: usize) -> Result<Selection, GitError> {
        let list =
            self.git("rev-list").args(["--objects", "--in-commit-order", "--no-object-names", "--parents"]);
        let list = list.args(["--missing=allow-any", &format!("--max-count={max_commits}"), "--stdin"]);
        let list = list.input(tips.as_bytes()).run().await?;
        let format = "--batch-check=%(objecttype) %(objectsize:disk) %(objectname) %(rest)";
        let sized = self.git("cat-file").args(["--buffer", format]).input(&list).line().await?;

        let (mut selection, mut size) = (Selection::default(), 0_u64);
        // The commit whose files are being added, and where its objects start.
        let mut open = ("", 0);
        for line in sized.lines() {
            let mut words = line.splitn(4, ' ');
            let (Some(kind), Some(bytes), Some(id)) = (words.next(), words.next(), words.next()) else {
                continue;
            };
            if kind == "commit" {
                open = (id, selection.objects.len());
                selection.commits.insert(id.to_owned(), words.next().unwrap_or_default().to_owned());
            }
            size = size.saturating_add(bytes.parse().unwrap_or(0));
            if size > self.max_bytes {
                selection.commits.remove(open.0);
                selection.objects.truncate(open.1);
                break;
            }
            selection.objects.extend([id, "\n"]);
        }
        Ok(selection)
    }

    /// Whether any commit that `tips` reach holds something at or below a `private` path.
    async fn ever_held(&self, tips: &str, folder: &Path, private: &[PathBuf]) -> Result<bool, GitError> {
        if private.iter().any(|path| folder.starts_with(path)) {
            return Ok(true);
        }
        let paths: Vec<_> = private.iter().filter_map(|path| path.strip_prefix(folder).ok()).collect();
        if paths.is_empty() {
            return Ok(false);
        }
        let search =
            self.git("rev-list").args(["--max-count=1", "--full-history", "--stdin", "--"]).args(paths);
        Ok(!search.input(tips.as_bytes()).line().await?.is_empty())
    }

    /// The folder's tags and branches of `origin` that lead to a commit.
    async fn own_refs(&self, folder: &Path) -> Result<Vec<OwnRef>, GitError> {
        let format = "--format=%(objectname)^{commit} %(objectname) %(refname)";
        let list = own_git(folder, &["for-each-ref", format, ORIGIN, TAGS]).await.unwrap_or_default();
        let peeled =
            self.git("cat-file").args(["--batch-check=%(objectname) %(rest)"]).input(&list).line().await?;
        let parse = |line: &str| match line.split(' ').collect::<Vec<_>>()[..] {
            [commit, id, name] if name.strip_prefix(ORIGIN) != Some("HEAD") => {
                Some(OwnRef { name: name.to_owned(), id: id.to_owned(), commit: commit.to_owned() })
            }
            _ => None,
        };
        Ok(peeled.lines().filter_map(parse).collect())
    }
}
