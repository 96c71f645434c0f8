//! Git LFS downloads: the batch API, and the objects that it links to.

use std::path::PathBuf;

use anyhow::Result;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{File, Repo, call::Call, state::RepoState};
use crate::server::status;

const MEDIA_TYPE: &str = "application/vnd.git-lfs+json";
const MAX_BATCH_OBJECTS: usize = 100;

#[derive(Deserialize)]
struct Batch {
    operation: String,
    objects: Vec<Object>,
}

#[derive(Deserialize)]
struct Object {
    oid: String,
    size: u64,
}

impl Repo {
    /// Uploads `content` to Git LFS, and returns the pointer to commit at `path`.
    pub async fn lfs_file(&self, path: &str, content: impl AsRef<[u8]>) -> Result<File> {
        let (oid, size) = (hex::encode(Sha256::digest(&content)), content.as_ref().len());
        tokio::fs::create_dir_all(store(&self.state)).await?;
        tokio::fs::write(store(&self.state).join(&oid), content).await?;
        Ok(File::text(
            path,
            format!("version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize {size}\n"),
        ))
    }
}

/// Answers a caller who may read the repository.
pub async fn answer(repo: &RepoState, call: &Call) -> Response {
    match (call.method.as_str(), call.path().last()) {
        ("POST", Some(&"batch")) => batch(repo, call),
        ("GET", Some(oid)) => match stored(repo, oid) {
            Some(file) => tokio::fs::read(file).await.map_err(|_| status(500)).into_response(),
            None => refusal(404, "Object does not exist"),
        },
        _ => refusal(404, "Not Found"),
    }
}

fn batch(repo: &RepoState, call: &Call) -> Response {
    if !call.header("accept").is_some_and(|accepted| accepted.starts_with(MEDIA_TYPE)) {
        return refusal(406, "Not Acceptable");
    }
    let objects = match serde_json::from_slice::<Batch>(&call.body) {
        Ok(batch) if batch.objects.len() > MAX_BATCH_OBJECTS => return refusal(413, "Too many objects"),
        Ok(batch) if batch.operation == "download" => batch.objects,
        _ => return refusal(422, "Only downloads are served"),
    };
    let offer = |Object { oid, size }| match stored(repo, &oid) {
        Some(_) => {
            let href = format!("{}.git/info/lfs/objects/{oid}", repo.html_url);
            let download = json!({"href": href, "header": {"Authorization": call.header("authorization")}});
            json!({"oid": oid, "size": size, "authenticated": true, "actions": {"download": download}})
        }
        None => json!({"oid": oid, "size": size, "error": {"code": 404, "message": "Object does not exist"}}),
    };
    reply(200, &json!({"transfer": "basic", "objects": objects.into_iter().map(offer).collect::<Vec<_>>()}))
}

fn store(repo: &RepoState) -> PathBuf {
    repo.bare.dir.join("lfs")
}

fn stored(repo: &RepoState, oid: &str) -> Option<PathBuf> {
    Some(store(repo).join(oid)).filter(|file| hex::decode(oid).is_ok() && file.is_file())
}

fn refusal(code: u16, message: &str) -> Response {
    reply(code, &json!({"message": message}))
}

fn reply(code: u16, body: &Value) -> Response {
    (status(code), [("content-type", MEDIA_TYPE)], body.to_string()).into_response()
}
