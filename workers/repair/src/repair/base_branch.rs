//! Leaving a pull request's failure to the repair of its base branch, where that has the same one.

use std::time::Duration;

use chrono::Utc;
use pitcrew_fix::JobLog;
use pitcrew_forge::{
    CommitSha, Failure, Pipeline, PipelineState, PullRequest,
    markdown::{code, shorten},
};
use pitcrew_policy::{Mode, Policy};
use pitcrew_queue::Halt;
use serde::{Deserialize, Serialize};
use tokio::sync::OnceCell;

use super::{
    admit::skip_unless_joined,
    attempt::note_for,
    job_logs::{FailedJobs, LogReader},
    payload::{RepairJob, RepairOrigin},
};
use crate::{
    queries::{
        base_failures::{self, BaseRepair},
        repairs::{self, Note, Outcome, SkipCause, SkipKind},
    },
    repo_client::RepoClient,
    stop::{End, Stop, optional},
};

pub(super) const ADMIT: &str = "admit";
/// How long a pull request waits to hear of its base's fix.
const PATIENCE: Duration = Duration::from_secs(2 * 3600);
/// The base's repair wakes those that wait, so this only covers one that dies or is cancelled.
const LOOK_AGAIN: Duration = Duration::from_secs(20);
/// The most failed pipelines of a base branch whose jobs are read.
const MAX_PIPELINES: usize = 4;

/// The commit of a base branch that fails as a pull request does.
#[derive(Serialize, Deserialize)]
pub(super) struct Deferral {
    branch: String,
    sha: String,
    pull_request: u64,
    may_write: bool,
    /// How many of the pull request's failed pipelines were compared.
    failures: i64,
}

pub(super) enum Comparison {
    Same(Deferral),
    /// The failure is the pull request's own. The sentence says what fails on its base.
    Other(String),
}

/// What CI says of the head of a base branch.
#[derive(Default)]
pub(super) struct BaseState {
    failed: Vec<Pipeline>,
    jobs: FailedJobs,
    has_passed: bool,
}

impl BaseState {
    pub async fn read(
        reader: &LogReader<'_>,
        policy: &Policy,
        branch: &str,
        head: &CommitSha,
    ) -> Result<Self, Stop> {
        let client = reader.client;
        let head = Failure {
            repo_ref: client.repo_ref.clone(),
            branch: branch.into(),
            sha: head.clone(),
            pipeline: None,
        };
        let mut pipelines = client.forge().await?.pipelines(&head).await?;
        pipelines.retain(|it| policy.repairs_trigger(it.trigger.as_deref()) && !it.from_fork);
        let has_passed =
            !pipelines.is_empty() && pipelines.iter().all(|it| it.state == PipelineState::Passed);
        pipelines.retain(|pipeline| pipeline.state == PipelineState::Failed);
        pipelines.truncate(MAX_PIPELINES);
        Ok(Self { jobs: reader.skim(policy, &pipelines).await?, failed: pipelines, has_passed })
    }

    /// Tells the model what fails there.
    pub fn sentence(&self, branch: &str) -> String {
        let names: Vec<_> =
            self.jobs.logs.iter().map(JobLog::label).chain(self.jobs.unread.iter().cloned()).collect();
        match (names.is_empty(), self.has_passed) {
            (false, _) => format!("These fail on {branch} too: {}.", shorten(&names.join("; "), 2000)),
            (true, true) => format!("Nothing fails on {branch}."),
            (true, false) => String::new(),
        }
    }
}

/// Whether each failed job of a pull request fails in the same way on its base. Past the logs that were read,
/// as in a wide matrix, it takes those as a sample.
fn has_same_failure(own: &FailedJobs, base: &[JobLog]) -> bool {
    let is_shared = |log: &JobLog| !log.is_silent() && base.iter().any(|other| log.fails_like(other));
    let stem = |name: &str| name.split(['(', '[', ':']).next().unwrap_or_default().to_owned();
    let is_leg_of_read_job = |name: &String| own.logs.iter().any(|log| stem(&log.name) == stem(name));
    !own.logs.is_empty() && own.logs.iter().all(is_shared) && own.unread.iter().all(is_leg_of_read_job)
}

impl RepairJob {
    /// A person who asks gets a repair of the branch that they have asked about.
    pub(super) fn may_defer(&self) -> bool {
        matches!(self.origin, RepairOrigin::FailedPipeline {})
    }

