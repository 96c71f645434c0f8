//! Files, branches, commits and diffs.

use axum::{http::StatusCode, response::IntoResponse};
use serde::Deserialize;
use serde_json::{Value, json};

use super::replies::{Handled, Refusal, page, parameters};
use crate::{
    forge::{
        branches::ABSENT,
        call::Call,
        conventions::DEFAULT_BRANCH,
        history::{Change, Commit},
        state::RepoState,
    },
    server::json_response,
};

/// A symlink is not followed: its content is its target.
pub async fn raw_file(repo: &RepoState, path: &str, call: &Call) -> Handled {
    let sha = repo
        .resolve(call.query("ref").unwrap_or("HEAD"))
        .await
        .ok_or_else(|| Refusal::not_found("Commit"))?;
    let content = repo.bare.git(&["cat-file", "blob", &format!("{sha}:{path}")]).await;
    let content = content.map_err(|_| Refusal::not_found("File"))?;
    Ok(([("content-type", "text/plain; charset=utf-8")], content).into_response())
}

/// Lists branches. `search` is a part of their names, or with `^` the start.
pub async fn branches(repo: &RepoState, call: &Call) -> Handled {
    let search = call.query("search").unwrap_or_default();
    let (start, part) = search.strip_prefix('^').map_or(("", search), |start| (start, ""));
    let mut names = repo.branches_from(start).await?;
    names.retain(|name| name.contains(part));
    Ok(page(call, names, |name| json!({"name": name})))
}

pub async fn branch(repo: &RepoState, name: &str) -> Handled {
    let sha = repo.bare.head(name).ok_or_else(|| Refusal::not_found("Branch"))?;
    let (commit, protected) = (repo.bare.read_commit(&sha).await?, repo.protects(name));
    let body = json!({
        "name": name,
        "commit": render_commit(repo, &commit),
        "default": name == DEFAULT_BRANCH,
        "protected": protected,
        "can_push": !protected,
    });
    Ok(json_response(200, &body))
}

pub async fn delete_branch(repo: &RepoState, name: &str) -> Handled {
    let sha = repo.bare.head(name).ok_or_else(|| Refusal::not_found("Branch"))?;
    repo.push(name, &sha, ABSENT).await.map_err(|_| Refusal::plain(403))?;
    Ok(StatusCode::NO_CONTENT.into_response())
}

pub async fn commit(repo: &RepoState, sha: &str) -> Handled {
    Ok(json_response(200, &render_commit(repo, &repo.bare.read_commit(sha).await?)))
}

pub async fn commits(repo: &RepoState, call: &Call) -> Handled {
    let newest_first = match repo.resolve(call.query("ref_name").unwrap_or("HEAD")).await {
        Some(tip) => repo.bare.commits(&tip).await?.into_iter().rev().collect(),
        None => Vec::new(),
    };
    Ok(page(call, newest_first, |commit| render_commit(repo, &commit)))
}

pub async fn diff(repo: &RepoState, sha: &str, call: &Call) -> Handled {
    let commit = repo.bare.read_commit(sha).await?;
    Ok(page(call, repo.bare.changes_of(&commit).await?, render_change))
}

pub async fn compare(repo: &RepoState, call: &Call) -> Handled {
    #[derive(Deserialize)]
    struct Range {
        from: String,
        to: String,
        #[serde(default)]
        straight: bool,
    }
    let Range { from, to, straight } = parameters(call)?;
    let ends = repo.resolve(&from).await.zip(repo.resolve(&to).await);
    let (from, to) = ends.ok_or_else(|| Refusal::not_found("Ref"))?;
    let fork_point = if straight { None } else { repo.bare.merge_base(&from, &to).await };
    let range = format!("{from}..{to}");
    let (commits, changes) = tokio::try_join!(
        repo.bare.commits(&range),
        repo.bare.changes(fork_point.as_ref().unwrap_or(&from), &to)
    )?;
    let commits: Vec<_> = commits.iter().map(|commit| render_commit(repo, commit)).collect();
    let body = json!({
        "commit": commits.last(),
        "commits": commits,
        "diffs": changes.into_iter().map(render_change).collect::<Value>(),
        "compare_timeout": false,
        "compare_same_ref": from == to,
    });
    Ok(json_response(200, &body))
}

pub fn render_commit(repo: &RepoState, commit: &Commit) -> Value {
    json!({
        "id": commit.sha,
        "short_id": commit.sha[..8],
        "parent_ids": commit.parents,
        "title": commit.message.lines().next(),
        "message": commit.message,
        "author_name": commit.author_name,
        "author_email": commit.author_email,
        "committed_date": commit.date,
        "web_url": format!("{}/-/commit/{}", repo.html_url, commit.sha),
    })
}

fn render_change(change: Change) -> Value {
    let mode = |mode: &str| if mode == "000000" { "0".to_owned() } else { mode.to_owned() };
    json!({
        "old_path": change.old_path,
        "new_path": change.new_path,
        "a_mode": mode(&change.old_mode),
        "b_mode": mode(&change.new_mode),
        "new_file": change.status == 'A',
        "renamed_file": change.status == 'R',
        "deleted_file": change.status == 'D',
        "too_large": change.hunks.is_none(),
        "diff": change.hunks.filter(|hunks| !hunks.is_empty()).map(|hunks| hunks + "\n").unwrap_or_default(),
    })
}
