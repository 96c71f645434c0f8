//! A request's span, in the trace of the job that it started or told of something.

use std::{sync::Arc, time::SystemTime};

use axum::{
    extract::{MatchedPath, Request, State},
    middleware::Next,
    response::Response,
};
use opentelemetry::{
    KeyValue,
    propagation::TextMapPropagator,
    trace::{SpanContext, SpanId, SpanKind, TraceContextExt},
};
use opentelemetry_sdk::propagation::TraceContextPropagator;
use pitcrew_queue::JobId;
use pitcrew_store::lineage;
use serde_json::json;

use super::{
    Sinks,
    trace::{Span, Trace},
};

/// The job that a request was about, as an extension of its response.
#[derive(Clone, Copy)]
pub struct About(pub Option<JobId>);

pub(super) async fn record(State(sinks): State<Arc<Sinks>>, request: Request, next: Next) -> Response {
    let (began, method) = (SystemTime::now(), request.method().to_string());
    let route = request.extensions().get::<MatchedPath>().map_or("", MatchedPath::as_str).to_owned();
    let link = request.headers().get("traceparent").and_then(|header| caller(header.to_str().ok()?));
    let response = next.run(request).await;
    let Some(&About(Some(job))) = response.extensions().get() else { return response };

    let status = response.status().as_u16();
    if let Some(file) = &sinks.file {
        file.write("receiver", "request", json!({"jobId": job}), json!({"route": route, "status": status}));
    }
    if sinks.otlp.is_some() {
        let mut span = Span {
            kind: SpanKind::Server,
            link,
            ..Span::new(SpanId::INVALID, format!("{method} {route}"), began)
        };
        span.attributes = vec![
            KeyValue::new("http.request.method", method),
            KeyValue::new("http.route", route),
            KeyValue::new("http.response.status_code", i64::from(status)),
            KeyValue::new("messaging.message.id", job.to_string()),
        ];
        tokio::spawn(place(sinks, job, span));
    }
    response
}

async fn place(sinks: Arc<Sinks>, job: JobId, span: Span) -> Option<()> {
    let _place = sinks.lookups.places.try_acquire().ok()?;
    let _turn = sinks.lookups.turn.lock().await;
    let trace = Trace::of(&lineage::of(sinks.db.get()?, job).await.ok()??);
    sinks.otlp.as_ref()?.send(trace, Span { parent: trace.creation(job), ..span });
    Some(())
}

/// A link and no parent: the header is not signed, and many requests can be about one job.
fn caller(traceparent: &str) -> Option<SpanContext> {
    let headers = std::collections::HashMap::from([("traceparent".to_owned(), traceparent.to_owned())]);
    Some(TraceContextPropagator::new().extract(&headers).span().span_context().clone())
        .filter(SpanContext::is_valid)
}
