//! Tidying up after a repair whose job died or was cancelled, perhaps while its pull request was being opened.

use std::time::Duration;

use pitcrew_forge::PullRequest;
use pitcrew_queue::Halt;

use super::pass::{FollowUpPass, Next};
use crate::{
    queries::{follow_ups, repairs::Outcome},
    stop::Stop,
};

/// How long after a cancel the forge may still act on a request that was on its way.
const LATE_EFFECTS: Duration = Duration::from_secs(120);
/// How long a dead repair is followed in case its branch turns green. The board shows it no longer than that.
const SHOWN_FOR: Duration = Duration::from_secs(7 * 24 * 3600);

impl FollowUpPass<'_> {
    /// Tells the author that the repair has stopped, and records a pull request that it did not live to record.
    pub(super) async fn at_dead_job(&self) -> Result<Next, Stop> {
        let (repair, job) = (self.repair, self.client.job);
        let waited = Duration::from_secs_f64(repair.seconds_since_end.max(0.0));
        let may_lose_its_point = !repair.job_was_cancelled && repair.fix_branch.is_none();
        if may_lose_its_point && let Some(reason) = self.why_it_no_longer_matters().await? {
            return match follow_ups::cancel_unfinished(job.db(), job.lease, repair.id, &reason).await? {
                true => self.apply_outcome(Outcome::Cancelled, &reason).await,
                false => Ok(Next::AwaitEvent),
            };
        }
        let cause = self.client.for_author(repair.job_ended_with.as_deref().unwrap_or_default());
        let message =
            format!("**Pitcrew stopped,** and its operator can resume repair {}: {cause}", repair.id);
        job.step("comment", self.post_status(&message)).await?;

        if may_lose_its_point {
            return Ok(if waited < SHOWN_FOR { Next::AwaitEvent } else { Next::Release });
        }
        // The pull requests from any other branch are not this repair's own.
        let own_branch =
            repair.fix_branch.as_ref().filter(|it| !repair.is_continuation && **it != repair.branch);
        let Some(branch) = own_branch else { return Ok(Next::Release) };
        let found = self.client.forge().await?.pull_requests_from(branch).await?;
        match found.into_iter().max_by_key(|it| (it.is_open(), it.number)) {
            Some(pull_request) => self.adopt(&pull_request).await,
            None if repair.job_was_cancelled && waited < LATE_EFFECTS => {
                let wait = (waited / 4).max(Duration::from_secs(1));
                Err(Halt::Snooze(wait, "waiting to see whether the forge opened a pull request".into())
                    .into())
            }
            None => Ok(Next::Release),
        }
    }

    /// Returns a reason to dismiss a dead repair, if its branch is gone or has turned green.
    async fn why_it_no_longer_matters(&self) -> Result<Option<String>, Stop> {
        match self.client.heads([&self.repair.branch]).await? {
            [None] => Ok(Some(format!("branch {} was deleted", self.repair.branch))),
            [head] => self.passed_without_fix(head.as_ref()).await,
        }
    }

    /// Links the pull request to the repair. After a cancel it also ends the repair, so that the next pass closes it.
    async fn adopt(&self, pull_request: &PullRequest) -> Result<Next, Stop> {
        let (repair, job) = (self.repair, self.client.job);
        let reason = (repair.job_was_cancelled && pull_request.is_open())
            .then(|| format!("an operator cancelled the repair while it opened {}", pull_request.url));
        follow_ups::link_pull_request(job.db(), job.lease, repair.id, pull_request, reason.as_deref())
            .await?;
        match reason {
            Some(_) => Err(Halt::Snooze(Duration::ZERO, "the repair has changed".into()).into()),
            None => Ok(Next::Release),
        }
    }
}
