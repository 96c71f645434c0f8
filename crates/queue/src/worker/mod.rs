//! A worker: it signs on, works until it is stopped or loses its leases, and signs off.

mod claim;
mod cursors;
mod heartbeat;
mod listen;
mod settle;

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, AtomicUsize},
    },
    time::Duration,
};

use tokio::{
    sync::{Notify, Semaphore, mpsc},
    task::AbortHandle,
    time::{Instant, timeout},
};
use tokio_util::sync::CancellationToken;

use self::cursors::Cursors;
use crate::{Db, JobId, Lease, Registry, Watch, job::WorkerShared, retry_on_outage, watch::Watcher};

/// How long a stopping worker tries to reach the database before it leaves its leases to expire.
const FAREWELL: Duration = Duration::from_secs(5);

/// The settings of a [`Worker`].
#[derive(Clone, Debug)]
pub struct WorkerOptions {
    pub name: String,
    pub version: String,
    /// The version of the schema that the binary was built for. The database refuses any other than its own.
    pub schema_version: i64,
    /// The most jobs that run at once.
    pub slots: u16,
    /// The longest that a job stays with a worker that has gone silent.
    pub lease: Duration,
    /// How long running steps get to finish at shutdown.
    pub grace: Duration,
}

impl WorkerOptions {
    /// The pace of heartbeats and upkeep.
    fn tick(&self) -> Duration {
        (self.lease / 8).min(Duration::from_secs(1))
    }

    /// What one heartbeat buys: the lease, less the time that a rescue takes to notice and hand over.
    fn validity(&self) -> Duration {
        self.lease - self.tick() * 2
    }
}

/// A worker, which claims jobs and runs them under leases.
pub struct Worker {
    db: Db,
    registry: Registry,
    options: WorkerOptions,
    clean: Box<dyn Fn(&str) -> String + Send + Sync>,
    watcher: Option<Watcher>,
    posture: Option<String>,
}

impl Worker {
    pub fn new(db: Db, registry: Registry, options: WorkerOptions) -> Self {
        Self { db, registry, options, clean: Box::new(str::to_owned), watcher: None, posture: None }
    }

    /// Shown in `ops.workers`, where a replica that is set up differently stands out.
    pub fn with_posture(self, posture: String) -> Self {
        Self { posture: Some(posture), ..self }
    }

    /// Passes every reason through `clean` before it is stored or logged.
    pub fn cleaning(self, clean: impl Fn(&str) -> String + Send + Sync + 'static) -> Self {
        Self { clean: Box::new(clean), ..self }
    }

    /// Gives each attempt a watch.
    pub fn watched_by(self, watcher: impl Fn(Lease) -> Arc<dyn Watch> + Send + Sync + 'static) -> Self {
        Self { watcher: Some(Box::new(watcher)), ..self }
    }

    /// Works until `stop`, then lets steps finish for the grace period and hands the rest back.
    pub async fn run(self, stop: CancellationToken) -> Result<(), sqlx::Error> {
        let host = Arc::new(WorkerShared {
            db: self.db.clone(),
            name: self.options.name.clone(),
            draining: stop.clone(),
            narrator: self.registry.narrator.clone(),
        });
        // Only a session that lost its leases is followed by another.
        let mut outage = false;
        while let Some(id) = stop.run_until_cancelled(retry_on_outage(|| self.sign_on())).await.transpose()? {
            tracing::info!(worker = self.options.name, slots = self.options.slots, "worker ready");
            WorkerSession::new(&self, id, Arc::clone(&host), outage).work(&stop).await;
            outage = true;
            let out_of_time = async {
                stop.cancelled().await;
                tokio::time::sleep(FAREWELL).await;
            };
            tokio::select! {
                result = retry_on_outage(|| self.sign_off(id)) => result?,
                () = out_of_time => tracing::warn!("the database is away: jobs go back when their leases end"),
            }
            if stop.is_cancelled() {
                break;
            }
        }
        Ok(())
    }

