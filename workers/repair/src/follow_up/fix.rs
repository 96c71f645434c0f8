//! A fix's own CI decides: green verifies it, and red buys another attempt.

use std::time::Duration;

use pitcrew_forge::{CommitSha, Failure, PullRequest, PullRequestState, Signal};
use pitcrew_policy::Mode;
use pitcrew_queue::Halt;

use super::{
    pass::{Cause, FollowUpPass, Next},
    signals::CiState,
};
use crate::{
    queries::{
        follow_ups, patches,
        repairs::{self, Outcome},
    },
    repair::{Continuation, RepairJob, RepairOrigin, safe_prose},
    rules::SHORTEST_WAIT,
    stop::Stop,
};

impl FollowUpPass<'_> {
    pub(super) async fn at_pull_request(&self) -> Result<Next, Stop> {
        let (repair, forge) = (self.repair, self.client.forge().await?);
        let pull_request =
            forge.pull_request(repair.pull_request.unwrap_or_default().cast_unsigned()).await?;
        let url = &pull_request.url;
        match pull_request.state {
            PullRequestState::Merged => {
                return self.conclude(Outcome::Merged, &format!("{url} was merged")).await;
            }
            PullRequestState::Closed => {
                return self.conclude(Outcome::Declined, &format!("{url} was closed without a merge")).await;
            }
            PullRequestState::Open => {}
        }
        let [base, Some(head)] = self.client.heads([&repair.branch, &pull_request.head]).await? else {
            return Ok(Next::AwaitEvent);
        };
        let is_ours = repair.fix_sha.as_deref() == Some(&*head);
        let merges = is_ours
            && (repair.trusted || repair.awaits_status)
            && repair.mode.as_deref() == Some(Mode::AutoMerge.name());
        let has_moved = base.as_deref() != Some(&*repair.sha);
        if (self.cause != Cause::Fix || has_moved || merges)
            && let Some(reason) = self.passed_without_fix(base.as_ref()).await?
        {
            return self.conclude(Outcome::Closed, &reason).await;
        }

        let ci_state = self.judge(&self.signals(&pull_request.head, &head, Some(pull_request.number)).await?);
        if matches!(ci_state, CiState::Green) {
            follow_ups::note_green(self.client.job.db(), self.client.job.lease, repair.id, is_ours).await?;
        }
        if merges && let Some(next) = self.merge(&pull_request, &head, base.as_ref(), &ci_state).await? {
            return Ok(next);
        }
        // One that may yet be merged stays, or on a busy branch none would ever be.
        let may_merge = merges && matches!(ci_state, CiState::Open { .. });
        if let Some(newer) = repair.newer_pull_request.as_ref().filter(|_| is_ours && !may_merge) {
            return self
                .conclude(
                    Outcome::Closed,
                    &format!("{newer} takes its place, for a later commit of {}", repair.branch),
                )
                .await;
        }
        match ci_state {
            CiState::Green => {
                let whose = if is_ours { "" } else { ", with a person's commits on top" };
                self.advance(Outcome::Verified, &format!("CI is green on {url}{whose}")).await?;
                Ok(Next::AwaitEvent)
            }
            CiState::Red(failed) => self.try_again(&pull_request, head, failed).await,
            CiState::Open { why, started } => self.wait(Outcome::Published, &why, started).await,
        }
    }

    /// Red here is a failure of the branch like any other, and its own webhook starts the next repair.
    pub(super) async fn at_pushed_commit(&self) -> Result<Next, Stop> {
        let (repair, job) = (self.repair, self.client.job);
        let Some(Ok(sha)) = repair.fix_sha.clone().map(CommitSha::try_from) else { return Ok(Next::Release) };
        let (comment_pr, commit) = (repair.comment_pr.map(i64::cast_unsigned), sha.short());
        match self.judge(&self.signals(&repair.branch, &sha, comment_pr).await?) {
            CiState::Green => {
                self.conclude(
                    Outcome::Verified,
                    &format!("CI is green on {commit}, which was pushed to {}", repair.branch),
                )
                .await
            }
            CiState::Red(failed) => {
                patches::forget(job.db(), job.lease, repair.id).await?;
                self.conclude(
                    Outcome::Pushed,
                    &format!("pushed {commit} to {}, where {} failed", repair.branch, failed[0].name),
                )
                .await
            }
            CiState::Open { why, started } => match self.wait(Outcome::Pushed, &why, started).await? {
                Next::AwaitEvent => Ok(Next::Release),
                next => Ok(next),
            },
        }
    }

    async fn wait(&self, outcome: Outcome, why: &str, started: bool) -> Result<Next, Stop> {
        let (rules, waited) =
            (&self.client.context.rules, Duration::from_secs_f64(self.repair.seconds_since_end.max(0.0)));
        let left = if started { rules.ci_end } else { rules.ci_start }.saturating_sub(waited);
        if !left.is_zero() {
            return Ok(Next::AwaitCi(left.min(SHORTEST_WAIT.max(waited / 2))));
        } else if self.cause != Cause::Timer {
            return Ok(Next::AwaitCi(left));
        }
        let fix =
            self.repair.pull_request_url.as_ref().or(self.repair.fix_sha.as_ref()).map_or("", String::as_str);
        self.post_status(&format!(
            "**Pitcrew has a fix,** which CI has not confirmed: {fix}\n\n{}.",
            safe_prose(why)
        ))
        .await?;
        self.advance(outcome, &format!("{why}. The fix is for a person to judge: {fix}")).await?;
        Ok(Next::AwaitEvent)
    }

    async fn try_again(
        &self,
        pull_request: &PullRequest,
        head: CommitSha,
        failed: Vec<Signal>,
    ) -> Result<Next, Stop> {
        let (repair, job) = (self.repair, self.client.job);
        self.advance(Outcome::Published, &format!("{} failed on {}", failed[0].name, pull_request.url))
            .await?;
        patches::forget(job.db(), job.lease, repair.id).await?;
        let mut new = None;
        for pipeline in failed.into_iter().filter_map(|signal| signal.pipeline) {
            if !repairs::is_handled(job.db(), repair.subject(), pipeline.id, pipeline.attempt).await? {
                new = Some(pipeline);
            }
        }
        let Some(pipeline) = new else { return Ok(Next::AwaitEvent) };
        let Some(continues) = Continuation::of(repair, &head) else { return Ok(Next::AwaitEvent) };
        let failure = Failure {
            repo_ref: self.client.repo_ref.clone(),
            branch: pull_request.head.clone(),
            sha: head,
            pipeline: Some(pipeline),
        };
        let next = RepairJob { origin: RepairOrigin::FailedFix { continues }, ..RepairJob::new(failure) };
        match next.start(job.db(), Some(job.lease), self.client.context.rules.per_repo).await? {
            Some(_) => Ok(Next::AwaitEvent),
            None => Err(Halt::Snooze(Duration::from_secs(5), "another attempt is under way".into()).into()),
        }
    }
}
