//! Reading a failed job's log from the forge, and reducing it to what tells why it failed.

use pitcrew_ci::{TriggerKind, log::JobLogReader};
use pitcrew_fix::{FailedStep, JobLog, Limits};
use pitcrew_forge::{FailedJob, ForgeError, LogSource, Pipeline};
use pitcrew_logs::{FailureSignature, Reducer, infrastructure_fault};
use pitcrew_policy::Policy;

use crate::{repo_client::RepoClient, stop::Stop};

/// A matrix of a hundred failed jobs seldom has more causes than this.
pub(super) const MAX_LOGS: usize = 8;
pub(super) const NAME_BYTES: usize = 500;
const MAX_STEP_NAMES: usize = 200;
const MAX_STEP_LOGS: usize = 4;
const STEP_EXCERPT_BYTES: usize = 4000;

pub(super) struct LogReader<'a> {
    pub client: &'a RepoClient<'a>,
    pub limits: &'a Limits,
}

/// The failed jobs of some pipelines.
#[derive(Default)]
pub(super) struct FailedJobs {
    /// The logs of the first few.
    pub logs: Vec<JobLog>,
    /// The name of each job whose log was not read.
    pub unread: Vec<String>,
}

impl LogReader<'_> {
    /// Reads the failed jobs that the policy does not ignore, with as few calls as can be.
    pub async fn skim(&self, policy: &Policy, pipelines: &[Pipeline]) -> Result<FailedJobs, Stop> {
        let mut failed = FailedJobs::default();
        for pipeline in pipelines {
            if pipeline.is_status || policy.ignores_workflow(pipeline) {
                continue;
            }
            let mut jobs = self.client.forge().await?.jobs(pipeline).await?.failed;
            jobs.retain(|job| !policy.ignored_jobs.matches(job.name.as_bytes()));
            for mut job in jobs {
                job.check_run = None;
                let has_room = failed.logs.len() < MAX_LOGS;
                match if has_room {
                    self.read(pipeline, &job, self.limits.shown_bytes / 2).await?
                } else {
                    None
                } {
                    Some(log) => failed.logs.push(log),
                    None => {
                        failed.unread.push(self.client.redactor().redact(&job.name).cut(NAME_BYTES, 0).into())
                    }
                }
            }
        }
        Ok(failed)
    }

    /// Reads a failed job's log, or returns `None` if the log is gone.
    pub async fn read(
        &self,
        pipeline: &Pipeline,
        job: &FailedJob,
        budget: usize,
    ) -> Result<Option<JobLog>, Stop> {
        let (mut reducer, redactor) = (Reducer::new(budget), self.client.redactor());
        let mut reader = JobLogReader::new(self.client.dialect());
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
                self.stream(*id, push).await?.then_some(*id)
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
    pub async fn stream(&self, job: i64, mut push: impl FnMut(&[u8]) + Send) -> Result<bool, Stop> {
        let (mut read, limit) = (0, self.limits.log_bytes);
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
