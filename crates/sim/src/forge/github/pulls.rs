//! Pull requests, with GitHub's refusals.

use axum::response::Response;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    auth::Caller,
    comments::LONGEST_BODY,
    payloads,
    replies::{Handled, Refusal, page, parse_body},
    tokens::Level,
};
use crate::{
    forge::{
        call::Call,
        merges::{Obstacle, Order},
        pull_record::PullRecord,
        pulls::NewPull,
        state::{Hub, RepoState},
    },
    server::json_response,
};

const LONGEST_TITLE: usize = 256;

#[derive(Deserialize)]
struct Opening {
    title: Option<String>,
    body: Option<String>,
    head: String,
    base: String,
    #[serde(default)]
    draft: bool,
}

#[derive(Deserialize)]
struct Update {
    title: Option<String>,
    body: Option<String>,
    state: Option<String>,
}

#[derive(Default, Deserialize)]
struct Merging {
    sha: Option<String>,
    merge_method: Option<String>,
    commit_title: Option<String>,
}

fn about(field: &str, code: &str) -> Refusal {
    Refusal::validation(json!({"resource": "PullRequest", "field": field, "code": code}))
}

fn custom(message: String) -> Refusal {
    Refusal::validation(json!({"resource": "PullRequest", "code": "custom", "message": message}))
}

/// A merged one is closed too.
fn state(record: &PullRecord) -> &'static str {
    if record.is_open() { "open" } else { "closed" }
}

/// Renders a pull request as a list gives it, without `merged`.
fn in_brief(repo: &RepoState, record: &PullRecord) -> Value {
    let pull = &record.pull;
    let side = |branch: &str, sha: Option<String>, home: Value| {
        let label = format!("{}:{branch}", home["owner"]["login"].as_str().unwrap_or_default());
        json!({"label": label, "ref": branch, "sha": sha, "repo": home})
    };
    let source = if record.from_fork { payloads::fork(repo) } else { payloads::repository(repo) };
    json!({
        "id": record.id,
        "number": pull.number,
        "url": format!("{}/pulls/{}", repo.api_url, pull.number),
        "html_url": pull.html_url,
        "state": state(record),
        "draft": record.draft,
        "title": pull.title,
        "body": Some(&pull.body).filter(|body| !body.is_empty()),
        "labels": record.labels.iter().map(|name| json!({"name": name, "color": "ededed"})).collect::<Value>(),
        "user": payloads::user(record.author),
        "head": side(&pull.head, Some(record.head_sha(repo)), source),
        "base": side(&pull.base, repo.bare.head(&pull.base), payloads::repository(repo)),
        "merge_commit_sha": record.merge_commit,
        "created_at": payloads::time(record.created_at),
        "closed_at": payloads::time(record.closed_at),
        "merged_at": payloads::time(record.merged_at()),
    })
}

pub fn in_full(repo: &RepoState, record: &PullRecord) -> Value {
    let mut pull = in_brief(repo, record);
    pull["merged"] = json!(record.merge_commit.is_some());
    (pull["mergeable"], pull["mergeable_state"]) = (Value::Null, json!("unknown"));
    pull
}

pub async fn open(hub: &Hub, repo: &RepoState, caller: &Caller, call: &Call) -> Handled {
    let Opening { title, body, head, base, draft } = parse_body(call)?;
    let title =
        title.filter(|title| !title.trim().is_empty()).ok_or_else(|| about("title", "missing_field"))?;
    let body = body.unwrap_or_default();
    let head = match head.split_once(':') {
        Some((owner, branch)) if owner.eq_ignore_ascii_case(&repo.owner) => branch,
        _ => &head,
    };
    if !caller.may("contents", Level::Read) {
        return Err(custom("not all refs are readable".to_owned()));
    }
    let base_sha = repo.bare.head(&base).ok_or_else(|| about("base", "invalid"))?;
    let head_sha =
        repo.bare.head(head).filter(|_| !repo.misses_new_branch()).ok_or_else(|| about("head", "invalid"))?;
    Refusal::check_length("Issue", "title", &title, LONGEST_TITLE)?;
    Refusal::check_length("Issue", "body", &body, LONGEST_BODY)?;
    let Some(merge_base) = repo.bare.merge_base(&head_sha, &base_sha).await else {
        return Err(custom(format!("The {head} branch has no history in common with {base}")));
    };

    let mut records = repo.records.lock();
    if records.open_between(head, &base).is_some() {
        return Err(custom(format!("A pull request already exists for {}:{head}.", repo.owner)));
    }
    if merge_base == head_sha {
        return Err(custom(format!("No commits between {base} and {head}")));
    }
    let new = NewPull { title: &title, body: &body, head, head_sha, base: &base, author: caller.user() };
    let record = records.add_pull(hub, repo, new);
    record.draft = draft;
    Ok(json_response(201, &in_full(repo, record)))
}

pub async fn get(repo: &RepoState, number: u64) -> Handled {
    let record = repo.pull(number).ok_or_else(Refusal::not_found)?;
    let (mergeable, state) = match repo.mergeability(&record).await {
        Ok(_) if has_open_check(repo, &record.head_sha(repo)) => (Some(true), "unstable"),
        Ok(_) => (Some(true), "clean"),
        Err(Obstacle::Conflict) => (Some(false), "dirty"),
        Err(Obstacle::Draft) => (Some(true), "draft"),
        Err(Obstacle::Unapproved) => (Some(true), "blocked"),
        Err(_) => (None, "unknown"),
    };
    let mut pull = in_full(repo, &record);
    (pull["mergeable"], pull["mergeable_state"]) = (json!(mergeable), json!(state));
    Ok(json_response(200, &pull))
}

