//! What the model is told beside the failure itself, as the forge and the database have it.

use pitcrew_fix::{Background, GUIDES, Origin};
use pitcrew_forge::{
    ForgeError,
    markdown::{one_line, shorten},
};

use super::{
    Incident,
    attempt::Repair,
    base_branch::BaseState,
    dependency_bot::{DependencyBot, updates},
};
use crate::{
    queries::repairs::{self, Earlier, SkipCause},
    stop::{Stop, THEN_ASK_AGAIN, optional},
};

impl Repair<'_> {
    pub(super) async fn find_background(&self, origin: &Origin) -> Result<Background, Stop> {
        if self.context.models.is_none() {
            return Err(Stop::blocked(format!(
                "no model is configured. Set PITCREW_MODEL_API_KEY; {THEN_ASK_AGAIN}"
            ))
            .because(SkipCause::NoModel));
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
        if let Some((base, head)) = base.zip(self.merged_with.as_ref()) {
            headline += &format!(" CI tested its merge with {base} at {head}, and that merge is your tree.");
        }
        let (pull_request, commits) =
            (optional(self.describe_pull_request().await)?, repository.commit_messages(since).await?);
        let updates =
            DependencyBot::of(self.own_branch()).map(|_| updates(&format!("{pull_request}\n{commits}")));
        Ok(Background {
            headline,
            incident: String::new(),
            diff,
            updates: updates.unwrap_or_default(),
            pull_request,
            commits,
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
        if let Some(sentence) = &self.admission.on_base {
            return Ok(sentence.clone());
        } else if base == self.branch() {
            return Ok(String::new());
        }
        let [Some(head)] = self.client.heads([base]).await? else { return Ok(String::new()) };
        Ok(BaseState::read(&self.log_reader(), self.policy(), base, &head).await?.sentence(base))
    }
}
