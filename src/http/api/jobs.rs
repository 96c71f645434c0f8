//! Jobs and their queues: listing, retrying, cancelling and pausing.

use axum::{Extension, Json, extract::Path};
use pitcrew_queue::JobId;
use pitcrew_store::{
    fleet,
    lists::{self, Page},
    ops::{self, Job},
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::params::{Id, given, one_of};
use crate::{
    http::{
        Reply, Routes, Server, Shared,
        caller::Caller,
        input::Params,
        paging::{PageQuery, PagedReply, Paging, SHORT_PAGE},
        problem::Problem,
    },
    registry::KINDS,
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_jobs))
        .routes(routes!(show_job))
        .routes(routes!(retry_job))
        .routes(routes!(cancel_job))
        .routes(routes!(list_queues))
        .routes(routes!(pause_queue))
        .routes(routes!(resume_queue))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct JobFilter {
    /// ready, scheduled, running, done, dead or cancelled.
    state: Option<String>,
    kind: Option<String>,
}

impl Server {
    pub(crate) async fn jobs(&self, paging: &Paging, filter: &JobFilter) -> Result<Page<Job>, Problem> {
        let (cursor, state) = (paging.cursor(SHORT_PAGE), one_of("state", &filter.state)?);
        self.query(async |db| lists::jobs(db, cursor, state, given(&filter.kind)).await).await
    }

    pub(crate) async fn job_numbered(&self, id: JobId) -> Result<Job, Problem> {
        let job = self.query(async |db| lists::job(db, id).await).await?;
        job.ok_or_else(|| Problem::not_found(format!("there is no job {id}, or retention has deleted it")))
    }

    async fn refuse_job(&self, id: JobId, rule: &str) -> Reply<JobChanged> {
        Err(Problem::conflict(format!("job {id} is {}, and {rule}", self.job_numbered(id).await?.state)))
    }
}

/// Lists jobs, newest first.
#[utoipa::path(get, path = "/v1/jobs", tag = "fleet", params(PageQuery, JobFilter), responses(
    (status = 200, description = "A page, of 50 jobs by default", body = Page<Job>),
))]
async fn list_jobs(
    server: Shared,
    paging: Paging,
    Params(filter): Params<JobFilter>,
) -> PagedReply<Page<Job>> {
    let page = server.jobs(&paging, &filter).await?;
    Ok(paging.answer(page.next, page))
}

#[derive(Serialize, ToSchema)]
struct JobDetail {
    job: Job,
    steps: Vec<ops::Step>,
    model_turns: Vec<ops::ModelTurn>,
}

/// Shows a job, with its steps and model turns.
#[utoipa::path(get, path = "/v1/jobs/{id}", tag = "fleet", params(("id" = i64, Path)), responses(
    (status = 200, description = "The job", body = JobDetail),
    (status = 404, description = "No such job"),
))]
async fn show_job(server: Shared, Id(id): Id<JobId>) -> Reply<JobDetail> {
    let job = server.job_numbered(id).await?;
    let (steps, turns) =
        server.query(async |db| Ok((ops::steps(db, id).await?, ops::model_turns(db, id).await?))).await?;
    Ok(Json(JobDetail { job, steps, model_turns: turns }))
}

/// The answer to a retry or a cancel that took effect.
#[derive(Serialize, ToSchema)]
struct JobChanged {
    ok: bool,
    id: i64,
}

/// Runs a dead, cancelled or scheduled job now, from its last finished step.
#[utoipa::path(post, path = "/v1/jobs/{id}/retry", tag = "fleet", params(("id" = i64, Path)), responses(
    (status = 200, description = "It is ready", body = JobChanged),
    (status = 409, description = "It is in another state, or another job does its work"),
))]
async fn retry_job(server: Shared, caller: Extension<Caller>, Id(id): Id<JobId>) -> Reply<JobChanged> {
    let by = caller.acting_as(None);
    let retried = server.query(async |db| match ops::retry(db, id, Some(&by)).await {
        // What `ops.retry` raises is written for a person.
        Err(sqlx::Error::Database(raised)) if raised.code().as_deref() == Some("P0001") => {
            Ok(Err(Problem::conflict(raised.message())))
        }
        answer => answer.map(Ok),
    });
    match retried.await?? {
        true => Ok(Json(JobChanged { ok: true, id: id.0 })),
        false => server.refuse_job(id, "only a dead, cancelled or scheduled job can be retried").await,
    }
}

/// Cancels an unfinished job, or dismisses a dead one.
#[utoipa::path(post, path = "/v1/jobs/{id}/cancel", tag = "fleet", params(("id" = i64, Path)), responses(
    (status = 200, description = "It can write nothing more", body = JobChanged),
    (status = 409, description = "It is over already"),
))]
async fn cancel_job(server: Shared, caller: Extension<Caller>, Id(id): Id<JobId>) -> Reply<JobChanged> {
    let by = caller.acting_as(None);
    match server.query(async |db| ops::cancel(db, id, Some(&by)).await).await? {
        true => Ok(Json(JobChanged { ok: true, id: id.0 })),
        false => server.refuse_job(id, "only an unfinished or dead job can be cancelled").await,
    }
}

#[derive(Serialize, ToSchema)]
struct Queues {
    queues: Vec<fleet::Queue>,
    workers: Vec<fleet::Worker>,
}

/// Lists the queues, and the workers that are signed on.
#[utoipa::path(get, path = "/v1/queues", tag = "fleet", responses((status = 200, description = "The queues and workers", body = Queues)))]
async fn list_queues(server: Shared) -> Reply<Queues> {
    let (queues, workers) =
        server.query(async |db| Ok((fleet::queues(db).await?, fleet::workers(db).await?))).await?;
    Ok(Json(Queues { queues, workers }))
}

/// The answer to a pause or a resume.
#[derive(Serialize, ToSchema)]
struct QueueChanged {
    ok: bool,
    /// False if the queue was in that state already.
    changed: bool,
}

/// Stops the fleet from starting jobs of a kind. Running ones go on.
#[utoipa::path(post, path = "/v1/queues/{kind}/pause", tag = "fleet", params(("kind" = String, Path)), responses(
    (status = 200, description = "It is paused", body = QueueChanged),
    (status = 404, description = "No such kind"),
))]
async fn pause_queue(
    server: Shared,
    caller: Extension<Caller>,
    Path(kind): Path<String>,
) -> Reply<QueueChanged> {
    if !KINDS.contains(&kind.as_str()) {
        return Err(Problem::not_found(format!("there is no such kind. The kinds are {}", KINDS.join(", "))));
    }
    let by = caller.acting_as(None);
    let changed = server.query(async |db| ops::pause(db, &kind, Some(&by)).await).await?;
    Ok(Json(QueueChanged { ok: true, changed }))
}

/// Ends the pause of a kind.
#[utoipa::path(post, path = "/v1/queues/{kind}/resume", tag = "fleet", params(("kind" = String, Path)), responses(
    (status = 200, description = "It is not paused", body = QueueChanged),
))]
async fn resume_queue(
    server: Shared,
    caller: Extension<Caller>,
    Path(kind): Path<String>,
) -> Reply<QueueChanged> {
    let by = caller.acting_as(None);
    let changed = server.query(async |db| ops::resume(db, &kind, Some(&by)).await).await?;
    Ok(Json(QueueChanged { ok: true, changed }))
}
