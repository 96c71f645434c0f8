//! The REST side of runs, jobs and checks.

use axum::response::Response;
use serde_json::json;

use super::{
    call::{Answer, Call, Refusal},
    payloads,
    runs::{JobRecord, RunRecord},
    state::{Hub, Records, RepoState},
};
use crate::server::json_response;

fn find_run(records: &Records, id: u64) -> Result<&RunRecord, Refusal> {
    records.runs.iter().find(|run| run.id == id).ok_or_else(Refusal::not_found)
}

pub fn list_runs(repo: &RepoState, call: &Call) -> Response {
    let wanted = |run: &&RunRecord| {
        let conclusion = run.conclusion.as_deref();
        call.admits("head_sha", &run.sha)
            && call.admits("branch", &run.branch)
            && call.admits("check_suite_id", &run.suite_id.to_string())
            && (call.admits("status", payloads::status(conclusion)) || call.query("status") == conclusion)
    };
    let records = repo.records.lock();
    let found = records.runs.iter().rev().filter(wanted).collect();
    call.page(Some("workflow_runs"), found, |run| payloads::workflow_run(repo, &records, run))
}

pub fn get_run(repo: &RepoState, id: u64) -> Answer {
    let records = repo.records.lock();
    Ok(json_response(200, &payloads::workflow_run(repo, &records, find_run(&records, id)?)))
}

pub fn list_jobs(repo: &RepoState, id: u64, attempt: Option<u64>, call: &Call) -> Answer {
    let records = repo.records.lock();
    let run = find_run(&records, id)?;
    let all = attempt.is_none() && call.query("filter") == Some("all");
    let attempt = attempt.unwrap_or(run.attempt.into());
    if !(1..=run.attempt.into()).contains(&attempt) {
        return Err(Refusal::not_found());
    }
    let jobs = run.jobs.iter().filter(|job| all || u64::from(job.attempt) == attempt).collect();
    Ok(call.page(Some("jobs"), jobs, |job| payloads::job(repo, run, job)))
}

pub fn rerun(hub: &Hub, repo: &RepoState, id: u64) -> Answer {
    let mut records = repo.records.lock();
    let run = records.runs.iter_mut().find(|run| run.id == id).ok_or_else(Refusal::not_found)?;
    match run.conclusion.as_deref() {
        None => Err(Refusal::new(403, "This workflow is already running")),
        Some("success" | "skipped" | "startup_failure") => {
            Err(Refusal::new(403, "This workflow run cannot be retried"))
        }
        Some(_) => {
            run.queue_rerun(hub);
            Ok(json_response(201, &json!({})))
        }
    }
}

pub fn list_check_runs(repo: &RepoState, suite_id: u64, call: &Call) -> Answer {
    let records = repo.records.lock();
    if let Some(run) = records.runs.iter().find(|run| run.suite_id == suite_id) {
        let render = |job: &JobRecord| payloads::job_check_run(repo, run, job);
        return Ok(call.page(Some("check_runs"), run.latest_jobs().collect(), render));
    }
    let check = records.external_checks.iter().find(|check| check.suite_id == suite_id);
    let checks = vec![check.ok_or_else(Refusal::not_found)?];
    Ok(call.page(Some("check_runs"), checks, |check| payloads::external_check_run(repo, check)))
}
