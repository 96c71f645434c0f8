//! Reviews, and requests for one.

use serde::Deserialize;
use serde_json::json;

use super::{
    pulls,
    replies::{Handled, Refusal, page, parse_body},
};
use crate::{
    forge::{Kind, Suggestion, call::Call, people::User, reviews::suggestion_in, state::RepoState},
    server::json_response,
};

#[derive(Deserialize)]
struct Reviewers {
    #[serde(default)]
    reviewers: Vec<String>,
}

/// One name that cannot review spoils the whole list.
pub fn request(repo: &RepoState, number: u64, call: &Call) -> Handled {
    let (Reviewers { reviewers }, mut records) = (parse_body(call)?, repo.records.lock());
    let record = records.pull_mut(number).ok_or_else(Refusal::not_found)?;
    let users: Option<Vec<_>> = reviewers
        .iter()
        .map(|login| User::named(Kind::GitHub, login).filter(|user| user.is_member()))
        .collect();
    let mut users =
        users.ok_or_else(|| Refusal::new(422, "Reviews may only be requested from collaborators."))?;
    if users.contains(&record.author) {
        return Err(Refusal::new(422, "Review cannot be requested from pull request author."));
    }
    users.retain(|user| !record.reviewers.contains(user));
    record.reviewers.extend(users);
    Ok(json_response(201, &pulls::in_full(repo, record)))
}

pub fn list(repo: &RepoState, number: u64, call: &Call) -> Handled {
    let record = repo.pull(number).ok_or_else(Refusal::not_found)?;
    Ok(page(call, None, record.reviews, |body| json!({"body": body, "state": "COMMENTED"})))
}

#[derive(Deserialize)]
struct Review {
    commit_id: String,
    body: String,
    comments: Vec<LineComment>,
}

#[derive(Deserialize)]
struct LineComment {
    path: String,
    start_line: Option<usize>,
    line: usize,
    body: String,
}

pub async fn create(repo: &RepoState, number: u64, call: &Call) -> Handled {
    let (record, review): (_, Review) =
        (repo.pull(number).ok_or_else(Refusal::not_found)?, parse_body(call)?);
    let mut suggestions = Vec::new();
    for LineComment { path, start_line, line, body } in review.comments {
        let lines = (start_line.unwrap_or(line), line);
        if review.commit_id != record.head_sha(repo)
            || start_line == Some(line)
            || !repo.shows_lines(&record, &path, lines).await
        {
            return Err(Refusal::validation(json!("Line could not be resolved")));
        }
        suggestions.extend(suggestion_in(&body).map(|(_, text)| Suggestion {
            path,
            lines,
            text: text.into(),
        }));
    }
    let mut records = repo.records.lock();
    let record = records.pull_mut(number).ok_or_else(Refusal::not_found)?;
    record.suggestions.extend(suggestions);
    record.reviews.push(review.body);
    Ok(json_response(200, &json!({"state": "COMMENTED"})))
}
