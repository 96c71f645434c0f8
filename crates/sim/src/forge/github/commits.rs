//! One commit, or two compared, with the files that changed.

use serde_json::{Value, json};

use super::{
    payloads,
    replies::{Handled, Refusal, page},
};
use crate::{
    forge::{
        Kind,
        call::Call,
        history::{Change, Commit},
        people::User,
        state::RepoState,
    },
    server::json_response,
};

const MOST_FILES: usize = 300;

pub async fn resolve(repo: &RepoState, rev: &str) -> Result<String, Refusal> {
    repo.resolve(rev).await.ok_or_else(|| Refusal::new(422, &format!("No commit found for SHA: {rev}")))
}

pub async fn get(repo: &RepoState, rev: &str) -> Handled {
    let commit = repo.bare.read_commit(&resolve(repo, rev).await?).await?;
    let mut body = render(repo, &commit);
    body["files"] = files(repo.bare.changes_of(&commit).await?);
    Ok(json_response(200, &body))
}

pub async fn list(repo: &RepoState, call: &Call) -> Handled {
    let tip = repo.resolve(call.query("sha").unwrap_or("HEAD")).await.ok_or_else(Refusal::not_found)?;
    Ok(page(call, None, repo.bare.commits(&tip).await?.into_iter().rev().collect(), |commit| {
        render(repo, &commit)
    }))
}

pub async fn compare(repo: &RepoState, range: &str) -> Handled {
    let (base, head) = range.split_once("...").ok_or_else(Refusal::not_found)?;
    let (base, head) =
        repo.resolve(base).await.zip(repo.resolve(head).await).ok_or_else(Refusal::not_found)?;
    let fork_point = repo.bare.merge_base(&base, &head).await;
    let fork_point = fork_point
        .ok_or_else(|| Refusal::new(404, &format!("No common ancestor between {base} and {head}.")))?;
    let (only_in_head, only_in_base) = (format!("{base}..{head}"), format!("{head}..{base}"));
    let (ahead, behind, changes) = tokio::try_join!(
        repo.bare.commits(&only_in_head),
        repo.bare.commits(&only_in_base),
        repo.bare.changes(&fork_point, &head)
    )?;
    let body = json!({
        "status": match (ahead.len(), behind.len()) {
            (0, 0) => "identical",
            (_, 0) => "ahead",
            (0, _) => "behind",
            _ => "diverged",
        },
        "ahead_by": ahead.len(),
        "behind_by": behind.len(),
        "total_commits": ahead.len(),
        "base_commit": {"sha": base},
        "merge_base_commit": {"sha": fork_point},
        "commits": ahead.iter().map(|commit| render(repo, commit)).collect::<Value>(),
        "files": files(changes),
    });
    Ok(json_response(200, &body))
}

/// Renders a commit as the git data routes give it.
pub fn object(repo: &RepoState, commit: &Commit) -> Value {
    let verified = repo.records.lock().signed.contains(&commit.sha);
    json!({
        "sha": commit.sha,
        "message": commit.message.trim_end(),
        "author": {"name": commit.author_name, "email": commit.author_email, "date": commit.date},
        "tree": {"sha": commit.tree},
        "parents": commit.parents.iter().map(|sha| json!({"sha": sha})).collect::<Value>(),
        "verification": {"verified": verified, "reason": if verified { "valid" } else { "unsigned" }},
    })
}

fn render(repo: &RepoState, commit: &Commit) -> Value {
    let mut object = object(repo, commit);
    let mut lift = |key| object.as_object_mut().and_then(|fields| fields.remove(key));
    let (sha, parents) = (lift("sha"), lift("parents"));
    json!({
        "sha": sha,
        "parents": parents,
        "commit": object,
        "author": User::named(Kind::GitHub, &commit.author_name).map(payloads::user),
        "html_url": format!("{}/commit/{}", repo.html_url, commit.sha),
    })
}

fn files(changes: Vec<Change>) -> Value {
    let file = |change: Change| {
        let status = match change.status {
            'A' => "added",
            'D' => "removed",
            'R' => "renamed",
            'T' => "changed",
            _ => "modified",
        };
        let mut file = json!({"filename": change.new_path, "status": status});
        if change.status == 'R' {
            file["previous_filename"] = json!(change.old_path);
        }
        if let Some(hunks) = change.hunks.filter(|hunks| !hunks.is_empty()) {
            file["patch"] = json!(hunks);
        }
        file
    };
    changes.into_iter().take(MOST_FILES).map(file).collect()
}
