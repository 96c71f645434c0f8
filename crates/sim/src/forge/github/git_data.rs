//! Git by REST: blobs, trees, commits and branches.

use axum::{http::StatusCode, response::IntoResponse};
use base64::{Engine, engine::general_purpose::STANDARD};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{
    auth::Caller,
    commits,
    replies::{Handled, Refusal, parse_body},
    tokens::Level,
};
use crate::{
    forge::{
        branches::{ABSENT, Rejection},
        call::Call,
        objects::{Blob, Files, is_path, is_sha},
        people::User,
        state::RepoState,
    },
    server::json_response,
};

#[derive(Deserialize)]
struct NewBlob {
    content: String,
    encoding: Option<String>,
}

#[derive(Deserialize)]
struct NewTree {
    base_tree: Option<String>,
    tree: Vec<Map<String, Value>>,
}

#[derive(Deserialize)]
struct NewCommit {
    message: String,
    tree: String,
    #[serde(default)]
    parents: Vec<String>,
    author: Option<Identity>,
    committer: Option<Identity>,
    signature: Option<String>,
}

#[derive(Deserialize)]
struct Identity {
    name: String,
    email: String,
}

#[derive(Deserialize)]
struct RefUpdate {
    r#ref: Option<String>,
    sha: String,
    #[serde(default)]
    force: bool,
}

fn invalid(message: &str) -> Refusal {
    Refusal::new(422, message)
}

pub async fn answer(repo: &RepoState, caller: &Caller, call: &Call, path: &[&str]) -> Handled {
    let existing = |branch: &str| repo.bare.head(branch).ok_or_else(|| invalid("Reference does not exist"));
    match (call.method.as_str(), path) {
        ("POST", ["blobs"]) => create_blob(repo, parse_body(call)?).await,
        ("POST", ["trees"]) => create_tree(repo, caller, parse_body(call)?).await,
        ("POST", ["commits"]) => create_commit(repo, caller.user(), parse_body(call)?).await,
        ("GET", ["commits", sha]) if is_sha(sha) => {
            let commit = repo.bare.read_commit(sha).await.map_err(|_| Refusal::not_found())?;
            Ok(json_response(200, &commits::object(repo, &commit)))
        }
        ("GET", ["matching-refs", "heads", start @ ..]) => {
            let branches = repo.branches_from(&start.join("/")).await?;
            Ok(json_response(
                200,
                &branches.iter().map(|name| json!({"ref": format!("refs/heads/{name}")})).collect(),
            ))
        }
        ("GET", ["ref", "heads", branch @ ..]) => {
            let branch = branch.join("/");
            Ok(json_response(
                200,
                &reference(repo, &branch, &repo.bare.head(&branch).ok_or_else(Refusal::not_found)?),
            ))
        }
        ("POST", ["refs"]) => {
            let update: RefUpdate = parse_body(call)?;
            let branch = update.r#ref.as_deref().and_then(|name| name.strip_prefix("refs/heads/"));
            let branch = branch.ok_or_else(|| invalid("Reference name must start with 'refs/'"))?;
            if repo.bare.head(branch).is_some() {
                return Err(invalid("Reference already exists"));
            }
            Ok(json_response(201, &update_branch(repo, branch, ABSENT, &update).await?))
        }
        ("PATCH", ["refs", "heads", branch @ ..]) => {
            let branch = branch.join("/");
            Ok(json_response(
                200,
                &update_branch(repo, &branch, &existing(&branch)?, &parse_body(call)?).await?,
            ))
        }
        ("DELETE", ["refs", "heads", branch @ ..]) => {
            let branch = branch.join("/");
            push(repo, &branch, &existing(&branch)?, ABSENT).await?;
            Ok(StatusCode::NO_CONTENT.into_response())
        }
        _ => Err(Refusal::not_found()),
    }
}

async fn create_blob(repo: &RepoState, new: NewBlob) -> Handled {
    let content = match new.encoding.as_deref() {
        None | Some("utf-8") => Some(new.content.into_bytes()),
        Some("base64") => STANDARD.decode(new.content.replace('\n', "")).ok(),
        Some(_) => None,
    };
    let content =
        content.ok_or_else(|| invalid("encoding must be utf-8 or base64, and match the content"))?;
    Ok(json_response(201, &json!({"sha": repo.bare.write_blob(content).await?})))
}

