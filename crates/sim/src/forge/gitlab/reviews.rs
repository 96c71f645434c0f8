//! Discussions on a line of a merge request's diff.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    merge_requests::diff_refs,
    replies::{Handled, Refusal, parameters},
};
use crate::{
    forge::{
        CommentTarget, Suggestion,
        call::Call,
        people::User,
        pull_record::PullRecord,
        reviews::suggestion_in,
        state::{Hub, RepoState},
    },
    server::json_response,
};

#[derive(Deserialize)]
struct Discussion {
    body: String,
    position: Value,
}

pub async fn discuss(hub: &Hub, repo: &RepoState, record: &PullRecord, call: &Call) -> Handled {
    let (Discussion { body, position }, refs) = (parameters(call)?, diff_refs(repo, record).await);
    let (path, line) = (
        position["new_path"].as_str().unwrap_or_default(),
        position["new_line"].as_u64().unwrap_or(0) as usize,
    );
    let is_current = ["base_sha", "start_sha", "head_sha"].iter().all(|key| position[key] == refs[key]);
    if !is_current
        || position["position_type"] != "text"
        || !repo.shows_lines(record, path, (line, line)).await
    {
        return Err(Refusal::new(
            400,
            r#"400 Bad request - Note {:line_code=>["must be a valid line code"]}"#,
        ));
    }
    let suggestion = suggestion_in(&body).and_then(|(options, text)| {
        let (above, below) = options.strip_prefix(":-")?.split_once('+')?;
        let lines = (line.checked_sub(above.parse().ok()?)?, line + below.parse::<usize>().ok()?);
        Some(Suggestion { path: path.into(), lines, text: text.into() })
    });
    let (mut records, iid) = (repo.records.lock(), record.pull.number);
    records.add_comment(hub, CommentTarget::Issue(iid), User::TokenOwner, &body).is_on_line = true;
    records.pull_mut(iid).ok_or_else(|| Refusal::not_found("Merge Request"))?.suggestions.extend(suggestion);
    Ok(json_response(201, &json!({"individual_note": false})))
}