    /// Returns the policy that was read a moment ago from a red default branch, if that branch has not moved.
    /// Each of its pull requests would otherwise read it again.
    pub(super) async fn kept_policy(&self, client: &RepoClient<'_>) -> Result<Option<Policy>, Stop> {
        let (repo_ref, rules) = (&client.repo_ref, &client.context.rules);
        if !self.may_defer() || !rules.serves(repo_ref) {
            return Ok(None);
        }
        let kept = base_failures::kept_policy(client.job.db(), repo_ref.provider.as_str(), &repo_ref.repo);
        let Some(kept) = kept.await? else { return Ok(None) };
        let (mut policy, [head]): (Policy, _) =
            (serde_json::from_str(&kept.policy)?, client.heads([&kept.branch]).await?);
        rules.cap(repo_ref, &mut policy);
        let takes_webhook = !self.by_secret_token || policy.allow_gitlab_secret_token_fallback;
        Ok((takes_webhook && head.as_deref() == Some(&*kept.sha)).then_some(policy))
    }

    /// Lists the pipelines that the repair answers for. With only one, that takes no call.
    pub(super) async fn failed_pipelines(
        &self,
        client: &RepoClient<'_>,
        sha: &CommitSha,
        failures: i64,
    ) -> Result<Vec<Pipeline>, Stop> {
        if failures <= 1 {
            return Ok(self.failure.pipeline.iter().cloned().collect());
        }
        let mut pipelines =
            client.forge().await?.pipelines(&Failure { sha: sha.clone(), ..self.failure.clone() }).await?;
        pipelines.retain(|pipeline| pipeline.state == PipelineState::Failed);
        Ok(pipelines)
    }

    pub(super) async fn compare_with_base(
        &self,
        reader: &LogReader<'_>,
        policy: &Policy,
        sha: &CommitSha,
        pull_request: &PullRequest,
    ) -> Result<Comparison, Stop> {
        let (client, base) = (reader.client, &pull_request.base);
        let (job, repo_ref) = (client.job, &client.repo_ref);
        let [Some(head)] = client.heads([base]).await? else { return Ok(Comparison::Other(String::new())) };
        let (failures, own) = (repairs::failures(job.db(), job.id()).await?, OnceCell::new());
        let read_own =
            || async { reader.skim(policy, &self.failed_pipelines(client, sha, failures).await?).await };
        let known = base_failures::get(job.db(), repo_ref.provider.as_str(), &repo_ref.repo, base).await?;
        let known_logs: Vec<JobLog> =
            known.as_ref().and_then(|it| serde_json::from_str(&it.logs).ok()).unwrap_or_default();

        let mut shared = known.as_ref().filter(|it| it.is_fresh && it.sha == *head).map(|it| it.sha.clone());
        if shared.is_none() || !has_same_failure(own.get_or_try_init(read_own).await?, &known_logs) {
            let state = optional(BaseState::read(reader, policy, base, &head).await)?;
            let logs = if state.failed.is_empty() { &known_logs } else { &state.jobs.logs };
            shared = match known.filter(|it| it.sha != *head) {
                _ if !state.failed.is_empty() => {
                    let logs = serde_json::to_string(logs)?;
                    base_failures::remember(job.db(), job.lease, client.subject(base, &head), &logs).await?;
                    Some(head.to_string())
                }
                // The base is mended, and the author has heard so and has pushed since.
                Some(old)
                    if state.has_passed
                        && base_failures::was_deferred_to(job.db(), job.id(), &old.sha).await? =>
                {
                    None
                }
                // The pull request's CI may have started before the base moved on.
                old => old.map(|old| old.sha),
            };
            if shared.is_none() || !has_same_failure(own.get_or_try_init(read_own).await?, logs) {
                return Ok(Comparison::Other(state.sentence(base)));
            }
            self.start_repair_of_base(client, base, &head, state.failed).await?;
        }
        // A pull request from the default branch, as into a release branch, is where such a failure is mended.
        let default_branch = client.default_branch().await?;
        let Some(sha) = shared.filter(|_| default_branch.as_ref() != Some(&self.failure.branch)) else {
            return Ok(Comparison::Other(format!("The same fails on {base}.")));
        };
        if default_branch.as_ref() == Some(base) {
            base_failures::remember_policy(
                job.db(),
                job.lease,
                client.subject(base, &sha),
                &serde_json::to_string(policy)?,
            )
            .await?;
        }
        note_for(client, Note { mode: Some(policy.mode.name()), ..Note::default() }).await?;
        let may_write = policy.mode != Mode::Observe;
        Ok(Comparison::Same(Deferral {
            branch: base.clone(),
            sha,
            pull_request: pull_request.number,
            may_write,
            failures,
        }))
    }

