//! Workflow runs and their jobs.

use std::iter::once;

use axum::response::Response;
use chrono::{DateTime, SubsecRound};
use serde_json::{Value, json};

use super::{
    payloads,
    replies::{Handled, Refusal, page},
};
use crate::{
    forge::{
        StepSpec,
        call::Call,
        conventions::Time,
        run_record::{JobRecord, Origin, RunRecord},
        state::{Hub, Records, RepoState},
    },
    server::json_response,
};

fn position(records: &Records, id: u64) -> Result<usize, Refusal> {
    records
        .runs
        .iter()
        .position(|run| run.id == id && run.origin == Origin::Native)
        .ok_or_else(Refusal::not_found)
}

/// A filter that cannot be read matches nothing, and is no error.
fn is_within(filter: &str, at: Time) -> Option<bool> {
    let at = at.trunc_subsecs(0);
    let compare = |bound: &str| match DateTime::parse_from_rfc3339(bound) {
        Ok(bound) => Some(at.cmp(&bound.to_utc())),
        Err(_) => Some(at.date_naive().cmp(&bound.parse().ok()?)),
    };
    if let Some((from, to)) = filter.split_once("..") {
        return Some(compare(from)?.is_ge() && compare(to)?.is_le());
    }
    let bound = filter.trim_start_matches(['<', '>', '=']);
    let order = compare(bound)?;
    match filter.strip_suffix(bound)? {
        ">=" => Some(order.is_ge()),
        ">" => Some(order.is_gt()),
        "<=" => Some(order.is_le()),
        "<" => Some(order.is_lt()),
        _ => Some(order.is_eq()),
    }
}

pub fn list_runs(repo: &RepoState, call: &Call) -> Response {
    let wanted = |run: &&RunRecord| {
        run.origin == Origin::Native
            && call.admits("head_sha", &run.sha)
            && call.admits("branch", &run.branch)
            && call.admits("event", payloads::trigger(run))
            && call.admits("check_suite_id", &run.second_id.to_string())
            && call.query("created").is_none_or(|filter| is_within(filter, run.created_at) == Some(true))
            && (call.admits("status", payloads::status(&run.progress))
                || call.query("status") == run.progress.conclusion())
    };
    let records = repo.records.lock();
    let found = records.runs.iter().rev().filter(wanted).collect();
    page(call, Some("workflow_runs"), found, |run| payloads::workflow_run(repo, &records, run))
}

pub fn get_run(repo: &RepoState, id: u64) -> Handled {
    let records = repo.records.lock();
    Ok(json_response(200, &payloads::workflow_run(repo, &records, &records.runs[position(&records, id)?])))
}

pub fn list_jobs(repo: &RepoState, id: u64, attempt: Option<u64>, call: &Call) -> Handled {
    let records = repo.records.lock();
    let run = &records.runs[position(&records, id)?];
    let all = attempt.is_none() && call.query("filter") == Some("all");
    let attempt = attempt.unwrap_or(run.attempt.into());
    if !(1..=run.attempt.into()).contains(&attempt) {
        return Err(Refusal::not_found());
    }
    let jobs = run.jobs.iter().filter(|job| all || u64::from(job.attempt) == attempt).collect();
    Ok(page(call, Some("jobs"), jobs, |job| render_job(repo, run, job)))
}

pub fn rerun(hub: &Hub, repo: &RepoState, id: u64) -> Handled {
    let mut records = repo.records.lock();
    let index = position(&records, id)?;
    let run = &mut records.runs[index];
    match run.progress.conclusion() {
        None => Err(Refusal::new(403, "This workflow is already running")),
        Some(conclusion)
            if !run.is_retriable || matches!(conclusion, "success" | "skipped" | "startup_failure") =>
        {
            Err(Refusal::new(403, "This workflow run cannot be retried"))
        }
        Some(_) => {
            run.queue_rerun(hub, |job| job.progress.is_red());
            Ok(json_response(201, &json!({})))
        }
    }
}

/// A job that has run again may have ended otherwise than its spec says, and the steps that did not pass end as it did.
fn render_steps(job: &JobRecord) -> Vec<Value> {
    let Some(conclusion) = job.progress.conclusion().filter(|it| *it != "skipped") else { return Vec::new() };
    let only_step = [StepSpec::new(format!("Run {}", job.spec.name), conclusion)];
    let own = if job.spec.steps.is_empty() { &only_step[..] } else { &job.spec.steps };
    let own = own.iter().map(|step| match step.conclusion.as_str() {
        as_given if conclusion == job.spec.conclusion => (step.name.as_str(), as_given),
        as_given @ ("success" | "skipped") if conclusion != "success" => (step.name.as_str(), as_given),
        _ => (step.name.as_str(), conclusion),
    });
    let steps = once(("Set up job", "success")).chain(own).chain(once(("Complete job", "success")));
    let render = |(number, (name, conclusion)): (u32, (&str, &str))| json!({"number": number, "name": name, "status": "completed", "conclusion": conclusion});
    (1..).zip(steps).map(render).collect()
}

fn render_job(repo: &RepoState, run: &RunRecord, job: &JobRecord) -> Value {
    let conclusion = job.progress.conclusion();
    json!({
        "id": job.id,
        "run_id": run.id,
        "run_attempt": job.attempt,
        "name": job.spec.name,
        "workflow_name": run.workflow,
        "head_branch": run.branch,
        "head_sha": run.sha,
        "status": payloads::status(&job.progress),
        "conclusion": conclusion,
        "steps": render_steps(job),
        "url": format!("{}/actions/jobs/{}", repo.api_url, job.id),
        "check_run_url": format!("{}/check-runs/{}", repo.api_url, job.id),
        "html_url": format!("{}/job/{}", run.url(repo), job.id),
        "started_at": payloads::time(run.created_at),
        "completed_at": payloads::time(conclusion.map(|_| run.updated_at)),
    })
}
