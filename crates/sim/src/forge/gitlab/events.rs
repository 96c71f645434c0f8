//! GitLab's webhooks: each one's name and body.

use serde_json::{Value, json};

use super::payloads::{self, extended};
use crate::forge::{
    comment_record::CommentRecord,
    conventions::{DEFAULT_BRANCH, Time},
    people::User,
    pull_record::PullRecord,
    run_record::{JobRecord, RunRecord},
    state::{Records, RepoState},
};

/// Renders a time as webhooks write it, which is not as the API does.
fn time(at: impl Into<Option<Time>>) -> Value {
    json!(at.into().map(|at| at.naive_utc().format("%Y-%m-%d %H:%M:%S UTC").to_string()))
}

pub fn pipeline(repo: &RepoState, records: &Records, run: &RunRecord) -> (&'static str, Value) {
    let build = |job: &JobRecord| {
        json!({
            "id": job.id,
            "stage": "test",
            "name": job.spec.name,
            "status": payloads::status(&job.progress),
            "allow_failure": job.spec.allow_failure,
            "failure_reason": payloads::failure_reason(job),
            "finished_at": time(job.progress.conclusion().map(|_| run.updated_at)),
        })
    };
    let merge_request = run.pull_request.and_then(|iid| records.pull(iid));
    let mut body = json!({
        "object_attributes": {
            "id": run.id,
            "iid": run.number,
            "name": payloads::pipeline_name(run),
            "ref": run.branch,
            "tag": false,
            "sha": run.sha,
            "source": payloads::source(run),
            "status": payloads::status(&run.progress),
            "stages": ["test"],
            "created_at": time(run.created_at),
            "finished_at": time(run.finished_at),
            "variables": [],
            "url": run.url(repo),
        },
        "merge_request": merge_request.map(|record| in_brief(repo, record)),
        "commit": {"id": run.sha, "url": format!("{}/-/commit/{}", repo.html_url, run.sha)},
        "builds": payloads::builds(run).map(build).collect::<Value>(),
    });
    if let Some(parent) = run.parent {
        let project =
            json!({"id": repo.id, "web_url": repo.html_url, "path_with_namespace": repo.full_name()});
        body["source_pipeline"] = json!({"project": project, "pipeline_id": parent, "job_id": run.second_id});
    }
    ("Pipeline Hook", event(repo, "pipeline", User::WRITER, body))
}

pub fn merge_request_ended(repo: &RepoState, record: &PullRecord) -> (&'static str, Value) {
    let mut attributes = in_full(repo, record);
    attributes["action"] = json!(if record.merge_commit.is_some() { "merge" } else { "close" });
    let body = json!({
        "event_type": "merge_request",
        "labels": attributes["labels"],
        "object_attributes": attributes,
    });
    ("Merge Request Hook", event(repo, "merge_request", User::WRITER, body))
}

pub fn note(repo: &RepoState, record: &PullRecord, note: &CommentRecord) -> (&'static str, Value) {
    let body = json!({
        "event_type": "note",
        "project_id": repo.id,
        "object_attributes": {
            "id": note.comment.id,
            "note": note.comment.body,
            "noteable_type": "MergeRequest",
            "noteable_id": record.id,
            "author_id": note.author.id(),
            "project_id": repo.id,
            "commit_id": null,
            "system": false,
            "action": "create",
            "created_at": time(note.created_at),
            "updated_at": time(note.updated_at),
            "url": format!("{}#note_{}", record.pull.html_url, note.comment.id),
        },
        "merge_request": in_full(repo, record),
    });
    ("Note Hook", event(repo, "note", note.author, body))
}

/// Renders a merge request as a pipeline's event gives it, with no commit, labels or draft flag.
fn in_brief(repo: &RepoState, record: &PullRecord) -> Value {
    extended(payloads::merge_request(repo, record), json!({"url": record.pull.html_url}))
}

fn in_full(repo: &RepoState, record: &PullRecord) -> Value {
    let label = |title| json!({"title": title, "type": "ProjectLabel"});
    let more = json!({
        "description": record.pull.body,
        "author_id": record.author.id(),
        "draft": record.draft,
        "work_in_progress": record.draft,
        "labels": record.labels.iter().map(label).collect::<Value>(),
        "last_commit": {"id": record.head_sha(repo)},
        "merge_commit_sha": record.merge_commit,
        "created_at": time(record.created_at),
        "updated_at": time(record.closed_at.unwrap_or(record.created_at)),
    });
    extended(in_brief(repo, record), more)
}

fn event(repo: &RepoState, kind: &str, user: User, body: Value) -> Value {
    let project = json!({
        "id": repo.id,
        "name": repo.name,
        "namespace": repo.owner.rsplit('/').next(),
        "path_with_namespace": repo.full_name(),
        "default_branch": DEFAULT_BRANCH,
        "web_url": repo.html_url,
        "git_http_url": format!("{}.git", repo.html_url),
        "visibility_level": 0,
    });
    extended(body, json!({"object_kind": kind, "user": payloads::user(user), "project": project}))
}
