//! Deciding whether a failure may be repaired at all, and under which policy.

use std::time::Duration;

use pitcrew_forge::{CommitSha, Pipeline, PipelineState, PullRequest, PullRequestState, fork};
use pitcrew_policy::{Mode, Policy};
use pitcrew_queue::{Halt, stored_step};
use serde::{Deserialize, Serialize};

use super::{
    attempt::{Admission, Repair, RepairContext, note_for, payer},
    base_branch::{Comparison, Deferral, FLAKY_BASE},
    dependency_bot::DependencyBot,
    job_logs::LogReader,
    payload::RepairJob,
};
use crate::{
    queries::{
        follow_ups,
        repairs::{self, Earlier, Note, Outcome, SkipCause, SkipKind},
    },
    repo_client::RepoClient,
    stop::{End, Stop, THEN_ASK_AGAIN},
};

const ASK: &str = "comment `/pitcrew` on the pull request, or use `pitcrew repair`";

/// Who is to repair a failure.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub(super) enum Admitted {
    Deferred { defers_to: Deferral },
    Own(Box<Admission>),
}

impl RepairJob {
    pub(super) async fn admit(
        &self,
        client: &RepoClient<'_>,
        context: &RepairContext,
    ) -> Result<Admitted, Stop> {
        let (job, branch) = (client.job, &self.failure.branch);
        let reported = self.failure.pipeline.iter().map(|pipeline| (pipeline.id, pipeline.attempt));
        if self.continues().is_some() {
            repairs::mark_handled(job.db(), job.lease, reported).await?;
        }
        let policy = match self.kept_policy(client).await? {
            Some(policy) => policy,
            None => client.policy(self.by_secret_token).await?,
        };
        let reader = LogReader { client, limits: &context.services.limits };
        self.check_not_queued(&reader, &policy).await?;
        self.check_branch(&policy)?;
        self.check_status(client, &policy).await?;
        self.check_trigger(client, &policy).await?;
        let sha = self.find_head(client).await?;
        let attempts = repairs::attempts(job.db(), job.id()).await?;
        if self.asked().is_none()
            && self.incident().is_none()
            && attempts >= policy.max_attempts_per_sha.into()
        {
            return Err(Stop::blocked(format!(
                "this commit's {attempts} attempts are spent. Fix it by hand, or raise maxAttemptsPerSha in the policy"
            )).because(SkipCause::Attempts));
        }
        if let Some(spent) = context.budget.check(job, payer(client)).await? {
            return Err(
                Stop::blocked(format!("{}, {THEN_ASK_AGAIN}", spent.reason)).because(SkipCause::Budget)
            );
        }
        let [head] = client.heads([branch]).await?;
        self.check_head(&sha, head)?;
        if self.continues().is_none() && self.incident().is_none() {
            follow_ups::notice_new_commit(job.db(), job.lease).await?;
        }

        let mut pull_request = None;
        let is_about_it = |pull_request: &PullRequest| pull_request.is_open() && self.incident().is_none();
        let found = match fork::pull_request(branch) {
            Some(number) => vec![client.forge().await?.pull_request(number).await?],
            None => client.forge().await?.pull_requests_from(branch).await?,
        };
        for open in found.into_iter().filter(is_about_it) {
            self.check_opt_outs(&policy, &open)?;
            pull_request.get_or_insert(open);
        }
        let mut on_base = None;
        if let Some(pull_request) = pull_request.as_ref().filter(|_| self.may_defer())
            && stored_step(job.db(), job.id(), FLAKY_BASE).await?.is_none()
        {
            match self.compare_with_base(&reader, &policy, &sha, pull_request).await? {
                Comparison::Same(defers_to) => return Ok(Admitted::Deferred { defers_to }),
                Comparison::Other(sentence) => on_base = Some(sentence),
            }
        }
        let (fix_branch, comment_pr) = match self.continues() {
            Some(_) if pull_request.is_none() => {
                return Err(Stop::moot("the fix's pull request has been closed"));
            }
            Some(continued) => (branch.clone(), continued.comment_pr),
            None if self.is_fork() => {
                let open =
                    pull_request.as_ref().ok_or_else(|| Stop::moot("the pull request has been closed"))?;
                (String::new(), Some(open.number))
            }
            None if self.incident().is_some() => {
                (format!("{}-{}", policy.fix_branch(branch, &sha), job.id()), None)
            }
            None => (
                self.free_fix_branch(client, policy.fix_branch(branch, &sha)).await?,
                pull_request.as_ref().map(|it| it.number),
            ),
        };
        if self.continues().is_none() && !self.is_fork() && policy.mode != Mode::Observe {
            check_room_for(client, &fix_branch).await?;
        }
        let comment_pr = self.asked().and_then(|ask| ask.pull_request).or(comment_pr);
        let workflows = self.continues().map(|continued| &continued.workflows[..]);
        note_for(client, Note { mode: Some(policy.mode.name()), workflows, ..Note::default() }).await?;
        Ok(Admitted::Own(Box::new(Admission { policy, sha, fix_branch, pull_request, comment_pr, on_base })))
    }

