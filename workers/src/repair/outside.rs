//! What the work in the sandbox gets from the forge, the database and the model.

use async_trait::async_trait;
use pitcrew_agent::{Message, Prompt, Reply};
use pitcrew_forge::{
    ForgeError,
    git::{Remote, Repository},
    markdown::{one_line, shorten},
};
use pitcrew_logs::{Redacted, Search};
use pitcrew_queue::Halt;
use pitcrew_sandbox::Refusal;
use pitcrew_store::{
    neighbours,
    repairs::{self, Earlier, Note},
};

use super::{Repair, payer};
use crate::{
    asking::Asker,
    mend::{Background, Evidence, GUIDES, Outside},
    stop::{Stop, THEN_ASK_AGAIN},
};

#[async_trait]
impl Outside for Repair<'_> {
    async fn repository(&self) -> Result<&Repository, Stop> {
        let policy = self.policy();
        let stage = |remote: Remote| async move {
            let (dir, sha) = (self.folder.join("git")?, self.sha().clone());
            Repository::stage(dir, &remote, sha, policy.fetch_history, policy.max_snapshot_bytes).await
        };
        self.repository.get_or_try_init(|| self.site.with_remote(stage)).await
    }

    async fn background(&self) -> Result<Background, Stop> {
        if self.context.models.is_none() {
            return Err(Stop::skipped(format!(
                "no model is configured. Set PITCREW_MODEL_API_KEY; {THEN_ASK_AGAIN}"
            )));
        }
        let (job, repository) = (self.site.job, self.repository().await?);
        let base = self.admission.pull_request.as_ref().map(|pull_request| pull_request.base.as_str());
        let diff = match self.site.forge().await?.diff(base, self.sha()).await {
            Err(ForgeError::Gone(_) | ForgeError::Refused(_)) => None,
            diff => diff?,
        };
        // From the default branch, so that the change under repair cannot rewrite its own instructions.
        let guides = self
            .site
            .with_remote(|remote| async move { repository.default_branch_files(&remote, &GUIDES).await });
        let describe = |earlier: &Earlier| {
            let place =
                if earlier.same_commit { "this commit" } else { "an earlier commit, with the same failure" };
            let change = earlier.summary.as_ref().map(|summary| format!(" Its change: {summary}"));
            format!(
                "- On {place}: {}",
                shorten(&one_line(&format!("{}.{}", earlier.reason, change.unwrap_or_default())), 1500)
            )
        };
        let earlier = repairs::earlier(job.db(), job.id()).await?;
        let (repo, branch, sha) = (&self.site.home.repo, self.branch(), self.sha());
        let mut headline = match self.order.failure.pipeline {
            Some(_) => format!("CI failed in {repo}, on branch {branch} at commit {sha}."),
            None => format!("A person asked for a repair in {repo}, on branch {branch} at commit {sha}."),
        };
        if let Some(continued) = &self.order.continues {
            headline += &format!(
                " That branch holds an earlier fix for {}; your change goes on top of it.",
                continued.branch
            );
        }
        Ok(Background {
            headline,
            diff,
            earlier_attempts: earlier
                .iter()
                .filter(|it| it.same_commit || it.same_failure)
                .take(3)
                .map(describe)
                .collect(),
            guides: guides.await?,
            instruction: self.order.instruction().map(Into::into),
        })
    }

    async fn ask(&self, turn: u32, prompt: &Prompt, messages: &[Message]) -> Result<Reply, Stop> {
        let models =
            self.context.models.as_ref().ok_or_else(|| Halt::Retry("this worker has no model".into()))?;
        let (job, payer, budget, redactor) =
            (self.site.job, payer(self.site), self.context.budget, self.redactor());
        Ok(Asker { job, payer, models, budget, redactor }.turn(turn, prompt, messages).await?)
    }

    async fn rerun(&self, evidence: &Evidence) -> Result<bool, Stop> {
        self.rerun_once(evidence).await
    }

    async fn search_log(&self, job: i64, mut search: Search) -> Result<Option<Redacted>, Stop> {
        let found = self.stream_log(job, |chunk| search.push(chunk)).await?;
        Ok(found.then(|| search.finish()))
    }

    async fn other_jobs(&self) -> Result<String, Stop> {
        Ok(neighbours::describe(self.site.job.db(), self.site.job.id()).await?)
    }

    async fn note_refusals(&self, refusals: &[Refusal]) -> Result<(), Stop> {
        let hosts: Vec<String> =
            refusals.iter().map(|refusal| self.redactor().redact(&refusal.host).into()).collect();
        self.note(Note { refused_hosts: Some(&hosts), ..Note::default() }).await
    }
}
