//! Comments on pull requests and on commits.

use axum::{
    http::StatusCode,
    response::{IntoResponse, Response},
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    auth::Caller,
    commits, payloads,
    replies::{Handled, Refusal, page, parse_body, parse_id},
};
use crate::{
    forge::{
        CommentTarget,
        call::Call,
        comment_record::CommentRecord,
        state::{Hub, RepoState},
    },
    server::json_response,
};

pub const LONGEST_BODY: usize = 65_536;

pub fn render(repo: &RepoState, record: &CommentRecord) -> Value {
    let id = record.comment.id;
    let (page, resource) = match &record.comment.target {
        CommentTarget::Issue(number) => (format!("pull/{number}#issuecomment"), "issues/comments"),
        CommentTarget::Commit(sha) => (format!("commit/{sha}#commitcomment"), "comments"),
    };
    json!({
        "id": id,
        "url": format!("{}/{resource}/{id}", repo.api_url),
        "html_url": format!("{}/{page}-{id}", repo.html_url),
        "body": record.comment.body,
        "user": payloads::user(record.author),
        "created_at": payloads::time(record.created_at),
        "updated_at": payloads::time(record.updated_at),
    })
}

pub async fn target(repo: &RepoState, on_issue: bool, subject: &str) -> Result<CommentTarget, Refusal> {
    if !on_issue {
        return commits::resolve(repo, subject).await.map(CommentTarget::Commit);
    }
    let record = repo.pull(parse_id(subject)?).ok_or_else(Refusal::not_found)?;
    Ok(CommentTarget::Issue(record.pull.number))
}

pub fn list(repo: &RepoState, target: &CommentTarget, call: &Call) -> Response {
    page(call, None, repo.records.lock().comments_on(target), |record| render(repo, record))
}

pub fn create(hub: &Hub, repo: &RepoState, caller: &Caller, target: CommentTarget, call: &Call) -> Handled {
    let body = text(&target, call)?;
    Ok(json_response(201, &render(repo, repo.records.lock().add_comment(hub, target, caller.user(), &body))))
}

/// Edits or deletes. Each kind of comment has its own route, which does not find the other kind.
pub fn change(repo: &RepoState, caller: &Caller, id: u64, on_issue: bool, call: &Call) -> Handled {
    let mut records = repo.records.lock();
    let record =
        records.comment_mut(id).filter(|it| matches!(it.comment.target, CommentTarget::Issue(_)) == on_issue);
    let record = record.ok_or_else(Refusal::not_found)?;
    if call.method == "DELETE" {
        records.delete_comment(id);
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    if record.author != caller.user() {
        return Err(Refusal::new(403, "Must have admin rights to Repository."));
    }
    record.edit(text(&record.comment.target, call)?);
    Ok(json_response(200, &render(repo, record)))
}

fn text(target: &CommentTarget, call: &Call) -> Result<String, Refusal> {
    #[derive(Deserialize)]
    struct Text {
        body: String,
    }
    let Text { body } = parse_body(call)?;
    let resource = match target {
        CommentTarget::Issue(_) => "IssueComment",
        CommentTarget::Commit(_) => "CommitComment",
    };
    if body.trim().is_empty() {
        return Err(Refusal::validation(
            json!({"resource": resource, "field": "body", "code": "missing_field"}),
        ));
    }
    Refusal::check_length(resource, "body", &body, LONGEST_BODY)?;
    Ok(body)
}
