//! Looking again, before money is spent or the forge is written to, at what people have decided since admission.

use pitcrew_forge::{Pipeline, PullRequestState};
use pitcrew_policy::{Mode, PathVerdict, Policy};
use pitcrew_queue::stored_step;
use pitcrew_runtime::StepKey;

use super::{attempt::Repair, report::Report};
use crate::{
    queries::{
        patches,
        repairs::{Note, Outcome},
    },
    stop::{End, Stop, THEN_ASK_AGAIN},
};

impl Repair<'_> {
    /// Returns the policy that holds now, or the reason why there is none. A resumed attempt reads it again.
    pub(super) async fn current_policy(&self) -> Result<Result<&Policy, &String>, Stop> {
        if !self.is_resumed {
            return Ok(Ok(self.policy()));
        }
        let read = || async {
            match self.client.policy(self.payload.by_secret_token).await {
                Err(Stop::End(end)) => Ok(Err(end.reason)),
                policy => policy.map(Ok),
            }
        };
        Ok(self.current_policy.get_or_try_init(read).await?.as_ref())
    }

    /// Returns the mode that holds now. Without a valid policy, nothing may be written.
    pub(super) async fn current_mode(&self) -> Result<Mode, Stop> {
        Ok(self.current_policy().await?.map_or(Mode::Observe, |policy| policy.mode))
    }

    /// Ends a repair that is no longer wanted, before it pays for a turn of the model.
    pub(super) async fn check_before_turn(&self, turn: u32) -> Result<(), Stop> {
        let job = self.client.job;
        if self.is_resumed {
            // A stored turn is free, and the steps after it may have moved the branch themselves.
            if stored_step(job.db(), job.id(), &StepKey::Turn(turn).to_string()).await?.is_some() {
                return Ok(());
            }
            let check = || async {
                self.check_fix_is_not_closed().await?;
                // Without a policy the repair goes on as in the mode `observe`.
                match self.current_policy().await? {
                    Ok(policy) => self.check_still_admitted(policy),
                    Err(_) => Ok(()),
                }
            };
            self.is_still_wanted.get_or_try_init(check).await?;
        }
        match self.client.heads([self.branch()]).await {
            Ok([head]) => self.payload.check_head(self.sha(), head),
            // The forge's trouble need not hold up the model. The head is checked again before the push.
            Err(_) => Ok(()),
        }
    }

    /// Ends a repair that may no longer publish this fix. Otherwise it returns the policy that holds now.
    pub(super) async fn check_before_publishing(&self, report: &Report<'_>) -> Result<&Policy, Stop> {
        let policy = self.current_policy().await?.map_err(Stop::blocked)?;
        self.check_still_admitted(policy)?;
        let (verified, logs) = (&report.fix.verified, &report.evidence.logs);
        let forbidden = verified
            .files()
            .iter()
            .find(|file| policy.judge_path(file.path.as_bytes()) != PathVerdict::Allowed);
        if policy.mode == Mode::Observe {
            return Err(Stop::End(End::new(Outcome::Observed, "found a fix, and the mode is now observe")));
        } else if let Some(file) = forbidden.filter(|_| self.is_resumed) {
            return Err(policy_changed(&format!("no longer lets a fix change {}", file.path)));
        } else if policy.refuse_weakened_checks && !verified.weakenings().is_empty() {
            return Err(policy_changed("now refuses a patch that weakens the checks"));
        } else if !logs.is_empty() && logs.iter().all(|log| policy.ignored_jobs.matches(log.name.as_bytes()))
        {
            return Err(policy_changed("now ignores the jobs that failed"));
        }
        Ok(policy)
    }

    /// Ends a repair whose author has opted out meanwhile, or has closed the pull request that it is for.
    pub(super) async fn check_pull_request_again(&self, policy: &Policy) -> Result<(), Stop> {
        let Some(known) = &self.admission.pull_request else { return Ok(()) };
        let now = self.client.forge().await?.pull_request(known.number).await?;
        match now.is_open() {
            true => self.payload.check_opt_outs(policy, &now),
            false => Err(Stop::moot(format!("{} was closed meanwhile", now.url))),
        }
    }

    /// Ends a resumed repair whose own pull request a person has closed or merged. The steps that opened it may
    /// be lost, as after a restore from a backup, so only the forge knows.
    pub(super) async fn check_fix_is_not_closed(&self) -> Result<(), Stop> {
        if !self.is_resumed || self.payload.continues().is_some() || self.payload.is_fork() {
            return Ok(());
        }
        let (job, branch) = (self.client.job, &self.admission.fix_branch);
        let own = self.client.forge().await?.pull_requests_from(branch).await?;
        let Some(fix) = own.iter().max_by_key(|it| (it.is_open(), it.number)).filter(|it| !it.is_open())
        else {
            return Ok(());
        };
        let (pull_request, pull_request_url) = (Some(fix.number.cast_signed()), Some(fix.url.as_str()));
        self.note(Note { pull_request, pull_request_url, fix_branch: Some(branch), ..Note::default() })
            .await?;
        if fix.state == PullRequestState::Merged {
            return Err(Stop::End(End::new(Outcome::Merged, format!("{} was merged", fix.url))));
        }
        patches::forget(job.db(), job.lease, job.id()).await?;
        Err(Stop::End(End::new(Outcome::Declined, format!("{} was closed without a merge", fix.url))))
    }

    /// Ends a repair that this policy would not admit.
    fn check_still_admitted(&self, policy: &Policy) -> Result<(), Stop> {
        self.payload.check_branch(policy)?;
        let repairs = |policy: &Policy, pipeline: &Pipeline| {
            policy.repairs_trigger(pipeline.trigger.as_deref()) && !policy.ignores_workflow(pipeline)
        };
        match &self.payload.failure.pipeline {
            Some(failed) if repairs(self.policy(), failed) && !repairs(policy, failed) => {
                Err(policy_changed(&format!("no longer repairs {}", failed.name)))
            }
            _ => Ok(()),
        }
    }
}

fn policy_changed(how: &str) -> Stop {
    Stop::excluded(format!("the policy {how}. If that is a mistake, change the policy, {THEN_ASK_AGAIN}"))
}
