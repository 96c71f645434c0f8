//! What counts as a commit's CI, and whether it has passed the workflows that failed.

use pitcrew_forge::{CommitSha, Pipeline, PipelineState, Signal};
use pitcrew_policy::Policy;

use super::pass::FollowUpPass;
use crate::stop::Stop;

/// What CI says of a fix.
pub(super) enum CiState {
    Green,
    /// CI has failed, with at least one signal.
    Red(Vec<Signal>),
    /// What is missing, and whether anything is on its way.
    Open {
        why: String,
        started: bool,
    },
}

impl FollowUpPass<'_> {
    /// Sums up what CI says of a fix.
    pub(super) fn judge(&self, signals: &[Signal]) -> CiState {
        let first = |state| signals.iter().find(|signal| signal.state == state);
        if first(PipelineState::Failed).is_some() {
            CiState::Red(
                signals.iter().filter(|signal| signal.state == PipelineState::Failed).cloned().collect(),
            )
        } else if let Some(unfinished) = first(PipelineState::Running)
            .or(first(PipelineState::Undecided))
            .or(first(PipelineState::Cancelled))
        {
            CiState::Open {
                why: format!("CI did not finish: {} has neither passed nor failed", unfinished.name),
                started: true,
            }
        } else if first(PipelineState::Passed).is_none() {
            CiState::Open { why: "CI did not run".into(), started: false }
        } else if let Some(missing) = self.not_passed(signals) {
            CiState::Open { why: format!("CI did not run {missing}, which is what failed"), started: false }
        } else {
            CiState::Green
        }
    }

    /// Lists all that CI says of a commit, without the pipelines whose trigger the policy does not repair and
    /// those that a twin has cancelled.
    pub(super) async fn signals(
        &self,
        branch: &str,
        sha: &CommitSha,
        pull_request: Option<u64>,
    ) -> Result<Vec<Signal>, Stop> {
        let counts = |policy: &Policy, signal: &Signal| {
            policy.repairs_trigger(signal.pipeline.as_ref().and_then(|pipeline| pipeline.trigger.as_deref()))
        };
        let mut signals = self.client.forge().await?.signals(branch, sha, pull_request).await?;
        // A policy can only add triggers, so most looks need not fetch it.
        let default = Policy::replay_everything();
        if signals.iter().all(|signal| counts(&default, signal)) {
            return Ok(without_cancelled_twins(signals));
        }
        let policy = match self.client.policy(false).await {
            Err(Stop::End(_)) => default,
            policy => policy?,
        };
        signals.retain(|signal| counts(&policy, signal));
        Ok(without_cancelled_twins(signals))
    }

    /// Returns the first workflow that failed for the repair and has not passed here. One that did not run is no pass.
    pub(super) fn not_passed(&self, signals: &[Signal]) -> Option<&String> {
        let passed = signals.iter().filter(|signal| signal.state == PipelineState::Passed);
        // A repair stores each workflow's key. One that an earlier release began has stored its name.
        let keys = passed.clone().filter_map(|signal| Some(signal.pipeline.as_ref()?.workflow_key()));
        let names = passed.map(|signal| signal.name.as_str());
        let passed: Vec<String> =
            keys.chain(names).map(|it| self.client.redactor().redact(it).into()).collect();
        self.repair.workflows.iter().find(|workflow| !passed.contains(workflow))
    }
}

/// Drops each cancelled run of a workflow that another event has also started on this commit. A push and its pull
/// request often share a concurrency group, so that the later run cancels the earlier and speaks for both.
fn without_cancelled_twins(signals: Vec<Signal>) -> Vec<Signal> {
    let pipelines = || signals.iter().filter_map(|signal| signal.pipeline.as_ref());
    let has_twin = |cancelled: &Pipeline| {
        pipelines().any(|other| {
            other.workflow_key() == cancelled.workflow_key()
                && other.trigger != cancelled.trigger
                && !matches!(other.state, PipelineState::Cancelled | PipelineState::Skipped)
        })
    };
    let counts = |signal: &&Signal| {
        signal.state != PipelineState::Cancelled || !signal.pipeline.as_ref().is_some_and(has_twin)
    };
    signals.iter().filter(counts).cloned().collect()
}
