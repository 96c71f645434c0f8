//! A job's events as a stream, and its log as text.

use std::{io, sync::Arc, time::Duration};

use axum::{
    body::Body,
    extract::Path,
    http::{
        HeaderMap, HeaderValue, StatusCode,
        header::{ACCEPT, CACHE_CONTROL, CONTENT_DISPOSITION, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS},
    },
    response::{IntoResponse, Response},
};
use chrono::{DateTime, Utc};
use futures_util::{StreamExt, stream};
use pitcrew_store::events::{Event, EventId, Reader};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::timeout;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use crate::http::{Routes, Server, Shared, input::Params, problem::Problem};

/// Proxies close a connection that is silent for a minute or less.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

pub fn routes() -> Routes {
    Routes::new().routes(routes!(job_events)).routes(routes!(job_log))
}

/// One event of a job.
#[derive(Serialize, ToSchema)]
pub struct JobEvent<'a> {
    /// `raw_output`, `state_change`, `rate_limit`, `error` or `tool_call_completed`.
    r#type: &'a str,
    /// The id by which the stream was asked for.
    session: &'a str,
    /// The event's own fields, which depend on its type.
    #[schema(value_type = Object)]
    data: &'a Value,
    /// The job and the event's number, such as `12-3`.
    id: String,
    at: DateTime<Utc>,
    /// The job's attempt, which is 0 before the first.
    attempt: i32,
}

impl<'a> From<&'a Event> for JobEvent<'a> {
    fn from(Event { kind, session, data, id, at, attempt }: &'a Event) -> Self {
        Self { r#type: kind, session, data, id: id.to_string(), at: *at, attempt: *attempt }
    }
}

/// The form in which events are streamed.
#[derive(Clone, Copy, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Sse,
    #[serde(alias = "ndjson", alias = "json")]
    Jsonl,
    Text,
}

impl Format {
    fn content_type(self) -> &'static str {
        match self {
            Self::Sse => "text/event-stream",
            Self::Jsonl => "application/x-ndjson",
            Self::Text => "text/plain; charset=utf-8",
        }
    }

    fn write(self, event: &Event) -> String {
        match self {
            // With no name: a browser takes an event named `error` for a broken connection.
            Self::Sse => format!("id: {}\ndata: {}\n\n", event.id, json!(JobEvent::from(event))),
            Self::Jsonl => format!("{}\n", json!(JobEvent::from(event))),
            Self::Text => event.to_string(),
        }
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct StreamQuery {
    /// The format, which wins over the header `Accept`.
    #[param(inline)]
    format: Option<Format>,
    /// The id of the last event that was read. The header `Last-Event-ID` wins over it.
    after: Option<String>,
    /// With false, it ends after the events so far, and not with the job.
    follow: Option<bool>,
}

/// Streams a job's events in order, as server-sent events or JSON lines, until it ends.
#[utoipa::path(get, path = "/v1/jobs/{id}/events", tag = "events",
    params(("id" = String, Path, description = "A job, a repair, a run or a session key"), StreamQuery),
    responses(
        (status = 200, description = "Events, one after another", content((JobEvent = "text/event-stream"), (JobEvent = "application/x-ndjson"))),
        (status = 204, description = "The job has ended, and has no event after that one"),
        (status = 404, description = "There is no such job"),
        (status = 503, description = "Too many streams are open, or the database is away"),
    ))]
async fn job_events(
    server: Shared,
    Path(id): Path<String>,
    Params(query): Params<StreamQuery>,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    server.events(&id, query, &headers, Format::Sse).await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct LogQuery {
    /// The attempt, from 1. Without it, the log has all.
    attempt: Option<u16>,
    /// With 1, a browser saves it as a file.
    download: Option<u8>,
}

/// Gives a job's redacted log so far.
#[utoipa::path(get, path = "/v1/jobs/{id}/log", tag = "events",
    params(("id" = String, Path, description = "A job, a repair, a run or a session key"), LogQuery),
    responses(
        (status = 200, description = "The log", content_type = "text/plain", body = String),
        (status = 404, description = "There is no such job or attempt"),
    ))]
