//! Reading files and folders over REST.

use std::sync::Arc;

use anyhow::{Context, Result};
use axum::response::IntoResponse;
use serde_json::{Value, json};

use super::{
    app_key::base64_lines,
    entry::Entry,
    replies::{Handled, Refusal},
};
use crate::{
    forge::{bare, call::Call, conventions::DEFAULT_BRANCH, state::RepoState},
    server::json_response,
};

const LARGEST_INLINE: usize = 1024 * 1024;

pub async fn get(repo: &RepoState, path: &str, call: &Call) -> Handled {
    let path = path.trim_end_matches('/');
    let rev = call.query("ref").unwrap_or(DEFAULT_BRANCH);
    let Some(commit) = repo.resolve(rev).await else {
        return Err(Refusal::new(404, &format!("No commit found for the ref {rev}")));
    };
    let raw = call.header("accept").is_some_and(|accept| accept.contains(".raw"));
    let body = match &*cached_entry(repo, &commit, path).await? {
        Entry::Missing => return Err(Refusal::not_found()),
        Entry::Folder(listing) => listing.clone(),
        Entry::File { content, .. } if raw => {
            return Ok(([("content-type", "application/vnd.github.raw")], content.clone()).into_response());
        }
        Entry::File { sha, content } => {
            let inline = content.len() <= LARGEST_INLINE;
            let mut file = describe(repo, "file", path, content.len());
            file["sha"] = json!(sha);
            file["encoding"] = json!(if inline { "base64" } else { "none" });
            file["content"] = json!(if inline { base64_lines(content, 60) } else { String::new() });
            file
        }
        Entry::Symlink { target } => {
            let mut link = describe(repo, "symlink", path, target.len());
            link["target"] = json!(target);
            link
        }
    };
    Ok(json_response(200, &body))
}

fn describe(repo: &RepoState, kind: &str, path: &str, size: usize) -> Value {
    let url = format!("{}/contents/{path}", repo.api_url);
    json!({"type": kind, "name": path.rsplit('/').next(), "path": path, "size": size, "url": url})
}

async fn cached_entry(repo: &RepoState, commit: &str, path: &str) -> Result<Arc<Entry>> {
    let object = format!("{commit}:{path}");
    if let Some(entry) = repo.records.lock().contents.get(&object) {
        return Ok(entry.clone());
    }
    let entry = Arc::new(read_entry(repo, &object, path).await?);
    repo.records.lock().contents.insert(object, entry.clone());
    Ok(entry)
}

async fn read_entry(repo: &RepoState, object: &str, path: &str) -> Result<Entry> {
    if path.contains(['\n', '\0']) || path.split('/').any(|part| part == "." || part == "..") {
        return Ok(Entry::Missing);
    }
    let command = repo.bare.command(&["cat-file", "--batch", "--follow-symlinks"]);
    let output = bare::run(command, format!("{object}\n").into()).await?;
    let end_of_header = output.iter().position(|byte| *byte == b'\n').context("git described no object")?;
    let header = String::from_utf8_lossy(&output[..end_of_header]);
    Ok(match header.split(' ').collect::<Vec<_>>().as_slice() {
        [.., "missing"] => Entry::Missing,
        [sha, "blob", _] => Entry::File {
            sha: (*sha).to_owned(),
            content: output[end_of_header + 1..output.len() - 1].to_vec(),
        },
        [sha, "tree", _] => Entry::Folder(list_folder(repo, sha, path).await?),
        _ => match repo.bare.git(&["cat-file", "blob", object]).await {
            Ok(target) => Entry::Symlink { target: String::from_utf8_lossy(&target).into_owned() },
            Err(_) => Entry::Missing,
        },
    })
}

async fn list_folder(repo: &RepoState, tree: &str, folder: &str) -> Result<Value> {
    let listing = repo.bare.git(&["ls-tree", "-l", "-z", tree]).await?;
    let item = |line: &str| {
        let (details, name) = line.split_once('\t')?;
        let [mode, _, sha, size] = *details.split_whitespace().collect::<Vec<_>>() else { return None };
        let kind = match mode {
            "040000" => "dir",
            "120000" => "symlink",
            _ => "file",
        };
        let path = if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") };
        let mut item = describe(repo, kind, &path, size.parse().unwrap_or(0));
        item["sha"] = json!(sha);
        Some(item)
    };
    Ok(String::from_utf8_lossy(&listing).split('\0').filter_map(item).collect())
}
