//! Collecting what CI says of the failure: every failed pipeline of the commit, and their jobs' logs.

use std::collections::HashMap;

use pitcrew_ci::{TriggerKind, log::JobLogReader};
use pitcrew_fix::{Evidence, FailedPipeline, FailedStep, JobLog};
use pitcrew_forge::{FailedJob, ForgeError, Jobs, LogSource, Pipeline, PipelineState};
use pitcrew_logs::{FailureSignature, Reducer, infrastructure_fault};

use super::{admit::skip_unless_joined, attempt::Repair};
use crate::{
    queries::repairs::{self, Note, SkipKind},
    stop::{End, Stop},
};

/// A matrix of a hundred failed jobs seldom has more causes than this.
const MAX_LOGS: usize = 8;
const MAX_JOB_NAMES: usize = 100;
const MAX_STEP_NAMES: usize = 200;
const MAX_STEP_LOGS: usize = 4;
const STEP_EXCERPT_BYTES: usize = 4000;
const NAME_BYTES: usize = 500;

impl Repair<'_> {
    pub(super) async fn collect(&self) -> Result<Evidence, Stop> {
        if self.payload.incident().is_some() {
            return Ok(Evidence::default());
        }
        let (forge, policy) = (self.client.forge().await?, self.policy());
        let joined = repairs::failures(self.client.job.db(), self.client.job.id()).await?;
        let mut pipelines = self.pipelines().await?;
        if pipelines.iter().any(|pipeline| pipeline.from_fork) {
            return Err(Stop::moot("the pipeline ran a fork's code, which is never repaired"));
        }
        pipelines.retain(|pipeline| pipeline.state == PipelineState::Failed);
        let (mut evidence, mut jobs) = (Evidence::default(), Vec::new());
        for pipeline in &pipelines {
            let is_ignored = policy.ignores_workflow(pipeline);
            let Jobs { mut failed, passed } =
                if is_ignored { Jobs::default() } else { forge.jobs(pipeline).await? };
            let had_jobs = !failed.is_empty();
            failed.retain(|job| !policy.ignored_jobs.matches(job.name.as_bytes()));
            if is_ignored || (had_jobs && failed.is_empty()) {
                evidence.ignored.push(pipeline.id);
                continue;
            }
            let (name, url) =
                (self.redactor().redact(&pipeline.name), forge.pipeline_url(pipeline, self.sha()));
            evidence.passed_jobs.extend(
                passed
                    .iter()
                    .take(MAX_JOB_NAMES)
                    .map(|name| self.redactor().redact(name).cut(NAME_BYTES, 0).into()),
            );
            evidence.pipelines.push(FailedPipeline { name, url });
            jobs.extend(ranked(failed).map(|(rank, job)| (rank, pipeline, job)));
        }
        if evidence.pipelines.is_empty() && self.payload.instruction().is_none() {
            let (kind, reason) = match (&self.payload.failure.pipeline, evidence.ignored.is_empty()) {
                (_, false) => {
                    (SkipKind::Excluded, "all that failed is in the policy's ignoredWorkflows or ignoredJobs")
                }
                (Some(_), true) => {
                    (SkipKind::Moot, "the pipeline was rerun and is no longer failing. Nothing to do")
                }
                (None, true) => (
                    SkipKind::Moot,
                    "no pipeline is failing. To ask for something else, say what after `/pitcrew`",
                ),
            };
            return Err(skip_unless_joined(self.client, End::skipped(kind, reason), joined).await?);
        }
        self.mark_handled(&pipelines).await?;

        jobs.sort_by_key(|(rank, ..)| *rank);
        let wanted = jobs.len().min(MAX_LOGS);
        let mut names = Vec::<String>::new();
        for (n, (_, pipeline, job)) in jobs.iter().enumerate().take(MAX_JOB_NAMES) {
            let name = self.redactor().redact(format!("{} / {}", pipeline.name, job.name)).cut(NAME_BYTES, 0);
            let budget = self.context.services.limits.shown_bytes / wanted;
            match if n < wanted { self.read_log(pipeline, job, budget).await? } else { None } {
                Some(log) => evidence.logs.push(log),
                None => evidence.unread_jobs.push(name.clone()),
            }
            names.push(name.into());
        }
        if evidence.logs.is_empty() && wanted > 0 && self.payload.asked().is_none() {
            return Err(Stop::moot(
                "the failed jobs' logs have expired or were deleted. Rerun the pipeline: if it fails again, a new repair starts",
            ));
        }
        evidence.more_jobs = jobs.len() - evidence.logs.len();

        let failed = pipelines.iter().filter(|pipeline| !evidence.ignored.contains(&pipeline.id));
        let workflows: Vec<String> =
            failed.map(|pipeline| self.redactor().redact(pipeline.workflow_key()).into()).collect();
        let workflows = Some(&workflows[..]).filter(|_| self.payload.continues().is_none());
        self.note(Note { workflows, failed_jobs: Some(&names), ..Note::default() }).await?;
        Ok(evidence)
    }

    /// Notes that this repair answers for these failures, whenever their webhooks come.
    pub(super) async fn mark_handled(&self, failed: &[Pipeline]) -> Result<(), Stop> {
        let attempts: Vec<_> = failed.iter().map(|pipeline| (pipeline.id, pipeline.attempt)).collect();
        Ok(repairs::mark_handled(self.client.job.db(), self.client.job.lease, attempts.into_iter()).await?)
    }

    /// Reads a failed job's log, or returns `None` if the log is gone.
    async fn read_log(
        &self,
        pipeline: &Pipeline,
        job: &FailedJob,
        budget: usize,
    ) -> Result<Option<JobLog>, Stop> {
        let (mut reducer, redactor) = (Reducer::new(budget), self.redactor());
        let mut reader = JobLogReader::new(self.dialect());
        let id = match &job.log {
            LogSource::Summary(text) => {
                reducer.push(text.as_bytes());
                None
            }
            LogSource::Job(id) => {
                let push = |chunk: &[u8]| {
                    reducer.push(chunk);
                    reader.push(chunk);
                };
                self.stream_log(*id, push).await?.then_some(*id)
            }
        };
        // A runner that is lost leaves no log, and the forge says so in a note.
        let annotations = match job.check_run {
            Some(check_run) => match self.client.forge().await?.annotations(check_run).await {
                Err(ForgeError::Gone(_) | ForgeError::Refused(_)) => Vec::new(),
                annotations => annotations?,
            },
            None => Vec::new(),
        };
        let (excerpt, annotations) =
            (reducer.finish(redactor), redactor.redact(annotations.join("\n")).cut(budget / 4, 0));
        let sign = job
            .infrastructure_fault
            .clone()
            .or_else(|| infrastructure_fault(&format!("{excerpt}\n{annotations}")));
        if matches!(job.log, LogSource::Job(_)) && id.is_none() && sign.is_none() {
            return Ok(None);
        }
        let mut title = format!("Job {:?} of {:?} failed", job.name, pipeline.name);
        if let Some(step) = job.failed_steps.first() {
            title += &format!(" in step {step:?}");
        }
        let infrastructure_fault = sign.map(|sign| redactor.redact(sign).cut(300, 0));
        let name = |name: &String| redactor.redact(name).cut(NAME_BYTES, 0);
        let facts = reader.finish();
        let step_logs = facts.failed_steps.iter().take(MAX_STEP_LOGS).map(|step| {
            let excerpt = Reducer::reduce(&step.output, STEP_EXCERPT_BYTES, redactor);
            let signature = FailureSignature::of(&redactor.redact(&step.output));
            FailedStep { heading: name(&step.heading), excerpt, signature }
        });
        Ok(Some(JobLog {
            name: name(&job.name),
            pipeline: name(&pipeline.name),
            workflow: pipeline.workflow.as_ref().map(|path| name(path).into()),
            trigger: trigger_kind(pipeline),
            failed_steps: job.failed_steps.iter().take(MAX_STEP_NAMES).map(name).collect(),
            passed_steps: job.passed_steps.iter().take(MAX_STEP_NAMES).map(name).collect(),
            step_logs: step_logs.collect(),
            versions: facts.versions,
            title: redactor.redact(title).cut(600, 0),
            excerpt,
            annotations,
            job: id,
            infrastructure_fault,
        }))
    }

    /// Streams a failed job's log, and returns false if the log is gone.
    pub(super) async fn stream_log(
        &self,
        job: i64,
        mut push: impl FnMut(&[u8]) + Send,
    ) -> Result<bool, Stop> {
        let (mut read, limit) = (0, self.context.services.limits.log_bytes);
        let mut sink = |chunk: &[u8]| {
            push(chunk);
            read += chunk.len() as u64;
            read < limit
        };
        match self.client.forge().await?.read_log(job, &mut sink).await {
            Err(ForgeError::Gone(_)) => return Ok(false),
            result => result?,
        }
        if read >= limit {
            push(format!("\n##[error][... the log was read no further than {limit} bytes ...]").as_bytes());
        }
        Ok(true)
    }
}

/// What started a pipeline, as its definition sees it.
pub(super) fn trigger_kind(pipeline: &Pipeline) -> TriggerKind {
    match pipeline.trigger.as_deref() {
        _ if pipeline.is_for_pull_request() => TriggerKind::PullRequest,
        Some("push") => TriggerKind::Push,
        Some(other) => TriggerKind::Other(other.into()),
        None => TriggerKind::Any,
    }
}

/// Gives each job its place in the order of reading. The first leg of every matrix comes before any second
/// leg, and then each pipeline's first job before any pipeline's second.
fn ranked(jobs: Vec<FailedJob>) -> impl Iterator<Item = ((usize, usize), FailedJob)> {
    let mut legs = HashMap::<String, usize>::new();
    jobs.into_iter().enumerate().map(move |(position, job)| {
        let stem =
            job.name.split(|c: char| c.is_ascii_digit() || "([".contains(c)).next().unwrap_or_default();
        let earlier = legs.entry(stem.into()).and_modify(|count| *count += 1).or_default();
        ((*earlier, position), job)
    })
}
