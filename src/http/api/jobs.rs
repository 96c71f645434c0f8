//! Jobs and their queues: listing, retrying, cancelling and pausing. And what the model has cost.

use axum::{Extension, Json, extract::Path};
use pitcrew_queue::JobId;
use pitcrew_store::{
    fleet,
    lists::{self, Page},
    ops::{self, Job},
};
use serde::Deserialize;
use serde_json::json;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::{
    Reply,
    params::{Id, Paging, given, one_of},
};
use crate::{
    http::{Routes, Server, Shared, auth::Caller, input::Params, problem::Problem},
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
        .routes(routes!(show_spend))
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
        let (cursor, state) = (paging.cursor()?, one_of("state", &filter.state)?);
        self.query(async |db| lists::jobs(db, cursor, state, given(&filter.kind)).await).await
    }

    pub(crate) async fn job_numbered(&self, id: JobId) -> Result<Job, Problem> {
        let job = self.query(async |db| lists::job(db, id).await).await?;
        job.ok_or_else(|| Problem::not_found(format!("there is no job {id}, or retention has deleted it")))
    }

    async fn refuse_job(&self, id: JobId, rule: &str) -> Reply {
        Err(Problem::conflict(format!("job {id} is {}, and {rule}", self.job_numbered(id).await?.state)))
    }
}

/// Lists jobs, newest first.
#[utoipa::path(get, path = "/v1/jobs", tag = "fleet", params(Paging, JobFilter), responses(
    (status = 200, description = "`items`, and `next` for as long as there may be more"),
))]
async fn list_jobs(
    server: Shared,
    Params(paging): Params<Paging>,
    Params(filter): Params<JobFilter>,
) -> Reply {
    Ok(Json(json!(server.jobs(&paging, &filter).await?)))
}

/// Shows a job, with its steps and model turns.
#[utoipa::path(get, path = "/v1/jobs/{id}", tag = "fleet", params(("id" = i64, Path)), responses(
    (status = 200, description = "`job`, `steps` and `model_turns`"),
    (status = 404, description = "No such job"),
))]
async fn show_job(server: Shared, Id(id): Id<JobId>) -> Reply {
    let job = server.job_numbered(id).await?;
    let (steps, turns) =
        server.query(async |db| Ok((ops::steps(db, id).await?, ops::model_turns(db, id).await?))).await?;
    Ok(Json(json!({"job": job, "steps": steps, "model_turns": turns})))
}

/// Runs a dead, cancelled or scheduled job now, from its last finished step.
#[utoipa::path(post, path = "/v1/jobs/{id}/retry", tag = "fleet", params(("id" = i64, Path)), responses(
    (status = 200, description = "It is ready"),
    (status = 409, description = "It is in another state, or another job does its work"),
))]
async fn retry_job(server: Shared, caller: Extension<Caller>, Id(id): Id<JobId>) -> Reply {
    let by = caller.acting_as(None);
    let retried = server.query(async |db| match ops::retry(db, id, Some(&by)).await {
        // What `ops.retry` raises is written for a person.
        Err(sqlx::Error::Database(raised)) if raised.code().as_deref() == Some("P0001") => {
            Ok(Err(Problem::conflict(raised.message())))
        }
        answer => answer.map(Ok),
    });
    match retried.await?? {
        true => Ok(Json(json!({"ok": true, "id": id}))),
        false => server.refuse_job(id, "only a dead, cancelled or scheduled job can be retried").await,
    }
}

/// Cancels an unfinished job, or dismisses a dead one.
#[utoipa::path(post, path = "/v1/jobs/{id}/cancel", tag = "fleet", params(("id" = i64, Path)), responses(
    (status = 200, description = "It can write nothing more"),
    (status = 409, description = "It is over already"),
))]
async fn cancel_job(server: Shared, caller: Extension<Caller>, Id(id): Id<JobId>) -> Reply {
    let by = caller.acting_as(None);
    match server.query(async |db| ops::cancel(db, id, Some(&by)).await).await? {
        true => Ok(Json(json!({"ok": true, "id": id}))),
        false => server.refuse_job(id, "only an unfinished or dead job can be cancelled").await,
    }
}

/// Lists the queues, and the workers that are signed on.
#[utoipa::path(get, path = "/v1/queues", tag = "fleet", responses((status = 200, description = "`queues` and `workers`")))]
async fn list_queues(server: Shared) -> Reply {
    let (queues, workers) =
        server.query(async |db| Ok((fleet::queues(db).await?, fleet::workers(db).await?))).await?;
    Ok(Json(json!({"queues": queues, "workers": workers})))
}

/// Stops the fleet from starting jobs of a kind. Running ones go on.
#[utoipa::path(post, path = "/v1/queues/{kind}/pause", tag = "fleet", params(("kind" = String, Path)), responses(
    (status = 200, description = "`changed` is false if it was paused already"),
    (status = 404, description = "No such kind"),
))]
async fn pause_queue(server: Shared, caller: Extension<Caller>, Path(kind): Path<String>) -> Reply {
    if !KINDS.contains(&kind.as_str()) {
        return Err(Problem::not_found(format!("there is no such kind. The kinds are {}", KINDS.join(", "))));
    }
    let by = caller.acting_as(None);
    let changed = server.query(async |db| ops::pause(db, &kind, Some(&by)).await).await?;
    Ok(Json(json!({"ok": true, "changed": changed})))
}

/// Ends the pause of a kind.
#[utoipa::path(post, path = "/v1/queues/{kind}/resume", tag = "fleet", params(("kind" = String, Path)), responses(
    (status = 200, description = "`changed` is false if it was not paused"),
))]
async fn resume_queue(server: Shared, caller: Extension<Caller>, Path(kind): Path<String>) -> Reply {
    let by = caller.acting_as(None);
    let changed = server.query(async |db| ops::resume(db, &kind, Some(&by)).await).await?;
    Ok(Json(json!({"ok": true, "changed": changed})))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Period {
    /// In UTC, today included. 30 unless given, and 366 at most.
    days: Option<u16>,
}

impl Period {
    pub fn days(&self) -> Result<u16, Problem> {
        let days = Some(self.days.unwrap_or(30)).filter(|days| (1..=366).contains(days));
        days.ok_or_else(|| Problem::malformed("days should be from 1 to 366"))
    }
}

/// Sums the model's use by day, by repository and by model.
#[utoipa::path(get, path = "/v1/spend", tag = "fleet", params(Period), responses(
    (status = 200, description = "`days`, `repos` and `models`. A null cost is unknown, never zero"),
))]
async fn show_spend(server: Shared, Params(period): Params<Period>) -> Reply {
    let days = period.days()?.into();
    Ok(Json(json!(server.query(async |db| fleet::spending(db, days).await).await?)))
}
