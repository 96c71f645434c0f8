//! Renewing this worker's leases, and the upkeep that follows each renewal.

use std::{sync::atomic::Ordering, time::Duration};

use tokio::{
    sync::mpsc,
    time::{Instant, sleep_until, timeout_at},
};

use super::WorkerSession;
use crate::{Db, is_outage};

const RAN_OUT: &str = "the leases ran out before they could be renewed";
/// How many beats may go unheard. A worker that hangs for good must not keep its jobs for good.
const MAX_UNHEARD: usize = 300;

/// A renewal that got through.
struct Beat {
    cancelled: Vec<i64>,
    /// Whether earlier ones did not.
    is_late: bool,
}

/// Renews one session's leases. It has its own thread and connection, so that no input can delay it.
struct Heart {
    db: Db,
    worker: i64,
    tick: Duration,
    validity: Duration,
    began: Instant,
}

impl Heart {
    /// Returns, with the cause, when the leases can no longer be trusted.
    async fn beat(&self, beats: &mpsc::Sender<Result<Beat, &'static str>>) -> &'static str {
        let Self { tick, validity, .. } = *self;
        let (mut renewed, mut failing) = (self.began, false);
        loop {
            let sent = Instant::now();
            let beat = sqlx::query_file_scalar!("sql/heartbeat.sql", self.worker, validity.as_secs_f64());
            // A timeout alone would never fire on a socket that refuses at once.
            if sent >= renewed + validity {
                return RAN_OUT;
            }
            match timeout_at(renewed + validity, beat.fetch_optional(&self.db)).await {
                Err(_) => return RAN_OUT,
                Ok(Ok(None)) => return "the fleet took this worker for dead",
                Ok(Ok(Some(cancelled))) => {
                    if std::mem::take(&mut failing) {
                        tracing::info!("the database is back");
                    }
                    let _ =
                        beats.send(Ok(Beat { cancelled, is_late: renewed.elapsed() > tick * 5 / 2 })).await;
                    renewed = sent;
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

    /// Beats until the receiver is dropped, or until it has sent the cause for which the leases are lost.
    fn start(self) -> std::io::Result<mpsc::Receiver<Result<Beat, &'static str>>> {
        let (beats, heard) = mpsc::channel(MAX_UNHEARD);
        let live = async move {
            tokio::select! {
                cause = self.beat(&beats) => drop(beats.send(Err(cause)).await),
                () = beats.closed() => {}
            }
        };
        let run = || {
            tokio::runtime::Builder::new_current_thread()
                .enable_all()
                .build()
                .map(|runtime| runtime.block_on(live))
        };
        std::thread::Builder::new().name("heartbeat".into()).spawn(run).map(|_| heard)
    }
}

impl WorkerSession<'_> {
    /// Returns, with the cause, when the leases can no longer be trusted.
    pub(super) async fn keep_leases(&self) -> &'static str {
        let (tick, validity) = (self.worker.options.tick(), self.worker.options.validity());
        // One connection that swallows packets must leave time to try another.
        let db = self.db().apart((validity / 2).min(Duration::from_secs(5)));
        let mut heard = Heart { db, worker: self.id, tick, validity, began: self.began }.start().ok();
        while let Some(beats) = &mut heard
            && let Some(beat) = beats.recv().await
        {
            let Beat { cancelled, is_late } = match beat {
                Ok(beat) => beat,
                Err(cause) => return cause,
            };
            self.outage.fetch_or(is_late, Ordering::Relaxed);
            let held = self.held();
            cancelled.into_iter().filter_map(|job| held.get(&job.into())).for_each(|held| held.task.abort());
            self.beat.notify_one();
        }
        tokio::time::sleep(tick).await;
        "the system gave the heartbeat no thread"
    }

    pub(super) async fn maintain(&self) {
        let mut told = None;
        loop {
            self.beat.notified().await;
            self.tell_of_obstacle(&mut told).await;
            let outage = self.outage.swap(false, Ordering::Relaxed);
            match self.maintain_once(outage).await {
                Ok(0) => {}
                Ok(_) => self.wake.notify_one(),
                Err(error) if is_outage(&error) => self.outage.store(true, Ordering::Relaxed),
                Err(error) => tracing::error!(%error, "queue upkeep failed"),
            }
        }
    }

    /// Keeps the kinds under which this worker is listed true. `told` is the obstacle that is stored.
    async fn tell_of_obstacle(&self, told: &mut Option<String>) {
        let (mut kinds, mut obstacle) = (Vec::new(), None);
        for entry in &self.worker.registry.entries {
            match entry.obstacle() {
                Some(reason) => obstacle = Some(reason),
                None => kinds.push(entry.kind),
            }
        }
        let tell = sqlx::query!(
            "UPDATE pitcrew.workers SET kinds = $2, obstacle = $3 WHERE id = $1",
            self.id,
            kinds as _,
            obstacle
        );
        if obstacle != *told && tell.execute(self.db()).await.is_ok() {
            *told = obstacle;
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
