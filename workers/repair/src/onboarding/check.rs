//! Replaying a repository's default branch, to see what would stand in the way of a repair.

use std::sync::Arc;

use pitcrew_fix::{FixEngine, FixError, FixInput, JobRun, Provenance, choose_legs};
use pitcrew_forge::RepoRef;
use pitcrew_queue::{Halt, Job, Task};
use pitcrew_store::repositories::CiJob;
use serde::{Deserialize, Serialize};

use super::look::{Staged, job_line, look};
use crate::{RepairContext, queries::repositories, repo_client::RepoClient, stop::Stop};

const MAX_REPLAYED_JOBS: usize = 20;
const OUTPUT_BYTES: usize = 1200;

/// The job behind "Check". `pitcrew.check_repository` writes this payload.
#[derive(Serialize, Deserialize)]
pub struct CheckJob {
    #[serde(flatten)]
    repo_ref: RepoRef,
}

impl Task for CheckJob {
    const KIND: &'static str = "check";
    type Context = RepairContext;

    async fn run(self, job: Job, context: Arc<RepairContext>) -> Result<(), Halt> {
        let client = RepoClient::open(&job, &context.forges, self.repo_ref)?;
        match Box::pin(check(&client, &context)).await {
            Ok(()) => Ok(()),
            Err(stop) => Err(Halt::Fail(client.settle(stop).await?.reason)),
        }
    }
}

async fn check(client: &RepoClient<'_>, context: &RepairContext) -> Result<(), Stop> {
    let (job, folder, mut lines) = (client.job, context.forges.folder.for_job(client.job.lease), Vec::new());
    if let Some(staged) = look(client, &folder, None).await? {
        let legs = match staged.policy.verification_commands.is_empty() {
            true => choose_legs(&staged.listing, None, context.services.toolchains.as_ref())
                .await
                .into_iter()
                .map(Some)
                .collect(),
            false => vec![None],
        };
        for (n, leg) in legs.iter().enumerate() {
            let step = format!(
                "replay {}",
                leg.as_ref().map_or(String::new(), |leg| format!("{}/{}", leg.workflow, leg.id))
            );
            lines.push(match n < MAX_REPLAYED_JOBS {
                true => {
                    job.step(
                        client.redactor().redact(step).trim(),
                        Box::pin(replay(client, context, &staged, leg.as_ref())),
                    )
                    .await?
                }
                false => job_line(
                    client,
                    leg.as_ref(),
                    "",
                    "cannot_run",
                    Some(&format!("a check replays only {MAX_REPLAYED_JOBS} jobs")),
                ),
            });
        }
    }
    Ok(repositories::save_check(job.db(), job.lease, &client.repo_ref, &serde_json::to_string(&lines)?)
        .await?)
}

/// Replays one job, or else the policy's own commands.
async fn replay(
    client: &RepoClient<'_>,
    context: &RepairContext,
    staged: &Staged<'_>,
    leg: Option<&pitcrew_ci::Job>,
) -> Result<CiJob, Stop> {
    let line = |state, reason: Option<&str>| Ok(job_line(client, leg, "verificationCommands", state, reason));
    if let Some(problem) = leg.and_then(|leg| leg.plan.as_ref().err()) {
        return line("cannot_run", Some(&problem.to_string()));
    }
    let (services, folder, cache_owner) =
        (&context.services, context.forges.folder.scratch(), &client.cache_owner());
    let (policy, env) = (&staged.policy, &staged.env);
    let mut engine = FixEngine::new(FixInput {
        services,
        policy,
        env,
        folder: folder.path(),
        cache_owner,
        provenance: Provenance::Own,
    });
    let run =
        match tokio::time::timeout(services.limits.time, engine.reproduce_locally(leg.cloned().as_slice()))
            .await
        {
            Err(_) => {
                JobRun::CannotRun("it takes longer than a repair may (PITCREW_REPAIR_TIMEOUT_SECONDS)".into())
            }
            Ok(Err(FixError::CannotRun(cause))) => JobRun::CannotRun(cause),
            Ok(replayed) => replayed?.job_run(),
        };
    match run {
        JobRun::Passed => line("passed", None),
        JobRun::CannotRun(cause) => line("cannot_run", Some(&cause)),
        JobRun::Flaky(check) => {
            line("failed", Some(&format!("`{}` is flaky: it failed and then passed", check.title())))
        }
        JobRun::Failed(check) => line(
            "failed",
            Some(&format!("`{}`: {}\n{}", check.title(), check.verdict(), check.output.cut(OUTPUT_BYTES, 0))),
        ),
    }
}
