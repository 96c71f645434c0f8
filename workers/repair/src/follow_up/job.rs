//! The follow-up's job: one pass, and what its end means for the timer.

use std::sync::Arc;

use pitcrew_forge::{Provider, RepoRef};
use pitcrew_queue::{Halt, Job, JobId, Task};
use serde::{Deserialize, Serialize};
use tokio::sync::OnceCell;

use super::pass::{Cause, FollowUpPass, Next};
use crate::{
    queries::{
        follow_ups::{self, RepairRow},
        repairs::Outcome,
    },
    repo_client::{ForgeContext, RepoClient},
    rules::SHORTEST_WAIT,
    stop::{End, Stop},
};

/// The job that looks at what has become of a repair. `pitcrew.follow_up` writes this payload.
#[derive(Serialize, Deserialize)]
pub struct FollowUpJob {
    repair: JobId,
    cause: Cause,
}

impl Task for FollowUpJob {
    const KIND: &'static str = "follow_up";
    type Context = ForgeContext;

    async fn run(self, job: Job, context: Arc<ForgeContext>) -> Result<(), Halt> {
        let Some(repair) = follow_ups::get(job.db(), self.repair).await? else { return Ok(()) };
        let next = match repair.live {
            true => {
                let client = RepoClient::open(&job, &context, repo_ref(&repair)?)?;
                let pass = FollowUpPass {
                    client: &client,
                    repair: &repair,
                    cause: self.cause,
                    mode: OnceCell::new(),
                };
                match Box::pin(pass.run()).await {
                    Ok(next) => next,
                    Err(stop) => match client.settle(stop).await {
                        Ok(End { reason, .. }) | Err(Halt::Fail(reason)) => pass.refused(&reason).await?,
                        Err(halt) => return Err(halt),
                    },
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
    let provider = Provider::named(&repair.provider);
    let repo_ref = provider.zip(repair.repo.clone().try_into().ok()).map(|(provider, repo)| RepoRef {
        provider,
        repo,
        installation: None,
    });
    repo_ref.ok_or_else(|| Halt::Retry(format!("this version knows no forge {}", repair.provider)))
}

impl FollowUpPass<'_> {
    async fn run(&self) -> Result<Next, Stop> {
        match self.repair.outcome {
            None if self.repair.job_ended_with.is_some() => self.at_dead_job().await,
            None => self.at_unfinished().await,
            Some(Outcome::Pushed) => self.at_pushed_commit().await,
            Some(_) if self.repair.is_open() => self.at_pull_request().await,
            // An earlier pass decided, and was stopped before it had acted or told.
            Some(outcome) => {
                self.apply_outcome(outcome, self.repair.reason.as_deref().unwrap_or_default()).await
            }
        }
    }

    /// Shows the forge's refusal as the repair's reason. A refusal may be cured, so an open fix is still followed.
    async fn refused(&self, cause: &str) -> Result<Next, Halt> {
        let repair = self.repair;
        tracing::warn!(repair = repair.id.0, reason = cause, "cannot follow the repair");
        let Some(outcome) = repair.outcome else { return Ok(Next::Release) };
        let (reason, next) = if repair.is_open() {
            let is_timed = repair.seconds_since_end < self.client.context.rules.ci_end.as_secs_f64();
            let next = if is_timed { Next::AwaitCi(SHORTEST_WAIT) } else { Next::AwaitEvent };
            (format!("Pitcrew could not follow the fix, and looks again at its next webhook: {cause}"), next)
        } else {
            let decided = repair.reason.as_deref().unwrap_or_default();
            (format!("{decided}. Pitcrew could not act on that, so a person must: {cause}"), Next::Release)
        };
        if let Err(stop) = self.advance(outcome, &reason).await {
            self.client.settle(stop).await?;
        }
        Ok(next)
    }
}
