//! Job logs: the redirect, and the separate store that it leads to.

use std::{
    convert::Infallible,
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    body::Body,
    extract::Request,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use chrono::Utc;
use futures_util::stream;

use super::{
    call::{Answer, Refusal},
    state::{Hub, RepoState, random_hex},
};

const LINK_LIFETIME: Duration = Duration::from_secs(60);
const CHUNK: usize = 64 * 1024;

pub struct Link {
    log: Arc<str>,
    expires_at: Instant,
}

pub fn redirect(hub: &Hub, repo: &RepoState, job_id: u64) -> Answer {
    let log = finished_log(repo, job_id)?;
    let (signature, now) = (random_hex::<16>(), Instant::now());
    let location = format!("{}/job-logs.txt?sig={signature}", hub.log_store_url);
    let mut links = hub.log_links.lock();
    links.retain(|_, link| link.expires_at > now);
    links.insert(signature, Link { log, expires_at: now + LINK_LIFETIME });
    Ok((StatusCode::FOUND, [("location", location)]).into_response())
}

fn finished_log(repo: &RepoState, job_id: u64) -> Result<Arc<str>, Refusal> {
    let records = repo.records.lock();
    let mut jobs = records.runs.iter().flat_map(|run| run.jobs.iter().map(move |job| (run, job)));
    let found = jobs.find(|(_, job)| job.id == job_id && job.conclusion.is_some());
    let (run, job) = found.ok_or_else(Refusal::not_found)?;
    if run.logs_expired { Err(Refusal::new(410, "Server Error")) } else { Ok(job.log.clone()) }
}

pub async fn download(hub: Arc<Hub>, request: Request) -> Response {
    let signature = request.uri().query().and_then(|query| query.strip_prefix("sig=")).unwrap_or_default();
    let links = hub.log_links.lock();
    match links.get(signature).filter(|link| link.expires_at > Instant::now()) {
        Some(link) if !request.headers().contains_key("authorization") => {
            let chunks = stream::iter(stamped(link.log.clone()).map(Ok::<_, Infallible>));
            ([("content-type", "text/plain")], Body::from_stream(chunks)).into_response()
        }
        _ => {
            let error = "<Error><Code>AuthenticationFailed</Code></Error>";
            (StatusCode::FORBIDDEN, [("content-type", "application/xml")], error).into_response()
        }
    }
}

/// A piece at a time, so that a huge log is not held twice.
fn stamped(log: Arc<str>) -> impl Iterator<Item = String> {
    let stamp = Utc::now().format("%Y-%m-%dT%H:%M:%S%.6f0Z ").to_string();
    let mut sent = 0;
    let pieces = std::iter::from_fn(move || {
        let mut piece = String::new();
        for line in log[sent..].split_inclusive('\n') {
            piece.extend([stamp.as_str(), line, if line.ends_with('\n') { "" } else { "\n" }]);
            sent += line.len();
            if piece.len() >= CHUNK {
                break;
            }
        }
        (!piece.is_empty()).then_some(piece)
    });
    std::iter::once("\u{feff}".to_owned()).chain(pieces)
}
