//! Rerunning the failed pipelines once, and waiting for what they say.

use std::time::Duration;

use chrono::Utc;
use pitcrew_forge::PipelineState;
use pitcrew_queue::Halt;
use pitcrew_store::repairs::Outcome;

use super::Repair;
use crate::{
    mend::Evidence,
    stop::{End, Stop},
};

const PATIENCE: Duration = Duration::from_secs(24 * 3600);

impl Repair<'_> {
    /// Returns true if a pipeline failed again, and false if none may be rerun. Until then the job snoozes,
    /// and a pass ends the repair.
    pub(super) async fn rerun_once(&self, evidence: &Evidence) -> Result<bool, Stop> {
        if self.only_observes() || evidence.pipelines.is_empty() {
            return Ok(false);
        }
        self.site.job.step("rerun failed again", self.rerun_and_look(evidence)).await.map(|()| true)
    }

    /// What failed again need not be what failed first.
    pub(super) async fn rerun_and_collect(&self, evidence: &mut Evidence) -> Result<bool, Stop> {
        let reran = self.rerun_once(evidence).await?;
        if reran {
            *evidence = self.site.job.step("collect again", self.collect()).await?;
        }
        Ok(reran)
    }

    /// Ends a repair whose checks pass here, unless CI's failure looks like the commit's after all.
    pub(super) fn check_cause(&self, evidence: &Evidence, reran: bool) -> Result<(), Stop> {
        match evidence.infrastructure_fault() {
            _ if !reran => Err(Stop::End(End::new(
                Outcome::Observed,
                "the checks pass here, so the pipeline would have been rerun",
            ))),
            Some(sign) => Err(Stop::skipped(format!(
                "the checks pass here, and the rerun failed for CI's infrastructure: {sign}. Rerun the pipeline when that is cured"
            ))),
            None => Ok(()),
        }
    }

    async fn rerun_and_look(&self, evidence: &Evidence) -> Result<(), Stop> {
        let job = self.site.job;
        let mut pipelines = self.pipelines().await?;
        pipelines.retain(|it| !evidence.ignored.contains(&it.id) && !self.policy().ignores_workflow(it));
        let any = |state| pipelines.iter().any(|pipeline| pipeline.state == state);
        let began = job.step("rerun begun", async { Ok::<_, Stop>(Utc::now()) }).await?;
        let (waited, mut failed_again) = ((Utc::now() - began).to_std().unwrap_or_default(), Vec::new());
        for pipeline in pipelines.iter().filter(|pipeline| pipeline.state == PipelineState::Failed) {
            let run = pipeline.run.ok_or_else(|| {
                Stop::skipped(format!(
                    "{} cannot be rerun from here. Rerun it by hand; if it fails again, add what it runs to \
                     verificationCommands in the policy",
                    pipeline.name
                ))
            })?;
            // Stored first, so that a rerun whose step was lost is not taken for the first failure.
            let first =
                job.step(&format!("run {run} failed"), async { Ok::<_, Stop>(pipeline.attempt) }).await?;
            if pipeline.attempt > first {
                failed_again.push(pipeline.clone());
                continue;
            }
            let rerun = async { Ok::<_, Stop>(self.site.forge_for_effect().await?.rerun(run).await?) };
            job.step(&format!("rerun {run}"), rerun).await?;
        }

        if !failed_again.is_empty() {
            self.cover(&failed_again).await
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
