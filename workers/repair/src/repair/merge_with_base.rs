//! Looking for a failure on the merge with the base branch, which is what CI tests of a pull request.

use std::time::Duration;

use pitcrew_ci::TriggerKind;
use pitcrew_fix::{Evidence, FixStep, Reproduction};
use pitcrew_forge::{Author, CommitSha};
use pitcrew_queue::Halt;

use super::attempt::Repair;
use crate::{queries::repairs, stop::Stop};

/// The merge commit that a fix goes on top of.
pub(super) struct PlannedMerge {
    pub head: CommitSha,
    pub message: String,
    pub author: Author,
}

impl Repair<'_> {
    /// Starts the repair over on the merge, if the failure does not show on the pull request's own head.
    pub(super) async fn move_to_merge(&self, evidence: &Evidence, before: &Reproduction) -> Result<(), Stop> {
        let ran_on_merge = evidence.logs.iter().any(|log| log.trigger == TriggerKind::PullRequest);
        // The forge's API makes no merge commits, and a fork's author could not take one as a suggestion.
        let can_publish = !self.policy().sign_commits && !self.payload.is_fork();
        let is_worth_it =
            self.merged_with.is_none() && self.payload.is_plain() && before.may_show_on_another_tree();
        let Some(pull_request) =
            self.admission.pull_request.as_ref().filter(|_| ran_on_merge && can_publish && is_worth_it)
        else {
            return Ok(());
        };
        let job = self.client.job;
        let find = async {
            pitcrew_fix::FixEnv::origin(self).await?;
            Ok::<_, Stop>(self.staged().await?.mergeable_head(&pull_request.base).await?)
        };
        let Some(head) = job.step("merge with the base", find).await? else { return Ok(()) };
        let step = FixStep::Reproduce.to_string();
        repairs::set_step_aside(job.db(), job.lease, &step, "reproduce without the base", Some(&head))
            .await?;
        Err(Halt::Snooze(Duration::ZERO, format!("trying the merge with {}", pull_request.base)).into())
    }

    pub(super) async fn planned_merge(&self) -> Result<Option<PlannedMerge>, Stop> {
        let Some((head, pull_request)) = self.merged_with.clone().zip(self.admission.pull_request.as_ref())
        else {
            return Ok(None);
        };
        let style = self.commit_style().await?;
        let message = format!(
            "Merge branch '{}' into {}\n\n{}",
            pull_request.base,
            self.branch(),
            style.sign_off_line()
        );
        Ok(Some(PlannedMerge { head, message, author: style.author.clone() }))
    }
}
