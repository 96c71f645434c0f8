//! Merging the base branch into a commit, as a forge does before its CI tests a pull request.

use super::{GitError, Remote, Repository, base_branches::DEPTHS, refs::ORIGIN, repository::commit_tree};
use crate::{Author, CommitSha};

impl Repository {
    /// Returns the fetched head of `branch`, if it has commits that the base commit lacks and merges cleanly.
    pub async fn mergeable_head(&self, branch: &str) -> Result<Option<CommitSha>, GitError> {
        let head = self
            .git("rev-parse")
            .args(["--quiet", "--verify", &format!("{ORIGIN}{branch}")])
            .line_if_any()
            .await?;
        let Some(head) = head.and_then(|head| CommitSha::try_from(head).ok()) else { return Ok(None) };
        let own_tree = self.base_tree().await?;
        Ok(self.merged_tree(&head).await?.filter(|tree| *tree != own_tree).map(|_| head))
    }

    /// Makes the merge with `other` the base commit. The same arguments always give the same commit.
    pub async fn merge(
        self,
        remote: &Remote,
        other: &CommitSha,
        message: &str,
        author: &Author,
        unix_time: i64,
    ) -> Result<Self, GitError> {
        let (refspecs, mut budget) =
            ([self.base_refspec(), format!("{other}:refs/merged-in")], self.budget());
        for depth in DEPTHS {
            self.fetch_to_depth(remote, depth, &refspecs, &mut budget).await?;
            let Some(tree) = self.merged_tree(other).await? else { continue };
            let merge =
                commit_tree(&self.dir, &["-p", &self.base, "-p", other, &tree], message, author, unix_time)
                    .await?;
            self.git("update-ref").args(["refs/base", &merge]).run().await?;
            let mut merged = Self::new(self.dir, merge, self.max_bytes);
            merged.merged_from = Some(self.base);
            return Ok(merged);
        }
        Err(GitError::Failed("merge-tree", format!("{} does not merge with {other}", self.base)))
    }

    /// Git fails on a conflict, and on two commits whose common history is not here.
    async fn merged_tree(&self, other: &CommitSha) -> Result<Option<String>, GitError> {
        match self.git("merge-tree").args(["--write-tree", "--no-messages", &self.base, other]).line().await {
            Err(GitError::Failed(..)) => Ok(None),
            tree => tree.map(Some),
        }
    }
}
