//! What CI says on GitHub: workflow runs, other apps' checks, and commit statuses.

use std::collections::{BTreeMap, HashSet};

use chrono::{DateTime, SubsecRound, TimeDelta, Utc};
use serde_json::Value;

use super::{
    api::Api,
    shapes::{self, Job, Pull, Run},
};
use crate::{
    CommitSha, Event, FailedJob, Failure, ForgeError, Jobs, LogSource, Pipeline, PipelineState, Provider,
    Signal,
    error::optional,
    event_source::{EventSource, attempt_at},
    wire::query_time,
};

const FAILED: [&str; 2] = ["failure", "timed_out"];
/// Runs can be listed only by when they began. This is the longest that a hosted job may take.
const LONGEST_RUN: TimeDelta = TimeDelta::hours(6);

impl Api {
    async fn runs(&self, query: &str) -> Result<Vec<Run>, ForgeError> {
        let path = format!("/actions/runs?{query}");
        // A server without Actions has no such route.
        Ok(optional(self.list(&path, None, "actions: read").await)?.unwrap_or_default())
    }

    fn event(&self, run: Run) -> Result<Event, String> {
        let origin = EventSource {
            provider: Provider::GitHub,
            repo: Ok(self.repo.clone()),
            installation: self.installation,
        };
        match run.into_ended("workflow_run", None)? {
            ended if ended.pipeline.state == PipelineState::Running => Ok(origin.ignored("not_completed")),
            ended => origin.ended(ended),
        }
    }

    pub(super) async fn event_of_run(&self, run: i64) -> Result<Event, ForgeError> {
        self.event(self.get(&format!("/actions/runs/{run}"), "actions: read").await?)
            .map_err(ForgeError::Refused)
    }

    pub(super) async fn events_between(
        &self,
        since: DateTime<Utc>,
        until: DateTime<Utc>,
    ) -> Result<Vec<Event>, ForgeError> {
        let runs =
            self.runs(&format!("status=completed&created=%3E%3D{}", query_time(since - LONGEST_RUN))).await?;
        // GitHub rounds down to the second. Telling of a run twice does no harm, and missing it does.
        let in_time = |run: &Run| {
            shapes::time(&run.updated_at)
                .is_some_and(|ended| since.trunc_subsecs(0) <= ended && ended <= until)
        };
        Ok(runs.into_iter().rev().filter(in_time).filter_map(|run| self.event(run).ok()).collect())
    }

    pub(super) async fn pipelines_of(&self, failure: &Failure) -> Result<Vec<Pipeline>, ForgeError> {
        let runs = self.runs(&format!("head_sha={}", failure.sha)).await?;
        Ok(newest(runs, &failure.branch, failure.pipeline.as_ref()))
    }

    pub(super) async fn signals_of(
        &self,
        branch: &str,
        sha: &CommitSha,
        pull_request: Option<u64>,
    ) -> Result<Vec<Signal>, ForgeError> {
        let runs = self.runs(&format!("head_sha={sha}")).await?;
        let statuses =
            self.list(&format!("/commits/{sha}/status"), Some("statuses"), "statuses: read").await?;
        let signal = |it: Pipeline| Signal { name: it.name.clone(), state: it.state, pipeline: Some(it) };
        let mut signals: Vec<_> = newest(runs, branch, None)
            .into_iter()
            .map(signal)
            .chain(statuses.iter().map(status_signal))
            .collect();
        match self.list(&format!("/commits/{sha}/check-runs"), Some("check_runs"), "checks: read").await {
            Err(error) if self.is_barred_from_checks(&error) => {
                let is_green =
                    |it: &Signal| matches!(it.state, PipelineState::Passed | PipelineState::Skipped);
                if let Some(number) = pull_request.filter(|_| signals.iter().all(is_green)) {
                    signals.extend(self.hidden_checks(number, sha).await?);
                }
            }
            checks => signals.extend(foreign_suites(checks?).into_iter().map(signal)),
        }
        Ok(signals)
    }

    /// Returns a signal for other apps' checks that the token cannot list, unless they have all passed. A pull
    /// request is `unstable` while one of them has not, and `unknown` until GitHub has looked.
    async fn hidden_checks(&self, number: u64, sha: &CommitSha) -> Result<Option<Signal>, ForgeError> {
        let pull: Pull = self.get(&format!("/pulls/{number}"), "pull_requests: read").await?;
        let is_in_doubt = pull.head.sha.as_deref() == Some(sha)
            && matches!(pull.mergeable_state.as_deref(), Some("unstable" | "unknown"));
        Ok(is_in_doubt.then(|| Signal {
            name: "a check that GitHub does not show to a fine-grained token".into(),
            state: PipelineState::Undecided,
            pipeline: None,
        }))
    }

