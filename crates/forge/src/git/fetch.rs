//! Fetching within a limit on bytes. A fetch that fails leaves nothing, and none shortens the history.

use std::{
    collections::{BTreeSet, HashMap},
    fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

use super::{GitError, Remote, Repository, repository::blocking};

/// The bytes that a series of fetches may take between them.
pub(super) struct ByteBudget {
    limit: u64,
    used: u64,
}

impl ByteBudget {
    pub fn new(limit: u64) -> Self {
        Self { limit, used: 0 }
    }

    /// Counts these bytes as used, if they fit.
    pub fn take(&mut self, bytes: u64) -> Result<(), GitError> {
        self.used = self.total_with(bytes)?;
        Ok(())
    }

    /// Counts bytes that are already here, whether or not they fit.
    pub fn count(&mut self, bytes: u64) {
        self.used = self.used.saturating_add(bytes);
    }

    fn total_with(&self, bytes: u64) -> Result<u64, GitError> {
        match self.used.saturating_add(bytes) {
            size if size > self.limit => {
                Err(GitError::TooLarge { what: "the commit takes at least", size, limit: self.limit })
            }
            size => Ok(size),
        }
    }
}

impl Repository {
    pub(super) fn budget(&self) -> ByteBudget {
        ByteBudget::new(self.max_bytes)
    }

    /// The size of all that has been fetched.
    pub(super) fn packed_bytes(&self) -> io::Result<u64> {
        Ok(pack_files(&self.dir)?.values().sum())
    }

    pub(super) fn base_refspec(&self) -> String {
        match &self.merged_from {
            Some(commit) => format!("{commit}:refs/merged"),
            None => format!("{}:refs/base", self.base),
        }
    }

    /// Fetches at least `depth` commits of each ref. Where the history is whole, it stays whole.
    pub(super) async fn fetch_to_depth(
        &self,
        remote: &Remote,
        depth: u32,
        refspecs: &[String],
        budget: &mut ByteBudget,
    ) -> Result<(), GitError> {
        let _turn = self.fetching.lock().await;
        let before = read_shallow(&self.dir)?;
        if before.is_empty() {
            return self.fetch_or_undo(remote, &["--no-tags"], refspecs, budget).await;
        }
        let known = self.git("rev-list").args(["--all"]).line().await?;
        // Beside a ref that is new, git does not deepen one that is up to date. It does deepen a bare source.
        let sources = refspecs.iter().filter_map(|it| Some(it.trim_start_matches('+').split_once(':')?.0));
        let wanted: Vec<_> =
            sources.filter(|it| !it.contains('*')).map(str::to_owned).chain(refspecs.to_vec()).collect();
        self.fetch_or_undo(remote, &["--no-tags", &format!("--depth={depth}")], &wanted, budget).await?;
        // Git also cuts the history at commits whose parents were here already.
        let mut after = read_shallow(&self.dir)?;
        for commit in known.lines().filter(|commit| !before.contains(*commit)) {
            after.remove(commit);
        }
        Ok(write_shallow(&self.dir, &after)?)
    }

    /// Fetches into a repository that stays in use if this fails.
    pub(super) async fn fetch_more(
        &self,
        remote: &Remote,
        flags: &[&str],
        refspecs: &[String],
        budget: &mut ByteBudget,
    ) -> Result<(), GitError> {
        let _turn = self.fetching.lock().await;
        self.fetch_or_undo(remote, flags, refspecs, budget).await
    }

    async fn fetch_or_undo(
        &self,
        remote: &Remote,
        flags: &[&str],
        refspecs: &[String],
        budget: &mut ByteBudget,
    ) -> Result<(), GitError> {
        // From here on, every loose ref is this fetch's.
        self.git("pack-refs").args(["--all"]).run().await?;
        let (dir, shallow, packs) = (self.dir.clone(), read_shallow(&self.dir)?, pack_files(&self.dir)?);
        let fetched = self.fetch(remote, flags, refspecs, budget).await;
        *self.origin_refs.lock().await = None;
        if fetched.is_err() {
            blocking(move || undo_fetch(&dir, &shallow, &packs)).await?;
        }
        fetched
    }

    pub(super) async fn fetch(
        &self,
        remote: &Remote,
        flags: &[&str],
        refspecs: &[String],
        budget: &mut ByteBudget,
    ) -> Result<(), GitError> {
        let fetch =
            self.git("fetch").remote(remote).args(["--quiet", "--no-recurse-submodules", "--no-auto-gc"]);
        let before = self.packed_bytes()?;
        let watch = async {
            loop {
                tokio::time::sleep(Duration::from_millis(250)).await;
                budget.total_with(self.packed_bytes()?.saturating_sub(before))?;
            }
        };
        tokio::select! {
            fetched = fetch.args(flags).args(["--", &remote.url]).args(refspecs).run() => drop(fetched?),
            error = watch => return error,
        }
        budget.take(self.packed_bytes()?.saturating_sub(before))
    }
}

fn undo_fetch(dir: &Path, shallow: &BTreeSet<String>, packs: &HashMap<PathBuf, u64>) -> io::Result<()> {
    for entry in fs::read_dir(dir.join("refs"))? {
        let path = entry?.path();
        if path.is_dir() { fs::remove_dir_all(path)? } else { fs::remove_file(path)? }
    }
    for file in pack_files(dir)?.keys().filter(|file| !packs.contains_key(*file)) {
        remove_if_present(file)?;
    }
    remove_if_present(&dir.join("shallow.lock"))?;
    write_shallow(dir, shallow)
}

/// The files in a git directory's folder of packs, with their sizes.
fn pack_files(dir: &Path) -> io::Result<HashMap<PathBuf, u64>> {
    let sized = |entry: fs::DirEntry| Some((entry.path(), entry.metadata().ok()?.len()));
    Ok(fs::read_dir(dir.join("objects/pack"))?.flatten().filter_map(sized).collect())
}

/// The commits at which a git directory's history is cut off. A whole history has none.
pub(super) fn read_shallow(dir: &Path) -> io::Result<BTreeSet<String>> {
    match fs::read_to_string(dir.join("shallow")) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(BTreeSet::new()),
        text => Ok(text?.lines().map(str::to_owned).collect()),
    }
}

pub(super) fn write_shallow(dir: &Path, commits: &BTreeSet<String>) -> io::Result<()> {
    let (file, draft) = (dir.join("shallow"), dir.join("shallow.new"));
    if commits.is_empty() {
        return remove_if_present(&file);
    }
    fs::write(&draft, commits.iter().map(|commit| format!("{commit}\n")).collect::<String>())?;
    fs::rename(draft, file)
}

fn remove_if_present(file: &Path) -> io::Result<()> {
    match fs::remove_file(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}
