//! Withdrawing a repair or a fix that is no longer needed, and applying a final outcome at the forge.

use std::time::Duration;

use pitcrew_forge::{CommitSha, PipelineState, Signal};
use pitcrew_queue::Halt;

use super::pass::{FollowUpPass, Next};
use crate::{
    queries::{follow_ups, patches, repairs::Outcome},
    repair::safe_prose,
    stop::Stop,
};

impl FollowUpPass<'_> {
    /// Cancels a repair that is still at work, if its branch has turned green or moved on.
    pub(super) async fn at_unfinished(&self) -> Result<Next, Stop> {
        let (repair, job) = (self.repair, self.client.job);
        if repair.fix_branch.is_some() {
            return Err(publishing());
        }
        let [head] = self.client.heads([&repair.branch]).await?;
        if repair.awaits_rerun && head.as_deref() == Some(&*repair.sha) {
            follow_ups::wake(job.db(), job.lease, repair.id).await?;
            return Ok(Next::AwaitEvent);
        }
        // Until admission notes the mode, the commit may be a trial merge. A continuation is on the fix branch.
        let is_on_head = repair.mode.is_some() && !repair.is_continuation && !repair.is_code_fix;
        let moved = head.as_ref().filter(|head| is_on_head && ***head != repair.sha);
        let moved = moved.map(|head| format!("branch {} has moved on to {}", repair.branch, head.short()));
        let Some(reason) = self.passed_without_fix(head.as_ref()).await?.or(moved) else {
            return Ok(Next::AwaitEvent);
        };
        match follow_ups::cancel_unfinished(job.db(), job.lease, repair.id, &reason).await? {
            true => self.apply_outcome(Outcome::Cancelled, &reason).await,
            false => Err(publishing()),
        }
    }

    /// Returns a reason to withdraw if all that failed has passed on the branch's head, and nothing else there is
    /// red or running.
    pub(super) async fn passed_without_fix(&self, head: Option<&CommitSha>) -> Result<Option<String>, Stop> {
        let repair = self.repair;
        let Some(head) = head.filter(|_| !repair.workflows.is_empty()) else { return Ok(None) };
        let theirs =
            repair.comment_pr.filter(|number| Some(*number) != repair.pull_request).map(i64::cast_unsigned);
        let signals = self.signals(&repair.branch, head, theirs).await?;
        let is_open = |signal: &Signal| {
            signal.pipeline.is_some()
                && matches!(signal.state, PipelineState::Failed | PipelineState::Running)
        };
        let is_green = self.not_passed(&signals).is_none() && !signals.iter().any(is_open);
        Ok(is_green.then(|| format!("{} turned green at {} without this fix", repair.branch, head.short())))
    }

    /// Records a final outcome and then applies it, so that a pull request that we close is never
    /// taken for one that a person closed.
    pub(super) async fn conclude(&self, outcome: Outcome, reason: &str) -> Result<Next, Stop> {
        if outcome == Outcome::Closed && !self.may_write().await? {
            return Ok(Next::AwaitEvent);
        }
        self.advance(outcome, reason).await?;
        self.apply_outcome(outcome, reason).await
    }

    /// Does at the forge what an outcome calls for. It may be repeated.
    pub(super) async fn apply_outcome(&self, outcome: Outcome, reason: &str) -> Result<Next, Stop> {
        let (repair, job) = (self.repair, self.client.job);
        let url = repair.pull_request_url.as_deref().unwrap_or_default();
        match (outcome, repair.pull_request.map(i64::cast_unsigned)) {
            (Outcome::Closed | Outcome::Cancelled, Some(number)) => {
                let why = repair.newer_pull_request.as_ref().filter(|newer| reason.starts_with(*newer));
                let why = why.map_or_else(|| safe_prose(reason), |newer| format!("{newer} takes its place"));
                self.client
                    .try_comment(
                        number,
                        job.id(),
                        &format!("Pitcrew is closing this: {why}. Its branch stays."),
                    )
                    .await?;
                self.client.forge_for_effect().await?.close_pull_request(number).await?;
                self.post_status(&format!("**Pitcrew has withdrawn its fix,** {url}: {why}.")).await?;
            }
            (Outcome::Cancelled, _) => {
                self.post_status(&format!("**Pitcrew stopped:** {}.", safe_prose(reason))).await?
            }
            (Outcome::Merged, _) => {
                self.delete_merged_branch().await?;
                self.post_status(&format!("**Pitcrew's fix is merged:** {url}")).await?;
            }
            (Outcome::Declined, _) => {
                patches::forget(job.db(), job.lease, repair.id).await?;
                self.post_status(&format!("**Pitcrew's fix was closed:** {url}\n\nIt offers no other for this failure unless it is asked.")).await?;
            }
            _ => {}
        }
        Ok(Next::Release)
    }
}

/// Waits for a repair that has begun to publish. It is left to finish, and is then followed as a pull request.
fn publishing() -> Stop {
    Halt::Snooze(Duration::from_secs(2), "waiting for the repair to finish publishing".into()).into()
}
