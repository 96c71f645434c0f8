//! A job's log as a runner writes it: stamped lines, colours and sections.

use std::{convert::Infallible, iter::once};

use axum::{body::Body, response::IntoResponse};
use futures_util::stream;

use super::{
    payloads,
    replies::{Answer, Refusal},
};
use crate::forge::state::RepoState;

pub fn get(repo: &RepoState, id: u64) -> Answer {
    let records = repo.records.lock();
    let found = records.job(id).filter(|(run, _)| !run.logs_expired);
    let (run, job) = found.ok_or_else(|| Refusal::new(404, "404 Not found"))?;
    let result = match payloads::status(&job.progress) {
        "success" => "\x1b[32;1mJob succeeded",
        "failed" => "\x1b[31;1mERROR: Job failed: exit code 1",
        "canceled" => "\x1b[31;1mERROR: Job failed: canceled",
        _ => return Ok("".into_response()),
    };
    let (stamp, epoch) = (run.created_at.format("%Y-%m-%dT%H:%M:%S%.6fZ"), run.created_at.timestamp());
    let opening = format!(
        "{stamp} 00O \x1b[0KRunning with gitlab-runner 18.5.0\x1b[0;m\n\
         {stamp} 00O section_start:{epoch}:step_script\r\n\
         {stamp} 00O+\x1b[0K\x1b[36;1mExecuting \"step_script\" stage of the job script\x1b[0;m\n"
    );
    let closing = format!(
        "{stamp} 00O \x1b[0Ksection_end:{epoch}:step_script\r\x1b[0K\n{stamp} 00O {result}\x1b[0;m\n"
    );
    let pieces =
        once(opening).chain(job.spec.clone().stamped_log(format!("{stamp} 01O "))).chain(once(closing));
    let body = Body::from_stream(stream::iter(pieces.map(Ok::<_, Infallible>)));
    Ok(([("content-type", "text/plain")], body).into_response())
}
