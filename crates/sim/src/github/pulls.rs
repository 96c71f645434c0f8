//! Pull requests: opening, with GitHub's refusals, listing and closing.

use axum::response::Response;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    auth::{Caller, Level},
    call::{Answer, Call, Refusal},
    comments::LONGEST_BODY,
    payloads,
    state::{Hub, Records, RepoState, timestamp},
};
use crate::server::json_response;

const LONGEST_TITLE: usize = 256;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PullRequest {
    pub number: u64,
    pub title: String,
    pub body: String,
    /// The branch's bare name, like `base`.
    pub head: String,
    pub base: String,
    /// `open` or `closed`.
    pub state: String,
    pub html_url: String,
}

#[derive(Clone)]
pub struct PullRecord {
    pub id: u64,
    pub pull: PullRequest,
    user: Value,
    draft: bool,
    /// Stands in for the branch's head once the pull request is closed.
    last_head: String,
    created_at: String,
    closed_at: Option<String>,
}

impl PullRecord {
    pub fn is_open(&self) -> bool {
        self.closed_at.is_none()
    }

    pub fn close(&mut self, head: Option<String>) {
        self.pull.state = "closed".to_owned();
        self.closed_at.get_or_insert_with(timestamp);
        if let Some(head) = head {
            self.last_head = head;
        }
    }

    fn render(&self, repo: &RepoState) -> Value {
        let pull = &self.pull;
        let live_head = self.is_open().then(|| repo.bare.head(&pull.head)).flatten();
        let side = |branch: &str, sha: Option<&String>| {
            let label = format!("{}:{branch}", repo.owner);
            json!({"label": label, "ref": branch, "sha": sha, "repo": payloads::repository(repo)})
        };
        json!({
            "id": self.id,
            "number": pull.number,
            "url": format!("{}/pulls/{}", repo.api_url, pull.number),
            "html_url": pull.html_url,
            "state": pull.state,
            "draft": self.draft,
            "title": pull.title,
            "body": Some(&pull.body).filter(|body| !body.is_empty()),
            "user": self.user,
            "head": side(&pull.head, live_head.as_ref().or(Some(&self.last_head))),
            "base": side(&pull.base, repo.bare.head(&pull.base).as_ref()),
            "created_at": self.created_at,
            "closed_at": self.closed_at,
            "merged_at": null,
        })
    }
}

impl Records {
    /// Deleting a branch closes the pull requests from it and into it.
    pub fn close_pulls_of(&mut self, branch: &str, last_head: &str) {
        for record in self.pulls.iter_mut().filter(|record| record.is_open()) {
            if record.pull.head == branch {
                record.close(Some(last_head.to_owned()));
            } else if record.pull.base == branch {
                record.close(None);
            }
        }
    }
}

#[derive(Deserialize)]
pub struct NewPull {
    pub title: Option<String>,
    pub body: Option<String>,
    pub head: String,
    pub base: String,
    #[serde(default)]
    pub draft: bool,
}

pub async fn open(hub: &Hub, repo: &RepoState, caller: &Caller, new: NewPull) -> Result<u64, Refusal> {
    let about =
        |field, code| Refusal::validation(json!({"resource": "PullRequest", "field": field, "code": code}));
    let custom = |message: String| {
        Refusal::validation(json!({"resource": "PullRequest", "code": "custom", "message": message}))
    };
    let title = new.title.filter(|title| !title.trim().is_empty());
    let title = title.ok_or_else(|| about("title", "missing_field"))?;
    let (body, base) = (new.body.unwrap_or_default(), new.base);
    let head = match new.head.split_once(':') {
        Some((owner, branch)) if owner.eq_ignore_ascii_case(&repo.owner) => branch,
        _ => &new.head,
    };
    if !caller.may("contents", Level::Read) {
        return Err(custom("not all refs are readable".to_owned()));
    }
    let base_sha = repo.bare.head(&base).ok_or_else(|| about("base", "invalid"))?;
    let head_sha = repo.bare.head(head).ok_or_else(|| about("head", "invalid"))?;
    Refusal::check_length("Issue", "title", &title, LONGEST_TITLE)?;
    Refusal::check_length("Issue", "body", &body, LONGEST_BODY)?;
    let Ok(merge_base) = repo.bare.git(&["merge-base", &head_sha, &base_sha]).await else {
        return Err(custom(format!("The {head} branch has no history in common with {base}")));
    };

    let mut records = repo.records.lock();
    if records.pulls.iter().any(|other| other.is_open() && other.pull.head == head && other.pull.base == base)
    {
        return Err(custom(format!("A pull request already exists for {}:{head}.", repo.owner)));
    }
    if merge_base.trim_ascii() == head_sha.as_bytes() {
        return Err(custom(format!("No commits between {base} and {head}")));
    }
    let number = records.pulls.len() as u64 + 1;
    let html_url = format!("{}/pull/{number}", repo.html_url);
    records.pulls.push(PullRecord {
        id: hub.next_id(),
        pull: PullRequest {
            number,
            title,
            body,
            head: head.to_owned(),
            base,
            state: "open".to_owned(),
            html_url,
        },
        user: caller.user(),
        draft: new.draft,
        last_head: head_sha,
        created_at: timestamp(),
        closed_at: None,
    });
    Ok(number)
}

pub fn get(repo: &RepoState, number: u64) -> Answer {
    let record = repo.records.lock().pulls.iter().find(|record| record.pull.number == number).cloned();
    Ok(json_response(200, &record.ok_or_else(Refusal::not_found)?.render(repo)))
}

pub fn list(repo: &RepoState, call: &Call) -> Response {
    let state = call.query("state").unwrap_or("open");
    // GitHub silently ignores a `head` that does not name the owner.
    let head = call.query("head").and_then(|head| head.split_once(':'));
    let wanted = |pull: &PullRequest| {
        (state == "all" || state == pull.state)
            && call.admits("base", &pull.base)
            && head
                .is_none_or(|(owner, branch)| owner.eq_ignore_ascii_case(&repo.owner) && branch == pull.head)
    };
    let mut found: Vec<_> = repo.records.lock().pulls.iter().filter(|it| wanted(&it.pull)).cloned().collect();
    if call.query("direction") != Some("asc") {
        found.reverse();
    }
    call.page(None, found, |record| record.render(repo))
}
