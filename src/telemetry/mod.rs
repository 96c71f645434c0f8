//! Telemetry: traces over OTLP, and a local file. Neither is ever waited for, and neither runs unless it is set.

mod attempt;
mod file;
mod otlp;
mod request;
mod sinks;
mod trace;

use std::sync::{Arc, OnceLock};

use anyhow::Result;
use axum::{Router, middleware::from_fn_with_state};
use pitcrew_logs::Redactor;
use pitcrew_queue::{Db, Worker};

pub use self::request::About;
use self::{
    attempt::Attempt,
    file::File,
    otlp::Otlp,
    sinks::{Lookups, Sinks},
};
use crate::config::TelemetryConfig;

/// The process's telemetry, which holds nothing if it is off.
pub struct Telemetry(Option<Arc<Sinks>>);

impl Telemetry {
    pub fn start(config: &TelemetryConfig, redactor: Redactor) -> Result<Self> {
        let otlp = config.otlp.as_ref().map(Otlp::start).transpose()?;
        let file = config.file.clone().map(File::open).transpose()?;
        let is_on = otlp.is_some() || file.is_some();
        let sinks = || Sinks { otlp, file, redactor, db: OnceLock::new(), lookups: Lookups::default() };
        Ok(Self(is_on.then(sinks).map(Arc::new)))
    }

    pub fn connect(&self, db: &Db) {
        if let Some(sinks) = &self.0 {
            sinks.db.get_or_init(|| db.clone());
        }
    }

    /// Records each request whose answer says what job it is [`About`].
    pub fn watch_requests(&self, router: Router) -> Router {
        match self.0.clone() {
            Some(sinks) => router.layer(from_fn_with_state(sinks, request::record)),
            None => router,
        }
    }

    pub fn watch_jobs(&self, worker: Worker) -> Worker {
        match self.0.clone() {
            Some(sinks) => worker.watched_by(move |lease| Arc::new(Attempt::new(Arc::clone(&sinks), lease))),
            None => worker,
        }
    }

    /// Sends what is left, as far as that is quick.
    pub async fn finish(self) {
        let Some(sinks) = self.0 else { return };
        let flush = move || {
            sinks.file.iter().for_each(File::flush);
            sinks.otlp.iter().for_each(Otlp::flush);
        };
        let _ = tokio::task::spawn_blocking(flush).await;
    }
}