    /// Ends the repair of a branch that the policy does not allow.
    pub(super) fn check_branch(&self, policy: &Policy) -> Result<(), Stop> {
        let branch = self.continues().map_or(&self.failure.branch, |continued| &continued.branch);
        if self.is_fork() {
            self.asked().map_or_else(|| check_repairs_forks(policy), |_| Ok(()))
        } else if policy.is_fix_branch(branch) {
            Err(Stop::moot(format!("{branch} is a fix branch, and a fix branch starts no repair")))
        } else if !policy.allows_branch(branch) {
            Err(Stop::excluded(format!(
                "branch {branch} is not allowed. To repair it, add it to allowedBranches in the policy, {THEN_ASK_AGAIN}"
            )).because(SkipCause::Branch))
        } else {
            Ok(())
        }
    }

    /// Ends the repair of another CI's commit status, unless the policy says which commands stand for it.
    async fn check_status(&self, client: &RepoClient<'_>, policy: &Policy) -> Result<(), Stop> {
        let status = self
            .failure
            .pipeline
            .as_ref()
            .filter(|it| it.is_status && policy.verification_commands.is_empty());
        let Some(status) = status else { return Ok(()) };
        if repairs::failures(client.job.db(), client.job.id()).await? > 1 {
            return Ok(());
        }
        let reason = format!(
            "{} is another CI's commit status, which cannot be replayed. To repair it, give the policy \
             verificationCommands, {THEN_ASK_AGAIN}",
            status.name
        );
        Err(skip_unless_joined(
            client,
            End::skipped(SkipKind::Excluded, reason).because(SkipCause::Status),
            1,
        )
        .await?)
    }

    /// Ends the repair of a pipeline whose trigger the policy does not repair, such as a scheduled one.
    async fn check_trigger(&self, client: &RepoClient<'_>, policy: &Policy) -> Result<(), Stop> {
        let counts = |pipeline: &Pipeline| policy.repairs_trigger(pipeline.trigger.as_deref());
        if self.failure.pipeline.as_ref().is_none_or(|it| !it.lacks_trigger() && counts(it)) {
            return Ok(());
        }
        // The commit's other failures join this repair and get no other, so it goes on for one that counts.
        let failures = repairs::failures(client.job.db(), client.job.id()).await?;
        let pipelines = client.forge().await?.pipelines(&self.failure).await?;
        let Some(reported) = pipelines.first().filter(|reported| !counts(reported)) else { return Ok(()) };
        if failures > 1 && pipelines.iter().any(|it| it.state == PipelineState::Failed && counts(it)) {
            return Ok(());
        }
        let trigger = reported.trigger.as_deref().unwrap_or_default();
        let reason = client.redactor().redact(format!(
            "{} was started by `{trigger}`, not by a push or a pull request. To repair such runs, add `{trigger}` to \
             triggers in the policy, then redeliver the webhook",
            reported.name
        ));
        Err(skip_unless_joined(
            client,
            End::skipped(SkipKind::Excluded, reason).because(SkipCause::Trigger),
            failures,
        )
        .await?)
    }

    pub(super) fn check_opt_outs(&self, policy: &Policy, pull_request: &PullRequest) -> Result<(), Stop> {
        let url = &pull_request.url;
        if let Some(label) = policy.skip_label(&pull_request.labels) {
            Err(Stop::excluded(format!(
                "{url} has the label {label}. For a repair, remove it, {THEN_ASK_AGAIN}"
            ))
            .because(SkipCause::OptedOut))
        } else if pull_request.draft && !policy.repair_drafts && self.asked().is_none() {
            Err(Stop::excluded(format!(
                "{url} is a draft. For a repair, {ASK}; or set repairDrafts in the policy"
            ))
            .because(SkipCause::OptedOut))
        } else {
            Ok(())
        }
    }

    async fn find_head(&self, client: &RepoClient<'_>) -> Result<CommitSha, Stop> {
        let (job, failure) = (client.job, &self.failure);
        if self.continues().is_some()
            || failure.pipeline.as_ref().is_none_or(|pipeline| !pipeline.on_trial_merge)
        {
            return Ok(failure.sha.clone());
        }
        let head = client.forge().await?.source_of_trial_merge(&failure.sha).await?;
        if head != failure.sha
            && let Some(other) =
                repairs::restate(job.db(), job.lease, client.subject(&failure.branch, &head)).await?
        {
            return Err(Stop::moot(format!(
                "repair {other} is at work on the commit that went into this trial merge"
            )));
        }
        Ok(head)
    }

