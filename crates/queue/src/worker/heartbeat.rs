//! Renewing this worker's leases, and the upkeep that follows each renewal.

use std::{sync::atomic::Ordering, time::Duration};

use tokio::time::{Instant, sleep_until, timeout_at};

use super::WorkerSession;
use crate::is_outage;

const RAN_OUT: &str = "the leases ran out before they could be renewed";

impl WorkerSession<'_> {
    /// Returns, with the cause, when the leases can no longer be trusted.
    pub(super) async fn keep_leases(&self) -> &'static str {
        let (tick, validity) = (self.worker.options.tick(), self.worker.options.validity());
        // One connection that swallows packets must leave time to try another.
        let db = self.db().with_timeout((validity / 2).min(Duration::from_secs(5)));
        let mut renewed = self.began;
        let mut failing = false;
        loop {
            let sent = Instant::now();
            let beat = sqlx::query_file_scalar!("sql/heartbeat.sql", self.id, validity.as_secs_f64());
            // A timeout alone would never fire on a socket that refuses at once.
            if sent >= renewed + validity {
                return RAN_OUT;
            }
            match timeout_at(renewed + validity, beat.fetch_optional(&db)).await {
                Err(_) => return RAN_OUT,
                Ok(Ok(None)) => return "the fleet took this worker for dead",
                Ok(Ok(Some(cancelled))) => {
                    if std::mem::take(&mut failing) {
                        tracing::info!("the database is back");
                    }
                    if renewed.elapsed() > tick * 5 / 2 {
                        self.outage.store(true, Ordering::Relaxed);
                    }
                    renewed = sent;
                    let held = self.held();
                    cancelled
                        .into_iter()
                        .filter_map(|job| held.get(&job.into()))
                        .for_each(|held| held.task.abort());
                    self.beat.notify_one();
                }
                Ok(Err(error)) => {
                    if !std::mem::replace(&mut failing, true) {
                        tracing::warn!(%error, "the database is away; trying again quietly");
                    }
                }
            }
            sleep_until((sent + tick).min(renewed + validity)).await;
        }
    }

    pub(super) async fn maintain(&self) {
        loop {
            self.beat.notified().await;
            let outage = self.outage.swap(false, Ordering::Relaxed);
            match self.maintain_once(outage).await {
                Ok(0) => {}
                Ok(_) => self.wake.notify_one(),
                Err(error) if is_outage(&error) => self.outage.store(true, Ordering::Relaxed),
                Err(error) => tracing::error!(%error, "queue upkeep failed"),
            }
        }
    }

    /// Returns how many jobs became ready.
    async fn maintain_once(&self, outage: bool) -> Result<i64, sqlx::Error> {
        let ready = sqlx::query_scalar!(r#"SELECT pitcrew.maintain_queue($1) AS "ready!""#, outage)
            .fetch_one(self.db())
            .await?;
        let entries = self.worker.registry.entries.iter();
        let (kinds, seconds): (Vec<_>, Vec<_>) =
            entries.filter_map(|entry| Some((entry.kind, entry.period?.as_secs_f64()))).unzip();
        if kinds.is_empty() {
            return Ok(ready);
        }
        let added = sqlx::query_file_scalar!("sql/enqueue_periodic.sql", kinds as _, &seconds);
        Ok(ready + added.fetch_one(self.db()).await?)
    }
}
