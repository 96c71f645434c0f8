//! Single pipelines on GitLab: what a webhook would say of them, and which of their jobs failed.

use std::{
    collections::{HashMap, hash_map::Entry},
    slice,
};

use chrono::{DateTime, Utc};
use http::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    api::Api,
    client::ON_BRANCH,
    shapes::{Run, Source},
};
use crate::{
    Event, FailedJob, ForgeError, Jobs, LogSource, PipelineState, Provider, Rerun, error::optional,
    event_source::EventSource, wire::query_time,
};

/// A script that hangs is the script's fault, and GitLab's default reason blames nobody.
const SCRIPTS_OWN: [&str; 3] = ["script_failure", "job_execution_timeout", "unknown_failure"];

/// A job with a script, or one that triggers a pipeline.
#[derive(Deserialize)]
struct Job {
    id: i64,
    name: Option<String>,
    status: Option<String>,
    allow_failure: Option<bool>,
    failure_reason: Option<String>,
    #[serde(default)]
    downstream_pipeline: Value,
}

impl Api {
    fn origin(&self) -> EventSource {
        EventSource { provider: Provider::GitLab, repo: Ok(self.repo.clone()), installation: None }
    }

    async fn source(&self, request: Option<u64>) -> Result<Option<Source>, ForgeError> {
        let Some(number) = request else { return Ok(None) };
        optional(self.get(&format!("/merge_requests/{number}")).await)
    }

    pub(super) async fn event_of_run(&self, id: i64) -> Result<Event, ForgeError> {
        let mut run: Run = self.get(&format!("/pipelines/{id}")).await?;
        self.trace_children(slice::from_mut(&mut run)).await?;
        let source = self.source(run.merge_request().map(|(number, _)| number)).await?;
        run.event(self.origin(), source.as_ref()).map_err(ForgeError::Refused)
    }

    pub(super) async fn events_between(
        &self,
        since: DateTime<Utc>,
        until: DateTime<Utc>,
    ) -> Result<Vec<Event>, ForgeError> {
        // With no upper bound, since a pipeline is updated again after it ends.
        let path = format!("/pipelines?updated_after={}", query_time(since));
        let mut runs: Vec<Run> = self.list(&path).await?;
        runs.extend(self.list::<Run>(&format!("{path}&source=parent_pipeline")).await?);
        runs.sort_by_key(|run| run.id);
        let (mut events, mut sources) = (Vec::new(), HashMap::new());
        for listed in runs.iter().filter(|run| run.state() != PipelineState::Running) {
            let mut run = self.in_full(listed).await?;
            if !run.finished_at.or(run.updated_at).is_some_and(|ended| since < ended && ended <= until) {
                continue;
            }
            if run.state() == PipelineState::Failed {
                self.trace_children(slice::from_mut(&mut run)).await?;
            }
            let request = run.merge_request().map(|(number, _)| number);
            let source = match sources.entry(request) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(slot) => slot.insert(self.source(request).await?),
            };
            events.extend(run.event(self.origin(), source.as_ref()).ok());
        }
        Ok(events)
    }

    pub(super) async fn jobs_of(&self, pipeline: i64) -> Result<Jobs, ForgeError> {
        let jobs: Vec<Job> =
            self.list(&format!("/pipelines/{pipeline}/jobs?scope%5B%5D=failed&scope%5B%5D=success")).await?;
        let passed = jobs
            .iter()
            .filter(|job| job.status.as_deref() == Some("success"))
            .filter_map(|job| job.name.clone())
            .collect();
        let mut failed: Vec<_> = failures_among(jobs).map(Job::with_log).collect();
        if failed.iter().all(|job| job.infrastructure_fault.is_some()) {
            let bridges = self.list(&format!("/pipelines/{pipeline}/bridges?scope%5B%5D=failed")).await?;
            failed.extend(failures_among(bridges).map(Job::with_summary));
        }
        Ok(Jobs { failed, passed })
    }

    /// Names the jobs that a retry would start again.
    pub(super) async fn unfinished_jobs_of(&self, pipeline: i64) -> Result<Vec<String>, ForgeError> {
        Ok(self.retriable(pipeline).await?.into_iter().map(|job| job.name.unwrap_or_default()).collect())
    }

    /// Retries a pipeline. GitLab reports success even when it starts nothing, and may change the pipeline's
    /// status only later. A job that it does start again leaves the list of failed ones at once.
    pub(super) async fn retry(&self, pipeline: i64) -> Result<Rerun, ForgeError> {
        let before = self.retriable(pipeline).await?;
        let call = self.call(Method::POST, &format!("/pipelines/{pipeline}/retry"), ON_BRANCH);
        if self.fetch::<Run>(call.with(json!({}))).await?.state() != PipelineState::Failed {
            return Ok(Rerun::Started);
        }
        let after = self.retriable(pipeline).await?;
        Ok(match before.iter().all(|job| after.iter().any(|it| it.id == job.id)) {
            true => Rerun::Impossible("GitLab found no job in it that it can retry".into()),
            false => Rerun::Started,
        })
    }

    /// Lists the jobs that failed or were cancelled, whether or not they are allowed to fail.
    async fn retriable(&self, pipeline: i64) -> Result<Vec<Job>, ForgeError> {
        let path = format!("/pipelines/{pipeline}/jobs?scope%5B%5D=failed&scope%5B%5D=canceled");
        let mut jobs: Vec<Job> = self.list(&path).await?;
        jobs.retain(|job| matches!(job.status.as_deref(), Some("failed" | "canceled")));
        Ok(jobs)
    }
}

fn failures_among(mut jobs: Vec<Job>) -> impl Iterator<Item = Job> {
    // The first to fail is the likeliest cause, and GitLab lists it last.
    jobs.sort_by_key(|job| job.id);
    jobs.into_iter().filter(|job| job.status.as_deref() == Some("failed") && job.allow_failure != Some(true))
}

impl Job {
    fn with_log(self) -> FailedJob {
        FailedJob {
            name: self.name.unwrap_or_default(),
            failed_steps: Vec::new(),
            passed_steps: Vec::new(),
            log: LogSource::Job(self.id),
            infrastructure_fault: self
                .failure_reason
                .filter(|reason| !SCRIPTS_OWN.contains(&reason.as_str())),
            check_run: None,
        }
    }

    /// A child's own jobs are not repeated here: it is among the commit's pipelines.
    fn with_summary(self) -> FailedJob {
        let summary = match (&self.downstream_pipeline["id"], &self.failure_reason) {
            (Value::Null, reason) => {
                format!(
                    "This job could not trigger its pipeline: {}.",
                    reason.as_deref().unwrap_or("no reason given")
                )
            }
            (id, _) => format!("This job only triggers pipeline {id}, which did not pass."),
        };
        FailedJob { log: LogSource::Summary(summary), infrastructure_fault: None, ..self.with_log() }
    }
}
