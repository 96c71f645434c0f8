//! Workflow runs and other apps' checks: what a test describes, and what is kept of it.

use std::sync::Arc;

use super::{
    Delivery, Repo, payloads,
    state::{Hub, Records, timestamp},
};

#[derive(Clone, Debug)]
pub struct RunSpec {
    pub workflow: String,
    pub branch: String,
    pub sha: String,
    pub conclusion: String,
    pub from_fork: bool,
    pub jobs: Vec<JobSpec>,
}

#[derive(Clone, Debug)]
pub struct JobSpec {
    pub name: String,
    pub conclusion: String,
    /// Without timestamps, which are added when it is served.
    pub log: String,
}

impl RunSpec {
    /// The workflow "CI" with one failed job, "test".
    pub fn failed(branch: impl Into<String>, sha: impl Into<String>, log: impl Into<String>) -> Self {
        Self {
            workflow: "CI".to_owned(),
            branch: branch.into(),
            sha: sha.into(),
            conclusion: "failure".to_owned(),
            from_fork: false,
            jobs: vec![JobSpec {
                name: "test".to_owned(),
                conclusion: "failure".to_owned(),
                log: log.into(),
            }],
        }
    }
}

pub struct RunRecord {
    pub id: u64,
    pub suite_id: u64,
    pub number: usize,
    pub workflow: String,
    pub branch: String,
    pub sha: String,
    pub from_fork: bool,
    pub attempt: u32,
    /// None while a rerun is queued.
    pub conclusion: Option<String>,
    /// Of every attempt.
    pub jobs: Vec<JobRecord>,
    pub logs_expired: bool,
    pub created_at: String,
}

#[derive(Clone)]
pub struct JobRecord {
    pub id: u64,
    pub attempt: u32,
    pub name: String,
    pub conclusion: Option<String>,
    pub log: Arc<str>,
}

pub struct ExternalCheck {
    pub id: u64,
    pub suite_id: u64,
    pub branch: String,
    pub sha: String,
    pub name: String,
    pub summary: String,
}

impl RunRecord {
    pub fn new(hub: &Hub, number: usize, spec: RunSpec) -> Self {
        let job = |job: JobSpec| JobRecord {
            id: hub.next_id(),
            attempt: 1,
            name: job.name,
            conclusion: Some(job.conclusion),
            log: job.log.into(),
        };
        Self {
            id: hub.next_id(),
            suite_id: hub.next_id(),
            number,
            workflow: spec.workflow,
            branch: spec.branch,
            sha: spec.sha,
            from_fork: spec.from_fork,
            attempt: 1,
            conclusion: Some(spec.conclusion),
            jobs: spec.jobs.into_iter().map(job).collect(),
            logs_expired: false,
            created_at: timestamp(),
        }
    }

    pub fn latest_jobs(&self) -> impl Iterator<Item = &JobRecord> {
        self.jobs.iter().filter(|job| job.attempt == self.attempt)
    }

    /// Every job gets a new id in the new attempt; those that passed keep their result.
    pub fn queue_rerun(&mut self, hub: &Hub) {
        let again = |job: &JobRecord| JobRecord {
            id: hub.next_id(),
            attempt: job.attempt + 1,
            conclusion: job.conclusion.clone().filter(|it| matches!(it.as_str(), "success" | "skipped")),
            ..job.clone()
        };
        let jobs: Vec<_> = self.latest_jobs().map(again).collect();
        self.jobs.extend(jobs);
        self.attempt += 1;
        self.conclusion = None;
    }
}

/// A workflow run of a [`Repo`].
#[derive(Clone)]
pub struct Run {
    pub(super) repo: Repo,
    pub(super) index: usize,
}

impl Run {
    pub fn id(&self) -> u64 {
        self.read(|_, run| run.id)
    }

    pub fn attempt(&self) -> u32 {
        self.read(|_, run| run.attempt)
    }

    /// The run as it is now, under a new delivery id.
    pub fn workflow_run_event(&self) -> Delivery {
        let event = self.read(|records, run| payloads::workflow_run_event(&self.repo.state, records, run));
        self.repo.github.delivery("workflow_run", event.to_string())
    }

    /// The run's check suite as it is now, under a new delivery id.
    pub fn check_suite_event(&self) -> Delivery {
        let event =
            self.read(|records, run| payloads::check_suite_event(&self.repo.state, records, run.into()));
        self.repo.github.delivery("check_suite", event.to_string())
    }

    pub fn expire_logs(&self) {
        self.repo.state.records.lock().runs[self.index].logs_expired = true;
    }

    /// Ends the queued attempt, and the jobs in it, with `conclusion`.
    ///
    /// # Panics
    /// If nobody asked for a rerun.
    pub fn finish_rerun(&self, conclusion: &str) {
        let run = &mut self.repo.state.records.lock().runs[self.index];
        assert!(run.conclusion.is_none(), "run {} has no rerun to finish", run.id);
        run.conclusion = Some(conclusion.to_owned());
        for job in &mut run.jobs {
            job.conclusion.get_or_insert_with(|| conclusion.to_owned());
        }
    }

    fn read<T>(&self, view: impl FnOnce(&Records, &RunRecord) -> T) -> T {
        let records = self.repo.state.records.lock();
        view(&records, &records.runs[self.index])
    }
}
