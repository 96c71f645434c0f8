//! A repair: a failed pipeline becomes a proven pull request, or ends with the reason why not.

mod admit;
mod checks;
mod clean_room;
mod collect;
mod comment;
mod files;
mod fix;
mod publish;
mod report;
mod reproduce;
mod rerun;
mod stop;
mod tools;
mod workshop;

use std::{num::NonZeroU16, sync::Arc, time::Duration};

use pitcrew_agent::Model;
use pitcrew_forge::{
    Failure, Project,
    git::{GitError, Remote, Repository},
    github::{GitHub, PROVIDER},
    policy::Policy,
};
use pitcrew_logs::Redactor;
use pitcrew_queue::{Halt, Job, NewJob, Task};
use pitcrew_sandbox::Sandbox;
use pitcrew_store::{
    alarms, holds,
    repairs::{self, Outcome},
    spend::Payer,
};
use serde::{Deserialize, Serialize};
use tokio::sync::OnceCell;

use self::{
    fix::Answer,
    stop::{End, Stop},
};
use crate::{Budget, Retries, WorkFolder, folders::JobFolder};

const REPLAY_TIME: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub policy_bytes: usize,
    pub log_bytes: u64,
    /// Of one command's output, and of the failed jobs' logs together, as the model sees them.
    pub shown_bytes: usize,
    pub patch_bytes: u64,
    /// Time at work. Time in the queue or snoozing does not count.
    pub time: Duration,
    pub turns: u32,
}

pub struct RepairContext {
    pub github: Option<GitHub>,
    pub model: Option<Model>,
    pub retries: Retries,
    pub budget: Budget,
    pub sandbox: Sandbox,
    pub redactor: Redactor,
    pub folder: WorkFolder,
    /// Where a repository's policy may be, in order.
    pub policy_files: Vec<String>,
    pub limits: Limits,
}

#[derive(Serialize, Deserialize)]
pub struct RepairJob {
    pub failure: Failure,
}

impl RepairJob {
    /// `per_repo` repairs of one repository may run at once across the fleet.
    pub fn job(&self, per_repo: NonZeroU16) -> NewJob {
        NewJob {
            concurrency: Some((format!("{PROVIDER}:{}", self.failure.repo), per_repo)),
            ..NewJob::of(self)
        }
    }
}

impl Task for RepairJob {
    const KIND: &'static str = "repair";
    type Context = RepairContext;

    async fn run(self, job: Job, context: Arc<RepairContext>) -> Result<(), Halt> {
        if repairs::is_finished(job.db(), job.id()).await? {
            return Ok(());
        }
        let failure = self.failure;
        let github = context.github.as_ref().ok_or_else(|| {
            Halt::Fail("no GitHub credentials are set. Set GITHUB_APP_ID and GITHUB_APP_PRIVATE_KEY, or GITHUB_TOKEN".into())
        })?;
        let repair = Repair {
            project: github.project(failure.repo.clone(), failure.installation),
            rate_limit: github.rate_limit_scope(&failure.repo),
            folder: context.folder.for_job(job.lease),
            repository: OnceCell::new(),
            failure,
            job,
            context,
        };
        let end = match Box::pin(repair.carry_out()).await {
            Ok(end) | Err(Stop::End(end)) => end,
            Err(Stop::Halt(halt)) => return Err(halt),
            Err(Stop::RateLimited(wait)) => {
                holds::place(repair.job.db(), repair.job.lease, &repair.rate_limit, wait).await?;
                return Err(waiting_for_the_forge(wait));
            }
            Err(Stop::Unauthorized(cause)) => {
                let message = repair.redactor().redact(&cause);
                alarms::raise_daily(repair.job.db(), repair.job.lease, "forge-credentials", &message).await?;
                return Err(Halt::Fail(cause));
            }
        };
        repair.record(end).await
    }
}

