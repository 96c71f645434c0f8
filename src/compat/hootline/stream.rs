//! A job's events at Hootline's address.

use axum::{extract::Path, http::HeaderMap, response::Response};
use utoipa_axum::routes;

use crate::http::{
    Routes, Shared,
    api::events::{Format, JobEvent, StreamQuery},
    input::Params,
    problem::Problem,
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(session_stream))
}

/// Streams what `/v1/jobs/{id}/events` does, as JSON lines by default.
#[utoipa::path(get, path = "/eve/v1/session/{id}/stream", tag = "events",
    params(("id" = String, Path, description = "A job, a repair, a run or a session key"), StreamQuery),
    responses((status = 200, description = "An event on each line", content_type = "application/x-ndjson", body = JobEvent)))]
async fn session_stream(
    server: Shared,
    Path(id): Path<String>,
    Params(query): Params<StreamQuery>,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    server.events(&id, query, &headers, Format::Jsonl).await
}
