//! Reading an answer off the connection, streamed or whole, within a limit.

use std::error::Error;

use eventsource_stream::{EventStreamError, Eventsource};
use futures_util::{Stream, StreamExt};
use reqwest::{Response, header::CONTENT_TYPE};
use serde_json::Value;

use super::Decoder;
use crate::{ModelError, Reply};

/// The most bytes of one answer, with all its events.
const MAX_BODY_BYTES: usize = 32 << 20;

pub async fn read<D: Decoder>(response: Response) -> Result<Reply, ModelError> {
    let (status, headers) = (response.status(), response.headers().clone());
    let streamed =
        headers.get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"));
    let mut size = 0;
    let mut body = response.bytes_stream().map(|chunk| {
        let chunk = chunk.map_err(broken)?;
        size += chunk.len();
        if size > MAX_BODY_BYTES { Err(ModelError::Malformed("it is over 32 MiB".into())) } else { Ok(chunk) }
    });
    if status.is_success() && streamed {
        return decode_events::<D, _>(body).await;
    }

    let mut bytes = Vec::new();
    while let Some(chunk) = body.next().await {
        bytes.extend_from_slice(&chunk?);
    }
    let text = String::from_utf8_lossy(&bytes);
    if !status.is_success() {
        return Err(ModelError::from_response(status.as_u16(), &headers, &text));
    }
    // Some servers answer in one piece whatever was asked.
    D::whole(&parse(&text)?).ok_or_else(|| malformed(&text))
}

pub(super) async fn decode_events<D: Decoder, B: AsRef<[u8]>>(
    body: impl Stream<Item = Result<B, ModelError>> + Unpin,
) -> Result<Reply, ModelError> {
    let (mut decoder, mut events) = (D::default(), body.eventsource());
    while let Some(event) = events.next().await {
        let data = match event {
            Ok(event) => event.data,
            Err(EventStreamError::Transport(error)) => return Err(error),
            Err(_) => return Err(ModelError::transient("its stream broke off inside an event")),
        };
        if data.trim() == "[DONE]" {
            break;
        } else if !data.trim().is_empty() {
            decoder.event(&parse(&data)?);
        }
    }
    decoder.finish().ok_or_else(|| ModelError::transient("its stream ended before the reply did"))
}

fn parse(text: &str) -> Result<Value, ModelError> {
    let json: Value = serde_json::from_str(text).map_err(|_| malformed(text))?;
    // The Responses API has two more places for an error.
    let error = [&json["error"], &json["response"]["error"]].into_iter().find(|error| !error.is_null());
    match error.or((json["type"] == "error").then_some(&json)) {
        Some(error) => Err(ModelError::from_event(error)),
        None => Ok(json),
    }
}

/// Makes the error for an answer that cannot be read. Only a web page is quoted, since anything else may be a
/// piece of the model's reasoning.
fn malformed(text: &str) -> ModelError {
    let start: String = text.trim_start().chars().take(200).collect();
    let is_page = ["<!doctype", "<html"].iter().any(|tag| start.to_lowercase().starts_with(tag));
    ModelError::Malformed(if is_page {
        format!("{start:?}")
    } else {
        format!("{} unknown bytes", text.len())
    })
}

pub fn broken(error: reqwest::Error) -> ModelError {
    if error.is_timeout() && !error.is_connect() {
        return ModelError::transient("it was silent for longer than the idle timeout");
    }
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
    ModelError::transient(causes.map(ToString::to_string).collect::<Vec<_>>().join(": "))
}
