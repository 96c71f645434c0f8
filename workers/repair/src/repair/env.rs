//! What the work in the sandbox gets from the forge, the database and the model.

use async_trait::async_trait;
use pitcrew_agent::{Message, NumberedCall, Prompt, Reply};
use pitcrew_ci::{Dialect, Trigger};
use pitcrew_fix::{Background, CallWork, Check, Evidence, FixEnv, FixError, FixStep, Origin, StepWork};
use pitcrew_forge::{
    Provider,
    git::{Extras, Remote, Repository},
};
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
        let fetch = |remote: Remote| async move { repository.fetch_extras(&remote, extras).await };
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

    async fn search_log(&self, job: i64, mut search: Search) -> Result<Option<Redacted>, FixError> {
        let found = self.stream_log(job, |chunk| search.push(chunk)).await?;
        Ok(found.then(|| search.finish()))
    }

    async fn other_jobs(&self) -> Result<String, FixError> {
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

    /// Returns the failing commit, which is fetched when it is first needed.
    pub(super) async fn staged(&self) -> Result<&Repository, Stop> {
        let policy = self.policy();
        let stage = |remote: Remote| async move {
            let (dir, sha) = (self.folder.join("git")?, self.sha().clone());
            Repository::stage(dir, &remote, sha, policy.fetch_history, policy.max_snapshot_bytes).await
        };
        self.repository.get_or_try_init(|| self.client.with_remote(stage)).await
    }

    pub(super) fn dialect(&self) -> Dialect {
        match self.client.repo_ref.provider {
            Provider::GitHub => Dialect::GithubActions,
            Provider::GitLab => Dialect::GitlabCi,
        }
    }

    async fn find_origin(&self) -> Result<Origin, Stop> {
        let (repository, name) = (self.staged().await?, &self.client.repo_ref.repo.to_string());
        let pull_request = self.admission.pull_request.as_ref();
        let find = |remote: Remote| async move {
            let default_branch = remote.default_branch().await?.unwrap_or_else(|| self.branch().into());
            let base_branch = pull_request.map(|pull_request| pull_request.base.clone());
            let mut bases: Vec<_> = base_branch.iter().chain([&default_branch]).map(String::as_str).collect();
            bases.dedup();
            let base_sha = repository.fetch_base_branches(&remote, &bases).await?;
            Ok(Trigger {
                repository: name.clone(),
                server_url: remote
                    .url
                    .trim_end_matches(".git")
                    .trim_end_matches(name)
                    .trim_end_matches('/')
                    .into(),
                branch: self.branch().into(),
                base_sha: base_sha.map(|sha| sha.to_string()),
                pull_request: pull_request.map(|pull_request| pull_request.number),
                sha: self.sha().to_string(),
                commit_message: repository.commit_message().await?,
                config_path: self.config_path.get().cloned(),
                default_branch,
                base_branch,
                ..Trigger::default()
            })
        };
        Ok(Origin { dialects: vec![self.dialect()], trigger: self.client.with_remote(find).await? })
    }
}
