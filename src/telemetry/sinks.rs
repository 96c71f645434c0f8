//! Where telemetry goes, and what is needed on the way.

use std::sync::OnceLock;

use pitcrew_logs::Redactor;
use pitcrew_queue::Db;
use tokio::sync::{Mutex, Semaphore};

use super::{file::File, otlp::Otlp};

/// The collector and the file, as far as they are set.
pub struct Sinks {
    pub otlp: Option<Otlp>,
    pub file: Option<File>,
    pub redactor: Redactor,
    pub db: OnceLock<Db>,
    pub lookups: Lookups,
}

/// The limits on looking up a job's trace. That is done after the answer, on one connection at most. In a flood, spans are dropped.
pub struct Lookups {
    pub places: Semaphore,
    pub turn: Mutex<()>,
}

impl Default for Lookups {
    fn default() -> Self {
        Self { places: Semaphore::new(256), turn: Mutex::new(()) }
    }
}
