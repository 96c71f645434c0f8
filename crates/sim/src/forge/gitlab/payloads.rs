//! The JSON of users and projects, and GitLab's words for what the core keeps in GitHub's.

use chrono::{SecondsFormat, TimeDelta};
use serde_json::{Value, json};

use crate::forge::{
    Kind,
    conventions::{DEFAULT_BRANCH, Time},
    people::User,
    pull_record::PullRecord,
    run::USUAL_WORKFLOW,
    run_record::{JobRecord, Origin, Progress, RunRecord},
    state::RepoState,
};

pub fn time(at: impl Into<Option<Time>>) -> Value {
    json!(at.into().map(|at| at.to_rfc3339_opts(SecondsFormat::Millis, true)))
}

/// Returns `base` with the fields of `more`.
pub fn extended(mut base: Value, more: Value) -> Value {
    if let (Value::Object(base), Value::Object(more)) = (&mut base, more) {
        base.extend(more);
    }
    base
}

pub fn user(user: User) -> Value {
    let login = user.login(Kind::GitLab);
    json!({"id": user.id(), "username": login, "name": login, "state": "active"})
}

pub fn project(repo: &RepoState, last_activity: Time, simple: bool) -> Value {
    let project = json!({
        "id": repo.id,
        "name": repo.name,
        "path": repo.name,
        "path_with_namespace": repo.full_name(),
        "namespace": {"id": repo.owner_id, "kind": "group", "full_path": repo.owner},
        "default_branch": DEFAULT_BRANCH,
        "web_url": repo.html_url,
        "http_url_to_repo": format!("{}.git", repo.html_url),
        "created_at": time(repo.created_at),
        "last_activity_at": time(last_activity),
    });
    let access = json!({"project_access": null, "group_access": {"access_level": super::DEVELOPER}});
    let records = repo.records.lock();
    let definition =
        records.runs.iter().rev().filter(|run| run.parent.is_none()).find_map(|run| run.path.as_deref());
    let rest = json!({"archived": false, "visibility": "private", "permissions": access, "ci_config_path": definition,
        "merge_trains_enabled": records.rules.merge_queue});
    if simple { project } else { extended(project, rest) }
}

pub fn status(progress: &Progress) -> &'static str {
    match progress {
        Progress::Queued => "pending",
        Progress::Running => "running",
        Progress::Ended(conclusion) => match conclusion.as_str() {
            "success" | "neutral" => "success",
            "cancelled" | "stale" => "canceled",
            "skipped" => "skipped",
            "action_required" => "manual",
            _ => "failed",
        },
    }
}

pub fn failure_reason(job: &JobRecord) -> Option<&str> {
    let usual = if job.progress.conclusion() == Some("timed_out") {
        "job_execution_timeout"
    } else {
        "script_failure"
    };
    (status(&job.progress) == "failed").then(|| job.spec.failure_reason.as_deref().unwrap_or(usual))
}

pub fn source(run: &RunRecord) -> &str {
    match run {
        RunRecord { origin: Origin::Checks | Origin::Statuses, .. } => "external",
        RunRecord { parent: Some(_), .. } => "parent_pipeline",
        RunRecord { trigger: Some(trigger), .. } => trigger,
        RunRecord { pull_request: Some(_), .. } => "merge_request_event",
        _ => "push",
    }
}

pub fn pipeline_name(run: &RunRecord) -> Option<&str> {
    Some(run.run_name.as_deref().unwrap_or(&run.workflow)).filter(|name| *name != USUAL_WORKFLOW)
}

/// Another CI's statuses are no jobs.
pub fn builds(run: &RunRecord) -> impl DoubleEndedIterator<Item = &JobRecord> {
    run.latest_jobs().filter(|_| run.origin == Origin::Native)
}

pub fn state(record: &PullRecord) -> &str {
    if record.is_open() { "opened" } else { &record.pull.state }
}

/// What the API and every webhook say alike of a merge request.
pub fn merge_request(repo: &RepoState, record: &PullRecord) -> Value {
    let pull = &record.pull;
    json!({
        "id": record.id,
        "iid": pull.number,
        "title": if record.draft { format!("Draft: {}", pull.title) } else { pull.title.clone() },
        "source_branch": pull.head,
        "source_project_id": if record.from_fork { repo.fork_id() } else { repo.id },
        "target_branch": pull.base,
        "target_project_id": repo.id,
        "state": state(record),
        "merge_status": "unchecked",
        "detailed_merge_status": if record.is_open() { "unchecked" } else { "not_open" },
    })
}

pub(super) const DEVELOPER: u32 = 30;

/// GitLab moves this at most once an hour, so a recent push need not show in it.
pub(super) fn last_activity(repo: &RepoState) -> Time {
    repo.created_at + TimeDelta::hours((repo.pushed_at() - repo.created_at).num_hours())
}
