//! Git LFS files: finding their pointers in a commit, and keeping their content on the host.

use std::{
    collections::{BTreeMap, HashSet},
    path::PathBuf,
};

use futures_util::future::BoxFuture;

use super::{
    GitError, Remote, Repository,
    command::path_list,
    entries::{Entry, as_path},
    error::shortfall,
    fetch::ByteBudget,
    lfs_download::{self, LfsObject},
    repository::LfsFile,
};

/// The size that a pointer stays below, by the format's own rule.
const MAX_POINTER_BYTES: u64 = 1024;
/// The most objects to fetch for one repository.
const MAX_LFS_OBJECTS: usize = 5000;

fn parse_pointer(text: &[u8]) -> Option<LfsObject> {
    let mut lines = str::from_utf8(text).ok()?.lines();
    lines.next().filter(|line| *line == "version https://git-lfs.github.com/spec/v1")?;
    let oid = lines.next()?.strip_prefix("oid sha256:")?;
    let size = lines.next()?.strip_prefix("size ")?.parse().ok()?;
    let is_hash = oid.len() == 64 && oid.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    is_hash.then(|| LfsObject { oid: oid.to_owned(), size })
}

impl Repository {
    /// The folder that holds the content of the LFS files that are here.
    pub(super) fn lfs_store(&self) -> PathBuf {
        self.dir.join("lfs")
    }

    /// The LFS files whose content is here, each with the file that holds it.
    pub(super) fn fetched_lfs_files(&self) -> impl Iterator<Item = (&LfsFile, PathBuf)> {
        let files = self.lfs_files.get().into_iter().flatten();
        files
            .map(|file| (file, file.object.path_in(&self.lfs_store())))
            .filter(|(_, content)| content.exists())
    }

    pub(super) async fn all_lfs_files(&self) -> Result<&[LfsFile], GitError> {
        Ok(self.lfs_files.get_or_try_init(|| self.find_lfs_files()).await?)
    }

    async fn find_lfs_files(&self) -> Result<Vec<LfsFile>, GitError> {
        let mut entries: Vec<_> = self.entries().await?.iter().filter(|it| it.is_regular_file()).collect();
        let rules = entries.iter().filter(|entry| as_path(&entry.path).ends_with(".gitattributes"));
        let rules = self.read_blobs(&rules.map(|entry| entry.id.as_str()).collect::<Vec<_>>()).await?;
        if !rules.iter().flatten().any(|text| String::from_utf8_lossy(text).contains("filter=lfs")) {
            return Ok(Vec::new());
        }

        let git = |subcommand| self.git(subcommand).env("GIT_INDEX_FILE", self.dir.join("lfs-index"));
        git("read-tree").args([&*self.base]).run().await?;
        let paths = path_list(entries.iter().map(|entry| &entry.path[..]));
        let filters =
            git("check-attr").args(["--cached", "-z", "--stdin", "filter"]).input(&paths).run().await?;
        // Each path is followed by the attribute's name and its value, which may be empty.
        let filters: Vec<_> = filters.split(|&byte| byte == 0).collect();
        let in_lfs: HashSet<_> =
            filters.chunks_exact(3).filter(|it| it[2] == b"lfs").map(|it| it[0]).collect();
        entries.retain(|entry| in_lfs.contains(&entry.path[..]));

        let ids: String = entries.iter().map(|entry| format!("{}\n", entry.id)).collect();
        let sizes =
            self.git("cat-file").args(["--batch-check=%(objectsize)"]).input(ids.as_bytes()).line().await?;
        let mut sizes = sizes.lines().map(|size| size.parse().unwrap_or(u64::MAX));
        entries.retain(|_| sizes.next().is_some_and(|size| size < MAX_POINTER_BYTES));
        let texts =
            self.read_blobs(&entries.iter().map(|entry| entry.id.as_str()).collect::<Vec<_>>()).await?;
        let file = |(pointer, text): (&Entry, Option<Vec<u8>>)| {
            Some(LfsFile { pointer: pointer.clone(), object: parse_pointer(&text?)? })
        };
        Ok(entries.into_iter().zip(texts).filter_map(file).collect())
    }

    /// Fetches the content that is not here yet, for the submodules too. `prefix` is this repository's place
    /// in a checkout. Returns a sentence for each file that could not be had.
    pub(super) fn fetch_lfs_files<'a>(
        &'a self,
        remote: &'a Remote,
        prefix: &'a str,
        budget: &'a mut ByteBudget,
    ) -> BoxFuture<'a, Result<Vec<String>, GitError>> {
        Box::pin(async move {
            let mut shortfalls = self.fetch_own_lfs_files(remote, prefix, budget).await?;
            for submodule in self.fetched_submodules().await {
                let Some(source) = &submodule.source else { continue };
                let prefix = format!("{prefix}{}/", String::from_utf8_lossy(&submodule.path));
                shortfalls.extend(
                    submodule.repository.fetch_lfs_files(&source.remote(remote), &prefix, budget).await?,
                );
            }
            Ok(shortfalls)
        })
    }

    async fn fetch_own_lfs_files(
        &self,
        remote: &Remote,
        prefix: &str,
        budget: &mut ByteBudget,
    ) -> Result<Vec<String>, GitError> {
        let _turn = self.fetching.lock().await;
        let mut names = BTreeMap::<_, Vec<_>>::new();
        for file in self.all_lfs_files().await? {
            names
                .entry(&file.object)
                .or_default()
                .push(format!("The LFS file {prefix}{}", file.pointer.name()));
        }
        let (store, mut wanted, mut shortfalls) = (self.lfs_store(), Vec::new(), Vec::new());
        for (number, (&object, names)) in names.iter().enumerate() {
            if number >= MAX_LFS_OBJECTS {
                let reason = format!("the limit is {MAX_LFS_OBJECTS} files");
                shortfalls.extend(names.iter().map(|name| shortfall(name, &reason)));
            } else if let Err(error) = budget.take(object.size.saturating_mul(names.len() as u64)) {
                shortfalls.extend(names.iter().map(|name| error.shortfall(name)));
            } else if !object.path_in(&store).exists() {
                wanted.push(object);
            }
        }
        for (object, reason) in lfs_download::download(remote, &wanted, &store).await? {
            shortfalls.extend(names.get(object).into_iter().flatten().map(|name| shortfall(name, &reason)));
        }
        Ok(shortfalls)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_pointer_is_read_with_any_line_ending(oid in "[0-9a-f]{64}", size: u64, end in "\r?\n", last: bool) {
            let lines = ["version https://git-lfs.github.com/spec/v1", &format!("oid sha256:{oid}"), &format!("size {size}")];
            let text = lines.join(&end) + if last { &end } else { "" };
            prop_assert_eq!(parse_pointer(text.as_bytes()), Some(LfsObject { oid, size }));
        }

        #[test]
        fn an_id_that_could_name_another_file_is_no_pointer(oid in "[0-9a-f]{30}[./][0-9a-f./]{33}") {
            let text = format!("version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize 1\n");
            prop_assert_eq!(parse_pointer(text.as_bytes()), None);
        }
    }
}
