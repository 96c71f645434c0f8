//! Writing blobs, trees and commits without moving a ref.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use bytes::Bytes;

use super::{
    bare::{self, Bare},
    conventions::random_hex,
};

/// Every file of a tree, by path.
pub type Files = BTreeMap<String, Blob>;

#[derive(Clone)]
pub struct Blob {
    pub mode: String,
    pub sha: String,
}

pub fn is_sha(text: &str) -> bool {
    text.len() == 40 && text.bytes().all(|digit| digit.is_ascii_hexdigit())
}

pub fn is_path(path: &str) -> bool {
    let forbidden = |part: &str| matches!(part.to_lowercase().as_str(), "" | "." | ".." | ".git");
    !path.contains('\0') && !path.split('/').any(forbidden)
}

impl Bare {
    pub async fn write_blob(&self, content: Vec<u8>) -> Result<String> {
        bare::line(self.command(&["hash-object", "-w", "--stdin"]), content.into()).await
    }

    pub async fn files(&self, tree: &str) -> Result<Files> {
        let listing = self.git(&["ls-tree", "-r", "-z", "--end-of-options", tree]).await?;
        let file = |line: &str| {
            let (details, path) = line.split_once('\t')?;
            let [mode, _, sha] = *details.split(' ').collect::<Vec<_>>() else { return None };
            Some((path.to_owned(), Blob { mode: mode.to_owned(), sha: sha.to_owned() }))
        };
        Ok(String::from_utf8_lossy(&listing).split('\0').filter_map(file).collect())
    }

    pub async fn write_tree(&self, files: &Files) -> Result<String> {
        let index = self.dir.join(format!("index-{}", random_hex::<8>()));
        let with_index = |args| {
            let mut command = self.command(args);
            command.env("GIT_INDEX_FILE", &index);
            command
        };
        let entries: String =
            files.iter().map(|(path, it)| format!("{} {}\t{path}\0", it.mode, it.sha)).collect();
        bare::run(with_index(&["update-index", "-z", "--index-info"]), entries.into()).await?;
        bare::line(with_index(&["write-tree"]), Bytes::new()).await
    }

    /// Dated anew each time, so that the same request twice gives two commits.
    pub async fn write_commit(
        &self,
        tree: &str,
        parents: &[&str],
        message: &str,
        author: (&str, &str),
    ) -> Result<String> {
        ensure!(is_sha(tree) && parents.iter().all(|parent| is_sha(parent)), "not an object's full name");
        let mut command = self.command(&["commit-tree", tree]);
        command.args(parents.iter().flat_map(|parent| ["-p", parent]));
        command.envs([("GIT_AUTHOR_NAME", author.0), ("GIT_AUTHOR_EMAIL", author.1)]);
        let date = format!("{} +0000", bare::commit_time());
        command.envs([("GIT_AUTHOR_DATE", &date), ("GIT_COMMITTER_DATE", &date)]);
        bare::line(command, message.to_owned().into()).await
    }

    /// The tree that merging two commits gives; none if they conflict.
    pub async fn merged_tree(&self, target: &str, source: &str) -> Option<String> {
        self.line(&["merge-tree", "--write-tree", target, source]).await.ok()
    }
}
