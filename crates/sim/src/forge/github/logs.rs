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
    log_link::Link,
    replies::{Handled, Refusal},
};
use crate::forge::{
    JobSpec,
    conventions::random_hex,
    state::{Hub, RepoState},
};

const LINK_LIFETIME: Duration = Duration::from_secs(60);

pub fn redirect(hub: &Hub, repo: &RepoState, job_id: u64) -> Handled {
    let job = finished_job(repo, job_id)?;
    let (signature, now) = (random_hex::<16>(), Instant::now());
    let location = format!("{}/job-logs.txt?sig={signature}", hub.log_store_url);
    let mut links = hub.log_links.lock();
    links.retain(|_, link| link.expires_at > now);
    links.insert(signature, Link { job, expires_at: now + LINK_LIFETIME });
    Ok((StatusCode::FOUND, [("location", location)]).into_response())
}

fn finished_job(repo: &RepoState, job_id: u64) -> Result<Arc<JobSpec>, Refusal> {
    let records = repo.records.lock();
    let found = records.job(job_id).filter(|(_, job)| job.progress.conclusion().is_some());
    let (run, job) = found.ok_or_else(Refusal::not_found)?;
    if run.logs_expired { Err(Refusal::new(410, "Server Error")) } else { Ok(job.spec.clone()) }
}

/// A job's whole log, a piece at a time.
pub fn pieces(job: Arc<JobSpec>) -> impl Iterator<Item = String> {
    let stamp = Utc::now().format("%Y-%m-%dT%H:%M:%S%.6f0Z ").to_string();
    std::iter::once("\u{feff}".to_owned()).chain(job.stamped_log(stamp))
}

pub async fn download(hub: Arc<Hub>, request: Request) -> Response {
    let signature = request.uri().query().and_then(|query| query.strip_prefix("sig=")).unwrap_or_default();
    let links = hub.log_links.lock();
    match links.get(signature).filter(|link| link.expires_at > Instant::now()) {
        Some(link) if !request.headers().contains_key("authorization") => {
            let chunks = stream::iter(pieces(link.job.clone()).map(Ok::<_, Infallible>));
            ([("content-type", "text/plain")], Body::from_stream(chunks)).into_response()
        }
        _ => {
            let error = "<Error><Code>AuthenticationFailed</Code></Error>";
            (StatusCode::FORBIDDEN, [("content-type", "application/xml")], error).into_response()
        }
    }
}
