//! How a job's work becomes known: events that are stored for readers, and a watch for telemetry.

use std::{sync::Arc, time::SystemTime};

use futures_util::future::BoxFuture;
use serde_json::Value;

use crate::{Db, Halt, Lease};

/// Something that happened in a job, which is stored for those who read its log.
#[derive(Clone, Debug)]
pub struct Event {
    /// One of the types that `pitcrew.job_events` allows.
    pub kind: &'static str,
    /// Stored as it is, so redacted.
    pub data: Value,
}

/// A step that has done its work and is about to be stored.
pub struct Step<'a> {
    pub name: &'a str,
    /// The step's result, as JSON.
    pub result: &'a str,
    pub took_ms: i64,
}

/// What is told of a step. It is stored in the step's own statement, so it is told exactly once.
#[derive(Default)]
pub struct Narration {
    pub events: Vec<Event>,
    /// The step finished, and what it tried did not work.
    pub failed: bool,
}

pub(crate) type Narrator = Arc<dyn Fn(Step<'_>) -> Narration + Send + Sync>;
pub(crate) type Watcher = Box<dyn Fn(Lease) -> Arc<dyn Watch> + Send + Sync>;

/// Sees one attempt from within its worker, and must not wait for anything outside the database.
/// One that is dropped without [`Watch::end`] saw an attempt that was stopped.
pub trait Watch: Send + Sync {
    /// Is called before the handler runs.
    fn begin<'a>(&'a self, db: &'a Db) -> BoxFuture<'a, ()>;

    /// A fact about a step that is under way, as several may be.
    fn label(&self, step: &str, key: &'static str, value: &str);

    /// Events that were stored apart from a step.
    fn emitted(&self, event: &Event);

    /// A step that ran here. Without a narration, it did not finish.
    fn step(&self, name: &str, began: SystemTime, narration: Option<&Narration>);

    fn end(&self, outcome: &Result<(), Halt>);
}
