//! One attempt at a job, as spans and as lines of the telemetry file.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, OnceLock, PoisonError},
    time::SystemTime,
};

use futures_util::future::BoxFuture;
use opentelemetry::{
    KeyValue, StringValue,
    trace::{SpanId, SpanKind},
};
use pitcrew_queue::{Db, Event, Halt, Lease, Narration, Watch};
use pitcrew_store::lineage::{self, Lineage, LostAttempt};
use serde_json::{Value, json};

use super::{
    Sinks,
    trace::{Span, Trace},
};

pub struct Attempt {
    sinks: Arc<Sinks>,
    lease: Lease,
    began: SystemTime,
    /// Unset if the database did not say, which leaves the attempt without spans.
    lineage: OnceLock<Lineage>,
    /// The attributes of the steps that are under way, by step.
    labels: Mutex<HashMap<String, Vec<KeyValue>>>,
    outcome: OnceLock<Result<(), Halt>>,
}

impl Attempt {
    pub(super) fn new(sinks: Arc<Sinks>, lease: Lease) -> Self {
        let (lineage, labels, outcome) = Default::default();
        Self { sinks, lease, began: SystemTime::now(), lineage, labels, outcome }
    }

    async fn introduce(&self, db: &Db) -> sqlx::Result<()> {
        let Some(lineage) = lineage::of(db, self.lease.job).await? else { return Ok(()) };
        let (lineage, job) = (self.lineage.get_or_init(|| lineage), self.lease.job);
        self.write("state_change", json!({"state": "running"}));
        if lineage.is_first {
            self.send(|trace, lineage| {
                let parent = lineage.parent.map_or(SpanId::INVALID, |parent| trace.creation(parent));
                let mut span = self.messaging(lineage, "send", SpanKind::Producer);
                (span.id, span.parent) = (trace.creation(job), parent);
                (span.began, span.ended) = (lineage.created_at.into(), lineage.created_at.into());
                span
            });
        } else if self.sinks.otlp.is_some()
            && let Some(LostAttempt { lease, attempt, worker, began_at, noticed_at }) =
                lineage::lost_before(db, self.lease).await?
        {
            self.send(|_, lineage| Span {
                began: began_at.into(),
                ended: noticed_at.into(),
                error: Some("worker_lost"),
                ..self.processing(lineage, lease, attempt, worker)
            });
        }
        self.send(|trace, lineage| Span {
            ended: lineage.started_at.map_or(self.began, Into::into),
            ..Span::new(trace.creation(job), format!("wait {}", lineage.kind), lineage.run_at.into())
        });
        Ok(())
    }

    fn messaging(&self, lineage: &Lineage, operation: &'static str, kind: SpanKind) -> Span {
        let (job, name) = (self.lease.job, format!("{operation} {}", lineage.kind));
        let mut attributes = vec![
            KeyValue::new("messaging.system", "pitcrew"),
            KeyValue::new("messaging.operation.name", operation),
            KeyValue::new("messaging.operation.type", operation),
            KeyValue::new("messaging.destination.name", lineage.kind.clone()),
            KeyValue::new("messaging.message.id", job.to_string()),
        ];
        attributes.extend(lineage.key.clone().map(|key| KeyValue::new("pitcrew.job.key", key)));
        Span { kind, attributes, ..Span::new(Trace::of(lineage).creation(job), name, self.began) }
    }

    fn processing(&self, lineage: &Lineage, lease: i64, attempt: i32, worker: Option<String>) -> Span {
        let mut span = self.messaging(lineage, "process", SpanKind::Consumer);
        span.id = Trace::of(lineage).attempt(self.lease.job, lease);
        span.attributes.push(KeyValue::new("pitcrew.job.attempt", i64::from(attempt)));
        span.attributes.extend(worker.map(|worker| KeyValue::new("messaging.client.id", worker)));
        span
    }

    fn send(&self, span: impl FnOnce(Trace, &Lineage) -> Span) {
        if let Some((otlp, lineage)) = self.sinks.otlp.as_ref().zip(self.lineage.get()) {
            otlp.send(Trace::of(lineage), span(Trace::of(lineage), lineage));
        }
    }

    fn write(&self, kind: &str, payload: Value) {
        let Some(file) = &self.sinks.file else { return };
        let identity = self.lineage.get().map_or(json!({"jobId": self.lease.job}), |it| {
            json!({
                "jobId": self.lease.job,
                "kind": it.kind,
                "key": it.key,
                "attempt": it.attempt,
                "worker": it.worker,
                "traceId": Trace::of(it).0.to_string(),
            })
        });
        file.write("worker", kind, identity, payload);
    }
}

