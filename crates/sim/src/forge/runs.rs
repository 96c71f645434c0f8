//! Workflow runs, pipelines and other CI's results, as both forges keep them, in GitHub's words.

use std::sync::Arc;

use chrono::TimeDelta;

use super::{
    JobSpec, Kind, RunSpec,
    conventions::{DEFAULT_BRANCH, now},
    people::{Person, User},
    pulls::NewPull,
    run_record::{JobRecord, Origin, Progress, RunRecord},
    state::{Hub, Records, RepoState},
};

impl Progress {
    pub fn of(conclusion: &str) -> Self {
        if conclusion == "running" { Self::Running } else { Self::Ended(conclusion.to_owned()) }
    }

    pub fn conclusion(&self) -> Option<&str> {
        if let Self::Ended(conclusion) = self { Some(conclusion) } else { None }
    }

    pub fn is_red(&self) -> bool {
        self.conclusion().is_some_and(|it| !matches!(it, "success" | "skipped" | "neutral"))
    }
}

impl JobRecord {
    fn new(hub: &Hub, spec: JobSpec) -> Self {
        let progress = Progress::of(&spec.conclusion);
        Self { id: hub.next_id(), attempt: 1, progress, replaced: false, spec: Arc::new(spec) }
    }
}

impl RunRecord {
    pub fn latest_jobs(&self) -> impl DoubleEndedIterator<Item = &JobRecord> {
        self.jobs.iter().filter(|job| !job.replaced)
    }

    pub fn url(&self, repo: &RepoState) -> String {
        format!("{}/{}/{}", repo.html_url, repo.kind.pick("actions/runs", "-/pipelines"), self.id)
    }

    /// The jobs that run again get new ids. On GitHub so do the others, which keep their result.
    pub fn queue_rerun(&mut self, hub: &Hub, runs_again: impl Fn(&JobRecord) -> bool) {
        self.attempt += 1;
        let mut copies = Vec::new();
        for job in self.jobs.iter_mut().filter(|job| !job.replaced) {
            if runs_again(job) || hub.kind == Kind::GitHub {
                let progress = if runs_again(job) { Progress::Queued } else { job.progress.clone() };
                copies.push(JobRecord { id: hub.next_id(), attempt: self.attempt, progress, ..job.clone() });
                job.replaced = true;
            }
        }
        self.jobs.extend(copies);
        self.advance(Progress::Queued);
    }

    /// An ending is at least a second after the last, since webhooks tell time in whole seconds.
    pub fn advance(&mut self, progress: Progress) {
        self.updated_at = self.updated_at.max(now());
        if progress.conclusion().is_some() {
            let earliest = self.finished_at.map(|last| last + TimeDelta::seconds(1));
            self.finished_at = earliest.max(Some(self.updated_at));
            self.updated_at = self.finished_at.unwrap_or(self.updated_at);
        }
        self.progress = progress;
    }
}

impl Records {
    /// Finds a job and its run. Only a run of the forge's own CI has jobs and logs to ask for.
    pub fn job(&self, id: u64) -> Option<(&RunRecord, &JobRecord)> {
        let mut runs = self.runs.iter().filter(|run| run.origin == Origin::Native);
        runs.find_map(|run| Some((run, run.jobs.iter().find(|job| job.id == id)?)))
    }

    /// Returns its index.
    pub fn add_run(&mut self, hub: &Hub, repo: &RepoState, origin: Origin, mut spec: RunSpec) -> usize {
        self.relate(hub, repo, &mut spec);
        let progress = Progress::of(&spec.conclusion);
        let mut jobs: Vec<_> = spec.jobs.into_iter().map(|job| JobRecord::new(hub, job)).collect();
        // A run that has not ended is waiting for at least one job.
        if progress == Progress::Running
            && jobs.iter().all(|job| job.progress != Progress::Running)
            && let Some(last) = jobs.last_mut()
        {
            last.progress = Progress::Running;
        }
        let (index, created_at) = (self.runs.len(), now());
        self.runs.push(RunRecord {
            id: hub.next_id(),
            second_id: hub.next_id(),
            number: index + 1,
            origin,
            workflow: spec.workflow,
            path: spec.path,
            run_name: spec.run_name,
            trigger: spec.trigger,
            branch: spec.branch,
            sha: spec.sha,
            from_fork: spec.from_fork,
            pull_request: spec.pull_request,
            parent: spec.parent,
            attempt: 1,
            finished_at: progress.conclusion().map(|_| created_at),
            progress,
            jobs,
            logs_expired: false,
            is_retriable: true,
            created_at,
            updated_at: created_at,
        });
        index
    }

    /// Fills in what follows, on this forge, from a run's parent, pull request and fork.
    fn relate(&mut self, hub: &Hub, repo: &RepoState, spec: &mut RunSpec) {
        if hub.kind == Kind::GitHub {
            // A run names the source commit even though it tests the trial merge.
            spec.sha = self.trial_merges.get(&spec.sha).unwrap_or(&spec.sha).clone();
        } else if let Some(parent) = self.runs.iter().find(|run| Some(run.id) == spec.parent) {
            spec.pull_request = spec.pull_request.or(parent.pull_request);
        } else if spec.from_fork && spec.pull_request.is_none() {
            let (head, head_sha, author) = (&spec.branch, spec.sha.clone(), User::Person(Person::Stranger));
            let new =
                NewPull { title: "From a fork", body: "", head, head_sha, base: DEFAULT_BRANCH, author };
            let record = self.add_pull(hub, repo, new);
            record.implied = true;
            spec.pull_request = Some(record.pull.number);
        }
        if let Some(number) = spec.pull_request {
            self.pull_mut(number).expect("a run's pull request exists").from_fork |= spec.from_fork;
        }
    }

    /// Adds or replaces one of a commit's statuses, and returns the index of the run that holds them.
    pub fn set_status(
        &mut self,
        hub: &Hub,
        repo: &RepoState,
        branch: &str,
        sha: &str,
        status: JobSpec,
    ) -> usize {
        let known = self.runs.iter().position(|run| run.origin == Origin::Statuses && run.sha == sha);
        let empty =
            RunSpec { conclusion: "running".to_owned(), jobs: Vec::new(), ..RunSpec::passed(branch, sha) };
        let index = known.unwrap_or_else(|| self.add_run(hub, repo, Origin::Statuses, empty));
        let run = &mut self.runs[index];
        run.jobs.retain(|job| job.spec.name != status.name);
        run.jobs.push(JobRecord::new(hub, status));
        let all = || run.jobs.iter().map(|job| &job.progress);
        let decisive = all().find(|it| **it == Progress::Running).or_else(|| all().find(|it| it.is_red()));
        run.advance(decisive.cloned().unwrap_or(Progress::of("success")));
        index
    }
}