    pub(super) async fn jobs_of(&self, pipeline: &Pipeline) -> Result<Jobs, ForgeError> {
        let (path, field, needs) = match pipeline.run {
            Some(run) => (format!("/actions/runs/{run}/jobs?filter=latest"), None, "actions: read"),
            None => (format!("/check-suites/{}/check-runs", pipeline.id), Some("check_runs"), "checks: read"),
        };
        let jobs: Vec<Job> = match self.list(&path, field, needs).await {
            Err(error) if pipeline.run.is_none() && self.is_barred_from_checks(&error) => {
                return Ok(Jobs { failed: vec![unreadable_check(pipeline)], passed: Vec::new() });
            }
            jobs => jobs?,
        };
        // A job that ran out of time can show as cancelled. Beside a failed one, that is only fail-fast.
        let wanted = if jobs.iter().any(|job| job.ended_as(&FAILED)) { &FAILED[..] } else { &["cancelled"] };
        let describe = |job: Job| {
            let steps = job.steps.unwrap_or_default();
            let names = |conclusions: &[&str]| {
                steps
                    .iter()
                    .filter(|step| step.ended_as(conclusions))
                    .filter_map(|step| step.name.clone())
                    .collect()
            };
            let output = job.output.unwrap_or_default();
            let summary: Vec<_> = [output.title, output.summary, output.text].into_iter().flatten().collect();
            FailedJob {
                name: job.name.unwrap_or_default(),
                failed_steps: names(wanted),
                passed_steps: names(&["success"]),
                log: pipeline
                    .run
                    .and(job.id)
                    .map_or_else(|| LogSource::Summary(summary.join("\n")), LogSource::Job),
                infrastructure_fault: None,
                check_run: match pipeline.run {
                    Some(_) => job.check_run_url.and_then(|url| url.rsplit('/').next()?.parse().ok()),
                    None => job.id,
                },
            }
        };
        let passed =
            jobs.iter().filter(|job| job.ended_as(&["success"])).filter_map(|job| job.name.clone()).collect();
        Ok(Jobs {
            failed: jobs.into_iter().filter(|job| job.ended_as(wanted)).map(describe).collect(),
            passed,
        })
    }

    /// Names the jobs that failed or were cancelled.
    pub(super) async fn unfinished_jobs_of(&self, run: i64) -> Result<Vec<String>, ForgeError> {
        let path = format!("/actions/runs/{run}/jobs?filter=latest");
        let mut jobs: Vec<Job> = self.list(&path, None, "actions: read").await?;
        jobs.retain(|job| job.ended_as(&FAILED) || job.ended_as(&["cancelled"]));
        Ok(jobs.into_iter().map(|job| job.name.unwrap_or_default()).collect())
    }
}

/// Lists the reported pipeline as it is now, then the newest of each workflow and trigger on the branch.
fn newest(mut runs: Vec<Run>, branch: &str, reported: Option<&Pipeline>) -> Vec<Pipeline> {
    runs.sort_by_key(|run| std::cmp::Reverse(run.id));
    let (mut own, mut workflows, mut others) = (reported.cloned(), HashSet::new(), Vec::new());
    let is_fork = crate::fork::pull_request(branch).is_some();
    for run in runs.iter().filter(|run| is_fork || run.head_branch.as_deref() == Some(branch)) {
        let Some(pipeline) = run.pipeline(None) else { continue };
        let workflow =
            run.workflow_id.map_or_else(|| pipeline.workflow_key().to_owned(), |id| id.to_string());
        let is_newest =
            pipeline.from_fork == is_fork && workflows.insert((workflow, pipeline.trigger.clone()));
        match reported.filter(|reported| reported.id == pipeline.id) {
            None => others.extend(is_newest.then_some(pipeline)),
            Some(reported) if pipeline.attempt > reported.attempt => own = Some(pipeline),
            // The list can lag behind the webhook.
            Some(reported) => {
                own = Some(Pipeline { state: reported.state, attempt: reported.attempt, ..pipeline })
            }
        }
    }
    own.into_iter().chain(others).collect()
}

