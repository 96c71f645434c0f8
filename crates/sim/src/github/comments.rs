//! Comments on pull requests and on commits.

use axum::{
    http::StatusCode,
    response::{IntoResponse, Response},
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    auth::Caller,
    call::{Answer, Call, Refusal},
    state::{Hub, RepoState, timestamp},
};
use crate::server::json_response;

pub const LONGEST_BODY: usize = 65_536;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Comment {
    pub id: u64,
    pub target: CommentTarget,
    pub body: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CommentTarget {
    Issue(u64),
    Commit(String),
}

pub struct CommentRecord {
    pub comment: Comment,
    user: Value,
    created_at: String,
}

impl CommentRecord {
    fn render(&self, repo: &RepoState) -> Value {
        let Comment { id, target, body } = &self.comment;
        let (page, resource) = match target {
            CommentTarget::Issue(number) => (format!("pull/{number}#issuecomment"), "issues/comments"),
            CommentTarget::Commit(sha) => (format!("commit/{sha}#commitcomment"), "comments"),
        };
        json!({
            "id": id,
            "url": format!("{}/{resource}/{id}", repo.api_url),
            "html_url": format!("{}/{page}-{id}", repo.html_url),
            "body": body,
            "user": self.user,
            "created_at": self.created_at,
            "updated_at": self.created_at,
        })
    }
}

pub fn on_issue(repo: &RepoState, number: u64) -> Result<CommentTarget, Refusal> {
    let exists = repo.records.lock().pulls.iter().any(|record| record.pull.number == number);
    exists.then_some(CommentTarget::Issue(number)).ok_or_else(Refusal::not_found)
}

pub async fn on_commit(repo: &RepoState, rev: &str) -> Result<CommentTarget, Refusal> {
    let sha = repo.resolve(rev).await;
    sha.map(CommentTarget::Commit)
        .ok_or_else(|| Refusal::new(422, &format!("No commit found for SHA: {rev}")))
}

pub fn list(repo: &RepoState, target: &CommentTarget, call: &Call) -> Response {
    let records = repo.records.lock();
    let found = records.comments.iter().filter(|record| record.comment.target == *target).collect();
    call.page(None, found, |record| record.render(repo))
}

pub fn create(hub: &Hub, repo: &RepoState, caller: &Caller, target: CommentTarget, call: &Call) -> Answer {
    #[derive(Deserialize)]
    struct NewComment {
        body: String,
    }
    let NewComment { body } = call.json()?;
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
    // The id is drawn under the lock, so that a list is in the order of its ids.
    let mut records = repo.records.lock();
    let comment = Comment { id: hub.next_id(), target, body };
    let record = CommentRecord { comment, user: caller.user(), created_at: timestamp() };
    let response = json_response(201, &record.render(repo));
    records.comments.push(record);
    Ok(response)
}

/// Each kind of comment has its own route, which does not find the other kind.
pub fn delete(repo: &RepoState, id: u64, is_kind: fn(&CommentTarget) -> bool) -> Answer {
    let comments = &mut repo.records.lock().comments;
    let position = comments.iter().position(|it| it.comment.id == id && is_kind(&it.comment.target));
    comments.remove(position.ok_or_else(Refusal::not_found)?);
    Ok(StatusCode::NO_CONTENT.into_response())
}
