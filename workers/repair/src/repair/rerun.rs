//! Rerunning the failed pipelines once, and waiting for what they say.

use std::time::Duration;

use chrono::Utc;
use pitcrew_fix::{Definitions, Evidence, Reproduction};
use pitcrew_forge::{Pipeline, PipelineState, Rerun};
use pitcrew_policy::Mode;
use pitcrew_queue::Halt;
use pitcrew_runtime::RepairStep;

use super::{attempt::Repair, job_logs::trigger_kind};
use crate::{
    queries::repairs::{Outcome, SkipCause},
    stop::{End, Stop},
};

/// How long a rerun may take.
const PATIENCE: Duration = Duration::from_secs(24 * 3600);
/// How long a pipeline may still show its old failure after the forge has accepted a rerun.
const START_PATIENCE: Duration = Duration::from_secs(300);

impl Repair<'_> {
    /// Returns when a pipeline has failed again. Until then the job snoozes, and a pass ends the repair.
    /// The inner error says why nothing is rerun.
    pub(super) async fn rerun_once(&self, evidence: &Evidence) -> Result<Result<(), String>, Stop> {
        if let Some(objection) = self.objection_to_rerun(evidence).await? {
            return Ok(Err(objection));
        } else if self.only_observes() {
            return Ok(Err("the mode is observe".into()));
        }
        let objection = self.client.job.step("rerun failed again", self.rerun_and_check(evidence)).await?;
        Ok(objection.map_or(Ok(()), Err))
    }

    /// Reruns once and collects the evidence anew, since what failed again need not be what failed first.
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
            (Some(sign), Ok(())) => Err(Stop::blocked(format!(
                "the checks pass here, and the rerun failed for CI's infrastructure: {sign}. Rerun the pipeline when that is cured"
            )).because(SkipCause::Infrastructure)),
            (Some(sign), Err(objection)) => Err(Stop::blocked(format!(
                "CI failed for its infrastructure ({sign}), and was not rerun: {objection}"
            )).because(SkipCause::Infrastructure)),
        }
    }

    /// Says why the failed pipelines may not be rerun. Only plain checks are, since a rerun has CI's secrets.
    async fn objection_to_rerun(&self, evidence: &Evidence) -> Result<Option<String>, Stop> {
        if evidence.has_only_statuses() {
            return Ok(Some("another CI cannot be rerun from here".into()));
        } else if evidence.pipelines.is_empty() {
            return Ok(Some("no pipeline has failed".into()));
        } else if self.payload.is_fork() {
            return Ok(Some("only a person reruns a fork's code".into()));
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
        pipelines.retain(|it| {
            !it.is_status && !evidence.ignored.contains(&it.id) && !self.policy().ignores_workflow(it)
        });
        Ok(pipelines)
    }

    /// Asks the forge to rerun a pipeline, and returns the reason if it is not rerun.
    async fn ask_for_rerun(&self, pipeline: &Pipeline, run: i64) -> Result<Option<String>, Stop> {
        // A pipeline may have failed since the first look.
        if let Some(objection) = self.objection_to(pipeline).await? {
            return Err(failed_too(pipeline, &objection));
        } else if self.current_mode().await? == Mode::Observe {
            return Ok(Some("the mode is observe".into()));
        }
        Ok(match self.client.forge_for_effect().await?.rerun(run).await? {
            Rerun::Started => None,
            Rerun::Impossible(cause) => {
                Some(self.redactor().redact(format!("{} cannot be rerun ({cause})", pipeline.name)).into())
            }
        })
    }

    /// Reruns each failed pipeline once, and snoozes until there is a result. It returns `None` when a pipeline
    /// has failed again, or the reason if the failed ones did not run again.
    async fn rerun_and_check(&self, evidence: &Evidence) -> Result<Option<String>, Stop> {
        let (job, pipelines) = (self.client.job, self.pipelines_to_rerun(evidence).await?);
        let any = |state| pipelines.iter().any(|pipeline| pipeline.state == state);
        let now = Utc::now();
        let began = job.step("rerun begun", async { Ok::<_, Stop>(now) }).await?;
        let waited = (now - began).to_std().unwrap_or_default();
        let is_late = waited > START_PATIENCE.min(self.client.context.rules.ci_start);
        let (mut failed_again, mut objection, mut is_starting) = (Vec::new(), None, false);
        for pipeline in pipelines.iter().filter(|pipeline| pipeline.state == PipelineState::Failed) {
            let run = pipeline.run.ok_or_else(|| failed_too(pipeline, "it is another CI's"))?;
            // Stored first, so that a rerun whose step was lost is not taken for the first failure.
            let first =
                job.step(&format!("run {run} failed"), async { Ok::<_, Stop>(pipeline.attempt) }).await?;
            if pipeline.attempt > first {
                failed_again.push(pipeline.clone());
                continue;
            }
            let mut is_just_asked = false;
            let ask = async {
                is_just_asked = true;
                self.ask_for_rerun(pipeline, run).await
            };
            match job.step(&format!("rerun {run}"), ask).await? {
                None if is_just_asked || !is_late => is_starting = true,
                None => {
                    objection = Some(
                        self.redactor()
                            .redact(format!("the forge did not start the rerun of {}", pipeline.name))
                            .into(),
                    )
                }
                refusal => objection = refusal,
            }
        }

        // At the first look, a pipeline that is running is not one that this repair has started.
        let awaits_result = is_starting || (any(PipelineState::Running) && began != now);
        if !failed_again.is_empty() {
            self.mark_handled(&failed_again).await.map(|()| None)
        } else if objection.is_some() && !awaits_result {
            Ok(objection)
        } else if !any(PipelineState::Failed) && !any(PipelineState::Running) {
            Err(match pipelines.first().map(|own| own.state) {
                Some(PipelineState::Passed) => {
                    Stop::End(End::new(Outcome::Flaky, "the pipeline passed when it was rerun"))
                }
                _ => Stop::moot(
                    "the rerun was cancelled. Rerun the pipeline: if it fails, a new repair starts",
                ),
            })
        } else if waited > PATIENCE {
            Err(Stop::blocked("the rerun did not finish within a day. Check the repository's runners"))
        } else {
            // Its webhook cuts the wait short.
            let wait = (waited / 4).clamp(Duration::from_secs(3), Duration::from_secs(60));
            Err(Halt::Snooze(wait, "waiting for the rerun of the pipeline".into()).into())
        }
    }
}

fn failed_too(pipeline: &Pipeline, objection: &str) -> Stop {
    Stop::blocked(format!("{} failed too, and was not rerun: {objection}", pipeline.name))
}