/// Lists other apps' check suites. They are built from check runs, because GitHub also makes a suite for each
/// app that never reports, and leaves it queued.
fn foreign_suites(checks: Vec<Job>) -> Vec<Pipeline> {
    use PipelineState::*;
    let weight = |state: &PipelineState| {
        [Skipped, Passed, Cancelled, Undecided, Failed, Running].iter().position(|it| it == state)
    };
    let mut suites = BTreeMap::new();
    for check in checks.into_iter().filter(|check| !check.app.as_ref().is_some_and(|app| app.is_actions())) {
        let id = check.check_suite.and_then(|suite| suite.id?.try_into().ok()).unwrap_or_default();
        let suite = suites.entry(id).or_insert_with(|| Pipeline {
            id,
            run: None,
            attempt: 1,
            name: shapes::name(check.app.and_then(|app| app.name).as_deref()),
            state: Skipped,
            from_fork: false,
            on_trial_merge: false,
            workflow: None,
            trigger: None,
            is_status: false,
        });
        let state = shapes::state(check.status.as_deref(), check.conclusion.as_deref());
        suite.state = std::cmp::max_by_key(suite.state, state, weight);
        suite.attempt =
            suite.attempt.max(shapes::time(&check.completed_at).and_then(attempt_at).unwrap_or(1));
    }
    suites.into_values().collect()
}

/// Describes another app's failed check suite to a token that cannot read it.
fn unreadable_check(pipeline: &Pipeline) -> FailedJob {
    FailedJob {
        name: pipeline.name.clone(),
        failed_steps: Vec::new(),
        passed_steps: Vec::new(),
        log: LogSource::Summary("GitHub does not show this check's output to a fine-grained token.".into()),
        infrastructure_fault: None,
        check_run: None,
    }
}

fn status_signal(status: &Value) -> Signal {
    let state = match status["state"].as_str() {
        Some("success") => PipelineState::Passed,
        Some("failure" | "error") => PipelineState::Failed,
        Some("pending") => PipelineState::Running,
        _ => PipelineState::Undecided,
    };
    Signal { name: shapes::name(status["context"].as_str()), state, pipeline: None }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::{PipelineState::*, *};

    fn run(id: i64, name: &str, attempt: i32, conclusion: Option<&str>) -> Run {
        let run = json!({"id": id, "name": name, "run_attempt": attempt, "conclusion": conclusion, "head_branch": "main"});
        from_value(run).unwrap()
    }

    fn states(pipelines: Vec<Pipeline>) -> Vec<(i64, PipelineState)> {
        pipelines.iter().map(|it| (it.id, it.state)).collect()
    }

    #[test]
    fn the_reported_run_comes_first_and_only_a_rerun_changes_it() {
        let reported = run(1, "CI", 1, Some("failure")).pipeline(None);
        let with = |own| {
            let runs = vec![own, run(2, "Lint", 1, Some("failure")), run(3, "Lint", 1, Some("skipped"))];
            states(newest(runs, "main", reported.as_ref()))
        };
        assert_eq!(with(run(1, "CI", 1, None)), [(1, Failed), (3, Skipped)]);
        assert_eq!(with(run(1, "CI", 2, None)), [(1, Running), (3, Skipped)]);
        assert_eq!(newest(vec![run(1, "CI", 1, None)], "other", None), []);
    }

    #[test]
    fn the_newest_run_is_kept_for_each_workflow_and_event_whatever_its_name() {
        let run = |(id, workflow, name, event): (i64, i64, &str, &str)| {
            from_value(json!({"id": id, "workflow_id": workflow, "name": name, "event": event, "head_branch": "main"})).unwrap()
        };
        let runs =
            [(1, 7, "One", "push"), (2, 7, "Two", "push"), (3, 8, "Two", "push"), (4, 7, "Two", "schedule")];
        let ids: Vec<_> = newest(runs.map(run).into(), "main", None).iter().map(|it| it.id).collect();
        assert_eq!(ids, [4, 3, 2]);
    }

    #[test]
    fn another_apps_checks_count_as_their_suite() {
        let check = |(suite, slug, conclusion): (i64, &str, Option<&str>)| {
            from_value(json!({"check_suite": {"id": suite}, "app": {"slug": slug}, "conclusion": conclusion}))
                .unwrap()
        };
        let checks = [
            (1, "github-actions", Some("failure")),
            (2, "a", Some("failure")),
            (2, "a", Some("success")),
            (3, "b", Some("success")),
            (3, "b", None),
            (4, "c", Some("success")),
            (4, "c", Some("neutral")),
        ];
        assert_eq!(
            states(foreign_suites(checks.map(check).into())),
            [(2, Failed), (3, Running), (4, Passed)]
        );
    }
}
