//! What a test says of a run, and its handle on one. Conclusions are in GitHub's words, or `running`.

use std::sync::Arc;

use super::{
    Delivery, JobSpec, Kind, Repo, github, gitlab,
    run_record::{Progress, RunRecord},
    state::Records,
};

/// The name of the default workflow. On GitLab a pipeline of this workflow has no name, as most have none.
pub const USUAL_WORKFLOW: &str = "CI";

#[derive(Clone, Debug)]
pub struct RunSpec {
    /// The workflow's name.
    pub workflow: String,
    /// The path of its definition. On GitHub it identifies the workflow, and by default follows from the name, as
    /// `.github/workflows/ci.yml` does from "CI". On GitLab it becomes the project's `ci_config_path`.
    pub path: Option<String>,
    /// What this one run is called, as by GitHub's `run-name`. By default it is the workflow's name.
    pub run_name: Option<String>,
    /// GitHub's `event` or GitLab's `source`. By default a push, or the pull request, started it. A child on
    /// GitLab always says `parent_pipeline`.
    pub trigger: Option<String>,
    pub branch: String,
    pub sha: String,
    pub conclusion: String,
    /// Whether the run is a fork's, which also makes `pull_request` a fork's.
    pub from_fork: bool,
    pub pull_request: Option<u64>,
    /// On GitLab, the pipeline whose child this is. The parent's status is left alone.
    pub parent: Option<u64>,
    pub jobs: Vec<JobSpec>,
}

impl RunSpec {
    /// The workflow "CI" with one failed job, "test".
    pub fn failed(branch: impl Into<String>, sha: impl Into<String>, log: impl Into<String>) -> Self {
        let jobs = vec![JobSpec::failed("test", log)];
        Self { conclusion: "failure".to_owned(), jobs, ..Self::passed(branch, sha) }
    }

    /// The workflow "CI" with these jobs. It fails if one of them does that is not allowed to.
    pub fn of_jobs(branch: impl Into<String>, sha: impl Into<String>, jobs: Vec<JobSpec>) -> Self {
        let is_red = jobs.iter().any(|job| Progress::of(&job.conclusion).is_red() && !job.allow_failure);
        let conclusion = if is_red { "failure" } else { "success" }.to_owned();
        Self { conclusion, jobs, ..Self::passed(branch, sha) }
    }

    /// The workflow "CI" with one job, "test".
    pub fn passed(branch: impl Into<String>, sha: impl Into<String>) -> Self {
        Self {
            workflow: USUAL_WORKFLOW.to_owned(),
            path: None,
            run_name: None,
            trigger: None,
            branch: branch.into(),
            sha: sha.into(),
            conclusion: "success".to_owned(),
            from_fork: false,
            pull_request: None,
            parent: None,
            jobs: vec![JobSpec::passed("test")],
        }
    }
}

/// A workflow run or pipeline of a [`Repo`].
#[derive(Clone)]
pub struct Run {
    pub(super) repo: Repo,
    pub(super) index: usize,
}

impl Run {
    pub fn id(&self) -> u64 {
        self.read(|_, run| run.id)
    }

    /// Returns the attempt's number from 1, although GitLab's API does not show it.
    pub fn attempt(&self) -> u32 {
        self.read(|_, run| run.attempt)
    }

    /// The address of its page.
    pub fn url(&self) -> String {
        self.read(|_, run| run.url(&self.repo.state))
    }

    /// The run as it is now, under a new delivery id.
    pub fn event(&self) -> Delivery {
        let repo = &self.repo.state;
        self.repo.announce(self.read(|records, run| match repo.kind {
            Kind::GitHub => github::events::workflow_run(repo, records, run),
            Kind::GitLab => gitlab::events::pipeline(repo, records, run),
        }))
    }

    /// The run's check suite as it is now, under a new delivery id. GitLab has only [`Self::event`].
    pub fn check_suite_event(&self) -> Delivery {
        let repo = &self.repo.state;
        match repo.kind {
            Kind::GitHub => {
                self.repo.announce(self.read(|records, run| github::events::check_suite(repo, records, run)))
            }
            Kind::GitLab => self.event(),
        }
    }

    pub fn expire_logs(&self) {
        self.change(|run| run.logs_expired = true);
    }

    /// Makes the run one that the API does not rerun. GitHub refuses, as it does for Dependabot's runs. GitLab
    /// reports success and starts nothing.
    pub fn forbid_reruns(&self) {
        self.change(|run| run.is_retriable = false);
    }

    /// Reruns as a person would: it queues the failed jobs again, or all of them if none failed.
    pub fn rerun(&self) {
        self.change(|run| {
            let all = !run.latest_jobs().any(|job| job.progress.is_red());
            run.queue_rerun(&self.repo.forge.hub, |job| all || job.progress.is_red());
        });
    }

    /// Ends the run, and the jobs that it was waiting for, with `conclusion`.
    ///
    /// # Panics
    /// If it has ended already.
    pub fn finish(&self, conclusion: &str) {
        self.change(|run| {
            assert!(run.progress.conclusion().is_none(), "run {} has ended already", run.id);
            let ended = Progress::Ended(conclusion.to_owned());
            for job in run.jobs.iter_mut().filter(|job| job.progress.conclusion().is_none()) {
                job.progress = ended.clone();
            }
            run.advance(ended);
        });
    }

    pub fn awaits_rerun(&self) -> bool {
        self.read(|_, run| run.progress == Progress::Queued)
    }

    /// What the jobs that are queued again will have printed.
    pub fn set_rerun_log(&self, log: &str) {
        self.change(|run| {
            for job in run.jobs.iter_mut().filter(|job| job.progress == Progress::Queued) {
                log.clone_into(&mut Arc::make_mut(&mut job.spec).log);
            }
        });
    }

    /// # Panics
    /// If nobody asked for a rerun.
    pub fn finish_rerun(&self, conclusion: &str) {
        assert!(self.awaits_rerun(), "run {} has no rerun to finish", self.id());
        self.finish(conclusion);
    }

    fn read<T>(&self, view: impl FnOnce(&Records, &RunRecord) -> T) -> T {
        let records = self.repo.state.records.lock();
        view(&records, &records.runs[self.index])
    }

    fn change(&self, change: impl FnOnce(&mut RunRecord)) {
        change(&mut self.repo.state.records.lock().runs[self.index]);
    }
}
