//! Reading commits, and what changed between two.

use anyhow::{Context, Result};

use super::bare::Bare;

const EMPTY_TREE: &str = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";
const LARGEST_PATCH: usize = 200 * 1024;

pub struct Commit {
    pub sha: String,
    pub tree: String,
    pub parents: Vec<String>,
    pub author_name: String,
    pub author_email: String,
    pub date: String,
    pub message: String,
}

pub struct Change {
    /// Git's letter: A, D, M, R or T.
    pub status: char,
    pub old_path: String,
    pub new_path: String,
    pub old_mode: String,
    pub new_mode: String,
    /// The diff from its first `@@`. It is empty for a binary file or a plain rename, and `None` if it is too
    /// large to show.
    pub hunks: Option<String>,
}

impl Bare {
    pub async fn read_commit(&self, sha: &str) -> Result<Commit> {
        self.commits(&format!("{sha}^!")).await?.pop().context("there is no such commit")
    }

    /// Lists the commits of a range, oldest first.
    pub async fn commits(&self, range: &str) -> Result<Vec<Commit>> {
        let log =
            self.git(&["log", "-z", "--reverse", "--format=%H%n%T%n%P%n%an%n%ae%n%cI%n%B", range]).await?;
        let commit = |text: &str| {
            let mut lines = text.splitn(7, '\n').map(str::to_owned);
            Some(Commit {
                sha: lines.next()?,
                tree: lines.next()?,
                parents: lines.next()?.split_whitespace().map(str::to_owned).collect(),
                author_name: lines.next()?,
                author_email: lines.next()?,
                date: lines.next()?,
                message: lines.next()?,
            })
        };
        Ok(String::from_utf8_lossy(&log).split('\0').filter_map(commit).collect())
    }

    pub async fn merge_base(&self, one: &str, other: &str) -> Option<String> {
        self.line(&["merge-base", one, other]).await.ok()
    }

    /// Against its first parent.
    pub async fn changes_of(&self, commit: &Commit) -> Result<Vec<Change>> {
        self.changes(commit.parents.first().map_or(EMPTY_TREE, String::as_str), &commit.sha).await
    }

    pub async fn changes(&self, from: &str, to: &str) -> Result<Vec<Change>> {
        let output = self.git(&["diff-tree", "-r", "-M", "-z", "--raw", "-p", from, to]).await?;
        let output = String::from_utf8_lossy(&output);
        let (summary, patch) = output.split_once("\0\0").unwrap_or_default();
        let (mut fields, mut patches) = (summary.split('\0'), patch.split("\ndiff --git "));
        let change = || {
            let details: Vec<_> = fields.next()?.strip_prefix(':')?.split(' ').collect();
            let (status, old_path) = (details.get(4)?.chars().next()?, fields.next()?);
            // Git shows a file that changed its type as a deletion and then an addition.
            let patch = patches.nth(usize::from(status == 'T'))?;
            let hunks = patch.find("\n@@").map_or("", |start| patch[start + 1..].trim_end_matches('\n'));
            Some(Change {
                status,
                old_path: old_path.to_owned(),
                new_path: if status == 'R' { fields.next()? } else { old_path }.to_owned(),
                old_mode: details[0].to_owned(),
                new_mode: details[1].to_owned(),
                hunks: (hunks.len() <= LARGEST_PATCH).then(|| hunks.to_owned()),
            })
        };
        Ok(std::iter::from_fn(change).collect())
    }
}
