//! Reading a repository's history and source, for a model that has no checkout of it.

use super::{GitError, Repository};

/// The most that one command may print.
const MAX_BYTES: u64 = 8 << 20;
const FILES_SHOWN: usize = 8;

impl Repository {
    /// Lists the base commit and those before it that are younger than so many hours, each with its first files.
    pub async fn recent_commits(&self, hours: u16) -> Result<Vec<String>, GitError> {
        let since = format!("--since={hours} hours ago");
        let log = self.git("log").args([
            "-50",
            &since,
            "--name-only",
            "--format=%x00%cI commit %h by %an: %s",
            &self.base,
            "--",
        ]);
        let describe = |entry: &str| {
            let mut lines = entry.lines().filter(|line| !line.is_empty());
            let (head, files) = (lines.next()?, lines.collect::<Vec<_>>());
            let more = if files.len() > FILES_SHOWN { ", …" } else { "" };
            Some(format!("{head} [{}{more}]", files[..files.len().min(FILES_SHOWN)].join(", ")))
        };
        Ok(String::from_utf8_lossy(&log.at_most(MAX_BYTES).run().await?)
            .split('\0')
            .filter_map(describe)
            .collect())
    }

    /// Shows a commit with its diff, or returns `None` if `id` is not the start of the id of one that is here.
    pub async fn show_commit(&self, id: &str) -> Result<Option<Vec<u8>>, GitError> {
        if id.is_empty() || !id.bytes().all(|digit| digit.is_ascii_hexdigit()) {
            return Ok(None);
        }
        let show = self.git("show").args([
            "--no-ext-diff",
            "--no-textconv",
            "--first-parent",
            "--stat",
            "--patch",
            &format!("{id}^{{commit}}"),
            "--",
        ]);
        match show.at_most(MAX_BYTES).run().await {
            Err(GitError::Failed(..)) => Ok(None),
            shown => shown.map(Some),
        }
    }

    /// Lists the lines of the base commit's text files that hold `text` in any case, as `path:number:line`.
    pub async fn search(&self, text: &str) -> Result<Vec<String>, GitError> {
        let grep = self.git("grep").args(["-nIiF", "-e", text, &self.base, "--"]).at_most(MAX_BYTES);
        let found = grep.line_if_any().await?.unwrap_or_default();
        Ok(found.lines().filter_map(|line| Some(line.split_once(':')?.1.to_owned())).collect())
    }
}