async fn create_tree(repo: &RepoState, caller: &Caller, new: NewTree) -> Handled {
    let mut files = match &new.base_tree {
        Some(base) if is_sha(base) => repo.bare.files(base).await.ok(),
        Some(_) => None,
        None => Some(Files::new()),
    }
    .ok_or_else(|| invalid("base_tree is not a valid tree oid"))?;
    if new.tree.is_empty() {
        return Err(invalid("Invalid tree info"));
    }
    for entry in &new.tree {
        let text = |key| entry.get(key).and_then(Value::as_str);
        let path = text("path").filter(|path| is_path(path));
        let path = path.ok_or_else(|| invalid("tree.path contains a malformed path component"))?;
        let mode = text("mode").filter(|mode| matches!(*mode, "100644" | "100755" | "120000" | "160000"));
        let mode = mode.ok_or_else(|| invalid("Must supply a valid tree.mode"))?.to_owned();
        if path.starts_with(".github/workflows/") && !caller.may("workflows", Level::Write) {
            return Err(Refusal::not_accessible());
        }
        let sha = match (entry.get("sha"), text("content")) {
            (Some(Value::Null), None) => {
                files.remove(path).ok_or_else(|| invalid("GitRPC::BadObjectState"))?;
                continue;
            }
            (Some(Value::String(sha)), None) if is_sha(sha) => sha.clone(),
            (None, Some(content)) => repo.bare.write_blob(content.into()).await?,
            _ => return Err(invalid("Must supply either tree.sha or tree.content, and not both.")),
        };
        files.insert(path.to_owned(), Blob { mode, sha });
    }
    let sha = repo.bare.write_tree(&files).await.map_err(|_| invalid("tree.sha is not a valid blob"))?;
    Ok(json_response(201, &json!({"sha": sha, "truncated": false})))
}

async fn create_commit(repo: &RepoState, user: User, new: NewCommit) -> Handled {
    let parents: Vec<_> = new.parents.iter().map(String::as_str).collect();
    let author =
        new.author.as_ref().map_or(user.author(repo.kind), |it| (it.name.as_str(), it.email.as_str()));
    let sha = repo.bare.write_commit(&new.tree, &parents, &new.message, author).await;
    let sha = sha.map_err(|_| invalid("Tree SHA or parent SHA does not exist"))?;
    if user == User::App && new.author.is_none() && new.committer.is_none() && new.signature.is_none() {
        repo.records.lock().signed.insert(sha.clone());
    }
    Ok(json_response(201, &commits::object(repo, &repo.bare.read_commit(&sha).await?)))
}

async fn update_branch(
    repo: &RepoState,
    branch: &str,
    old: &str,
    update: &RefUpdate,
) -> Result<Value, Refusal> {
    let new = repo.resolve(&update.sha).await.filter(|sha| *sha == update.sha);
    let new = new.ok_or_else(|| invalid("Object does not exist"))?;
    if old != ABSENT && !update.force && repo.bare.merge_base(old, &new).await.as_deref() != Some(old) {
        return Err(invalid("Update is not a fast forward"));
    }
    push(repo, branch, old, &new).await?;
    Ok(reference(repo, branch, &new))
}

async fn push(repo: &RepoState, branch: &str, old: &str, new: &str) -> Result<(), Refusal> {
    let by_rule =
        |why| invalid(&format!("Protected branch update failed for refs/heads/{branch}.\n\n- {why}"));
    repo.push(branch, old, new).await.map_err(|rejection| match rejection {
        Rejection::Protected => by_rule("Changes must be made through a pull request."),
        Rejection::Unsigned => by_rule("Commits must have verified signatures."),
        Rejection::Failed => invalid("Reference update failed"),
    })
}

fn reference(repo: &RepoState, branch: &str, sha: &str) -> Value {
    json!({
        "ref": format!("refs/heads/{branch}"),
        "url": format!("{}/git/refs/heads/{branch}", repo.api_url),
        "object": {"type": "commit", "sha": sha, "url": format!("{}/git/commits/{sha}", repo.api_url)},
    })
}
