//! What the model is told beside the failure itself, as the forge and the database have it.

use pitcrew_fix::{Background, GUIDES, Origin};
use pitcrew_forge::{
    Failure, ForgeError, PipelineState,
    markdown::{one_line, shorten},
};
use pitcrew_queue::Halt;

use super::{Incident, attempt::Repair};
use crate::{
    queries::repairs::{self, Earlier},
    stop::{Stop, THEN_ASK_AGAIN},
};

/// The most failed pipelines whose jobs are listed.
const MAX_PIPELINES: usize = 4;

/// Does without what the forge will not show. An outage is still waited out.
fn optional<T: Default>(found: Result<T, Stop>) -> Result<T, Stop> {
    match found {
        Err(Stop::End(_) | Stop::Halt(Halt::Fail(_))) => Ok(T::default()),
        found => found,
    }
}

impl Repair<'_> {
    pub(super) async fn find_background(&self, origin: &Origin) -> Result<Background, Stop> {
        if self.context.models.is_none() {
            return Err(Stop::blocked(format!(
                "no model is configured. Set PITCREW_MODEL_API_KEY; {THEN_ASK_AGAIN}"
            )));
        }
        let (job, repository) = (self.client.job, self.staged().await?);
        let base = self.admission.pull_request.as_ref().map(|pull_request| pull_request.base.as_str());
        let since = origin.trigger.base_sha.as_deref();
        let mut diff = match since {
            Some(since) => repository.diff_since(since).await?,
            None => None,
        };
        if diff.is_none() {
            diff = match self.client.forge().await?.diff(base, self.sha()).await {
                Err(ForgeError::Gone(_) | ForgeError::Refused(_)) => None,
                diff => diff?,
            };
        }
        // From the default branch, so that the change under repair cannot rewrite its own instructions.
        let guides = self
            .client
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
        let (repo, branch, sha) = (&self.client.repo_ref.repo, self.branch(), self.sha());
        let mut headline = match self.payload.failure.pipeline {
            Some(_) => format!("CI failed in {repo}, on branch {branch} at commit {sha}."),
            None => format!("A person asked for a repair in {repo}, on branch {branch} at commit {sha}."),
        };
        if let Some(Incident { title, change, report, .. }) = self.payload.incident() {
            return Ok(Background {
                headline: format!(
                    "An incident was traced to {repo}, whose branch {branch} is at commit {sha}. CI does not see the fault. Check \
                     the report below against the code, and mend the fault. Also add a test, in a test file that the repository's \
                     checks run, which fails without your change and passes with it. Nothing else proves this patch."
                ),
                incident: format!("{title}\n\nThe proposed change: {change}\n\n{report}"),
                guides: guides.await?,
                ..Background::default()
            });
        } else if let Some(continued) = self.payload.continues() {
            headline += &format!(
                " That branch holds an earlier fix for {}; your change goes on top of it.",
                continued.branch
            );
        }
        Ok(Background {
            headline,
            incident: String::new(),
            diff,
            pull_request: optional(self.describe_pull_request().await)?,
            commits: repository.commit_messages(since).await?,
            on_base: optional(self.failures_on_base(origin).await)?,
            earlier_attempts: earlier
                .iter()
                .filter(|it| it.same_commit || it.same_failure)
                .take(3)
                .map(describe)
                .collect(),
            guides: guides.await?,
            instruction: self.payload.instruction().map(Into::into),
        })
    }

    async fn describe_pull_request(&self) -> Result<String, Stop> {
        let Some(known) = &self.admission.pull_request else { return Ok(String::new()) };
        // Its words are not stored with the admission.
        let pull_request = match self.is_resumed {
            true => self.client.forge().await?.pull_request(known.number).await?,
            false => known.clone(),
        };
        Ok(format!("{} (into {})\n\n{}", pull_request.title, pull_request.base, pull_request.body))
    }

    /// Says what CI makes of the head of the branch that this one is compared with.
    async fn failures_on_base(&self, Origin { trigger, .. }: &Origin) -> Result<String, Stop> {
        let base = trigger.base_branch.as_deref().unwrap_or(&trigger.default_branch);
        if base == self.branch() {
            return Ok(String::new());
        }
        let [Some(head)] =
            self.client.with_remote(|remote| async move { remote.heads([base]).await }).await?
        else {
            return Ok(String::new());
        };
        let (forge, mut failed) = (self.client.forge().await?, Vec::new());
        let of_base = Failure { branch: base.into(), sha: head, pipeline: None, ..self.failure() };
        let mut pipelines = forge.pipelines(&of_base).await?;
        let has_passed =
            !pipelines.is_empty() && pipelines.iter().all(|it| it.state == PipelineState::Passed);
        pipelines.retain(|pipeline| pipeline.state == PipelineState::Failed);
        pipelines.truncate(MAX_PIPELINES);
        for pipeline in pipelines {
            let names: Vec<_> = forge.jobs(&pipeline).await?.failed.into_iter().map(|job| job.name).collect();
            failed.push(format!("{} ({})", pipeline.name, names.join(", ")).replace(" ()", ""));
        }
        Ok(match (failed.is_empty(), has_passed) {
            (false, _) => format!("These fail on {base} too: {}.", failed.join("; ")),
            (true, true) => format!("Nothing fails on {base}."),
            (true, false) => String::new(),
        })
    }
}
