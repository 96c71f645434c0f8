//! Merge requests, with GitLab's refusals.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    payloads::{self, extended, time},
    quick_actions,
    replies::{Handled, Refusal, check_choice, page, parameters, sorted},
};
use crate::{
    forge::{
        CommentTarget,
        branches::ABSENT,
        call::Call,
        merges::{Obstacle, Order},
        people::User,
        pull_record::PullRecord,
        pulls::NewPull,
        state::{Hub, Records, RepoState},
    },
    server::json_response,
};

const LONGEST_TITLE: usize = 255;
const LONGEST_DESCRIPTION: usize = 1_048_576;

#[derive(Deserialize)]
struct Opening {
    source_branch: String,
    target_branch: String,
    title: String,
    description: Option<String>,
    #[serde(default)]
    remove_source_branch: bool,
    #[serde(default)]
    labels: String,
    #[serde(default)]
    reviewer_ids: Vec<u64>,
}

#[derive(Deserialize)]
struct Update {
    title: Option<String>,
    description: Option<String>,
    state_event: Option<String>,
}

#[derive(Deserialize)]
struct Merging {
    sha: Option<String>,
    #[serde(default)]
    squash: bool,
    squash_commit_message: Option<String>,
    should_remove_source_branch: Option<bool>,
}

fn render(repo: &RepoState, record: &PullRecord) -> Value {
    let more = json!({
        "project_id": repo.id,
        "description": Some(&record.pull.body).filter(|text| !text.is_empty()),
        "sha": record.head_sha(repo),
        "draft": record.draft,
        "labels": record.labels,
        "author": payloads::user(record.author),
        "merge_commit_sha": record.merge_commit,
        "web_url": record.pull.html_url,
        "created_at": time(record.created_at),
        "merged_at": time(record.merged_at()),
        "closed_at": time(record.closed_at.filter(|_| record.merge_commit.is_none())),
    });
    extended(payloads::merge_request(repo, record), more)
}

/// A fork's branch of the same name matches too.
pub fn list(repo: &RepoState, call: &Call) -> Handled {
    check_choice(call, "state", &["opened", "closed", "locked", "merged", "all"])?;
    let wanted = |record: &&PullRecord| {
        (call.admits("state", "all") || call.admits("state", payloads::state(record)))
            && call.admits("source_branch", &record.pull.head)
            && call.admits("target_branch", &record.pull.base)
    };
    let records = repo.records.lock();
    Ok(page(call, sorted(call, records.pulls.iter().filter(wanted).collect()), |record| render(repo, record)))
}

pub async fn get(repo: &RepoState, record: &PullRecord) -> Handled {
    let (status, detailed) = match repo.mergeability(record).await {
        Ok(_) => ("can_be_merged", "mergeable"),
        Err(Obstacle::Conflict) => ("cannot_be_merged", "conflict"),
        Err(Obstacle::Draft) => ("can_be_merged", "draft_status"),
        Err(Obstacle::Unapproved) => ("can_be_merged", "not_approved"),
        Err(Obstacle::NotOpen) => ("can_be_merged", "not_open"),
        Err(_) => ("checking", "checking"),
    };
    let more = json!({
        "merge_status": status,
        "detailed_merge_status": detailed,
        "has_conflicts": detailed == "conflict",
        "diff_refs": diff_refs(repo, record).await,
    });
    Ok(json_response(200, &extended(render(repo, record), more)))
}

pub async fn diff_refs(repo: &RepoState, record: &PullRecord) -> Value {
    let (start, head) = (repo.bare.head(&record.pull.base).unwrap_or_default(), record.head_sha(repo));
    json!({"base_sha": repo.bare.merge_base(&start, &head).await, "start_sha": start, "head_sha": head})
}

/// Shows a merge request's place in its train, or adds it.
pub fn train(repo: &RepoState, iid: u64, call: &Call) -> Handled {
    let mut records = repo.records.lock();
    let has_trains = records.rules.merge_queue;
    let record = records.pull_mut(iid).ok_or_else(|| Refusal::not_found("Merge Request"))?;
    if call.method == "GET" {
        let place = record.is_queued.then(|| json_response(200, &json!({"status": "fresh"})));
        return place.ok_or_else(|| Refusal::not_found("Merge Train Merge Request"));
    } else if parameters::<Merging>(call)?.sha.is_some_and(|sha| sha != record.head_sha(repo)) {
        return Err(Refusal::new(409, "SHA does not match HEAD of source branch"));
    } else if !has_trains || !record.is_open() || std::mem::replace(&mut record.is_queued, true) {
        return Err(Refusal::new(400, "Failed to merge"));
    }
    Ok(json_response(201, &json!([{"status": "idle"}])))
}