impl Watch for Attempt {
    fn begin<'a>(&'a self, db: &'a Db) -> BoxFuture<'a, ()> {
        Box::pin(async {
            if let Err(error) = self.introduce(db).await {
                tracing::debug!(job = self.lease.job.0, %error, "could not place the attempt in its trace");
            }
        })
    }

    fn label(&self, step: &str, key: &'static str, value: &str) {
        let mut steps = self.labels.lock().unwrap_or_else(PoisonError::into_inner);
        let labels = steps.entry(step.into()).or_default();
        labels.retain(|label| label.key.as_str() != key);
        labels.push(KeyValue::new(key, value.to_owned()));
    }

    fn emitted(&self, event: &Event) {
        self.write(event.kind, event.data.clone());
    }

    fn step(&self, name: &str, began: SystemTime, narration: Option<&Narration>) {
        let events = narration.map_or(&[][..], |narration| &narration.events);
        events.iter().for_each(|event| self.emitted(event));
        let labels = self.labels.lock().unwrap_or_else(PoisonError::into_inner).remove(name);
        self.send(|trace, lineage| {
            let mut span = Span::new(trace.attempt(self.lease.job, self.lease.token), name.into(), began);
            span.attributes = labels.unwrap_or_default();
            span.attributes.push(KeyValue::new("pitcrew.step.name", name.to_owned()));
            span.attributes.push(KeyValue::new("pitcrew.step.finished", narration.is_some()));
            span.attributes
                .extend(lineage.run.map(|run| KeyValue::new("gen_ai.conversation.id", run.to_string())));
            span.error = narration.is_some_and(|narration| narration.failed).then_some("tool_error");
            describe_gen_ai(&mut span, events.first().map_or(&Value::Null, |event| &event.data));
            span
        });
    }

    fn end(&self, outcome: &Result<(), Halt>) {
        self.outcome.get_or_init(|| outcome.clone());
    }
}

impl Drop for Attempt {
    fn drop(&mut self) {
        let (ending, error, halt) = match self.outcome.get() {
            Some(Ok(())) => ("done", None, None),
            Some(Err(halt @ Halt::Snooze(..))) => ("snoozed", None, Some(halt)),
            Some(Err(halt @ Halt::Retry(_))) => ("failed", Some("failed"), Some(halt)),
            Some(Err(halt @ Halt::Fail(_))) => ("dead", Some("dead"), Some(halt)),
            None => ("stopped", None, None),
        };
        let reason = halt.map(|halt| self.sinks.redactor.redact(halt.to_string()));
        self.write("state_change", json!({"state": ending, "reason": reason}));
        self.send(|_, lineage| {
            let mut span =
                self.processing(lineage, self.lease.token, lineage.attempt, lineage.worker.clone());
            span.attributes.push(KeyValue::new("pitcrew.attempt.outcome", ending));
            Span { error, ..span }
        });
    }
}

/// Names a model's turn or a tool call by the GenAI conventions, from the fields of its event that are no content.
fn describe_gen_ai(span: &mut Span, data: &Value) {
    let word = |name| data[name].as_str().map(str::to_owned);
    let asked = span.attributes.iter().find(|label| label.key.as_str() == "gen_ai.request.model");
    if let Some(tool) = word("tool") {
        span.name = format!("execute_tool {tool}");
        span.attributes.push(KeyValue::new("gen_ai.operation.name", "execute_tool"));
        span.attributes.push(KeyValue::new("gen_ai.tool.name", tool));
    } else if let Some(asked) = asked {
        (span.name, span.kind) = (format!("chat {}", asked.value), SpanKind::Client);
        span.error = data.is_null().then_some("no_reply");
        span.attributes.push(KeyValue::new("gen_ai.operation.name", "chat"));
        span.attributes.extend(word("model").map(|model| KeyValue::new("gen_ai.response.model", model)));
        span.attributes.extend(word("finish_reason").map(|reason| {
            let reasons = opentelemetry::Value::Array(vec![StringValue::from(reason)].into());
            KeyValue::new("gen_ai.response.finish_reasons", reasons)
        }));
        for (key, parts) in [
            ("gen_ai.usage.input_tokens", &["input", "cache_read", "cache_write"][..]),
            ("gen_ai.usage.cache_read.input_tokens", &["cache_read"]),
            ("gen_ai.usage.cache_creation.input_tokens", &["cache_write"]),
            ("gen_ai.usage.output_tokens", &["output"]),
        ] {
            let tokens: Option<i64> = parts.iter().map(|part| data["usage"][part].as_i64()).sum();
            span.attributes.extend(tokens.map(|tokens| KeyValue::new(key, tokens)));
        }
        span.attributes.extend(data["cost_usd"].as_f64().map(|usd| KeyValue::new("pitcrew.cost_usd", usd)));
    }
}
