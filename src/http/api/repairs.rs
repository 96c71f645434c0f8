//! Repairs: the list, and one with all that it did.

use axum::{Extension, Json};
use pitcrew_queue::JobId;
use pitcrew_runtime::transcript::Transcript;
use pitcrew_store::{
    lists::Page,
    ops::{self, Repair},
    steps,
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{
    params::{Id, given, one_of},
    transcript::RepairTranscript,
};
use crate::http::{
    Reply, Routes, Server, Shared,
    caller::Caller,
    input::Params,
    paging::{PageQuery, PagedReply, Paging, SHORT_PAGE},
    problem::Problem,
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_repairs)).routes(routes!(show_repair))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct RepairFilter {
    /// As in `ops.repairs`.
    state: Option<String>,
    /// owner/name.
    repo: Option<String>,
}

impl Server {
    pub(crate) async fn repair_numbered(&self, id: JobId) -> Result<Repair, Problem> {
        let repair = self.query(async |db| ops::repairs(db, &[id]).await).await?.pop();
        repair.ok_or_else(|| {
            Problem::not_found(format!("there is no repair {id}, or retention has deleted it"))
        })
    }

    /// Reads a job's steps, and what they hold that may be shown.
    pub(crate) async fn transcript(&self, job: JobId) -> Result<(Vec<ops::Step>, Transcript), Problem> {
        let (steps, redactor) =
            (self.query(async |db| steps::of_job(db, job).await).await?, self.redactor.clone());
        // A large patch takes a while to redact, and webhooks share these threads.
        let read = tokio::task::spawn_blocking(move || {
            let transcript = Transcript::of(&steps, &redactor);
            let bare = |steps::Step { name, worker, finished_at, took_ms, failed, .. }| ops::Step {
                name,
                worker,
                finished_at,
                took_ms,
                failed,
            };
            (steps.into_iter().map(bare).collect(), transcript)
        });
        read.await.map_err(|error| Problem::internal().because(error.to_string()))
    }
}

/// Lists repairs, newest first.
#[utoipa::path(get, path = "/v1/repairs", tag = "repairs", params(PageQuery, RepairFilter), responses(
    (status = 200, description = "A page, of 50 repairs by default", body = Page<Repair>),
))]
async fn list_repairs(
    server: Shared,
    caller: Extension<Caller>,
    paging: Paging,
    Params(filter): Params<RepairFilter>,
) -> PagedReply<Page<Repair>> {
    let (cursor, state) = (paging.cursor(SHORT_PAGE), one_of("state", &filter.state)?);
    let page = server
        .query(async |db| caller.scope(db).await?.repairs(db, cursor, state, given(&filter.repo)).await)
        .await?;
    Ok(paging.answer(page.next, page))
}

#[derive(Serialize, ToSchema)]
struct RepairDetail {
    repair: Repair,
    deliveries: Vec<ops::Delivery>,
    steps: Vec<ops::Step>,
    transcript: RepairTranscript,
}

/// Shows a repair: its failure, conversation, diff and proof, redacted.
#[utoipa::path(get, path = "/v1/repairs/{id}", tag = "repairs", params(("id" = i64, Path)), responses(
    (status = 200, description = "The repair", body = RepairDetail),
    (status = 404, description = "No such repair"),
))]
async fn show_repair(server: Shared, Id(id): Id<JobId>) -> Reply<RepairDetail> {
    let (repair, (steps, transcript)) = (server.repair_numbered(id).await?, server.transcript(id).await?);
    let deliveries = server.query(async |db| ops::deliveries(db, id).await).await?;
    Ok(Json(RepairDetail { repair, deliveries, steps, transcript: transcript.into() }))
}