    /// Starts the repair of a red base whose own webhook has not come.
    async fn start_repair_of_base(
        &self,
        client: &RepoClient<'_>,
        base: &str,
        head: &CommitSha,
        failed: Vec<Pipeline>,
    ) -> Result<(), Stop> {
        let job = client.job;
        let Some(mut pipeline) = failed.into_iter().next() else { return Ok(()) };
        if base_failures::repair_of(job.db(), client.subject(base, head)).await?.is_none() {
            pipeline.redact(|text| client.redactor().redact(text).into());
            let failure = Failure {
                repo_ref: client.repo_ref.clone(),
                branch: base.into(),
                sha: head.clone(),
                pipeline: Some(pipeline),
            };
            RepairJob::new(failure).start(job.db(), Some(job.lease), client.context.rules.per_repo).await?;
        }
        Ok(())
    }
}

impl Deferral {
    /// Waits for the base's repair, and tells the pull request of it in one line.
    pub async fn wait_and_tell(&self, client: &RepoClient<'_>) -> Result<End, Stop> {
        let (job, Self { branch, sha, .. }) = (client.job, self);
        let repair = base_failures::repair_of(job.db(), client.subject(branch, sha)).await?;
        note_for(client, Note { base_repair: repair.as_ref().map(|it| it.id.0), ..Note::default() }).await?;
        let has_more_failures = repairs::failures(job.db(), job.id()).await? > self.failures.max(1);
        let waited = (Utc::now() - job.created_at).to_std().unwrap_or_default();
        match &repair {
            Some(BaseRepair { id, is_at_work: true, .. }) if waited < PATIENCE => {
                return Err(Halt::Snooze(
                    LOOK_AGAIN,
                    format!("waiting for repair {id} of {branch}, which has the same failure"),
                )
                .into());
            }
            Some(BaseRepair { outcome: Some(Outcome::Flaky), .. }) => {
                return self.admit_again(client, false).await;
            }
            _ if has_more_failures => return self.admit_again(client, true).await,
            _ => {}
        }
        let news = match repair.as_ref().map(|it| (it.outcome, &it.pull_request_url)) {
            Some((Some(Outcome::Published | Outcome::Verified | Outcome::Continued), Some(url))) => {
                format!("Its fix is {url}")
            }
            Some((Some(Outcome::Merged), Some(url))) => {
                format!("{url} has fixed it there, so update this branch")
            }
            Some((Some(Outcome::Pushed | Outcome::Verified), None)) => {
                "Pitcrew has fixed it there, so update this branch".into()
            }
            _ => "Update this branch once that one is green".into(),
        };
        if self.may_write {
            let (base, commit) = (code(&shorten(branch, 200)), &sha[..sha.len().min(12)]);
            let line = format!(
                "**The same failure is on {base}** at {commit}. {news}, or comment `/pitcrew` for a fix of its own."
            );
            job.step("comment: ended", client.try_comment(self.pull_request, job.id(), &line)).await?;
        }
        let whose = repair.map(|it| format!(", which repair {} answers for", it.id)).unwrap_or_default();
        let end = End::skipped(SkipKind::Moot, format!("{branch} has the same failure{whose}. {news}"))
            .because(SkipCause::BaseBranch);
        Err(skip_unless_joined(client, end, self.failures.max(1)).await?)
    }

    /// Has the next attempt decide anew. Unless it `may_defer`, the repair is then the pull request's own.
    async fn admit_again(&self, client: &RepoClient<'_>, may_defer: bool) -> Result<End, Stop> {
        let job = client.job;
        let kept_as =
            if may_defer { format!("compared {} failures", self.failures) } else { FLAKY_BASE.into() };
        repairs::set_step_aside(job.db(), job.lease, ADMIT, &kept_as, None).await?;
        Err(Halt::Snooze(Duration::ZERO, "the comparison with the base branch no longer holds".into()).into())
    }
}

/// The name under which a deferral is kept whose base passed on a rerun.
pub(super) const FLAKY_BASE: &str = "the base was flaky";
