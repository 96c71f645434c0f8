//! Rerunning the failed pipelines once, and waiting for what they say.

use std::time::Duration;

use chrono::Utc;
use pitcrew_fix::{Definitions, Evidence, Reproduction};
use pitcrew_forge::{Pipeline, PipelineState};
use pitcrew_queue::Halt;
use pitcrew_runtime::RepairStep;

use super::{Repair, collect::trigger_kind};
use crate::{
    queries::repairs::Outcome,
    stop::{End, Stop},
};

const PATIENCE: Duration = Duration::from_secs(24 * 3600);

impl Repair<'_> {
    /// Returns when a pipeline has failed again. Until then the job snoozes, and a pass ends the repair.
    /// The inner error says why nothing is rerun.
    pub(super) async fn rerun_once(&self, evidence: &Evidence) -> Result<Result<(), String>, Stop> {
        if let Some(objection) = self.objection_to_rerun(evidence).await? {
            return Ok(Err(objection));
        } else if self.only_observes() {
            return Ok(Err("the mode is observe".into()));
        }
        self.client.job.step("rerun failed again", self.rerun_and_check(evidence)).await.map(Ok)
    }

    /// What failed again need not be what failed first.
    pub(super) async fn rerun_and_collect(
        &self,
        evidence: &mut Evidence,
    ) -> Result<Result<(), String>, Stop> {
        let reran = self.rerun_once(evidence).await?;
        if reran.is_ok() {
            *evidence = self.client.job.step(RepairStep::CollectAgain, self.collect()).await?;
        }
        Ok(reran)
    }

    /// Ends a repair whose failure does not show here, unless it looks like the commit's after all.
    /// Returns whether the pipeline has had its rerun.
    pub(super) async fn rule_out_flakiness(
        &self,
        evidence: &mut Evidence,
        before: &Reproduction,
        has_rerun: bool,
    ) -> Result<bool, Stop> {
        if !before.suggests_chance() && evidence.infrastructure_fault().is_none() {
            return Ok(has_rerun);
        }
        if self.only_observes() && self.objection_to_rerun(evidence).await?.is_none() {
            let reason = "the checks pass here, so the pipeline would have been rerun";
            return Err(Stop::End(End::new(Outcome::Observed, reason)));
        }
        let reran = if has_rerun { Ok(()) } else { self.rerun_and_collect(evidence).await? };
        match (evidence.infrastructure_fault(), reran) {
            (None, reran) => Ok(reran.is_ok()),
            (Some(sign), Ok(())) => Err(Stop::skipped(format!(
                "the checks pass here, and the rerun failed for CI's infrastructure: {sign}. Rerun the pipeline when that is cured"
            ))),
            (Some(sign), Err(objection)) => Err(Stop::skipped(format!(
                "CI failed for its infrastructure ({sign}), and was not rerun: {objection}"
            ))),
        }
    }

    /// Why the failed pipelines may not be rerun: only plain checks are, since a rerun has CI's secrets.
    async fn objection_to_rerun(&self, evidence: &Evidence) -> Result<Option<String>, Stop> {
        if evidence.pipelines.is_empty() {
            return Ok(Some("no pipeline has failed".into()));
        }
        let look = async {
            for pipeline in self.pipelines_to_rerun(evidence).await? {
                if let Some(objection) = self.objection_to(&pipeline).await? {
                    return Ok(Some(self.redactor().redact(objection).into()));
                }
            }
            Ok::<_, Stop>(None)
        };
        self.client.job.step("may rerun", look).await
    }

    async fn objection_to(&self, pipeline: &Pipeline) -> Result<Option<String>, Stop> {
        if pipeline.state != PipelineState::Failed {
            return Ok(None);
        }
        let Some(run) = pipeline.run else {
            return Ok(Some(format!("{} cannot be rerun from here. Rerun it by hand", pipeline.name)));
        };
        let listing = Definitions::open(self).await?.list(&trigger_kind(pipeline)).await?;
        let names = self.client.forge().await?.jobs_to_rerun(run).await?;
        let risk = |name: &String| {
            let risk = match listing.find(pipeline.workflow.as_deref(), name) {
                Some(job) => listing.rerun_risk(job)?,
                None => "its definition could not be read".into(),
            };
            Some(format!(
                "job `{name}` may deploy something ({risk}). If a rerun is safe, add the job to rerunJobs in the policy"
            ))
        };
        Ok(names.iter().filter(|name| !self.policy().may_rerun(name)).find_map(risk))
    }

    async fn pipelines_to_rerun(&self, evidence: &Evidence) -> Result<Vec<Pipeline>, Stop> {
        let mut pipelines = self.pipelines().await?;
        pipelines.retain(|it| !evidence.ignored.contains(&it.id) && !self.policy().ignores_workflow(it));
        Ok(pipelines)
    }

    async fn rerun_and_check(&self, evidence: &Evidence) -> Result<(), Stop> {
        let (job, pipelines) = (self.client.job, self.pipelines_to_rerun(evidence).await?);
        let any = |state| pipelines.iter().any(|pipeline| pipeline.state == state);
        let began = job.step("rerun begun", async { Ok::<_, Stop>(Utc::now()) }).await?;
        let (waited, mut failed_again) = ((Utc::now() - began).to_std().unwrap_or_default(), Vec::new());
        for pipeline in pipelines.iter().filter(|pipeline| pipeline.state == PipelineState::Failed) {
            let not_rerun = |objection| {
                Stop::skipped(format!("{} failed too, and was not rerun: {objection}", pipeline.name))
            };
            let run = pipeline.run.ok_or_else(|| not_rerun("it is another CI's".into()))?;
            // Stored first, so that a rerun whose step was lost is not taken for the first failure.
            let first =
                job.step(&format!("run {run} failed"), async { Ok::<_, Stop>(pipeline.attempt) }).await?;
            if pipeline.attempt > first {
                failed_again.push(pipeline.clone());
                continue;
            }
            let rerun = async {
                // A pipeline may have failed since the first look.
                match self.objection_to(pipeline).await? {
                    Some(objection) => Err(not_rerun(objection)),
                    None => Ok(self.client.forge_for_effect().await?.rerun(run).await.map(drop)?),
                }
            };
            job.step(&format!("rerun {run}"), rerun).await?;
        }

        if !failed_again.is_empty() {
            self.mark_handled(&failed_again).await
        } else if !any(PipelineState::Failed) && !any(PipelineState::Running) {
            Err(match pipelines.first().map(|own| own.state) {
                Some(PipelineState::Passed) => {
                    Stop::End(End::new(Outcome::Flaky, "the pipeline passed when it was rerun"))
                }
                _ => Stop::skipped(
                    "the rerun was cancelled. Rerun the pipeline: if it fails, a new repair starts",
                ),
            })
        } else if waited > PATIENCE {
            Err(Stop::skipped("the rerun did not finish within a day. Check the repository's runners"))
        } else {
            // Its webhook cuts the wait short.
            let wait = (waited / 4).clamp(Duration::from_secs(3), Duration::from_secs(60));
            Err(Halt::Snooze(wait, "waiting for the rerun of the pipeline".into()).into())
        }
    }
}