    fn all_slots(&self) -> u32 {
        u32::from(self.options.slots) + u32::from(self.registry.has_spare_slot())
    }

    async fn sign_on(&self) -> Result<i64, sqlx::Error> {
        let options = &self.options;
        sqlx::query_scalar!(
            "INSERT INTO pitcrew.workers (name, version, kinds, slots, lease, expires_at, posture, schema_version)
             VALUES ($1, $2, $3, $4, make_interval(secs => $5), now() + make_interval(secs => $6), $7, $8)
             RETURNING id",
            options.name,
            options.version,
            self.registry.kinds() as _,
            i32::from(options.slots),
            options.lease.as_secs_f64(),
            options.validity().as_secs_f64(),
            self.posture,
            options.schema_version,
        )
        .fetch_one(&self.db)
        .await
    }

    async fn sign_off(&self, id: i64) -> Result<(), sqlx::Error> {
        let reason = format!("worker {} handed it back", self.options.name);
        sqlx::query!(
            "SELECT FROM pitcrew.dismiss($1, 'snooze', $2), pg_notify($3, '')",
            id,
            reason,
            crate::CHANNEL
        )
        .execute(&self.db)
        .await
        .map(drop)
    }
}

/// A job that this worker has started and not yet settled.
struct HeldJob {
    token: i64,
    /// The index of its kind in the registry.
    entry: usize,
    suspect: bool,
    task: AbortHandle,
}

/// One registration in `pitcrew.workers`. All its leases end together.
struct WorkerSession<'a> {
    worker: &'a Worker,
    id: i64,
    host: Arc<WorkerShared>,
    began: Instant,
    slots: Semaphore,
    held: Mutex<HashMap<JobId, HeldJob>>,
    cursors: Mutex<Cursors>,
    /// The most jobs that the next claim takes.
    batch: AtomicUsize,
    /// Signals that there may be a job to claim.
    wake: Notify,
    /// A claim came back short, so a cursor may have passed a job.
    rescan: Notify,
    /// A heartbeat got through; upkeep follows it, so a worker never judges others across its own outage.
    beat: Notify,
    /// Whether this worker has been without the database, and has not yet excused the others for it.
    outage: AtomicBool,
}

impl<'a> WorkerSession<'a> {
    fn new(worker: &'a Worker, id: i64, host: Arc<WorkerShared>, outage: bool) -> Self {
        Self {
            worker,
            id,
            host,
            began: Instant::now(),
            slots: Semaphore::new(worker.all_slots() as usize),
            held: Mutex::default(),
            cursors: Mutex::new(Cursors::new(&worker.registry.kinds())),
            batch: claim::MAX_BATCH.into(),
            wake: Notify::new(),
            rescan: Notify::new(),
            beat: Notify::new(),
            outage: outage.into(),
        }
    }

    async fn work(&self, stop: &CancellationToken) {
        let (ended, endings) = mpsc::unbounded_channel();
        let claim_then_drain = async {
            self.claim_until(stop, &ended).await;
            let all = self.worker.all_slots();
            if timeout(self.worker.options.grace, self.slots.acquire_many(all)).await.is_err() {
                self.abort_all();
                let _ = timeout(FAREWELL, self.slots.acquire_many(all)).await;
            }
        };
        tokio::select! {
            () = claim_then_drain => {}
            cause = self.keep_leases() => tracing::warn!(jobs = self.held().len(), "{cause}: stopping this worker's jobs"),
            () = self.settle(endings) => {}
            () = self.maintain() => {}
            () = self.rescan() => {}
            () = self.listen() => {}
        }
    }

    fn db(&self) -> &Db {
        &self.worker.db
    }

    fn held(&self) -> MutexGuard<'_, HashMap<JobId, HeldJob>> {
        self.held.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn cursors(&self) -> MutexGuard<'_, Cursors> {
        self.cursors.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn abort_all(&self) {
        self.held().values().for_each(|held| held.task.abort());
    }
}

impl Drop for WorkerSession<'_> {
    fn drop(&mut self) {
        self.abort_all();
    }
}
