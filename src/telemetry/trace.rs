//! A job's trace. Its ids are derived from the job, so that processes agree on them with nothing stored.

use std::time::SystemTime;

use opentelemetry::{
    KeyValue,
    trace::{SpanContext, SpanId, SpanKind, TraceId},
};
use pitcrew_queue::JobId;
use pitcrew_store::lineage::Lineage;
use sha2::{Digest, Sha256};

#[derive(Clone, Copy)]
pub struct Trace(pub TraceId);

impl Trace {
    /// The time tells it from the job that has the same id in another database.
    pub fn of(lineage: &Lineage) -> Self {
        let seed = [lineage.root.0, lineage.root_created_at.timestamp_micros()].map(i64::to_be_bytes);
        Self(TraceId::from_bytes(digest(&seed.concat())))
    }

    /// The span of a job's creation, which is the parent of all else that concerns the job.
    pub fn creation(self, job: JobId) -> SpanId {
        self.attempt(job, 0)
    }

    pub fn attempt(self, job: JobId, lease: i64) -> SpanId {
        SpanId::from_bytes(digest(
            &[&self.0.to_bytes()[..], &job.0.to_be_bytes(), &lease.to_be_bytes()].concat(),
        ))
    }
}

fn digest<const N: usize>(seed: &[u8]) -> [u8; N] {
    let digest = Sha256::digest(seed);
    std::array::from_fn(|n| digest[n])
}

/// Names, ids, counts and times. No text of a log, a model or a person belongs in one.
pub struct Span {
    pub id: SpanId,
    pub parent: SpanId,
    pub name: String,
    pub kind: SpanKind,
    pub began: SystemTime,
    pub ended: SystemTime,
    pub attributes: Vec<KeyValue>,
    pub link: Option<SpanContext>,
    /// The class of its failure.
    pub error: Option<&'static str>,
}

impl Span {
    /// One that ends now.
    pub fn new(parent: SpanId, name: String, began: SystemTime) -> Self {
        Self {
            id: SpanId::from(rand::random::<u64>() | 1),
            parent,
            name,
            kind: SpanKind::Internal,
            began,
            ended: SystemTime::now(),
            attributes: Vec::new(),
            link: None,
            error: None,
        }
    }
}
