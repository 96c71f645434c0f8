//! GitHub's webhooks: each one's name and body.

use serde_json::{Value, json};

use super::{checks, comments, payloads, pulls};
use crate::forge::{
    comment_record::CommentRecord,
    people::{Person, User},
    pull_record::PullRecord,
    run_record::{Progress, RunRecord},
    state::{Records, RepoState},
};

pub fn workflow_run(repo: &RepoState, records: &Records, run: &RunRecord) -> (&'static str, Value) {
    let action = if run.progress == Progress::Queued { "requested" } else { payloads::status(&run.progress) };
    let subject = json!({"workflow_run": payloads::workflow_run(repo, records, run)});
    ("workflow_run", event(repo, action, User::WRITER, subject))
}

pub fn check_suite(repo: &RepoState, records: &Records, run: &RunRecord) -> (&'static str, Value) {
    let url = format!("{}/check-suites/{}", repo.api_url, run.second_id);
    let suite = json!({
        "id": run.second_id,
        "head_branch": (!run.from_fork).then_some(&run.branch),
        "head_sha": run.sha,
        "status": payloads::status(&run.progress),
        "conclusion": run.progress.conclusion(),
        "url": url,
        "check_runs_url": format!("{url}/check-runs"),
        "pull_requests": payloads::open_pulls(repo, records, run),
        "app": payloads::app(run),
        "created_at": payloads::time(run.created_at),
        "updated_at": payloads::time(run.updated_at),
    });
    let action = if run.progress.conclusion().is_some() { "completed" } else { "requested" };
    ("check_suite", event(repo, action, User::WRITER, json!({"check_suite": suite})))
}

/// Makes the webhook of the newest of a commit's statuses, which has no action.
pub fn status(repo: &RepoState, run: &RunRecord) -> (&'static str, Value) {
    let newest = run.jobs.last();
    let subject = json!({
        "id": newest.map(|job| job.id),
        "sha": run.sha,
        "context": newest.map(|job| &job.spec.name),
        "state": newest.map(checks::status_state),
        "branches": [{"name": run.branch, "commit": {"sha": repo.bare.head(&run.branch)}}],
        "updated_at": payloads::time(run.updated_at),
    });
    let mut body = event(repo, "", User::Person(Person::Bot), subject);
    body.as_object_mut().map(|fields| fields.remove("action"));
    ("status", body)
}

pub fn pull_closed(repo: &RepoState, record: &PullRecord) -> (&'static str, Value) {
    let subject = json!({"number": record.pull.number, "pull_request": pulls::in_full(repo, record)});
    ("pull_request", event(repo, "closed", User::WRITER, subject))
}

/// Makes the webhook for a comment. It tells nothing of the pull request's branches.
pub fn comment(repo: &RepoState, record: &PullRecord, comment: &CommentRecord) -> (&'static str, Value) {
    let pull = pulls::in_full(repo, record);
    let shared = ["number", "title", "body", "state", "draft", "labels", "user", "html_url"];
    let mut issue: Value = shared.into_iter().map(|key| (key, pull[key].clone())).collect();
    issue["pull_request"] =
        json!({"url": pull["url"], "html_url": pull["html_url"], "merged_at": pull["merged_at"]});
    let subject = json!({"issue": issue, "comment": comments::render(repo, comment)});
    ("issue_comment", event(repo, "created", comment.author, subject))
}

fn event(repo: &RepoState, action: &str, sender: User, mut body: Value) -> Value {
    body["action"] = json!(action);
    body["repository"] = payloads::repository(repo);
    body["installation"] = json!({"id": repo.owner_id});
    body["sender"] = payloads::user(sender);
    body
}