async fn job_log(
    server: Shared,
    Path(id): Path<String>,
    Params(query): Params<LogQuery>,
) -> Result<Response, Problem> {
    let mut reader = server.reader(&id).await?;
    let mut name = format!("pitcrew-{}", reader.job());
    if let Some(attempt) = query.attempt {
        if !server.query(async |_| reader.only(attempt.into()).await).await? {
            return Err(Problem::not_found(format!("job {} has no attempt {attempt}", reader.job())));
        }
        name += &format!("-attempt-{attempt}");
    }
    let mut response = server.stream(reader, Format::Text, false)?;
    if query.download.is_some_and(|download| download > 0) {
        let saved = HeaderValue::try_from(format!("attachment; filename=\"{name}.log\""));
        response.headers_mut().extend(saved.ok().map(|value| (CONTENT_DISPOSITION, value)));
    }
    Ok(response)
}

impl Server {
    async fn reader(&self, id: &str) -> Result<Reader, Problem> {
        let reader = self.query(async |db| Reader::open(db, id).await).await?;
        reader.ok_or_else(|| {
            Problem::not_found("there is no such job, repair or run. `pitcrew jobs` lists them")
        })
    }

    /// Answers a request for a job's events, in the `usual` format unless it asks for another.
    pub(crate) async fn events(
        &self,
        id: &str,
        query: StreamQuery,
        headers: &HeaderMap,
        usual: Format,
    ) -> Result<Response, Problem> {
        let header =
            |name| headers.get(name).and_then(|value| value.to_str().ok()).filter(|it| !it.is_empty());
        let format = query.format.unwrap_or(match header(ACCEPT.as_str()) {
            Some(accept) if accept.contains("text/event-stream") => Format::Sse,
            Some(accept) if accept.contains("json") => Format::Jsonl,
            _ => usual,
        });
        let mut reader = self.reader(id).await?;
        if let Some(last) = header("last-event-id").or(query.after.as_deref()) {
            let last: EventId = last
                .parse()
                .map_err(|cure| Problem::malformed(format!("Last-Event-ID or `after` should be {cure}")))?;
            if !self.query(async |_| reader.resume(last).await).await? {
                return Err(Problem::malformed(format!("event {last} is of another stream")));
            }
            // Nothing else stops a browser from connecting again.
            if format == Format::Sse && self.query(async |_| reader.is_spent().await).await? {
                return Ok(StatusCode::NO_CONTENT.into_response());
            }
        }
        self.stream(reader, format, query.follow.unwrap_or(true))
    }

    /// Streams events, and reads on only as the client does. A stream that is cut short ends in a broken
    /// body, so the client can tell.
    fn stream(&self, reader: Reader, format: Format, follow: bool) -> Result<Response, Problem> {
        let place = Arc::clone(&self.stream_permits).try_acquire_owned().map_err(|_| {
            let message = "too many streams are open (PITCREW_MAX_STREAMS); close one, or ask again later";
            Problem::new(StatusCode::SERVICE_UNAVAILABLE, "too_many_streams", message)
        })?;
        let (redactor, stop) = (self.redactor.clone(), self.stop.clone());
        let chunks = stream::try_unfold((reader, place), move |(mut reader, place)| {
            let (redactor, stop) = (redactor.clone(), stop.clone());
            async move {
                // This process may know secrets that the worker did not.
                let write = |event| redactor.mask(format.write(&event).as_bytes()).into_owned();
                let bytes = match stop.run_until_cancelled(timeout(KEEP_ALIVE, reader.next(follow))).await {
                    None => return Err(io::Error::other("the server is stopping")),
                    Some(Err(_)) if format == Format::Sse => ":\n\n".into(),
                    Some(Err(_)) => Vec::new(),
                    Some(Ok(read)) => match read.map_err(io::Error::other)? {
                        Some(events) => events.into_iter().flat_map(write).collect(),
                        None => return Ok(None),
                    },
                };
                Ok(Some((bytes, (reader, place))))
            }
        });
        let headers = [
            (CONTENT_TYPE, format.content_type()),
            (CACHE_CONTROL, "no-store"),
            (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        ];
        Ok((headers, [("x-accel-buffering", "no")], Body::from_stream(chunks.boxed())).into_response())
    }
}
