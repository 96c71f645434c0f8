//! A failure of a fork's code, which starts a repair only where the policy says so.

use std::{num::NonZeroU16, sync::Arc};

use pitcrew_forge::ForkFailure;
use pitcrew_queue::{Halt, Job, JobId, NewJob, Task};
use serde::{Deserialize, Serialize};

use crate::{
    queries::{deliveries, repairs},
    repair::{RepairJob, check_repairs_forks},
    repo_client::{ForgeContext, RepoClient},
    stop::Stop,
};

/// The job that finds the pull request of a fork's failure, which GitHub's webhook does not name.
#[derive(Serialize, Deserialize)]
pub struct ForkJob {
    pub failure: ForkFailure,
    pub delivery: String,
    pub by_secret_token: bool,
}

impl ForkJob {
    pub fn job(&self) -> NewJob {
        let repo_ref = &self.failure.repo_ref;
        NewJob {
            concurrency: Some((format!("{}:{} forks", repo_ref.provider, repo_ref.repo), NonZeroU16::MIN)),
            ..NewJob::of(self)
        }
    }

    async fn start_repair(&self, client: &RepoClient<'_>) -> Result<JobId, Stop> {
        let (job, pipeline) = (client.job, &self.failure.pipeline);
        check_repairs_forks(&client.policy(self.by_secret_token).await?)?;
        let pull_request = client.forge().await?.pull_request_of_fork(&self.failure.source).await?;
        let number =
            pull_request.ok_or_else(|| Stop::moot("the fork's branch has no open pull request"))?.number;
        let failure = self.failure.clone().of_pull_request(number);
        if repairs::is_handled(
            job.db(),
            client.subject(&failure.branch, &failure.sha),
            pipeline.id,
            pipeline.attempt,
        )
        .await?
        {
            return Err(Stop::moot("failure_already_handled"));
        }
        let repair = RepairJob { by_secret_token: self.by_secret_token, ..RepairJob::new(failure) };
        let started = repair.start(job.db(), Some(job.lease), client.context.rules.per_repo).await?;
        started.ok_or_else(|| Stop::moot("repair_already_in_progress"))
    }
}

impl Task for ForkJob {
    const KIND: &'static str = "fork";
    type Context = ForgeContext;

    async fn run(self, job: Job, context: Arc<ForgeContext>) -> Result<(), Halt> {
        let client = RepoClient::open(&job, &context, self.failure.repo_ref.clone())?;
        let (repair, reason) = match job.step("start", Box::pin(self.start_repair(&client))).await {
            Ok(repair) => (Some(repair), "repair_started".into()),
            Err(stop) => (None, client.settle(stop).await?.reason),
        };
        let provider = client.repo_ref.provider.as_str();
        Ok(deliveries::answer(job.db(), job.lease, provider, &self.delivery, repair, &reason).await?)
    }
}
