//! What the work in the sandbox gets from the forge, the database and the model.

use async_trait::async_trait;
use chrono::{TimeDelta, Utc};
use pitcrew_agent::{Message, NumberedCall, Prompt, Reply};
use pitcrew_fix::{Background, CallWork, Check, Evidence, FixEnv, FixError, FixStep, Origin, StepWork};
use pitcrew_forge::git::{Extras, Remote, Repository};
use pitcrew_logs::{Redacted, Search};
use pitcrew_queue::{Halt, retry_on_outage, stored_step};
use pitcrew_runtime::{Allowance, Cap, ModelClient, disk_space, narration, tool_step};
use pitcrew_sandbox::Refusal;
use pitcrew_store::related_jobs;
use serde_json::Value;

use super::attempt::{Repair, payer};
use crate::{
    queries::repairs::Note,
    stop::{Stop, fix_error},
};

/// The age of a repair from which the worker's own tools stand in for a toolchain whose download keeps failing.
const TOOLCHAIN_PATIENCE: TimeDelta = TimeDelta::minutes(30);

#[async_trait]
impl FixEnv for Repair<'_> {
    async fn repository(&self) -> Result<&Repository, FixError> {
        Ok(self.staged().await?)
    }

    async fn origin(&self) -> Result<&Origin, FixError> {
        Ok(self.origin.get_or_try_init(|| self.find_origin()).await?)
    }

    async fn fetch_extras(&self, extras: Extras) -> Result<Vec<String>, FixError> {
        let repository = self.staged().await?;
        let fetch = |remote: Remote| async move {
            if !self.payload.is_fork() {
                return repository.fetch_extras(&remote, extras).await;
            }
            // A fork chooses the addresses of its submodules and LFS files, which could be a private repository's.
            let anonymous = Remote {
                url: remote.url.clone(),
                authorization: String::new().into(),
                client: remote.client.clone(),
            };
            let own =
                repository.fetch_extras(&remote, Extras { submodules: false, lfs: false, ..extras }).await?;
            let chosen =
                repository.fetch_extras(&anonymous, Extras { history: false, tags: false, ..extras }).await?;
            Ok([own, chosen].concat())
        };
        Ok(self.client.with_remote(fetch).await?)
    }

    async fn background(&self) -> Result<Background, FixError> {
        Ok(self.find_background(self.origin().await?).await?)
    }

    async fn ask(&self, turn: u32, prompt: &Prompt, messages: &[Message]) -> Result<Reply, FixError> {
        let no_model = || Stop::from(Halt::Retry("this worker has no model".into()));
        let models = self.context.models.as_ref().ok_or_else(no_model)?;
        self.check_before_turn(turn).await?;
        let (job, payer, redactor) = (self.client.job, payer(self.client), self.redactor());
        let allowance = Allowance {
            daily: self.context.budget,
            window: None,
            cap: self.context.services.limits.usd.map(Cap::Repair),
        };
        let client = ModelClient { job, payer, models, allowance, redactor };
        client.turn(turn, prompt, messages).await.map_err(fix_error)
    }

    async fn stored(&self, step: FixStep) -> Result<Option<Value>, FixError> {
        let (job, name) = (self.client.job, step.to_string());
        let stored = retry_on_outage(|| stored_step(job.db(), job.id(), &name)).await.map_err(Stop::from)?;
        Ok(stored.map(|json| serde_json::from_str(&json)).transpose()?)
    }

    async fn fetch_recent_history(&self) -> Result<(), FixError> {
        let repository = self.staged().await?;
        Ok(self
            .client
            .with_remote(|remote| async move { repository.fetch_recent_history(&remote).await })
            .await?)
    }

    async fn step(&self, step: FixStep, work: StepWork<'_>) -> Result<Value, FixError> {
        Ok(self.client.job.step(step, async { self.unless_full(work.await.map_err(Stop::from)) }).await?)
    }

    async fn tool_step(&self, call: NumberedCall<'_>, work: CallWork<'_>) -> Result<Value, FixError> {
        Ok(tool_step(self.client.job, self.redactor(), call, async {
            self.unless_full(work.await.map_err(Stop::from))
        })
        .await?)
    }

    async fn report(&self, check: &Check) {
        let title = self.redactor().redact(check.title());
        self.client.job.emit(narration::command(&title, &check.verdict(), &check.output)).await;
    }

    async fn rerun(&self, evidence: &Evidence) -> Result<Result<(), String>, FixError> {
        Ok(self.rerun_once(evidence).await?)
    }

    async fn wait_out(&self, fault: String) -> Result<(), FixError> {
        match Utc::now() - self.client.job.created_at < TOOLCHAIN_PATIENCE {
            true => Err(Stop::Outage(fault).into()),
            false => Ok(()),
        }
    }

    async fn search_log(&self, job: i64, mut search: Search) -> Result<Option<Redacted>, FixError> {
        let found = self.log_reader().stream(job, |chunk| search.push(chunk)).await?;
        Ok(found.then(|| search.finish()))
    }

    async fn other_jobs(&self) -> Result<String, FixError> {
        if self.payload.is_fork() {
            return Ok("A fork's repair is told of no other jobs.".into());
        }
        Ok(related_jobs::describe(self.client.job.db(), self.client.job.id()).await.map_err(Stop::from)?)
    }

    async fn note_refusals(&self, refusals: &[Refusal]) -> Result<(), FixError> {
        let hosts: Vec<String> =
            refusals.iter().map(|refusal| self.redactor().redact(&refusal.host).into()).collect();
        Ok(self.note(Note { refused_hosts: Some(&hosts), ..Note::default() }).await?)
    }
}

impl Repair<'_> {
    /// Passes a result on, unless the worker's disk is full and may be its cause.
    pub(super) fn unless_full<T>(&self, result: Result<T, Stop>) -> Result<T, Stop> {
        disk_space::unless_full(self.context.forges.folder.path(), result)
    }

    /// Returns the failing commit or its merge with the base, which is fetched when it is first needed.
    pub(super) async fn staged(&self) -> Result<&Repository, Stop> {
        let policy = self.policy();
        let stage = || async {
            let merge = &self.planned_merge().await?;
            let stage = |remote: Remote| async move {
                let (dir, sha) = (self.folder.join("git")?, self.sha().clone());
                let own =
                    Repository::stage(dir, &remote, sha, policy.fetch_history, policy.max_snapshot_bytes)
                        .await?;
                match merge {
                    Some(it) => {
                        own.merge(
                            &remote,
                            &it.head,
                            &it.message,
                            &it.author,
                            self.client.job.created_at.timestamp(),
                        )
                        .await
                    }
                    None => Ok(own),
                }
            };
            self.client.with_remote(stage).await
        };
        self.repository.get_or_try_init(stage).await
    }

    async fn find_origin(&self) -> Result<Origin, Stop> {
        let pull_request = self.admission.pull_request.as_ref();
        let mut origin =
            self.client.origin(self.staged().await?, self.policy(), self.branch(), pull_request).await?;
        origin.trigger.config_path = self.config_path.get().cloned();
        Ok(origin)
    }
}
