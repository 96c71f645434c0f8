//! The job that starts the repair of a code fix, once a person has approved it.

use std::sync::Arc;

use pitcrew_forge::{Failure, locate};
use pitcrew_queue::{Halt, Job, JobId, Task};
use serde::{Deserialize, Serialize};

use crate::{
    ForgeContext, RepairJob, RepairOrigin, queries::repairs, repair::Incident, repo_client::RepoClient,
    stop::Stop,
};

/// The job that `pitcrew.decide_code_fix` adds.
#[derive(Serialize, Deserialize)]
pub struct CodeFixJob {
    id: i64,
    repo: String,
    #[serde(flatten)]
    incident: Incident,
}

impl Task for CodeFixJob {
    const KIND: &'static str = "code_fix";
    type Context = ForgeContext;

    async fn run(self, job: Job, context: Arc<ForgeContext>) -> Result<(), Halt> {
        let (_, repo_ref) = locate(&context.forges, &self.repo).map_err(Halt::Fail)?;
        let client = RepoClient::open(&job, &context, repo_ref)?;
        match Box::pin(self.start_repair(&client)).await {
            Ok(_) => Ok(()),
            Err(stop) => Err(Halt::Fail(client.settle(stop).await?.reason)),
        }
    }
}

impl CodeFixJob {
    async fn start_repair(self, client: &RepoClient<'_>) -> Result<Option<JobId>, Stop> {
        let (branch, sha) = client.default_head().await?;
        let failure = Failure { repo_ref: client.repo_ref.clone(), branch, sha, pipeline: None };
        let repair = RepairJob {
            failure,
            by_secret_token: false,
            origin: RepairOrigin::Incident { incident: self.incident },
        };
        let (subject, new) = (
            client.subject(&repair.failure.branch, &repair.failure.sha),
            repair.job(client.context.rules.per_repo),
        );
        Ok(repairs::start_code_fix(client.job.db(), client.job.lease, self.id, subject, &new).await?)
    }
}
