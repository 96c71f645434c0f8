//! Having GitHub make a commit, which it signs for an App that names no author.

use base64::{Engine, prelude::BASE64_STANDARD};
use http::Method;
use serde_json::{Value, json};

use super::api::Api;
use crate::{
    ForgeError, NewCommit,
    error::optional,
    git::{Change, Pushed},
    wire::encode,
};

const WRITE: &str = "contents: write";
/// Text up to this size travels in the tree, which saves a call for its blob.
const MAX_INLINE_BYTES: usize = 256 << 10;

impl Api {
    pub(super) async fn make_commit(&self, new: &NewCommit<'_>) -> Result<Pushed, ForgeError> {
        let mut entries = Vec::new();
        for change in new.in_order() {
            entries.push(self.entry(change).await?);
        }
        let tree = self.create("trees", json!({"base_tree": new.parent_tree, "tree": entries})).await?;
        if tree != new.tree {
            return Err(ForgeError::Refused(format!(
                "GitHub made tree {tree} of the patch, not the verified {}. Turn off signCommits to push it with git",
                new.tree
            )));
        }
        let commit = json!({"message": new.message, "tree": tree, "parents": [new.parent]});
        let commit = self.create("commits", commit).await?;

        // An update takes no expected commit, and would also succeed on a branch that a person has rewound.
        if new.branch_exists && !self.is_as_expected(new).await? {
            return Ok(Pushed::Taken);
        }
        let call = match new.branch_exists {
            true => self
                .call(Method::PATCH, &format!("/git/refs/heads/{}", encode(new.branch)), WRITE)
                .with(json!({"sha": commit, "force": false})),
            false => self
                .call(Method::POST, "/git/refs", WRITE)
                .with(json!({"ref": format!("refs/heads/{}", new.branch), "sha": commit})),
        };
        match self.perform(call).await {
            Err(ForgeError::Refused(_) | ForgeError::Gone(_)) if !self.is_as_expected(new).await? => {
                Ok(Pushed::Taken)
            }
            moved => moved.map(|()| Pushed::Done),
        }
    }

    async fn is_as_expected(&self, new: &NewCommit<'_>) -> Result<bool, ForgeError> {
        let path = format!("/git/ref/heads/{}", encode(new.branch));
        let reference: Value = optional(self.get(&path, "contents: read").await)?.unwrap_or_default();
        Ok(new.expects(reference["object"]["sha"].as_str()))
    }

    async fn entry(&self, change: &Change) -> Result<Value, ForgeError> {
        let mode = if change.after.is_some() { change.mode } else { change.mode_before };
        let mut entry =
            json!({"path": crate::new_commit::path(change)?, "mode": format!("{mode:06o}"), "type": "blob"});
        let fits = |text: &&str| (1..=MAX_INLINE_BYTES).contains(&text.len()) && !text.contains('\0');
        match change.after.as_deref().map(|bytes| (bytes, str::from_utf8(bytes).ok().filter(fits))) {
            None => entry["sha"] = Value::Null,
            Some((_, Some(text))) => entry["content"] = text.into(),
            Some((bytes, None)) => {
                let blob = json!({"content": BASE64_STANDARD.encode(bytes), "encoding": "base64"});
                entry["sha"] = self.create("blobs", blob).await?.into();
            }
        }
        Ok(entry)
    }

    /// Gives the new object's id.
    async fn create(&self, kind: &str, object: Value) -> Result<String, ForgeError> {
        let call = self.call(Method::POST, &format!("/git/{kind}"), WRITE).with(object);
        self.send(call).await?.json_at(Some("sha")).await
    }
}
