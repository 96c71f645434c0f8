//! Sending spans to a collector, from a thread and a bounded queue of their own.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use anyhow::{Context, Result};
use opentelemetry::{
    InstrumentationScope, KeyValue,
    trace::{Link, SpanContext, Status, TraceFlags, TraceState},
};
use opentelemetry_otlp::{WithExportConfig, WithHttpConfig};
use opentelemetry_sdk::{
    Resource,
    error::OTelSdkResult,
    trace::{
        BatchSpanProcessor, Sampler, SamplingDecision, ShouldSample, SpanData, SpanEvents, SpanExporter,
        SpanLinks, SpanProcessor,
    },
};

use super::trace::{Span, Trace};
use crate::config::OtlpConfig;

/// What a collector that does not answer adds to a shutdown.
const FAREWELL: Duration = Duration::from_secs(2);

pub struct Otlp {
    processor: BatchSpanProcessor,
    sampler: Sampler,
}

impl Otlp {
    pub fn start(config: &OtlpConfig) -> Result<Self> {
        let exporter = opentelemetry_otlp::SpanExporter::builder()
            .with_http()
            .with_endpoint(&config.endpoint)
            .with_protocol(config.protocol)
            .with_timeout(config.timeout)
            .with_headers(config.headers.clone())
            .build()
            .context(
                "cannot export traces. Mend the OTEL_EXPORTER_OTLP_ settings, or set OTEL_SDK_DISABLED=true",
            )?;
        let attributes =
            config.resource.iter().map(|(name, value)| KeyValue::new(name.clone(), value.clone()));
        let mut processor = BatchSpanProcessor::builder(Exporter { exporter, failing: false.into() }).build();
        processor.set_resource(&Resource::builder_empty().with_attributes(attributes).build());
        Ok(Self { processor, sampler: Sampler::TraceIdRatioBased(config.ratio) })
    }

    /// The span is dropped if the queue is full.
    pub fn send(&self, Trace(trace): Trace, mut span: Span) {
        if self.sampler.should_sample(None, trace, "", &span.kind, &[], &[]).decision
            == SamplingDecision::Drop
        {
            return;
        }
        span.attributes.extend(span.error.map(|class| KeyValue::new("error.type", class)));
        let mut links = SpanLinks::default();
        links.links.extend(span.link.map(Link::with_context));
        self.processor.on_end(SpanData {
            span_context: SpanContext::new(trace, span.id, TraceFlags::SAMPLED, false, TraceState::NONE),
            parent_span_id: span.parent,
            parent_span_is_remote: false,
            span_kind: span.kind,
            name: span.name.into(),
            start_time: span.began,
            end_time: span.ended.max(span.began),
            attributes: span.attributes,
            dropped_attributes_count: 0,
            events: SpanEvents::default(),
            links,
            status: span.error.map_or(Status::Unset, Status::error),
            instrumentation_scope: InstrumentationScope::builder("pitcrew").build(),
        });
    }

    pub fn flush(&self) {
        let _ = self.processor.shutdown_with_timeout(FAREWELL);
    }
}

/// Says once that the collector is away, and once that it is back.
#[derive(Debug)]
struct Exporter {
    exporter: opentelemetry_otlp::SpanExporter,
    failing: AtomicBool,
}

impl SpanExporter for Exporter {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        let sent = self.exporter.export(batch).await;
        match (&sent, self.failing.swap(sent.is_err(), Ordering::Relaxed)) {
            (Err(error), false) => {
                tracing::warn!(%error, "the collector takes no traces; dropping them until it does")
            }
            (Ok(()), true) => tracing::info!("the collector takes traces again"),
            _ => {}
        }
        sent
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.exporter.set_resource(resource);
    }
}
