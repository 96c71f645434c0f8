//! Collecting what CI says of the failure: every failed pipeline of the commit, and their jobs' logs.

use std::collections::HashMap;

use pitcrew_fix::{Evidence, FailedPipeline, JobLog};
use pitcrew_forge::{FailedJob, Jobs, Pipeline, PipelineState};

use super::{
    admit::skip_unless_joined,
    attempt::Repair,
    job_logs::{LogReader, MAX_LOGS, NAME_BYTES},
};
use crate::{
    queries::{
        base_failures,
        repairs::{self, Note, SkipCause, SkipKind},
    },
    stop::{End, Stop},
};

const MAX_JOB_NAMES: usize = 100;
const MAX_TEST_NAMES: usize = 20;

impl Repair<'_> {
    pub(super) async fn collect(&self) -> Result<Evidence, Stop> {
        if self.payload.incident().is_some() {
            return Ok(Evidence::default());
        }
        let (forge, policy) = (self.client.forge().await?, self.policy());
        let joined = repairs::failures(self.client.job.db(), self.client.job.id()).await?;
        let mut pipelines = self.pipelines().await?;
        if !self.payload.is_fork() && pipelines.iter().any(|pipeline| pipeline.from_fork) {
            return Err(Stop::moot("the pipeline ran a fork's code, and is of no branch of this repository")
                .because(SkipCause::Fork));
        }
        pipelines.retain(|pipeline| pipeline.state == PipelineState::Failed);
        let (mut evidence, mut jobs) = (Evidence::default(), Vec::new());
        for pipeline in &pipelines {
            let is_ignored = policy.ignores_workflow(pipeline)
                || (pipeline.is_status && policy.verification_commands.is_empty());
            let Jobs { mut failed, passed } =
                if is_ignored || pipeline.is_status { Jobs::default() } else { forge.jobs(pipeline).await? };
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
            evidence.statuses.extend(pipeline.is_status.then(|| name.clone()));
            evidence.pipelines.push(FailedPipeline { name, url });
            jobs.extend(ranked(failed).map(|(rank, job)| (rank, pipeline, job)));
        }
        if evidence.pipelines.is_empty() && self.payload.instruction().is_none() {
            let end = match (&self.payload.failure.pipeline, evidence.ignored.is_empty()) {
                (_, false) => End::skipped(
                    SkipKind::Excluded,
                    "all that failed is in the policy's ignoredWorkflows or ignoredJobs",
                )
                .because(SkipCause::Ignored),
                (Some(_), true) => End::skipped(
                    SkipKind::Moot,
                    "the pipeline was rerun and is no longer failing. Nothing to do",
                ),
                (None, true) => End::skipped(
                    SkipKind::Moot,
                    "no pipeline is failing. To ask for something else, say what after `/pitcrew`",
                ),
            };
            return Err(skip_unless_joined(self.client, end, joined).await?);
        }
        self.mark_handled(&pipelines).await?;

        jobs.sort_by_key(|(rank, ..)| *rank);
        let wanted = jobs.len().min(MAX_LOGS);
        let mut names = Vec::<String>::new();
        for (n, (_, pipeline, job)) in jobs.iter().enumerate().take(MAX_JOB_NAMES) {
            let name = self.redactor().redact(format!("{} / {}", pipeline.name, job.name)).cut(NAME_BYTES, 0);
            let budget = self.context.services.limits.shown_bytes / wanted;
            match if n < wanted { self.log_reader().read(pipeline, job, budget).await? } else { None } {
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
        let tests: Vec<_> =
            evidence.logs.iter().flat_map(JobLog::failed_tests).take(MAX_TEST_NAMES).collect();
        self.note(Note {
            workflows,
            failed_jobs: Some(&names),
            failed_tests: Some(&tests),
            ..Note::default()
        })
        .await?;
        if self.admission.pull_request.is_none() && !evidence.logs.is_empty() {
            let (job, subject) = (self.client.job, self.client.subject(self.branch(), self.sha()));
            base_failures::remember(job.db(), job.lease, subject, &serde_json::to_string(&evidence.logs)?)
                .await?;
        }
        Ok(evidence)
    }

    /// Notes that this repair answers for these failures, whenever their webhooks come.
    pub(super) async fn mark_handled(&self, failed: &[Pipeline]) -> Result<(), Stop> {
        let attempts: Vec<_> = failed.iter().map(|pipeline| (pipeline.id, pipeline.attempt)).collect();
        Ok(repairs::mark_handled(self.client.job.db(), self.client.job.lease, attempts.into_iter()).await?)
    }

    pub(super) fn log_reader(&self) -> LogReader<'_> {
        LogReader { client: self.client, limits: &self.context.services.limits }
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
