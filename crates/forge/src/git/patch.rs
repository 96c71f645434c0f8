//! A patch: git's own binary diff, with the tree that it must produce.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

use super::{
    GitError, Repository,
    command::{Git, fields, path_list},
    entries::as_path,
    repository::commit_tree,
};
use crate::{Author, CommitSha};

/// The most texts that one search of the commit looks for.
const MAX_SEARCHED_TEXTS: usize = 1000;

/// A change to the base commit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Patch {
    /// The id of the base commit's tree with the diff applied.
    pub tree: String,
    #[serde(serialize_with = "to_base64", deserialize_with = "from_base64")]
    pub diff: Vec<u8>,
}

fn to_base64<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&BASE64_STANDARD.encode(bytes))
}

fn from_base64<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
    BASE64_STANDARD.decode(String::deserialize(deserializer)?).map_err(D::Error::custom)
}

/// What must be the same in another commit for a patch to be carried over to it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fit {
    /// Every file that it touches.
    SameFiles,
    /// The lines that it changes, and those around them.
    SameLines,
}

/// One path that a patch touches. A rename is a deletion and an addition, so both ends are judged.
#[derive(Debug)]
pub struct Change {
    pub path: Vec<u8>,
    /// The content before the change, or `None` where there was no file.
    pub before: Option<Vec<u8>>,
    pub after: Option<Vec<u8>>,
    /// Git's modes, such as `0o100644`. 0 where there is nothing.
    pub mode_before: u32,
    pub mode: u32,
    pub is_submodule: bool,
    /// Lines added and removed. `None` for a binary file.
    pub lines: Option<(u64, u64)>,
}

impl Repository {
    pub(super) async fn diff(&self, tree: String, max_bytes: u64) -> Result<Patch, GitError> {
        let diff = match tree == self.base_tree().await? {
            true => Vec::new(),
            false => self.diff_command(&tree).at_most(max_bytes).run().await?,
        };
        self.patched_trees.lock().await.insert(tree.clone());
        Ok(Patch { diff, tree })
    }

