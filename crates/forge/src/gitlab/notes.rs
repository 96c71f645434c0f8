//! Comments on GitLab: a merge request's notes, and a commit's discussions, since its plain comments have no id.

use http::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{api::Api, client::DEVELOPER};
use crate::{
    Comment, CommentTarget, ForgeError,
    wire::{Call, segment},
};

#[derive(Deserialize)]
struct Note {
    id: u64,
    body: Option<String>,
    system: Option<bool>,
    #[serde(default)]
    author: Value,
}

#[derive(Deserialize)]
struct Discussion {
    id: String,
    notes: Vec<Note>,
}

/// A note, with its discussion where that is needed to find it again.
type Placed = (Option<String>, Note);

impl Discussion {
    fn placed(self) -> impl Iterator<Item = Placed> {
        self.notes.into_iter().map(move |note| (Some(self.id.clone()), note))
    }
}

impl Api {
    pub(super) async fn notes(&self, target: &CommentTarget) -> Result<Vec<Comment>, ForgeError> {
        let mut notes: Vec<Placed> = match target {
            CommentTarget::PullRequest(_) => {
                let notes = self.list(&format!("{}?sort=asc", route(target))).await?;
                notes.into_iter().map(|note| (None, note)).collect()
            }
            CommentTarget::Commit(_) => {
                self.list(&route(target)).await?.into_iter().flat_map(Discussion::placed).collect()
            }
        };
        notes.retain(|(_, note)| note.system != Some(true));
        notes.sort_by_key(|(_, note)| note.id);
        Ok(notes.into_iter().map(|note| self.comment(target, note)).collect())
    }

    pub(super) async fn post_note(&self, target: &CommentTarget, body: &str) -> Result<Comment, ForgeError> {
        let call = self.call(Method::POST, &route(target), DEVELOPER).with(json!({"body": body}));
        let note = match target {
            CommentTarget::PullRequest(_) => Some((None, self.fetch(call).await?)),
            CommentTarget::Commit(_) => self.fetch::<Discussion>(call).await?.placed().next(),
        };
        let note =
            note.ok_or_else(|| ForgeError::Transient("GitLab made a discussion with no note".into()))?;
        Ok(self.comment(target, note))
    }

    pub(super) fn on_note(&self, method: Method, target: &CommentTarget, id: &str) -> Call {
        let place = match id.split_once('/') {
            Some((discussion, note)) => format!("{}/notes/{}", segment(discussion), segment(note)),
            None => segment(id),
        };
        self.call(method, &format!("{}/{place}", route(target)), DEVELOPER)
    }

    fn comment(&self, target: &CommentTarget, (discussion, note): Placed) -> Comment {
        let page = match target {
            CommentTarget::PullRequest(number) => format!("merge_requests/{number}"),
            CommentTarget::Commit(sha) => format!("commit/{sha}"),
        };
        Comment {
            id: discussion.map_or(note.id.to_string(), |discussion| format!("{discussion}/{}", note.id)),
            url: format!("{}/-/{page}#note_{}", self.web_url(), note.id),
            author: note.author["username"].as_str().unwrap_or_default().into(),
            body: note.body.unwrap_or_default(),
        }
    }
}

fn route(target: &CommentTarget) -> String {
    match target {
        CommentTarget::PullRequest(number) => format!("/merge_requests/{number}/notes"),
        CommentTarget::Commit(sha) => format!("/repository/commits/{sha}/discussions"),
    }
}