    /// Returns the fix branch's name, unless it has had a pull request. Only a person can ask for another.
    async fn free_fix_branch(&self, client: &RepoClient<'_>, name: String) -> Result<String, Stop> {
        let earlier = client.forge().await?.pull_requests_from(&name).await?;
        match earlier.iter().max_by_key(|it| (it.is_open(), it.number)) {
            None => Ok(name),
            Some(open) if open.is_open() => {
                Err(Stop::moot(format!("{} is open already, with a fix for this commit", open.url)))
            }
            Some(_) if self.asked().is_some() => Ok(format!("{name}-{}", client.job.id())),
            Some(PullRequest { url, state, .. }) => Err(Stop::moot(format!(
                "{url} had a fix for this commit, and was {}. For another, {ASK}",
                if *state == PullRequestState::Merged { "merged" } else { "closed" }
            ))),
        }
    }
}

/// Ends the repair of a fork's failure that nobody has asked for, unless the policy wants it.
pub(crate) fn check_repairs_forks(policy: &Policy) -> Result<(), Stop> {
    let reason = "it is a fork's code. For a repair, someone with write access comments `/pitcrew` on the pull request; \
                  or set repairForks in the policy";
    policy.repair_forks.then_some(()).ok_or_else(|| Stop::excluded(reason).because(SkipCause::Fork))
}

/// Records a skip, unless more failures than these have joined the repair. They would get no other.
pub(super) async fn skip_unless_joined(
    client: &RepoClient<'_>,
    end: End,
    failures: i64,
) -> Result<Stop, Stop> {
    Ok(match repairs::finish(client.job.db(), client.job.lease, &end, None, Some(failures)).await? {
        true => Stop::End(end),
        false => Halt::Snooze(Duration::ZERO, "another pipeline has failed".into()).into(),
    })
}

/// Ends the repair if git could not create this branch. It cannot keep one branch below another.
async fn check_room_for(client: &RepoClient<'_>, branch: &str) -> Result<(), Stop> {
    let in_the_way =
        client.with_remote(|remote| async move { remote.branch_in_the_way_of(branch).await }).await?;
    in_the_way.map_or(Ok(()), |other| {
        Err(Stop::blocked(format!(
            "git cannot create the fix branch {branch} beside the branch {other}. Rename that branch or set \
             fixBranchPrefix in the policy, {THEN_ASK_AGAIN}"
        )))
    })
}

impl Repair<'_> {
    /// Lists the pipelines that count as the commit's CI, as they are now. The reported one, if it counts, is first.
    pub(super) async fn pipelines(&self) -> Result<Vec<Pipeline>, Stop> {
        let mut pipelines = self.client.forge().await?.pipelines(&self.failure()).await?;
        pipelines.retain(|pipeline| self.policy().repairs_trigger(pipeline.trigger.as_deref()));
        Ok(pipelines)
    }

    /// Now that the failure is known, checks it against the branch's history. Two bots that answer each
    /// other's commits make a new commit every time, so a count by commit would never stop them.
    pub(super) async fn check_attempt_limits(&self, fingerprint: &str, reproduced: bool) -> Result<(), Stop> {
        let (job, policy) = (self.client.job, self.policy());
        if self.payload.incident().is_some() {
            return Ok(());
        }
        self.note(Note { fingerprint: Some(fingerprint), reproduced: Some(reproduced), ..Note::default() })
            .await?;
        if self.payload.asked().is_some() {
            return Ok(());
        }
        let earlier = repairs::earlier(job.db(), job.id()).await?;
        if let Some(declined) = self.find_declined(&earlier).await? {
            let url = declined.pull_request_url.as_deref().unwrap_or_default();
            return Err(Stop::moot(format!(
                "a person closed {url}, a fix for the same failure. For another, {ASK}"
            )));
        }
        let today: Vec<&Earlier> = earlier.iter().filter(|it| it.within_a_day).collect();
        // A patch that is carried over a bot's rebase is no new attempt at the failure.
        let is_carried = |it: &Earlier| it.used_known_patch && DependencyBot::of(self.branch()).is_some();
        for (count, limit, what, key) in [
            (
                today.iter().filter(|it| it.same_failure && !is_carried(it)).count(),
                policy.max_attempts_per_failure,
                "at this failure on this branch",
                "maxAttemptsPerFailure",
            ),
            (today.len(), policy.max_attempts_per_branch, "on this branch", "maxAttemptsPerBranch"),
        ] {
            if count >= limit as usize {
                return Err(Stop::blocked(format!(
                    "there were {count} attempts {what} within a day. For another, {ASK}; or raise {key} in the policy"
                )).because(SkipCause::Attempts));
            }
        }
        Ok(())
    }

    async fn find_declined<'e>(&self, earlier: &'e [Earlier]) -> Result<Option<&'e Earlier>, Stop> {
        let same = || earlier.iter().filter(|it| it.same_failure);
        if let Some(declined) = same().find(|it| it.outcome == Outcome::Declined) {
            return Ok(Some(declined));
        }
        // No webhook may have told of it.
        let open = same().find(|it| matches!(it.outcome, Outcome::Published | Outcome::Verified));
        let Some(number) = open.and_then(|it| it.pull_request).filter(|_| self.payload.continues().is_none())
        else {
            return Ok(None);
        };
        let state = self.client.forge().await?.pull_request(number.cast_unsigned()).await?.state;
        Ok(open.filter(|_| state == PullRequestState::Closed))
    }
}
