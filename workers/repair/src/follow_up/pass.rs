//! What one pass of a follow-up holds, and how it records and tells what it finds.

use std::time::Duration;

use pitcrew_policy::Mode;
use pitcrew_queue::Halt;
use serde::{Deserialize, Serialize};
use tokio::sync::OnceCell;

use crate::{
    queries::{
        follow_ups::{self, RepairRow},
        repairs::Outcome,
    },
    repo_client::RepoClient,
    stop::Stop,
};

/// What started a follow-up.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Branch,
    Fix,
    Timer,
}

/// What is left to do after a pass.
pub enum Next {
    /// CI has not spoken yet. The timer looks again after this long.
    AwaitCi(Duration),
    /// Only a later event can change anything.
    AwaitEvent,
    /// Nothing can change any more, so the repair is no longer followed.
    Release,
}

/// One pass over the state of the forge, for one repair.
pub struct FollowUpPass<'a> {
    pub client: &'a RepoClient<'a>,
    pub repair: &'a RepairRow,
    pub cause: Cause,
    pub mode: OnceCell<Mode>,
}

impl FollowUpPass<'_> {
    /// Records a new outcome or reason, unless the repair has changed since it was read.
    pub async fn advance(&self, outcome: Outcome, reason: &str) -> Result<(), Stop> {
        let (job, reason) = (self.client.job, self.client.redactor().redact(reason).cut(4000, 0));
        if self.repair.outcome == Some(outcome) && self.repair.reason.as_deref() == Some(&*reason) {
            return Ok(());
        } else if !follow_ups::advance(job.db(), job.lease, self.repair, outcome, &reason).await? {
            return Err(Halt::Snooze(Duration::ZERO, "the repair has changed".into()).into());
        }
        tracing::info!(
            repair = self.repair.id.0,
            state = format!("{outcome:?}").to_lowercase(),
            reason = &*reason,
            "repair moved on"
        );
        Ok(())
    }

    /// Comments on the pull request on which people follow the repair, if there is one.
    pub async fn post_status(&self, message: &str) -> Result<(), Stop> {
        match self.repair.comment_pr {
            Some(comment_pr) if self.may_write().await? => {
                self.client.try_comment(comment_pr.cast_unsigned(), self.repair.id, message).await
            }
            _ => Ok(()),
        }
    }

    /// Whether anything may be written to the forge. The policy or the operator may have said no by now.
    pub async fn may_write(&self) -> Result<bool, Stop> {
        Ok(*self.mode.get_or_try_init(|| self.client.mode()).await? != Mode::Observe)
    }
}