/// Whether any CI's result for the commit is red or missing.
fn has_open_check(repo: &RepoState, sha: &str) -> bool {
    let records = repo.records.lock();
    records
        .runs
        .iter()
        .any(|run| run.sha == sha && (run.progress.is_red() || run.progress.conclusion().is_none()))
}

pub fn list(repo: &RepoState, call: &Call) -> Response {
    let wanted_state = call.query("state").unwrap_or("open");
    // GitHub silently ignores a `head` that does not name the owner.
    let head = call.query("head").and_then(|head| head.split_once(':'));
    let wanted = |record: &&PullRecord| {
        (wanted_state == "all" || wanted_state == state(record))
            && call.admits("base", &record.pull.base)
            && head.is_none_or(|(owner, branch)| {
                let own =
                    if record.from_fork { format!("fork-of-{}", repo.owner) } else { repo.owner.clone() };
                owner.eq_ignore_ascii_case(&own) && record.pull.head == branch
            })
    };
    let records = repo.records.lock();
    let mut found: Vec<_> = records.pulls.iter().filter(wanted).collect();
    if call.query("direction") != Some("asc") {
        found.reverse();
    }
    page(call, None, found, |record| in_brief(repo, record))
}

pub fn update(repo: &RepoState, number: u64, call: &Call) -> Handled {
    let Update { title, body, state } = parse_body(call)?;
    let mut records = repo.records.lock();
    let record = records.pull_mut(number).ok_or_else(Refusal::not_found)?;
    let (title, body) =
        (title.unwrap_or(record.pull.title.clone()), body.unwrap_or(record.pull.body.clone()));
    Refusal::check_length("Issue", "title", &title, LONGEST_TITLE)?;
    Refusal::check_length("Issue", "body", &body, LONGEST_BODY)?;
    match state.as_deref() {
        None => {}
        Some("closed") => record.close(repo),
        Some("open") if record.reopen(repo) => {}
        Some(_) => return Err(about("state", "invalid")),
    }
    (record.pull.title, record.pull.body) = (title, body);
    Ok(json_response(200, &in_full(repo, record)))
}

pub async fn merge(repo: &RepoState, caller: &Caller, number: u64, call: &Call) -> Handled {
    repo.pull(number).ok_or_else(Refusal::not_found)?;
    let asked: Merging = if call.body.is_empty() { Merging::default() } else { parse_body(call)? };
    if repo.records.lock().rules.merge_queue {
        return Err(Refusal::new(
            405,
            "Repository rule violations found\n\nChanges must be made through the merge queue\n\n",
        ));
    }
    let squash = match asked.merge_method.as_deref() {
        Some("squash") => true,
        None | Some("merge") => false,
        Some("rebase") => return Err(Refusal::new(405, "Rebase merges are not allowed on this repository.")),
        Some(_) => return Err(about("merge_method", "invalid")),
    };
    let order = Order { by: caller.user(), sha: asked.sha, squash, message: asked.commit_title };
    let merged = repo.merge(number, order).await.map_err(|obstacle| match obstacle {
        Obstacle::HeadMoved => Refusal::new(409, "Head branch was modified. Review and try the merge again."),
        Obstacle::BaseMoved | Obstacle::Checking => {
            Refusal::new(405, "Base branch was modified. Review and try the merge again.")
        }
        Obstacle::Draft => Refusal::new(405, "Pull Request is still a draft"),
        Obstacle::Unapproved => {
            Refusal::new(405, "At least 1 approving review is required by reviewers with write access.")
        }
        Obstacle::NotOpen | Obstacle::Conflict => Refusal::new(405, "Pull Request is not mergeable"),
    })?;
    let body =
        json!({"sha": merged.merge_commit, "merged": true, "message": "Pull Request successfully merged"});
    Ok(json_response(200, &body))
}

/// Takes the request at once, and says that the pull request is queued only when it is asked again.
pub async fn enqueue(repo: &RepoState, number: u64, call: &Call) -> Handled {
    let (record, asked): (_, Merging) =
        (repo.pull(number).ok_or_else(Refusal::not_found)?, parse_body(call)?);
    if asked.sha.is_some_and(|sha| sha != record.head_sha(repo)) || repo.mergeability(&record).await.is_err()
    {
        return Err(Refusal::new(400, "Pull request is not ready to be merged"));
    }
    let was_queued = repo
        .records
        .lock()
        .pull_mut(number)
        .is_some_and(|record| std::mem::replace(&mut record.is_queued, true));
    Ok(if was_queued {
        json_response(200, &json!({"status": "enqueued"}))
    } else {
        json_response(202, &json!({"status": "pending"}))
    })
}

pub fn add_labels(repo: &RepoState, number: u64, call: &Call) -> Handled {
    #[derive(Deserialize)]
    struct Labels {
        labels: Vec<String>,
    }
    let (Labels { mut labels }, mut records) = (parse_body(call)?, repo.records.lock());
    let record = records.pull_mut(number).ok_or_else(Refusal::not_found)?;
    labels.retain(|label| !record.labels.contains(label));
    record.labels.extend(labels);
    Ok(json_response(200, &in_brief(repo, record)["labels"]))
}