    fn diff_command(&self, tree: &str) -> Git<'static> {
        self.git("diff-tree").args(["-r", "--patch", "--binary", "--full-index", "-M", &self.base, tree])
    }

    /// Returns the patch as UTF-8 that `git apply` takes. One with other bytes becomes a binary diff.
    pub async fn patch_as_text(&self, patch: &Patch) -> Result<String, GitError> {
        if let Ok(text) = str::from_utf8(&patch.diff) {
            return Ok(text.to_owned());
        }
        self.store_patch(patch).await?;
        let all_binary = self.dir.join("all-binary.gitattributes");
        tokio::fs::write(&all_binary, "* -diff\n").await?;
        let diff = self.diff_command(&patch.tree).env("GIT_CONFIG_COUNT", "1");
        let diff = diff.env("GIT_CONFIG_KEY_0", "core.attributesFile").env("GIT_CONFIG_VALUE_0", all_binary);
        Ok(String::from_utf8_lossy(&diff.run().await?).into_owned())
    }

    /// Returns those of `texts`, each of one line, that some file holds in the base commit or with the patch.
    pub async fn find_texts(
        &self,
        mut texts: Vec<String>,
        patch: Option<&Patch>,
    ) -> Result<Vec<String>, GitError> {
        texts.truncate(MAX_SEARCHED_TEXTS);
        if texts.is_empty() {
            return Ok(texts);
        }
        if let Some(patch) = patch {
            self.store_patch(patch).await?;
        }
        let grep = self.git("grep").args(["--text", "--only-matching", "-h", "-F", "-f", "-", &self.base]);
        let grep = grep.args(patch.map(|patch| &patch.tree)).args(["--"]);
        let found = grep.input(texts.join("\n").as_bytes()).line_if_any().await?.unwrap_or_default();
        texts.retain(|text| found.contains(text));
        Ok(texts)
    }

    /// Returns, for each change, the `filter` that `.gitattributes` gives its path once the changes are made.
    /// A person's git passes such a file through a program, such as Git LFS, before it stores it.
    pub async fn filters(&self, changes: &[Change]) -> Result<Vec<Option<String>>, GitError> {
        let holds_attributes = |path: &[u8]| as_path(path).ends_with(".gitattributes");
        let committed = self.entries().await?.iter().map(|entry| &entry.path);
        if !committed.chain(changes.iter().map(|change| &change.path)).any(|path| holds_attributes(path)) {
            return Ok(vec![None; changes.len()]);
        }
        let git = |subcommand| self.git(subcommand).env("GIT_INDEX_FILE", self.dir.join("index-filters"));
        git("read-tree").args([&*self.base]).run().await?;
        for change in changes.iter().filter(|change| holds_attributes(&change.path)) {
            let content = change.after.as_deref().unwrap_or_default();
            let id = self.git("hash-object").args(["-w", "--stdin"]).input(content).line().await?;
            let line = [format!("100644 {id}\t").as_bytes(), &change.path, b"\0"].concat();
            git("update-index").args(["-z", "--index-info"]).input(&line).run().await?;
        }
        let paths = path_list(changes.iter().map(|change| &change.path[..]));
        let check = git("check-attr").args(["--cached", "-z", "--stdin", "filter"]);
        let listing = check.input(&paths).run().await?;
        // Each path is followed by the attribute's name and its value, which may be empty.
        let values = listing.split(|&byte| byte == 0).skip(2).step_by(3).map(String::from_utf8_lossy);
        let is_name = |value: &String| !["", "set", "unset", "unspecified"].contains(&value.as_str());
        Ok(values.map(|value| Some(value.into_owned()).filter(is_name)).collect())
    }

    /// Commits a patch on the base commit. The same patch, message, author and time always give the same commit.
    pub async fn commit(
        &self,
        patch: &Patch,
        message: &str,
        author: &Author,
        unix_time: i64,
    ) -> Result<CommitSha, GitError> {
        self.store_patch(patch).await?;
        commit_tree(&self.dir, &["-p", &self.base, &patch.tree], message, author, unix_time).await
    }

    /// Makes sure that the patch's tree is here, as it is not after a resume.
    pub(super) async fn store_patch(&self, patch: &Patch) -> Result<(), GitError> {
        let mut known = self.patched_trees.lock().await;
        if known.contains(&patch.tree) {
            return Ok(());
        }
        let tree =
            if patch.diff.is_empty() { self.base_tree().await? } else { self.apply(&patch.diff).await? };
        if tree != patch.tree {
            return Err(GitError::Failed("apply", format!("the patch gave tree {tree}, not {}", patch.tree)));
        }
        known.insert(tree);
        Ok(())
    }

    /// Returns another commit's patch as a patch of this one, if it fits.
    pub async fn transplant(&self, patch: &Patch, fit: Fit) -> Result<Option<Patch>, GitError> {
        let made = async { self.diff(self.apply(&patch.diff).await?, patch.diff.len() as u64 * 2).await };
        match made.await {
            // A diff names the full id of each file before and after.
            Ok(own) => Ok(Some(own).filter(|own| fit == Fit::SameLines || own.diff == patch.diff)),
            Err(GitError::Failed("apply", _) | GitError::TooLarge { .. }) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Returns the part of a patch that changes these paths.
    pub async fn part_of(&self, patch: &Patch, paths: &[&[u8]]) -> Result<Patch, GitError> {
        self.store_patch(patch).await?;
        let diff =
            self.diff_command(&patch.tree).args(["--no-renames", "--"]).env("GIT_LITERAL_PATHSPECS", "1");
        let diff = diff.args(paths.iter().map(|path| as_path(path))).run().await?;
        self.diff(self.apply(&diff).await?, u64::from(u32::MAX)).await
    }

    /// Returns the tree that the diff makes of the base commit's.
    async fn apply(&self, diff: &[u8]) -> Result<String, GitError> {
        let git = |subcommand| self.git(subcommand).env("GIT_INDEX_FILE", self.dir.join("index-patch"));
        git("read-tree").args([&*self.base]).run().await?;
        git("apply").args(["--cached", "--whitespace=nowarn"]).input(diff).run().await?;
        git("write-tree").line().await
    }

    /// The base commit's files of these names, `None` for each that is not a file.
    pub async fn read_files(&self, paths: &[impl AsRef<str>]) -> Result<Vec<Option<Vec<u8>>>, GitError> {
        self.read_files_of(&self.base, paths).await
    }

    /// Reads files as [`Self::read_files`] does, with the patch applied if there is one.
    pub async fn read_patched_files(
        &self,
        patch: Option<&Patch>,
        paths: &[impl AsRef<str>],
    ) -> Result<Vec<Option<Vec<u8>>>, GitError> {
        let Some(patch) = patch else { return self.read_files(paths).await };
        self.store_patch(patch).await?;
        self.read_files_of(&patch.tree, paths).await
    }

    /// The content of each of these blobs, `None` for each that is not here.
    pub(super) async fn read_blobs(&self, ids: &[&str]) -> Result<Vec<Option<Vec<u8>>>, GitError> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let batch = self.git("cat-file").args(["--batch=%(objecttype) %(objectsize)"]);
        let batch = batch.input(ids.join("\n").as_bytes()).run().await?;
        let mut rest = &batch[..];
        Ok(ids.iter().map(|_| next_blob(&mut rest).map(<[u8]>::to_vec)).collect())
    }

    pub(super) async fn read_files_of(
        &self,
        commit: &str,
        paths: &[impl AsRef<str>],
    ) -> Result<Vec<Option<Vec<u8>>>, GitError> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let name = |path: &str| format!("{commit}:{}\n", path.replace('\n', ""));
        let names: String = paths.iter().map(|path| name(path.as_ref())).collect();
        let batch = self.git("cat-file").args(["--follow-symlinks", "--batch=%(objecttype) %(objectsize)"]);
        let batch = batch.input(names.as_bytes()).run().await?;
        let mut rest = &batch[..];
        Ok(paths.iter().map(|_| next_blob(&mut rest).map(<[u8]>::to_vec)).collect())
    }

    /// What the patch changes, read from the two trees and not from the text of the diff.
    pub async fn changes(&self, patch: &Patch) -> Result<Vec<Change>, GitError> {
        self.store_patch(patch).await?;
        let listing = self.git("diff-tree").args(["-r", "-z", "--raw", "--numstat", "--no-renames"]);
        let listing = listing.args([&*self.base, &patch.tree]).run().await?;
        let mut fields = fields(&listing).peekable();
        let (mut changes, mut blobs) = (Vec::new(), Vec::new());
        while let Some(header) = fields.next_if(|field| field.starts_with(b":")) {
            // `:old-mode new-mode old-id new-id status`, then the path.
            let header = String::from_utf8_lossy(&header[1..]);
            let words: Vec<_> = header.split(' ').collect();
            let (&[old_mode, new_mode, old_id, new_id, _], Some(path)) = (&words[..], fields.next()) else {
                return Err(GitError::Failed("diff-tree", format!("unexpected line {header:?}")));
            };
            let mut side = |mode, id: &str| {
                let is_file = !matches!(mode, "000000" | "160000");
                is_file.then(|| blobs.push(id.to_owned())).map(|()| Vec::new())
            };
            let (before, after) = (side(old_mode, old_id), side(new_mode, new_id));
            let is_submodule = [old_mode, new_mode].contains(&"160000");
            let [mode_before, mode] =
                [old_mode, new_mode].map(|mode| u32::from_str_radix(mode, 8).unwrap_or(0));
            changes.push(Change {
                path: path.to_vec(),
                before,
                after,
                mode_before,
                mode,
                is_submodule,
                lines: None,
            });
        }
        for (change, counts) in changes.iter_mut().zip(fields) {
            let mut numbers =
                counts.split(|&byte| byte == b'\t').map(|it| str::from_utf8(it).ok()?.parse().ok());
            change.lines = numbers.next().flatten().zip(numbers.next().flatten());
        }

        let blobs = self.read_blobs(&blobs.iter().map(String::as_str).collect::<Vec<_>>()).await?;
        let sides = changes.iter_mut().flat_map(|change| [&mut change.before, &mut change.after]).flatten();
        for (content, blob) in sides.zip(blobs) {
            *content = blob.ok_or_else(|| GitError::Failed("cat-file", "a blob is missing".into()))?;
        }
        Ok(changes)
    }
}

/// Reads a kind, a size, a line feed, that many bytes and a line feed; or a line that says "missing".
fn next_blob<'a>(batch: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (header, rest) = batch.split_at(batch.iter().position(|&byte| byte == b'\n')? + 1);
    *batch = rest;
    let (kind, size) = str::from_utf8(header).ok()?.trim_end().rsplit_once(' ')?;
    let size: usize = size.parse().ok()?;
    *batch = rest.get(size + 1..)?;
    Some(&rest[..size]).filter(|_| kind == "blob")
}
