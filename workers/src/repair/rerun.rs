//! Rerunning the failed pipelines once, and waiting for what they say.

use std::time::Duration;

use chrono::Utc;
use pitcrew_forge::PipelineState;
use pitcrew_queue::Halt;
use pitcrew_store::repairs::Outcome;

use super::{End, Repair, Stop};

const PATIENCE: Duration = Duration::from_secs(24 * 3600);

impl Repair {
    /// Returns if a pipeline failed again. Until then the job snoozes, and a pass ends the repair.
    pub(super) async fn rerun_once(&self) -> Result<(), Stop> {
        self.job.step("rerun failed again", self.rerun_and_look()).await
    }

    async fn rerun_and_look(&self) -> Result<(), Stop> {
        let (job, forge) = (&self.job, self.forge().await?);
        let pipelines = forge.pipelines(&self.failure).await?;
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
            let rerun = async {
                job.check_lease().await?;
                Ok::<_, Stop>(forge.rerun(run).await?)
            };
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
            // A failure's webhook cuts the wait short.
            let wait = (waited / 4).clamp(Duration::from_secs(3), Duration::from_secs(60));
            Err(Halt::Snooze(wait, "waiting for the rerun of the pipeline".into()).into())
        }
    }
}
