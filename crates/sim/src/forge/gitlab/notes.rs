//! Notes on merge requests, and on commits, where each is a discussion of its own.

use axum::{http::StatusCode, response::IntoResponse};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    payloads::{self, time},
    quick_actions,
    replies::{Handled, Refusal, page, parameters, parse_id, sorted},
};
use crate::{
    forge::{
        CommentTarget,
        call::Call,
        comment_record::CommentRecord,
        people::User,
        state::{Hub, RepoState},
    },
    server::json_response,
};

const LONGEST_NOTE: usize = 1_000_000;

pub fn answer(hub: &Hub, repo: &RepoState, target: CommentTarget, call: &Call, path: &[&str]) -> Handled {
    let mut records = repo.records.lock();
    match (call.method.as_str(), path) {
        ("GET", ["notes"]) => Ok(page(call, sorted(call, records.comments_on(&target)), note)),
        ("GET", ["discussions"]) => Ok(page(call, records.comments_on(&target), discussion)),
        ("POST", [collection]) => {
            let body = text(hub, call)?;
            if body.is_empty() {
                return Ok(only_commands());
            }
            let record = records.add_comment(hub, target, User::TokenOwner, &body);
            Ok(json_response(201, &if *collection == "notes" { note(record) } else { discussion(record) }))
        }
        (method @ ("PUT" | "DELETE"), ["notes", id] | ["discussions", _, "notes", id]) => {
            let id = parse_id(id)?;
            let record = records.comment_mut(id).filter(|record| record.comment.target == target);
            let record = record.ok_or_else(|| Refusal::new(404, "404 Not found"))?;
            if record.system || record.author != User::TokenOwner {
                return Err(Refusal::plain(403));
            }
            if method == "DELETE" {
                records.delete_comment(id);
                return Ok(StatusCode::NO_CONTENT.into_response());
            }
            let body = text(hub, call)?;
            if body.is_empty() {
                records.delete_comment(id);
                return Ok(only_commands());
            }
            record.edit(body);
            Ok(json_response(200, &note(record)))
        }
        _ => Err(Refusal::no_route()),
    }
}

/// What is left of the body once its quick actions have run.
fn text(hub: &Hub, call: &Call) -> Result<String, Refusal> {
    #[derive(Deserialize)]
    struct Text {
        body: String,
    }
    let Text { body } = parameters(call)?;
    if body.trim().is_empty() {
        return Err(Refusal::new(400, r#"400 Bad request - Note {:note=>["can't be blank"]}"#));
    }
    Refusal::check_length("note", &body, LONGEST_NOTE)?;
    Ok(quick_actions::run(hub, &body))
}

fn only_commands() -> axum::response::Response {
    json_response(202, &json!({"commands_changes": {}, "summary": []}))
}

/// Renders a note, which has no address of its own.
fn note(record: &CommentRecord) -> Value {
    let (noteable_type, iid) = match record.comment.target {
        CommentTarget::Issue(iid) => ("MergeRequest", Some(iid)),
        CommentTarget::Commit(_) => ("Commit", None),
    };
    json!({
        "id": record.comment.id,
        "body": record.comment.body,
        "author": payloads::user(record.author),
        "system": record.system,
        "noteable_type": noteable_type,
        "noteable_iid": iid,
        "created_at": time(record.created_at),
        "updated_at": time(record.updated_at),
    })
}

fn discussion(record: &CommentRecord) -> Value {
    json!({"id": format!("{:d>40x}", record.comment.id), "individual_note": false, "notes": [note(record)]})
}
