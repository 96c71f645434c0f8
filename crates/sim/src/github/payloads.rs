//! The JSON of repositories, runs, jobs and checks, which REST and webhooks share.

use serde_json::{Value, json};

use super::{
    app_key::{APP_ID, APP_SLUG},
    auth::Caller,
    runs::{ExternalCheck, JobRecord, RunRecord},
    state::{DEFAULT_BRANCH, Hub, Records, RepoState},
};

const ACTIONS: App = App { id: 15368, slug: "github-actions", name: "GitHub Actions" };
const OTHER_CI: App = App { id: 777, slug: "example-ci", name: "Example CI" };

#[derive(serde::Serialize)]
struct App {
    id: u64,
    slug: &'static str,
    name: &'static str,
}

pub struct Suite<'a> {
    id: u64,
    app: App,
    /// None for a fork's commit.
    branch: Option<&'a str>,
    sha: &'a str,
    conclusion: Option<&'a str>,
}

impl<'a> From<&'a RunRecord> for Suite<'a> {
    fn from(run: &'a RunRecord) -> Self {
        let branch = (!run.from_fork).then_some(run.branch.as_str());
        Self { id: run.suite_id, app: ACTIONS, branch, sha: &run.sha, conclusion: run.conclusion.as_deref() }
    }
}

impl<'a> From<&'a ExternalCheck> for Suite<'a> {
    fn from(check: &'a ExternalCheck) -> Self {
        let branch = Some(check.branch.as_str());
        Self { id: check.suite_id, app: OTHER_CI, branch, sha: &check.sha, conclusion: Some("failure") }
    }
}

pub fn status(conclusion: Option<&str>) -> &'static str {
    if conclusion.is_some() { "completed" } else { "queued" }
}

fn owner(repo: &RepoState) -> Value {
    json!({"id": repo.installation, "login": repo.owner, "type": "Organization"})
}

/// As it appears inside a run, where it has no default branch.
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

fn fork(repo: &RepoState) -> Value {
    json!({
        "id": repo.id * 2,
        "name": repo.name,
        "full_name": format!("fork-of-{}", repo.full_name()),
        "owner": {"id": 3, "login": format!("fork-of-{}", repo.owner), "type": "User"},
        "private": true,
        "fork": true,
    })
}

pub fn installation(hub: &Hub, repo: &RepoState) -> Value {
    json!({
        "id": repo.installation,
        "app_id": APP_ID,
        "app_slug": APP_SLUG,
        "account": owner(repo),
        "target_type": "Organization",
        "repository_selection": "all",
        "access_tokens_url": format!("{}/app/installations/{}/access_tokens", hub.api_url(), repo.installation),
        "permissions": hub.tokens.lock().installed_permissions(),
        "events": ["check_suite", "workflow_run"],
        "suspended_at": null,
    })
}

