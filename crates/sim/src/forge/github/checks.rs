//! Check runs, which Actions' jobs are too, and commit statuses, which they are not.

use axum::response::Response;
use serde_json::{Value, json};

use super::{
    commits, payloads,
    replies::{Handled, Refusal, USUAL_PAGE, linked, page},
};
use crate::forge::{
    call::Call,
    run_record::{JobRecord, Origin, RunRecord},
    state::{Records, RepoState},
};

fn suites(records: &Records) -> impl DoubleEndedIterator<Item = &RunRecord> {
    records.runs.iter().filter(|run| run.origin != Origin::Statuses)
}

pub fn of_suite(repo: &RepoState, id: u64, call: &Call) -> Handled {
    let records = repo.records.lock();
    let run = suites(&records).find(|run| run.second_id == id).ok_or_else(Refusal::not_found)?;
    Ok(list(repo, [run].into_iter(), call))
}

pub async fn of_commit(repo: &RepoState, rev: &str, call: &Call) -> Handled {
    let sha = commits::resolve(repo, rev).await?;
    Ok(list(repo, suites(&repo.records.lock()).rev().filter(|run| run.sha == sha), call))
}

fn list<'a>(repo: &RepoState, runs: impl Iterator<Item = &'a RunRecord>, call: &Call) -> Response {
    let checks = runs.flat_map(|run| run.jobs.iter().map(move |job| (run, job))).filter(|(_, job)| {
        (!job.replaced || call.query("filter") == Some("all"))
            && call.admits("check_name", &job.spec.name)
            && call.admits("status", payloads::status(&job.progress))
    });
    page(call, Some("check_runs"), checks.collect(), |(run, job)| render(repo, run, job))
}

fn render(repo: &RepoState, run: &RunRecord, job: &JobRecord) -> Value {
    let job_page = format!("{}/job/{}", run.url(repo), job.id);
    let external = (run.origin == Origin::Checks).then_some(&job.spec);
    json!({
        "id": job.id,
        "name": job.spec.name,
        "head_sha": run.sha,
        "status": payloads::status(&job.progress),
        "conclusion": job.progress.conclusion(),
        "url": format!("{}/check-runs/{}", repo.api_url, job.id),
        "html_url": external.map_or(job_page.clone(), |_| format!("{}/runs/{}", repo.html_url, job.id)),
        "details_url": external.map_or(job_page, |_| format!("https://ci.example.com/builds/{}", job.id)),
        "output": {
            "title": external.map(|check| &check.name),
            "summary": external.map(|check| &check.log),
            "text": null,
            "annotations_count": job.spec.annotations.len(),
        },
        "check_suite": {"id": run.second_id},
        "app": payloads::app(run),
        "started_at": payloads::time(run.created_at),
        "completed_at": payloads::time(job.progress.conclusion().map(|_| run.updated_at)),
    })
}

pub fn annotations(repo: &RepoState, id: u64, call: &Call) -> Handled {
    let records = repo.records.lock();
    let job =
        suites(&records).flat_map(|run| &run.jobs).find(|job| job.id == id).ok_or_else(Refusal::not_found)?;
    Ok(page(call, None, job.spec.annotations.iter().collect(), |(path, line, message)| {
        json!({
            "path": path,
            "start_line": line,
            "end_line": line,
            "annotation_level": "failure",
            "title": null,
            "message": message,
            "raw_details": null,
        })
    }))
}

pub fn status_state(job: &JobRecord) -> &'static str {
    match job.progress.conclusion() {
        None => "pending",
        Some("failure") => "failure",
        Some(_) if job.progress.is_red() => "error",
        Some(_) => "success",
    }
}

pub async fn combined_status(repo: &RepoState, rev: &str, call: &Call) -> Handled {
    let sha = commits::resolve(repo, rev).await?;
    let records = repo.records.lock();
    let held = records.runs.iter().filter(|run| run.origin == Origin::Statuses && run.sha == sha);
    let statuses: Vec<_> = held.flat_map(|run| &run.jobs).collect();
    let combined = if statuses.iter().any(|job| job.progress.is_red()) {
        "failure"
    } else if statuses.is_empty() || statuses.iter().any(|job| status_state(job) == "pending") {
        "pending"
    } else {
        "success"
    };
    let page = call.page(USUAL_PAGE, statuses);
    let render = |job: &&JobRecord| {
        let url = format!("https://ci.example.com/builds/{}", job.id);
        json!({
            "id": job.id,
            "context": job.spec.name,
            "state": status_state(job),
            "description": null,
            "target_url": url,
        })
    };
    let shown: Value = page.items.iter().map(render).collect();
    let body = json!({"state": combined, "sha": sha, "total_count": page.total, "statuses": shown});
    Ok(linked(&body, call.links(&page)))
}
