//! What counts as a commit's CI, and whether it has passed the workflows that failed.

use pitcrew_forge::{CommitSha, PipelineState, Signal};
use pitcrew_policy::Policy;

use super::FollowUpPass;
use crate::stop::Stop;

impl FollowUpPass<'_> {
    /// All that CI says of a commit, without the pipelines whose trigger the policy does not repair.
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
            return Ok(signals);
        }
        let policy = match self.client.policy(false).await {
            Err(Stop::End(_)) => default,
            policy => policy?,
        };
        signals.retain(|signal| counts(&policy, signal));
        Ok(signals)
    }

    /// The first workflow that failed for the repair and has not passed here. One that did not run is no pass.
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
