//! Making a commit from a list of actions on files.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde::Deserialize;

use super::{
    replies::{Handled, Refusal, parameters},
    repository::render_commit,
};
use crate::{
    forge::{
        branches::ABSENT,
        call::Call,
        conventions::DEFAULT_BRANCH,
        objects::{Blob, Files, is_path},
        people::User,
        state::RepoState,
    },
    server::json_response,
};

#[derive(Deserialize)]
struct NewCommit {
    branch: String,
    commit_message: String,
    start_branch: Option<String>,
    start_sha: Option<String>,
    actions: Vec<Action>,
    author_name: Option<String>,
    author_email: Option<String>,
    #[serde(default)]
    force: bool,
}

#[derive(Deserialize)]
struct Action {
    action: Verb,
    file_path: String,
    content: Option<String>,
    encoding: Option<String>,
    /// Whether the file is to be executable. Only `chmod` reads it.
    execute_filemode: Option<bool>,
    last_commit_id: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Verb {
    Create,
    Update,
    Delete,
    Chmod,
}

fn bad(message: impl Into<String>) -> Refusal {
    Refusal::new(400, message.into())
}

pub async fn create(repo: &RepoState, call: &Call) -> Handled {
    let new: NewCommit = parameters(call)?;
    let branch = &new.branch;
    if repo.protects(branch) {
        return Err(Refusal::new(403, "403 Forbidden - You are not allowed to push into this branch"));
    }
    let old = repo.bare.head(branch);
    let start_branch = new.start_branch.as_ref().unwrap_or(branch);
    let parent = match (&new.start_sha, &new.start_branch) {
        (Some(_), Some(_)) => {
            return Err(Refusal::parameter("start_branch, start_sha", "are mutually exclusive"));
        }
        (Some(sha), _) => {
            let found = repo.resolve(sha).await.filter(|found| found == sha);
            found.ok_or_else(|| bad(format!("Cannot find start_sha '{sha}'")))?
        }
        (None, _) => if start_branch == branch { old.clone() } else { repo.bare.head(start_branch) }
            .ok_or_else(|| bad("You can only create or edit files when you are on a branch"))?,
    };
    if old.is_some() && (new.start_sha.is_some() || start_branch != branch) && !new.force {
        return Err(bad(format!(
            "A branch called '{branch}' already exists. Switch to that branch in order to make changes"
        )));
    }

    let mut files = repo.bare.files(&parent).await?;
    // With `start_sha` there is no start branch, and GitLab looks for changes on the default one.
    let watched = if new.start_sha.is_some() { DEFAULT_BRANCH } else { &parent };
    for action in &new.actions {
        if has_changed(repo, watched, action).await {
            return Err(bad(format!(
                "The file has changed since you started editing it: {}",
                action.file_path
            )));
        }
        apply(repo, &mut files, action).await?;
    }
    let (name, email) = User::TokenOwner.author(repo.kind);
    let author = (new.author_name.as_deref().unwrap_or(name), new.author_email.as_deref().unwrap_or(email));
    let tree = repo.bare.write_tree(&files).await?;
    let sha = repo.bare.write_commit(&tree, &[&parent], &new.commit_message, author).await?;
    repo.records.lock().signed.insert(sha.clone());
    let pushed = repo.push(branch, old.as_deref().unwrap_or(ABSENT), &sha).await;
    pushed
        .map_err(|_| bad(format!("Could not update refs/heads/{branch}. Please refresh and try again.")))?;
    Ok(json_response(201, &render_commit(repo, &repo.bare.read_commit(&sha).await?)))
}

/// Whether an action's file has changed. Only this file's history is compared, so a commit that touched
/// others goes unnoticed.
async fn has_changed(repo: &RepoState, watched: &str, action: &Action) -> bool {
    let Some(known) = action.last_commit_id.as_ref().filter(|_| action.action != Verb::Create) else {
        return false;
    };
    let path = format!(":(literal){}", action.file_path);
    let last_change = async |rev: &str| {
        let sha = repo.bare.line(&["rev-list", "-1", "--end-of-options", rev, "--", &path]).await;
        sha.ok().filter(|sha| !sha.is_empty())
    };
    last_change(watched).await.zip(last_change(known).await).is_some_and(|(now, then)| now != then)
}

async fn apply(repo: &RepoState, files: &mut Files, action: &Action) -> Result<(), Refusal> {
    let path = &action.file_path;
    if !is_path(path) {
        return Err(bad(format!("invalid path: '{path}'")));
    }
    let file = match (action.action, files.remove(path)) {
        (Verb::Create, Some(_)) => return Err(bad("A file with this name already exists")),
        (Verb::Create, None) => Blob { mode: "100644".to_owned(), sha: write_content(repo, action).await? },
        (_, None) => return Err(bad("A file with this name doesn't exist")),
        (Verb::Update, Some(file)) => Blob { sha: write_content(repo, action).await?, ..file },
        (Verb::Chmod, Some(file)) => {
            let executable = action.execute_filemode;
            let executable =
                executable.ok_or_else(|| Refusal::parameter("actions[execute_filemode]", "is missing"))?;
            Blob { mode: if executable { "100755" } else { "100644" }.to_owned(), ..file }
        }
        (Verb::Delete, Some(_)) => return Ok(()),
    };
    files.insert(path.clone(), file);
    Ok(())
}

async fn write_content(repo: &RepoState, action: &Action) -> Result<String, Refusal> {
    let text =
        action.content.as_deref().ok_or_else(|| Refusal::parameter("actions[content]", "is missing"))?;
    let content = match action.encoding.as_deref() {
        None | Some("text") => text.into(),
        Some("base64") => STANDARD.decode(text.replace('\n', "")).map_err(|_| bad("illegal base64 data"))?,
        Some(_) => return Err(Refusal::parameter("actions[encoding]", "does not have a valid value")),
    };
    Ok(repo.bare.write_blob(content).await?)
}
