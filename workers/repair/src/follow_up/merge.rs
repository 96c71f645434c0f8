//! Merging a trusted fix, under `auto_merge`. The merge names the commit that passed the clean room.

use std::time::Duration;

use chrono::Utc;
use pitcrew_forge::{
    CommitSha, ForgeError, Merge, PullRequest,
    git::{GitError, Remote, Repository},
};
use pitcrew_policy::{Mode, Policy};
use pitcrew_queue::Halt;

use super::{
    pass::{FollowUpPass, Next},
    signals::CiState,
};
use crate::{
    queries::{follow_ups, repairs::Outcome},
    stop::Stop,
};

/// How long a forge may take to work out whether it can merge.
const PATIENCE: Duration = Duration::from_secs(3600);

impl FollowUpPass<'_> {
    /// Merges the fix if it may be merged. Returns `None` if it is not the time to.
    pub(super) async fn merge(
        &self,
        pull_request: &PullRequest,
        head: &CommitSha,
        base: Option<&CommitSha>,
        ci_state: &CiState,
    ) -> Result<Option<Next>, Stop> {
        let is_green = matches!(ci_state, CiState::Green);
        let may_skip_ci = self.client.context.rules.merge_without_ci && self.repair.trusted;
        if matches!(ci_state, CiState::Red(_)) || !(is_green || may_skip_ci) {
            return Ok(None);
        } else if self.repair.is_queued {
            // If the queue or a person has taken it out, that stands.
            return Ok(self.repair.newer_pull_request.is_none().then_some(Next::AwaitEvent));
        }
        // Read again, since people change their minds while CI runs.
        let Some(policy) = self.policy_that_merges().await? else { return Ok(None) };
        if !is_green && policy.auto_merge.require_successful_pipeline {
            return Ok(None);
        }
        let (url, ci) = (&pull_request.url, if is_green { "CI is green" } else { "the policy needs no CI" });
        let obstacle = match self.objection(&policy, pull_request, base).await? {
            Some(objection) => objection,
            None => match self.client.forge_for_effect().await?.merge(pull_request.number, head).await {
                Ok(Merge::Merged) => {
                    return self
                        .conclude(Outcome::Merged, &format!("merged {url} at {}: {ci}", head.short()))
                        .await
                        .map(Some);
                }
                Ok(Merge::Queued) => {
                    let (job, outcome) =
                        (self.client.job, if is_green { Outcome::Verified } else { Outcome::Published });
                    self.post_status(&format!("**Pitcrew's fix is in the merge queue:** {url}")).await?;
                    self.advance(outcome, &format!("{ci} on {url}, which has joined the merge queue"))
                        .await?;
                    follow_ups::note_queued(job.db(), job.lease, self.repair.id).await?;
                    return Ok(Some(Next::AwaitEvent));
                }
                Ok(Merge::Moved) => return Ok(Some(Next::AwaitEvent)),
                Ok(Merge::NotYet) => {
                    let began =
                        self.client.job.step("merge begun", async { Ok::<_, Stop>(Utc::now()) }).await?;
                    let waited = (Utc::now() - began).to_std().unwrap_or_default();
                    if waited < PATIENCE {
                        let wait = (waited / 4).clamp(Duration::from_secs(1), Duration::from_secs(60));
                        return Err(
                            Halt::Snooze(wait, "waiting for the forge to allow the merge".into()).into()
                        );
                    }
                    "the forge did not get ready to merge".into()
                }
                Ok(Merge::Blocked(said)) | Err(ForgeError::Refused(said)) => said,
                Err(error) => return Err(error.into()),
            },
        };
        if self.repair.newer_pull_request.is_some() {
            return Ok(None);
        }
        self.post_status(&format!(
            "**Pitcrew has a fix,** which a person must merge: {url}\n\n{}",
            self.client.for_author(&obstacle)
        ))
        .await?;
        let outcome = if is_green { Outcome::Verified } else { Outcome::Published };
        self.advance(outcome, &format!("{ci} on {url}, but a person must merge it: {obstacle}")).await?;
        Ok(Some(Next::AwaitEvent))
    }

    /// Deletes the fix branch under a lease on the merged commit, so that a commit pushed since then is not
    /// lost.
    pub(super) async fn delete_merged_branch(&self) -> Result<(), Stop> {
        let repair = self.repair;
        let (Some(branch), Some(Ok(sha))) =
            (&repair.fix_branch, repair.fix_sha.clone().map(CommitSha::try_from))
        else {
            return Ok(());
        };
        if repair.mode.as_deref() != Some(Mode::AutoMerge.name())
            || self.policy_that_merges().await?.is_none_or(|policy| !policy.auto_merge.delete_source_branch)
        {
            return Ok(());
        }
        let (folder, sha) = (&self.client.context.folder.for_job(self.client.job.lease), &sha);
        let delete = |remote: Remote| async move {
            match remote.delete(&folder.join("git")?, branch, sha).await {
                // A rule of the repository's keeps it.
                Err(GitError::Rejected(_)) => Ok(()),
                deleted => deleted.map(drop),
            }
        };
        self.client.push(delete).await
    }

    async fn policy_that_merges(&self) -> Result<Option<Policy>, Stop> {
        match self.client.policy(false).await {
            Err(Stop::End(_)) => Ok(None),
            policy => Ok(Some(policy?)
                .filter(|it| it.mode == Mode::AutoMerge && it.allows_branch(&self.repair.branch))),
        }
    }

    async fn objection(
        &self,
        policy: &Policy,
        pull_request: &PullRequest,
        base: Option<&CommitSha>,
    ) -> Result<Option<String>, Stop> {
        let repair = self.repair;
        let mut labels = pull_request.labels.clone();
        if let Some(comment_pr) =
            repair.comment_pr.map(i64::cast_unsigned).filter(|number| *number != pull_request.number)
        {
            labels.extend(self.client.forge().await?.pull_request(comment_pr).await?.labels);
        }
        Ok(if let Some(label) = policy.skip_label(&labels) {
            Some(format!("someone added the label {label}"))
        } else if pull_request.draft {
            Some("someone made it a draft".into())
        } else if pull_request.base != repair.branch {
            Some(format!("someone changed its target to {}", pull_request.base))
        } else if base.is_none_or(|head| **head != repair.sha) && !self.branch_has_grown(policy).await? {
            Some(format!(
                "{} was rewritten, and a merge would bring back the commits that it dropped",
                repair.branch
            ))
        } else {
            None
        })
    }

    /// Whether the failing commit is still in its branch's history.
    async fn branch_has_grown(&self, policy: &Policy) -> Result<bool, Stop> {
        let Ok(sha) = CommitSha::try_from(self.repair.sha.clone()) else { return Ok(false) };
        let (folder, sha) = (&self.client.context.folder.for_job(self.client.job.lease), &sha);
        let look = |remote: Remote| async move {
            let staged = Repository::stage(
                folder.join("git")?,
                &remote,
                sha.clone(),
                false,
                policy.max_snapshot_bytes,
            )
            .await?;
            staged.children_on(&remote, &self.repair.branch).await
        };
        Ok(!self.client.with_remote(look).await?.is_empty())
    }
}
