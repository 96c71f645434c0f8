//! A job's log as a runner writes it: stamped lines, colours and sections.

use std::{convert::Infallible, iter::once, sync::Arc};

use axum::{body::Body, response::IntoResponse};
use futures_util::stream;

use super::{
    payloads,
    replies::{Handled, Refusal},
};
use crate::forge::{JobSpec, conventions::Time, run_record::Progress, state::RepoState};

pub fn get(repo: &RepoState, id: u64) -> Handled {
    let records = repo.records.lock();
    let found = records.job(id).filter(|(run, _)| !run.logs_expired);
    let (run, job) = found.ok_or_else(|| Refusal::new(404, "404 Not found"))?;
    let Some(pieces) = pieces(job.spec.clone(), &job.progress, run.created_at) else {
        return Ok("".into_response());
    };
    let body = Body::from_stream(stream::iter(pieces.map(Ok::<_, Infallible>)));
    Ok(([("content-type", "text/plain")], body).into_response())
}

/// A job's whole log, a piece at a time. One that has not run to an end has none.
pub fn pieces(
    job: Arc<JobSpec>,
    progress: &Progress,
    started: Time,
) -> Option<impl Iterator<Item = String> + use<>> {
    let result = match payloads::status(progress) {
        "success" => "\x1b[32;1mJob succeeded".to_owned(),
        "failed" => format!("\x1b[31;1mERROR: Job failed: exit code {}", job.exit_code),
        "canceled" => "\x1b[31;1mERROR: Job failed: canceled".to_owned(),
        _ => return None,
    };
    let (stamp, epoch) = (started.format("%Y-%m-%dT%H:%M:%S%.6fZ"), started.timestamp());
    let opening = format!(
        "{stamp} 00O \x1b[0KRunning with gitlab-runner 18.5.0\x1b[0;m\n\
         {stamp} 00O section_start:{epoch}:step_script\r\n\
         {stamp} 00O+\x1b[0K\x1b[36;1mExecuting \"step_script\" stage of the job script\x1b[0;m\n"
    );
    let closing = format!(
        "{stamp} 00O \x1b[0Ksection_end:{epoch}:step_script\r\x1b[0K\n{stamp} 00O {result}\x1b[0;m\n"
    );
    Some(once(opening).chain(job.stamped_log(format!("{stamp} 01O "))).chain(once(closing)))
}
