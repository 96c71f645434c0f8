//! The branches that a job compares its commit with, and enough history to find where the two part.

use std::sync::atomic::Ordering;

use super::{
    GitError, Remote, Repository,
    fetch::read_shallow,
    refs::{HEADS, ORIGIN, default_refspec, is_git_branch},
    repository::commit_id,
};
use crate::CommitSha;

/// How many commits deep each try looks for the merge base. The first brings the commit's parent.
pub(super) const DEPTHS: [u32; 4] = [2, 32, 256, 2048];
const MAX_BRANCHES: usize = 16;

impl Repository {
    /// Fetches these branches, so that a checkout has them as `origin/NAME`: a pull request's base first, and
    /// the default branch last. Missing ones are passed over, and so is what is too large to fetch.
    ///
    /// Returns the merge base with the first. If the commit is on that branch itself, a checkout sees the
    /// branch end there, as CI did, and the commit's parent is returned.
    pub async fn fetch_base_branches(
        &self,
        remote: &Remote,
        branches: &[&str],
    ) -> Result<Option<CommitSha>, GitError> {
        let named: Vec<_> =
            branches.iter().copied().filter(|it| is_git_branch(it)).take(MAX_BRANCHES).collect();
        let heads = if named.is_empty() { Vec::new() } else { remote.heads_of(&named).await? };
        let found: Vec<_> =
            named.into_iter().zip(heads).filter_map(|(name, head)| Some((name, head?))).collect();
        let mut refspecs = vec![self.base_refspec()];
        refspecs.extend(found.iter().map(|(name, _)| format!("+{HEADS}{name}:{ORIGIN}{name}")));
        let has_default = found.last().is_some_and(|(name, _)| Some(name) == branches.last());
        refspecs.extend(has_default.then(default_refspec));
        let target = found.first().map(|(name, _)| format!("{ORIGIN}{name}"));

        // Only a commit that is the branch's own head is likely to do with its parent.
        let needs_more = found.first().is_some_and(|(_, head)| *head != self.base);
        let (mut budget, mut merge_base) = (self.budget(), None);
        let start = usize::from(needs_more);
        let (first, mut deeper) = (DEPTHS[start], &DEPTHS[start + 1..]);
        let mut fetched = self.fetch_to_depth(remote, first, &refspecs, &mut budget).await;
        if needs_more && matches!(fetched, Err(GitError::TooLarge { .. })) {
            (fetched, deeper) = (self.fetch_to_depth(remote, DEPTHS[0], &refspecs, &mut budget).await, &[]);
        }
        loop {
            match fetched {
                Err(GitError::TooLarge { .. } | GitError::CommitGone(_)) => break,
                fetched => fetched?,
            }
            let Some(target) = &target else { break };
            self.has_default_head.fetch_or(has_default, Ordering::Relaxed);
            *self.default_branch.lock().await = found.last().map(|(name, _)| (*name).to_owned());
            let has_all_commits;
            (merge_base, has_all_commits) = tokio::try_join!(
                self.git("merge-base").args([&*self.base, target]).line_if_any(),
                self.has_all_commits_since(target)
            )?;
            if has_all_commits && (merge_base.is_some() || self.is_whole()?) {
                break;
            }
            let Some(&depth) = deeper.split_off_first() else { break };
            // Only the commit and the first branch go deeper.
            fetched = self.fetch_to_depth(remote, depth, &refspecs[..2], &mut budget).await;
        }
        if let Some(target) = target.filter(|_| merge_base.as_deref() == Some(&self.base)) {
            self.git("update-ref").args([&target, &*self.base]).run().await?;
            *self.origin_refs.lock().await = None;
            let parent = format!("{}^", self.base);
            merge_base = self.git("rev-parse").args(["--quiet", "--verify", &parent]).line_if_any().await?;
        }
        merge_base.map(|id| commit_id("merge-base", id)).transpose()
    }

    /// Whether the history from the base commit back to `target` is nowhere cut off.
    async fn has_all_commits_since(&self, target: &str) -> Result<bool, GitError> {
        let own = self.git("rev-list").args([&*self.base, "--not", target, "--"]).line().await?;
        let cuts = read_shallow(&self.dir)?;
        Ok(!own.lines().any(|commit| cuts.contains(commit)))
    }

    /// Whether every commit here has all of its history.
    pub(super) fn is_whole(&self) -> Result<bool, GitError> {
        Ok(read_shallow(&self.dir)?.is_empty())
    }
}
