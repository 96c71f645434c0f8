//! Reading an answer off the connection, streamed or whole, within a limit.

use std::{
    error::Error,
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use eventsource_stream::{EventStreamError, Eventsource};
use futures_util::{Stream, StreamExt};
use reqwest::{Response, header::CONTENT_TYPE};
use serde_json::Value;

use super::Decoder;
use crate::{ModelError, Reply};

/// The most bytes of one answer, with all its events.
const MAX_BODY_BYTES: usize = 32 << 20;
const BOM: &[u8] = "\u{feff}".as_bytes();

/// What is known of a request beside its result.
#[derive(Default)]
pub struct Receipt {
    /// Whether the model may have begun to work on it.
    pub was_taken: bool,
    /// How much the model has written, its reasoning included.
    pub said_bytes: usize,
    /// The body of an answer that finds fault with the request. It may echo the request, and is shown to nobody.
    pub refusal: String,
}

/// Reads an answer. Keep-alives do not count as progress, of which there must be some within `patience`.
pub async fn read<D: Decoder>(
    response: Response,
    patience: Duration,
    receipt: &mut Receipt,
) -> Result<Reply, ModelError> {
    let (status, headers) = (response.status(), response.headers().clone());
    let streamed =
        headers.get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"));
    receipt.was_taken = status.is_success();
    let (mut size, progress) = (0, Mutex::new(Instant::now()));
    let note_progress = || *progress.lock().unwrap_or_else(PoisonError::into_inner) = Instant::now();
    let mut body = response.bytes_stream().map(|chunk| {
        let chunk = chunk.map_err(broken)?;
        size += chunk.len();
        match progress.lock().unwrap_or_else(PoisonError::into_inner).elapsed() > patience {
            true => Err(ModelError::transient("it sent only keep-alives for longer than the idle timeout")),
            false if size > MAX_BODY_BYTES => Err(ModelError::Malformed("it is over 32 MiB".into())),
            false => Ok(chunk),
        }
    });
    if status.is_success() && streamed {
        let on_progress = |bytes| {
            receipt.said_bytes += bytes;
            note_progress();
        };
        return decode_events::<D, _>(body, on_progress).await;
    }

    let mut bytes = Vec::new();
    while let Some(chunk) = body.next().await.transpose()? {
        if !chunk.trim_ascii().is_empty() {
            note_progress();
        }
        bytes.extend_from_slice(&chunk);
    }
    let text = String::from_utf8_lossy(&bytes);
    if !status.is_success() {
        if matches!(status.as_u16(), 400 | 422) {
            receipt.refusal = text.to_string();
        }
        return Err(ModelError::from_response(status.as_u16(), &headers, &text));
    }
    // Some servers answer in one piece whatever was asked.
    let answer = parse(&text)?;
    receipt.said_bytes = string_bytes(&answer);
    D::whole(&answer).ok_or_else(|| malformed(&text))
}

/// Decodes a stream. `on_progress` hears how many bytes each event has added to the reply, if it has added any.
pub(super) async fn decode_events<D: Decoder, B: AsRef<[u8]>>(
    body: impl Stream<Item = Result<B, ModelError>> + Unpin,
    mut on_progress: impl FnMut(usize),
) -> Result<Reply, ModelError> {
    let (mut decoder, mut events) = (D::default(), in_whole_lines(body).eventsource());
    while let Some(event) = events.next().await {
        let data = match event {
            Ok(event) => event.data,
            Err(EventStreamError::Transport(error)) => return Err(error),
            Err(_) => return Err(ModelError::transient("its stream broke off inside an event")),
        };
        if data.trim() == "[DONE]" {
            decoder.done();
            break;
        } else if !data.trim().is_empty() {
            let event = parse(&data)?;
            let said = string_bytes(&event["delta"]) + string_bytes(&event["choices"][0]["delta"]);
            if said > 0 || event["item"].is_object() || event["content_block"].is_object() {
                on_progress(said);
            }
            decoder.event(&event);
        }
    }
    decoder.finish().ok_or_else(|| ModelError::transient("its stream ended before the reply did"))
}

/// Holds back the start of a line until its end has come. The parser would read it again with each piece.
/// It also drops the byte order marks that a stream begins with, on which the parser panics.
fn in_whole_lines<B: AsRef<[u8]>>(
    body: impl Stream<Item = Result<B, ModelError>> + Unpin,
) -> impl Stream<Item = Result<Vec<u8>, ModelError>> + Unpin {
    let (mut held, mut has_begun) = (Vec::new(), false);
    body.map(move |piece| {
        let piece = piece?;
        let (whole, rest) = piece
            .as_ref()
            .split_at(piece.as_ref().iter().rposition(|byte| b"\r\n".contains(byte)).map_or(0, |at| at + 1));
        held.extend_from_slice(whole);
        let mut lines = if whole.is_empty() { Vec::new() } else { std::mem::take(&mut held) };
        held.extend_from_slice(rest);
        if !has_begun {
            let marks = lines.chunks(BOM.len()).take_while(|start| *start == BOM).count();
            lines.drain(..marks * BOM.len());
            has_begun = !lines.is_empty();
        }
        Ok(lines)
    })
}

/// Counts the bytes of the strings in a value, but for those that only say what it is.
fn string_bytes(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len(),
        Value::Array(values) => values.iter().map(string_bytes).sum(),
        Value::Object(fields) => fields
            .iter()
            .filter(|(name, _)| *name != "type" && *name != "role")
            .map(|(_, it)| string_bytes(it))
            .sum(),
        _ => 0,
    }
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
