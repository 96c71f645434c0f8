//! Collecting what CI says of the failure: every failed pipeline of the commit, and their jobs' logs.

use pitcrew_forge::{FailedJob, ForgeError, LogSource, Pipeline, PipelineState};
use pitcrew_logs::{Redacted, Reducer};
use pitcrew_store::repairs;
use serde::{Deserialize, Serialize};

use super::{Repair, Stop, report::quoted};

/// A matrix of a hundred failed jobs seldom has more causes than this.
const MAX_LOGS: usize = 8;

#[derive(Serialize, Deserialize)]
pub struct Evidence {
    /// The name and address of each failed pipeline.
    pub pipelines: Vec<(Redacted, String)>,
    pub logs: Vec<JobLog>,
    /// Failed jobs whose logs were not read.
    pub more_jobs: usize,
}

#[derive(Serialize, Deserialize)]
pub struct JobLog {
    pub title: Redacted,
    pub excerpt: Redacted,
}

impl Evidence {
    pub fn for_model(&self) -> String {
        let mut parts: Vec<_> =
            self.logs.iter().map(|log| format!("{}\n{}", log.title, quoted(&log.excerpt))).collect();
        if self.more_jobs > 0 {
            parts.push(format!("{} more jobs failed.", self.more_jobs));
        }
        if parts.is_empty() { "No job reported a log.".into() } else { parts.join("\n\n") }
    }
}

impl Repair {
    pub(super) async fn collect(&self) -> Result<Evidence, Stop> {
        let forge = self.forge().await?;
        let mut pipelines = forge.pipelines(&self.failure).await?;
        if pipelines.iter().any(|pipeline| pipeline.from_fork) {
            return Err(Stop::skipped("the pipeline ran a fork's code, which is never repaired"));
        }
        pipelines.retain(|pipeline| pipeline.state == PipelineState::Failed);
        if pipelines.is_empty() {
            return Err(Stop::skipped("the pipeline was rerun and is no longer failing. Nothing to do"));
        }
        self.cover(&pipelines).await?;

        // Each pipeline's first job comes before any pipeline's second.
        let mut jobs = Vec::new();
        for pipeline in &pipelines {
            jobs.extend(
                forge
                    .failed_jobs(pipeline)
                    .await?
                    .into_iter()
                    .enumerate()
                    .map(|(rank, job)| (rank, pipeline, job)),
            );
        }
        jobs.sort_by_key(|(rank, ..)| *rank);
        let wanted = jobs.len().min(MAX_LOGS);
        let mut logs = Vec::new();
        for (_, pipeline, job) in &jobs[..wanted] {
            logs.extend(self.read_log(pipeline, job, self.context.limits.shown_bytes / wanted).await?);
        }
        if logs.is_empty() && wanted > 0 {
            return Err(Stop::skipped(
                "the failed jobs' logs have expired or were deleted. Rerun the pipeline: if it fails again, a new repair starts",
            ));
        }
        let link = |pipeline: &Pipeline| {
            (self.redactor().redact(&pipeline.name), forge.pipeline_url(pipeline, &self.failure.sha))
        };
        Ok(Evidence {
            pipelines: pipelines.iter().map(link).collect(),
            more_jobs: jobs.len() - logs.len(),
            logs,
        })
    }

    /// Notes that this repair answers for these failures, whenever their webhooks come.
    pub(super) async fn cover(&self, failed: &[Pipeline]) -> Result<(), Stop> {
        let attempts: Vec<_> = failed.iter().map(|pipeline| (pipeline.id, pipeline.attempt)).collect();
        Ok(repairs::cover(self.job.db(), self.job.lease, attempts.into_iter()).await?)
    }

    /// `None` if the log is gone.
    async fn read_log(
        &self,
        pipeline: &Pipeline,
        job: &FailedJob,
        budget: usize,
    ) -> Result<Option<JobLog>, Stop> {
        let (mut reducer, mut read, limit) = (Reducer::new(budget), 0, self.context.limits.log_bytes);
        match &job.log {
            LogSource::Summary(text) => reducer.push(text.as_bytes()),
            LogSource::Job(id) => {
                let mut sink = |chunk: &[u8]| {
                    reducer.push(chunk);
                    read += chunk.len() as u64;
                    read < limit
                };
                match self.project.read_log(*id, &mut sink).await {
                    Err(ForgeError::Gone(_)) => return Ok(None),
                    result => result?,
                }
            }
        }
        if read >= limit {
            reducer.push(
                format!("\n##[error][... the log was read no further than {limit} bytes ...]").as_bytes(),
            );
        }
        let mut title = format!("Job {:?} of {:?} failed", job.name, pipeline.name);
        if let Some(step) = job.failed_steps.first() {
            title += &format!(" in step {step:?}");
        }
        Ok(Some(JobLog {
            title: self.redactor().redact(title).cut(600, 0),
            excerpt: reducer.finish(self.redactor()),
        }))
    }
}