fn open_pulls(repo: &RepoState, records: &Records, head: Option<&str>) -> Value {
    let side = |branch: &str| {
        let home = json!({"id": repo.id, "name": repo.name, "url": repo.api_url});
        json!({"ref": branch, "sha": repo.bare.head(branch), "repo": home})
    };
    let open = records.pulls.iter().filter(|it| it.is_open() && Some(it.pull.head.as_str()) == head);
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

pub fn workflow_run(repo: &RepoState, records: &Records, run: &RunRecord) -> Value {
    let url = format!("{}/actions/runs/{}", repo.api_url, run.id);
    json!({
        "id": run.id,
        "name": run.workflow,
        "path": format!(".github/workflows/{}.yml", run.workflow.to_lowercase().replace(' ', "-")),
        "head_branch": run.branch,
        "head_sha": run.sha,
        "run_number": run.number,
        "run_attempt": run.attempt,
        "check_suite_id": run.suite_id,
        "event": if run.from_fork { "pull_request" } else { "push" },
        "status": status(run.conclusion.as_deref()),
        "conclusion": run.conclusion,
        "url": url,
        "jobs_url": format!("{url}/jobs"),
        "html_url": format!("{}/actions/runs/{}", repo.html_url, run.id),
        "pull_requests": open_pulls(repo, records, Suite::from(run).branch),
        "actor": Caller::Person.user(),
        "repository": minimal_repository(repo),
        "head_repository": if run.from_fork { fork(repo) } else { minimal_repository(repo) },
        "created_at": run.created_at,
        "updated_at": run.created_at,
    })
}

fn job_page(repo: &RepoState, run: &RunRecord, job: &JobRecord) -> String {
    format!("{}/actions/runs/{}/job/{}", repo.html_url, run.id, job.id)
}

pub fn job(repo: &RepoState, run: &RunRecord, job: &JobRecord) -> Value {
    let step = |number: u32, name: &str, conclusion: &str| json!({"number": number, "name": name, "status": "completed", "conclusion": conclusion});
    let steps = match job.conclusion.as_deref() {
        None | Some("skipped") => Vec::new(),
        Some(conclusion) => vec![
            step(1, "Set up job", "success"),
            step(2, &format!("Run {}", job.name), conclusion),
            step(3, "Complete job", "success"),
        ],
    };
    json!({
        "id": job.id,
        "run_id": run.id,
        "run_attempt": job.attempt,
        "name": job.name,
        "workflow_name": run.workflow,
        "head_branch": run.branch,
        "head_sha": run.sha,
        "status": status(job.conclusion.as_deref()),
        "conclusion": job.conclusion,
        "steps": steps,
        "url": format!("{}/actions/jobs/{}", repo.api_url, job.id),
        "check_run_url": format!("{}/check-runs/{}", repo.api_url, job.id),
        "html_url": job_page(repo, run, job),
        "started_at": run.created_at,
        "completed_at": job.conclusion.as_ref().map(|_| &run.created_at),
    })
}

pub fn job_check_run(repo: &RepoState, run: &RunRecord, job: &JobRecord) -> Value {
    json!({
        "id": job.id,
        "name": job.name,
        "head_sha": run.sha,
        "status": status(job.conclusion.as_deref()),
        "conclusion": job.conclusion,
        "html_url": job_page(repo, run, job),
        "details_url": job_page(repo, run, job),
        "output": {"title": null, "summary": null, "text": null, "annotations_count": 0},
        "check_suite": {"id": run.suite_id},
        "app": ACTIONS,
    })
}

pub fn external_check_run(repo: &RepoState, check: &ExternalCheck) -> Value {
    json!({
        "id": check.id,
        "name": check.name,
        "head_sha": check.sha,
        "status": "completed",
        "conclusion": "failure",
        "html_url": format!("{}/runs/{}", repo.html_url, check.id),
        "details_url": format!("https://ci.example.com/builds/{}", check.id),
        "output": {"title": check.name, "summary": check.summary, "text": null, "annotations_count": 0},
        "check_suite": {"id": check.suite_id},
        "app": OTHER_CI,
    })
}

pub fn workflow_run_event(repo: &RepoState, records: &Records, run: &RunRecord) -> Value {
    event(repo, "workflow_run", workflow_run(repo, records, run))
}

pub fn check_suite_event(repo: &RepoState, records: &Records, suite: Suite) -> Value {
    let url = format!("{}/check-suites/{}", repo.api_url, suite.id);
    let suite = json!({
        "id": suite.id,
        "head_branch": suite.branch,
        "head_sha": suite.sha,
        "status": status(suite.conclusion),
        "conclusion": suite.conclusion,
        "url": url,
        "check_runs_url": format!("{url}/check-runs"),
        "pull_requests": open_pulls(repo, records, suite.branch),
        "app": suite.app,
    });
    event(repo, "check_suite", suite)
}

fn event(repo: &RepoState, name: &str, subject: Value) -> Value {
    json!({
        "action": if subject["status"] == "completed" { "completed" } else { "requested" },
        name: subject,
        "repository": repository(repo),
        "installation": {"id": repo.installation},
        "sender": Caller::Person.user(),
    })
}
