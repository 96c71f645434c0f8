//! A person's `/pitcrew` comment: it carries a repair on in our pull request, or starts one on theirs.

use std::{num::NonZeroU16, sync::Arc, time::Duration};

use pitcrew_forge::{Failure, Request, fork};
use pitcrew_policy::Mode;
use pitcrew_queue::{Halt, Job, JobId, NewJob, Priority, Task};
use serde::{Deserialize, Serialize};

use crate::{
    queries::{deliveries, follow_ups},
    repair::{Ask, Continuation, RepairJob, RepairOrigin},
    repo_client::{ForgeContext, RepoClient},
    stop::Stop,
};

/// The job that acts on a `/pitcrew` comment.
#[derive(Serialize, Deserialize)]
pub struct RequestJob {
    /// The request, with its instruction redacted.
    pub request: Request,
    pub delivery: String,
    pub by_secret_token: bool,
}

impl RequestJob {
    pub fn job(&self) -> NewJob {
        let Request { repo_ref, pull_request, .. } = &self.request;
        let key = format!("{}:{}#{pull_request}", repo_ref.provider, repo_ref.repo);
        NewJob { priority: Priority::High, concurrency: Some((key, NonZeroU16::MIN)), ..NewJob::of(self) }
    }

    async fn start_repair(&self, client: &RepoClient<'_>) -> Result<JobId, Stop> {
        let (job, Request { pull_request: number, author, instruction, .. }) = (client.job, &self.request);
        // No reply before this: anyone can comment, and must not be able to make us write.
        if !client.forge().await?.can_write(author).await? {
            return Err(Stop::excluded(format!("user {author} has no write access, which `/pitcrew` needs")));
        }
        let (policy, pull_request) =
            (client.policy(self.by_secret_token).await?, client.forge().await?.pull_request(*number).await?);
        let refuse = async |reason: &str| {
            if policy.mode != Mode::Observe {
                client
                    .try_comment(
                        *number,
                        job.id(),
                        &format!("**Pitcrew cannot do that:** {}.", client.for_author(reason)),
                    )
                    .await?;
            }
            Err(Stop::blocked(reason))
        };
        let branch = if pull_request.from_fork { fork::branch(*number) } else { pull_request.head.clone() };
        let [Some(head)] = client.heads([&branch]).await? else {
            return refuse("the branch is gone").await;
        };
        if self.request.asks_to_apply() && policy.mode != Mode::Observe {
            return match crate::apply::apply(client, &policy, &pull_request, client.subject(&branch, &head))
                .await?
            {
                Ok(repair) => Ok(repair),
                Err(objection) => refuse(&objection).await,
            };
        } else if self.request.asks_to_apply() {
            return refuse("the mode is observe").await;
        }
        if !pull_request.is_open() {
            return refuse("the pull request is not open").await;
        }

        let mut failure = Failure { repo_ref: client.repo_ref.clone(), branch, sha: head, pipeline: None };
        let mut continues = None;
        let earlier =
            follow_ups::with_pull_request(job.db(), client.subject(&failure.branch, &failure.sha)).await?;
        if let Some((earlier, fix_branch)) =
            earlier.as_ref().and_then(|it| Some((it, it.fix_branch.as_ref()?)))
            && let [Some(head)] = client.heads([fix_branch]).await?
        {
            continues = Continuation::of(earlier, &head);
            (failure.branch, failure.sha) = (fix_branch.clone(), head);
        }
        let asked = Ask { instruction: instruction.clone(), pull_request: Some(*number) };
        let origin = RepairOrigin::Request { asked, continues };
        let repair = RepairJob { failure, by_secret_token: self.by_secret_token, origin };
        let started = repair.start(job.db(), Some(job.lease), client.context.rules.per_repo).await?;
        let waited = (chrono::Utc::now() - job.created_at).to_std().unwrap_or_default();
        let wait = (waited / 4).clamp(Duration::from_secs(2), Duration::from_secs(60));
        started.ok_or_else(|| {
            Halt::Snooze(wait, "waiting for the repair that is at work on this commit".into()).into()
        })
    }
}

impl Task for RequestJob {
    const KIND: &'static str = "request";
    type Context = ForgeContext;

    async fn run(self, job: Job, context: Arc<ForgeContext>) -> Result<(), Halt> {
        let client = RepoClient::open(&job, &context, self.request.repo_ref.clone())?;
        let (repair, reason) = match job.step("start", Box::pin(self.start_repair(&client))).await {
            Ok(repair) if self.request.asks_to_apply() => (Some(repair), "fix_applied".into()),
            Ok(repair) => (Some(repair), "repair_started".into()),
            Err(stop) => (None, client.settle(stop).await?.reason),
        };
        tracing::info!(delivery = self.delivery, repair = repair.map(|id| id.0), reason, "request answered");
        Ok(deliveries::answer(
            job.db(),
            job.lease,
            client.repo_ref.provider.as_str(),
            &self.delivery,
            repair,
            &reason,
        )
        .await?)
    }
}
