//! The JSON of users, repositories and runs, which REST and webhooks share.

use chrono::SecondsFormat;
use serde_json::{Value, json};

use crate::forge::{
    Kind,
    conventions::{DEFAULT_BRANCH, Time},
    people::User,
    run_record::{Origin, Progress, RunRecord},
    state::{Records, RepoState},
};

pub fn time(at: impl Into<Option<Time>>) -> Value {
    json!(at.into().map(|at| at.to_rfc3339_opts(SecondsFormat::Secs, true)))
}

pub fn status(progress: &Progress) -> &'static str {
    match progress {
        Progress::Queued => "queued",
        Progress::Running => "in_progress",
        Progress::Ended(_) => "completed",
    }
}

pub fn user(user: User) -> Value {
    let login = user.login(Kind::GitHub);
    json!({"id": user.id(), "login": login, "type": if login.ends_with("[bot]") { "Bot" } else { "User" }})
}

pub fn owner(repo: &RepoState) -> Value {
    json!({"id": repo.owner_id, "login": repo.owner, "type": "Organization"})
}

/// The App whose check suite this is.
pub fn app(run: &RunRecord) -> Value {
    match run.origin {
        Origin::Native => json!({"id": 15368, "slug": "github-actions", "name": "GitHub Actions"}),
        _ => json!({"id": 777, "slug": "example-ci", "name": "Example CI"}),
    }
}

/// Renders a repository as it appears inside a run, where it has no default branch.
fn minimal_repository(repo: &RepoState) -> Value {
    json!({
        "id": repo.id,
        "name": repo.name,
        "full_name": repo.full_name(),
        "owner": owner(repo),
        "private": true,
        "fork": false,
        "url": repo.api_url,
        "html_url": repo.html_url,
    })
}

pub fn repository(repo: &RepoState) -> Value {
    let mut repository = minimal_repository(repo);
    repository["default_branch"] = json!(DEFAULT_BRANCH);
    repository["clone_url"] = json!(format!("{}.git", repo.html_url));
    repository["archived"] = json!(false);
    repository["visibility"] = json!("private");
    repository
}

pub fn fork(repo: &RepoState) -> Value {
    json!({
        "id": repo.fork_id(),
        "name": repo.name,
        "full_name": format!("fork-of-{}", repo.full_name()),
        "owner": {"id": 3, "login": format!("fork-of-{}", repo.owner), "type": "User"},
        "private": true,
        "fork": true,
    })
}

/// Renders the open pull requests from the run's branch, whatever started it. A fork's run has none.
pub fn open_pulls(repo: &RepoState, records: &Records, run: &RunRecord) -> Value {
    let side = |branch: &str| {
        let home = json!({"id": repo.id, "name": repo.name, "url": repo.api_url});
        json!({"ref": branch, "sha": repo.bare.head(branch), "repo": home})
    };
    let open = records.pulls.iter().filter(|it| it.is_open() && !run.from_fork && it.is_from(&run.branch));
    open.map(|record| {
        json!({
            "id": record.id,
            "number": record.pull.number,
            "url": format!("{}/pulls/{}", repo.api_url, record.pull.number),
            "head": side(&record.pull.head),
            "base": side(&record.pull.base),
        })
    })
    .collect()
}

pub fn trigger(run: &RunRecord) -> &str {
    let usual = if run.from_fork || run.pull_request.is_some() { "pull_request" } else { "push" };
    run.trigger.as_deref().unwrap_or(usual)
}

fn workflow_path(run: &RunRecord) -> String {
    let usual = || format!(".github/workflows/{}.yml", run.workflow.to_lowercase().replace(' ', "-"));
    run.path.clone().unwrap_or_else(usual)
}

pub fn workflow_run(repo: &RepoState, records: &Records, run: &RunRecord) -> Value {
    let url = format!("{}/actions/runs/{}", repo.api_url, run.id);
    let path = workflow_path(run);
    let first_of_workflow = records.runs.iter().find(|other| workflow_path(other) == path).unwrap_or(run);
    json!({
        "id": run.id,
        "name": run.run_name.as_ref().unwrap_or(&run.workflow),
        "workflow_id": 1000 + first_of_workflow.number,
        "path": path,
        "head_branch": run.branch,
        "head_sha": run.sha,
        "run_number": run.number,
        "run_attempt": run.attempt,
        "check_suite_id": run.second_id,
        "event": trigger(run),
        "status": status(&run.progress),
        "conclusion": run.progress.conclusion(),
        "url": url,
        "jobs_url": format!("{url}/jobs"),
        "html_url": run.url(repo),
        "pull_requests": open_pulls(repo, records, run),
        "actor": user(User::WRITER),
        "repository": minimal_repository(repo),
        "head_repository": if run.from_fork { fork(repo) } else { minimal_repository(repo) },
        "created_at": time(run.created_at),
        "updated_at": time(run.updated_at),
    })
}
