//! Pipelines, their jobs and children, and a commit's statuses.

use axum::response::Response;
use serde_json::{Value, json};

use super::{
    payloads::{self, extended, time},
    replies::{Handled, Refusal, check_choice, page, parse_time, sorted},
};
use crate::{
    forge::{
        call::Call,
        pull_record::PullRecord,
        run_record::{JobRecord, Origin, RunRecord},
        state::{Hub, Records, RepoState},
    },
    server::json_response,
};

const STATUSES: [&str; 11] = [
    "created",
    "waiting_for_resource",
    "preparing",
    "pending",
    "running",
    "success",
    "failed",
    "canceled",
    "skipped",
    "manual",
    "scheduled",
];

fn position(records: &Records, id: u64) -> Result<usize, Refusal> {
    records.runs.iter().position(|run| run.id == id).ok_or_else(|| Refusal::new(404, "404 Not found"))
}

/// A merge request's pipeline does not name its branch here, although its webhook does.
fn reference(records: &Records, run: &RunRecord) -> String {
    let end = match records.trial_merges.contains_key(&run.sha) {
        true if records.train_merges.contains(&run.sha) => "train",
        true => "merge",
        false => "head",
    };
    run.pull_request.map_or(run.branch.clone(), |iid| format!("refs/merge-requests/{iid}/{end}"))
}

/// Renders a pipeline as a list, a job or a merge request gives it, without a name or `finished_at`.
fn in_brief(repo: &RepoState, records: &Records, run: &RunRecord) -> Value {
    json!({
        "id": run.id,
        "iid": run.number,
        "project_id": repo.id,
        "sha": run.sha,
        "ref": reference(records, run),
        "status": payloads::status(&run.progress),
        "source": payloads::source(run),
        "created_at": time(run.created_at),
        "updated_at": time(run.updated_at),
        "web_url": run.url(repo),
    })
}

fn named(repo: &RepoState, records: &Records, run: &RunRecord) -> Value {
    extended(in_brief(repo, records, run), json!({"name": payloads::pipeline_name(run)}))
}

fn in_full(repo: &RepoState, records: &Records, run: &RunRecord) -> Value {
    let more = json!({"tag": false, "yaml_errors": null, "finished_at": time(run.finished_at)});
    extended(named(repo, records, run), more)
}

pub fn list(repo: &RepoState, call: &Call) -> Handled {
    check_choice(call, "status", &STATUSES)?;
    let (after, before) = (parse_time(call, "updated_after")?, parse_time(call, "updated_before")?);
    let records = repo.records.lock();
    let wanted = |run: &&RunRecord| {
        call.query("source").map_or(run.parent.is_none(), |source| source == payloads::source(run))
            && call.admits("sha", &run.sha)
            && call.admits("ref", &reference(&records, run))
            && call.admits("status", payloads::status(&run.progress))
            && (call.query("scope") != Some("finished") || run.progress.conclusion().is_some())
            && after.is_none_or(|after| run.updated_at >= after)
            && before.is_none_or(|before| run.updated_at <= before)
    };
    let mut found: Vec<_> = records.runs.iter().filter(wanted).collect();
    if call.query("order_by") == Some("updated_at") {
        found.sort_by_key(|run| run.updated_at);
    }
    Ok(page(call, sorted(call, found), |run| named(repo, &records, run)))
}

pub fn of_merge_request(repo: &RepoState, record: &PullRecord, call: &Call) -> Response {
    let belongs = |run: &&RunRecord| {
        run.parent.is_none()
            && run.pull_request.map_or(record.is_from(&run.branch), |iid| iid == record.pull.number)
    };
    let records = repo.records.lock();
    page(call, records.runs.iter().rev().filter(belongs).collect(), |run| in_brief(repo, &records, run))
}

pub fn get(repo: &RepoState, id: u64) -> Handled {
    let records = repo.records.lock();
    Ok(json_response(200, &in_full(repo, &records, &records.runs[position(&records, id)?])))
}

/// Succeeds even when there is nothing to run again.
pub fn retry(hub: &Hub, repo: &RepoState, id: u64) -> Handled {
    let mut records = repo.records.lock();
    let index = position(&records, id)?;
    let run = &mut records.runs[index];
    if run.is_retriable && payloads::builds(run).any(|job| job.progress.is_red()) {
        run.queue_rerun(hub, |job| job.progress.is_red());
    }
    Ok(json_response(201, &in_full(repo, &records, &records.runs[index])))
}

fn in_scope(call: &Call, status: &str) -> bool {
    let mut scopes = call.query.iter().filter(|(key, _)| key == "scope[]").peekable();
    call.admits("scope", status) && (scopes.peek().is_none() || scopes.any(|(_, scope)| scope == status))
}

/// What a job has in common with another CI's status.
fn status(records: &Records, run: &RunRecord, job: &JobRecord) -> Value {
    json!({
        "id": job.id,
        "name": job.spec.name,
        "ref": reference(records, run),
        "status": payloads::status(&job.progress),
        "allow_failure": job.spec.allow_failure,
        "created_at": time(run.created_at),
        "finished_at": time(job.progress.conclusion().map(|_| run.updated_at)),
    })
}

pub fn jobs(repo: &RepoState, id: u64, call: &Call) -> Handled {
    check_choice(call, "scope[]", &STATUSES)?;
    let records = repo.records.lock();
    let run = &records.runs[position(&records, id)?];
    let found = payloads::builds(run).rev().filter(|job| in_scope(call, payloads::status(&job.progress)));
    Ok(page(call, found.collect(), |job| {
        let url = format!("{}/-/jobs/{}", repo.html_url, job.id);
        let mut more = json!({"stage": "test", "web_url": url, "pipeline": in_brief(repo, &records, run)});
        if let Some(reason) = payloads::failure_reason(job) {
            more["failure_reason"] = json!(reason);
        }
        extended(status(&records, run, job), more)
    }))
}

/// Lists a pipeline's trigger jobs. Without `strategy: depend`, a trigger job has passed as soon as its child
/// exists.
pub fn bridges(repo: &RepoState, id: u64, call: &Call) -> Handled {
    let records = repo.records.lock();
    let parent = &records.runs[position(&records, id)?];
    let children =
        records.runs.iter().rev().filter(|run| run.parent == Some(id) && in_scope(call, "success"));
    Ok(page(call, children.collect(), |child| {
        json!({
            "id": child.second_id,
            "name": format!("trigger {}", child.workflow),
            "stage": "test",
            "status": "success",
            "allow_failure": false,
            "pipeline": in_brief(repo, &records, parent),
            "downstream_pipeline": in_brief(repo, &records, child),
        })
    }))
}

/// The jobs of every pipeline of the commit but children, and other CI's statuses.
pub fn statuses(repo: &RepoState, sha: &str, call: &Call) -> Response {
    let records = repo.records.lock();
    let runs = records.runs.iter().filter(|run| {
        run.sha == sha
            && run.parent.is_none()
            && call.admits("pipeline_id", &run.id.to_string())
            && call.admits("ref", &reference(&records, run))
    });
    let found = runs.flat_map(|run| run.latest_jobs().map(move |job| (run, job)));
    page(call, found.filter(|(_, job)| call.admits("name", &job.spec.name)).collect(), |(run, job)| {
        let external = (run.origin != Origin::Native).then_some(&job.spec.log);
        let more = json!({
            "sha": sha,
            "pipeline_id": run.id,
            "description": external.filter(|text| !text.is_empty()),
            "target_url": external.map(|_| format!("https://ci.example.com/builds/{}", job.id)),
        });
        extended(status(&records, run, job), more)
    })
}