/// Unlike GitHub, it takes a branch that adds no commit.
pub fn open(hub: &Hub, repo: &RepoState, call: &Call) -> Handled {
    let asked: Opening = parameters(call)?;
    let (head, base) = (&asked.source_branch, &asked.target_branch);
    let tip = |field, branch| repo.bare.head(branch).ok_or_else(|| Refusal::field(field, "does not exist"));
    let (head_sha, _) = (tip("source_branch", head)?, tip("target_branch", base)?);
    if repo.misses_new_branch() {
        return Err(Refusal::field("source_branch", "does not exist"));
    }
    if head == base {
        return Err(Refusal::new(422, ["You can't use same project/branch for source and target"]));
    }
    let (draft, title) = parse_title(&asked.title)?;
    let mut records = repo.records.lock();
    if let Some(iid) = records.open_between(head, base) {
        let message = format!("Another open merge request already exists for this source branch: !{iid}");
        return Err(Refusal::new(409, [message]));
    }
    let body = parse_description(hub, &asked.description.unwrap_or_default())?;
    let new = NewPull { title, body: &body, head, head_sha, base, author: User::TokenOwner };
    let record = records.add_pull(hub, repo, new);
    (record.draft, record.remove_branch) = (draft, asked.remove_source_branch);
    record.labels = asked.labels.split(',').filter(|label| !label.is_empty()).map(Into::into).collect();
    record.reviewers = User::ALL
        .into_iter()
        .filter(|user| user.is_member() && asked.reviewer_ids.contains(&user.id()))
        .collect();
    let (iid, body) = (record.pull.number, render(repo, record));
    add_system_note(hub, &mut records, iid, "requested review from @writer");
    Ok(json_response(
        201,
        &extended(body, json!({"merge_status": "checking", "detailed_merge_status": "preparing"})),
    ))
}

/// An event that the state does not allow is ignored.
pub fn update(hub: &Hub, repo: &RepoState, iid: u64, call: &Call) -> Handled {
    let Update { title, description, state_event } = parameters(call)?;
    if title.is_none() && description.is_none() && state_event.is_none() {
        return Err(Refusal::parameter(
            "title, description, state_event",
            "are missing, at least one must be provided",
        ));
    }
    let title = title.as_deref().map(parse_title).transpose()?;
    let description = description.map(|text| parse_description(hub, &text)).transpose()?;
    let mut records = repo.records.lock();
    let record = records.pull_mut(iid).ok_or_else(|| Refusal::not_found("Merge Request"))?;
    match state_event.as_deref() {
        None => {}
        Some("close") => record.close(repo),
        Some("reopen") => _ = record.reopen(repo),
        Some(_) => return Err(Refusal::parameter("state_event", "does not have a valid value")),
    }
    if let Some((draft, title)) = title {
        (record.draft, record.pull.title) = (draft, title.to_owned());
    }
    let replaced = description.map(|text| std::mem::replace(&mut record.pull.body, text));
    let body = render(repo, record);
    if replaced.is_some() {
        add_system_note(hub, &mut records, iid, "changed the description");
    }
    Ok(json_response(200, &body))
}

pub async fn merge(repo: &RepoState, iid: u64, call: &Call) -> Handled {
    let asked: Merging = parameters(call)?;
    let order = Order {
        by: User::TokenOwner,
        sha: asked.sha,
        squash: asked.squash,
        message: asked.squash_commit_message,
    };
    let merged = repo.merge(iid, order).await.map_err(|obstacle| match obstacle {
        Obstacle::HeadMoved => Refusal::new(409, "SHA does not match HEAD of source branch"),
        Obstacle::BaseMoved => Refusal::new(422, "Branch cannot be merged"),
        _ => Refusal::plain(405),
    })?;
    let branch = &merged.pull.head;
    if asked.should_remove_source_branch.unwrap_or(merged.remove_branch)
        && merged.is_from(branch)
        && !repo.protects(branch)
    {
        // A branch that has moved on since stays.
        let _ = repo.move_branch(branch, &merged.last_head, ABSENT).await;
    }
    let squashed = json!({
        "squash": asked.squash,
        "squash_commit_sha": merged.merge_commit.as_ref().filter(|_| asked.squash),
    });
    Ok(json_response(200, &extended(render(repo, &merged), squashed)))
}

/// Whether it marks a draft, and the rest of it.
fn parse_title(title: &str) -> Result<(bool, &str), Refusal> {
    Refusal::check_length("title", title, LONGEST_TITLE)?;
    if title.trim().is_empty() {
        return Err(Refusal::field("title", "can't be blank"));
    }
    Ok(title.strip_prefix("Draft:").map_or((false, title), |rest| (true, rest.trim_start())))
}

fn parse_description(hub: &Hub, text: &str) -> Result<String, Refusal> {
    Refusal::check_length("description", text, LONGEST_DESCRIPTION)?;
    Ok(quick_actions::run(hub, text))
}

fn add_system_note(hub: &Hub, records: &mut Records, iid: u64, text: &str) {
    records.add_comment(hub, CommentTarget::Issue(iid), User::TokenOwner, text).system = true;
}
