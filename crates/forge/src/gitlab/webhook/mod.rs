//! Reading what a GitLab webhook asks for.

use std::borrow::Cow;

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use super::shapes::{Run, Source};
pub use super::signature::{SigningKey, token_matches};
use crate::{
    Event, Provider, RepoName,
    event_source::{EventSource, payload},
    request::{self, NewComment},
};

/// The part that is read of every event, including those that Pitcrew ignores.
#[derive(Deserialize)]
struct AnyPayload {
    #[serde(default)]
    object_kind: Value,
    #[serde(default)]
    project: Value,
}

#[derive(Deserialize)]
struct Payload<T> {
    object_attributes: Option<T>,
    merge_request: Option<Source>,
    user: Option<User>,
}

#[derive(Deserialize)]
struct Update {
    action: Option<String>,
    #[serde(flatten)]
    source: Source,
}

#[derive(Deserialize)]
struct Note {
    note: Option<String>,
    noteable_type: Option<String>,
    /// Missing from older servers, which send only new notes.
    action: Option<String>,
    system: Option<bool>,
    author_id: Option<u64>,
    /// Where in the diff it stands, if it does.
    #[serde(default)]
    position: Value,
}

#[derive(Deserialize)]
struct User {
    id: Option<u64>,
    username: Option<String>,
    bot: Option<bool>,
}

impl User {
    /// A webhook seldom says so, but GitLab names the users behind access tokens by a pattern.
    fn is_bot(&self) -> bool {
        let words: Vec<_> = self.username.as_deref().unwrap_or_default().split('_').take(3).collect();
        match words[..] {
            ["project" | "group", id, bot] if id.parse::<u64>().is_ok() && bot.starts_with("bot") => true,
            ["service", "account", _] => true,
            _ => self.bot == Some(true),
        }
    }
}

/// Reads what a payload reports. The error says what is wrong with it.
pub fn read(json: &[u8]) -> Result<Event, String> {
    let any: AnyPayload = payload("GitLab", json)?;
    let repo = RepoName::try_from(any.project["path_with_namespace"].as_str().unwrap_or_default().to_owned());
    let repo = repo.map_err(|expected| format!("`project.path_with_namespace`: {expected}"));
    let origin = EventSource { provider: Provider::GitLab, repo, installation: None };
    match any.object_kind.as_str() {
        Some("pipeline") => {
            let (run, request, _) = parts::<Run>(json)?;
            run.event(origin, request.as_ref())
        }
        Some("merge_request") => {
            let (Update { action, source }, ..) = parts(json)?;
            if !matches!(action.as_deref(), Some("close" | "merge")) {
                return Ok(origin.ignored("unsupported_event"));
            }
            let is_fork = source.is_fork();
            Ok(origin.changed(source.source_branch.filter(|_| !is_fork), "pull_request_closed"))
        }
        Some("note") => {
            let (note, request, user) = parts::<Note>(json)?;
            let counts = note.noteable_type.as_deref() == Some("MergeRequest")
                && note.action.as_deref().is_none_or(|action| action == "create")
                && note.system != Some(true)
                && !user.as_ref().is_some_and(User::is_bot);
            let comment = counts.then(|| NewComment {
                pull_request: request.and_then(|request| request.iid),
                author: note.author_id.or(user.and_then(|user| user.id)).map(|id| id.to_string()),
                body: note.note.unwrap_or_default(),
                place: note.position["new_path"]
                    .as_str()
                    .map(|path| (path.into(), note.position["new_line"].as_u64())),
            });
            request::read(origin, comment)
        }
        _ => Ok(origin.ignored("unsupported_event")),
    }
}

fn parts<T: DeserializeOwned>(json: &[u8]) -> Result<(T, Option<Source>, Option<User>), String> {
    let Payload { object_attributes, merge_request, user } = payload("GitLab", json)?;
    Ok((object_attributes.ok_or("the payload has no `object_attributes`")?, merge_request, user))
}

/// Blanks the values of a pipeline's variables, which are often secrets.
pub fn without_variables(json: &[u8]) -> Cow<'_, [u8]> {
    if !json.windows(11).any(|word| word == b"\"variables\"") {
        return json.into();
    }
    // What cannot be read cannot be cleaned, and so is not kept.
    let Ok(mut payload) = serde_json::from_slice::<Value>(json) else { return b"{}".into() };
    match payload.pointer_mut("/object_attributes/variables") {
        None | Some(Value::Null) => return json.into(),
        Some(Value::Array(variables)) if variables.is_empty() => return json.into(),
        Some(Value::Array(variables)) => {
            for variable in variables {
                *variable = serde_json::json!({"key": variable["key"], "value": ""});
            }
        }
        Some(unknown) => *unknown = Value::Null,
    }
    payload.to_string().into_bytes().into()
}

#[cfg(test)]
mod tests;
