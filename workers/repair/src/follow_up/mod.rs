//! What becomes of a repair when its branches change: its fix is verified, merged or tried again, or it is
//! no longer needed.
//!
//! A webhook only says that it is time to look. What is done depends on the forge's state alone, so a
//! lost, doubled or late one does no harm. One of these jobs runs at a time for each repair.

mod fix;
mod merge;
mod signals;
mod withdraw;

use std::{sync::Arc, time::Duration};

use pitcrew_forge::{Provider, RepoRef};
use pitcrew_policy::{Mode, Policy};
use pitcrew_queue::{Halt, Job, JobId, Task};
use serde::{Deserialize, Serialize};
use tokio::sync::OnceCell;

use crate::{
    Rules,
    queries::{
        follow_ups::{self, RepairRow},
        repairs::Outcome,
    },
    repo_client::{ForgeContext, RepoClient},
    stop::Stop,
};

/// The shortest wait of the timer, which is only for what neither a webhook nor the sweep reports.
const SHORTEST_WAIT: Duration = Duration::from_secs(300);

/// The job that looks at what has become of a repair. `pitcrew.follow_up` writes this payload.
#[derive(Serialize, Deserialize)]
pub struct FollowUpJob {
    repair: JobId,
    cause: Cause,
}

/// What started a follow-up.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Cause {
    Branch,
    Fix,
    Timer,
}

/// Returns how long after a fix is published its timer makes the first pass.
pub(crate) fn first_pass_delay(rules: &Rules, policy: &Policy) -> Duration {
    match policy.mode == Mode::AutoMerge && !policy.auto_merge.require_successful_pipeline {
        true => Duration::ZERO,
        false => SHORTEST_WAIT.min(rules.ci_start),
    }
}

/// What is left to do after a pass.
enum Next {
    /// CI has not spoken yet. The timer looks again after this long.
    AwaitCi(Duration),
    /// Only a later event can change anything.
    AwaitEvent,
    /// Nothing can change any more, so the repair is no longer followed.
    Release,
}

impl Task for FollowUpJob {
    const KIND: &'static str = "follow_up";
    type Context = ForgeContext;

    async fn run(self, job: Job, context: Arc<ForgeContext>) -> Result<(), Halt> {
        let Some(repair) = follow_ups::get(job.db(), self.repair).await? else { return Ok(()) };
        let next = match repair.live {
            true => {
                let client = RepoClient::open(&job, &context, repo_ref(&repair)?)?;
                let look = FollowUpPass {
                    client: &client,
                    repair: &repair,
                    cause: self.cause,
                    mode: OnceCell::new(),
                };
                match Box::pin(look.run()).await {
                    Ok(next) => next,
                    Err(stop) => look.refused(&client.settle(stop).await?.reason).await?,
                }
            }
            false => Next::Release,
        };
        match next {
            Next::AwaitCi(wait) if self.cause == Cause::Timer => {
                return Err(Halt::Snooze(wait, "waiting for the fix's CI".into()));
            }
            Next::AwaitCi(_) => return Ok(()),
            Next::AwaitEvent => {}
            Next::Release => follow_ups::release(job.db(), job.lease, repair.id).await?,
        }
        if self.cause != Cause::Timer && repair.outcome.is_some() {
            follow_ups::end_timer(job.db(), job.lease, repair.id).await?;
        }
        Ok(())
    }
}

fn repo_ref(repair: &RepairRow) -> Result<RepoRef, Halt> {
    let provider = Provider::ALL.into_iter().find(|provider| provider.as_str() == repair.provider);
    let repo_ref = provider.zip(repair.repo.clone().try_into().ok()).map(|(provider, repo)| RepoRef {
        provider,
        repo,
        installation: None,
    });
    repo_ref.ok_or_else(|| Halt::Retry(format!("this version knows no forge {}", repair.provider)))
}

/// One pass over the state of the forge, for one repair.
struct FollowUpPass<'a> {
    client: &'a RepoClient<'a>,
    repair: &'a RepairRow,
    cause: Cause,
    mode: OnceCell<Mode>,
}

impl FollowUpPass<'_> {
    async fn run(&self) -> Result<Next, Stop> {
        match self.repair.outcome {
            None => self.at_unfinished().await,
            Some(Outcome::Pushed) => self.at_pushed_commit().await,
            Some(_) if self.repair.is_open() => self.at_pull_request().await,
            // An earlier look decided, and was stopped before it had acted or told.
            Some(outcome) => {
                self.apply_outcome(outcome, self.repair.reason.as_deref().unwrap_or_default()).await
            }
        }
    }

    /// A refusal may pass, so a fix that is still open shows it as its reason, and waits for the next event.
    async fn refused(&self, reason: &str) -> Result<Next, Halt> {
        tracing::warn!(repair = self.repair.id.0, reason, "cannot follow the repair");
        let Some(outcome) = self.repair.outcome.filter(|_| self.repair.is_open()) else {
            return Ok(Next::Release);
        };
        let reason =
            format!("Pitcrew could not follow the fix, and looks again at its next webhook: {reason}");
        if let Err(stop) = self.advance(outcome, &reason).await {
            self.client.settle(stop).await?;
        }
        Ok(Next::AwaitEvent)
    }

    /// Records the outcome first, so that a pull request that we close is never taken for one that a person closed.
    async fn conclude(&self, outcome: Outcome, reason: &str) -> Result<Next, Stop> {
        if outcome == Outcome::Closed && !self.may_write().await? {
            return Ok(Next::AwaitEvent);
        }
        self.advance(outcome, reason).await?;
        self.apply_outcome(outcome, reason).await
    }

    async fn advance(&self, outcome: Outcome, reason: &str) -> Result<(), Stop> {
        let (job, reason) = (self.client.job, self.client.redactor().redact(reason).cut(4000, 0));
        if self.repair.outcome == Some(outcome) && self.repair.reason.as_deref() == Some(&*reason) {
            return Ok(());
        } else if !follow_ups::advance(job.db(), job.lease, self.repair, outcome, &reason).await? {
            return Err(Halt::Snooze(Duration::ZERO, "the repair has changed".into()).into());
        }
        tracing::info!(
            repair = self.repair.id.0,
            state = format!("{outcome:?}").to_lowercase(),
            reason = &*reason,
            "repair moved on"
        );
        Ok(())
    }

    /// Comments on the pull request on which people follow the repair, if there is one.
    async fn post_status(&self, message: &str) -> Result<(), Stop> {
        match self.repair.audience {
            Some(audience) if self.may_write().await? => {
                self.client.try_comment(audience.cast_unsigned(), self.repair.id, message).await
            }
            _ => Ok(()),
        }
    }

    /// The policy or the operator may have said no since the repair ran.
    async fn may_write(&self) -> Result<bool, Stop> {
        Ok(*self.mode.get_or_try_init(|| self.client.mode()).await? != Mode::Observe)
    }
}