/// One attempt of a repair's job.
struct Repair {
    job: Job,
    context: Arc<RepairContext>,
    failure: Failure,
    project: Arc<dyn Project>,
    /// The name of the rate limit that its calls to the forge count against.
    rate_limit: String,
    /// Staged when first needed: an attempt that only replays and waits fetches nothing.
    repository: OnceCell<Repository>,
    folder: JobFolder,
}

impl Repair {
    async fn carry_out(&self) -> Result<End, Stop> {
        let job = &self.job;
        let policy = job.step("admit", self.admit()).await?;
        let mut evidence = job.step("collect", self.collect()).await?;

        let limit = self.context.limits.time;
        // Replaying must always fit, or a fix that was verified at the last moment would be thrown away.
        let time_left = limit.saturating_sub(job.worked_before().await?).max(limit.min(REPLAY_TIME));
        let work = async {
            let mut workshop = None;
            let before = job.step("reproduce", self.reproduce(&policy, &evidence, &mut workshop)).await?;
            if before.checks.passed() {
                self.rerun_once().await?;
                // What failed again need not be what failed first.
                evidence = job.step("collect again", self.collect()).await?;
            }
            let answer = self.fix(&policy, &evidence, &before, workshop).await?;
            Ok::<_, Stop>((before, answer))
        };
        let (before, answer) = tokio::time::timeout(time_left, work).await.map_err(|_| {
            Stop::unfixed(format!(
                "no fix within {} s of work (PITCREW_REPAIR_TIMEOUT_SECONDS)",
                limit.as_secs()
            ))
        })??;

        match answer {
            Answer::Fix(fix) => self.publish(&policy, &evidence, &before.checks, &fix).await,
            Answer::Comment(body) => self.comment(&body).await,
        }
    }

    async fn record(&self, End { outcome, reason, publication }: End) -> Result<(), Halt> {
        let reason = self.redactor().redact(reason).cut(4000, 0);
        repairs::finish(self.job.db(), self.job.lease, outcome, &reason, publication.as_deref()).await?;
        let (job, repo) = (self.job.id(), &*self.failure.repo);
        match outcome {
            Outcome::Unfixed => {
                tracing::warn!(job, repo, state = outcome.as_str(), reason = &*reason, "repair ended")
            }
            _ => tracing::info!(job, repo, state = outcome.as_str(), reason = &*reason, "repair ended"),
        }
        Ok(())
    }

    fn payer(&self) -> Payer<'_> {
        Payer { provider: PROVIDER, repo: &self.failure.repo }
    }

    fn redactor(&self) -> &Redactor {
        &self.context.redactor
    }

    /// The forge, unless it has told any worker to wait.
    async fn forge(&self) -> Result<&Arc<dyn Project>, Stop> {
        match holds::remaining(self.job.db(), &self.rate_limit).await? {
            Some(wait) => Err(waiting_for_the_forge(wait).into()),
            None => Ok(&self.project),
        }
    }

    async fn repository(&self, policy: &Policy) -> Result<&Repository, Stop> {
        let stage = |remote: Remote| async move {
            let (dir, sha) = (self.folder.join("git")?, self.failure.sha.clone());
            Repository::stage(dir, &remote, sha, policy.max_snapshot_bytes).await
        };
        self.repository.get_or_try_init(|| self.with_remote(stage)).await
    }

    /// Runs a git command against the forge, and once more with a new token if the cached one was revoked.
    async fn with_remote<T, F>(&self, command: impl Fn(Remote) -> F) -> Result<T, Stop>
    where
        F: Future<Output = Result<T, GitError>>,
    {
        let forge = self.forge().await?;
        match command(forge.remote().await?).await {
            Err(GitError::Unauthorized(_)) if forge.forget_token().await => {
                Ok(command(forge.remote().await?).await?)
            }
            result => Ok(result?),
        }
    }
}

fn waiting_for_the_forge(wait: Duration) -> Halt {
    Halt::Snooze(wait, "waiting for the forge's rate limit to reset".into())
}
