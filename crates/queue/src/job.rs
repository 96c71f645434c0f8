//! A running job as its handler sees it: the lease, durable steps, and the ways to stop.

use std::{
    collections::HashSet,
    fmt::Display,
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicI32, Ordering},
    },
    time::{Duration, Instant, SystemTime},
};

use chrono::{DateTime, Utc};
use futures_util::TryFutureExt;
use serde::{Serialize, de::DeserializeOwned};
use sqlx::types::Json;
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

use crate::{
    Db, Event, JobId, Narration, Step, Watch, column, halt::Halt, is_lease_lost, lease::Lease,
    retry_on_outage, time_covered::time_covered, watch::Narrator,
};

/// What a step did, as the audit chain records it. Its text must be redacted, and hold no NUL.
#[derive(Debug, Serialize)]
pub struct AuditFact {
    pub kind: &'static str,
    pub action: String,
    pub outcome: &'static str,
    pub detail: String,
}

/// What all jobs of one worker share.
pub(crate) struct WorkerShared {
    pub db: Db,
    pub name: String,
    pub draining: CancellationToken,
    pub narrator: Option<Narrator>,
}

/// What earlier attempts of a job have stored.
struct Journal {
    /// Steps that earlier attempts finished and this one has not yet replayed.
    finished: Mutex<HashSet<String>>,
    worked: Duration,
}

/// One attempt of a job, as its handler sees it.
pub struct Job {
    pub lease: Lease,
    /// The attempt's number, from 1. Snoozes do not count.
    pub attempt: i32,
    pub created_at: DateTime<Utc>,
    host: Arc<WorkerShared>,
    journal: OnceCell<Journal>,
    /// Numbers the statements that add events, so that a repeated one is known.
    event_seq: AtomicI32,
    watch: Option<Arc<dyn Watch>>,
}

impl Job {
    pub(crate) fn new(
        lease: Lease,
        attempt: i32,
        created_at: DateTime<Utc>,
        host: Arc<WorkerShared>,
        watch: Option<Arc<dyn Watch>>,
    ) -> Self {
        Self {
            lease,
            attempt,
            created_at,
            host,
            journal: OnceCell::new(),
            event_seq: AtomicI32::new(0),
            watch,
        }
    }

    pub fn id(&self) -> JobId {
        self.lease.job
    }

    pub fn db(&self) -> &Db {
        &self.host.db
    }

    /// Runs `work` and stores its result, or returns the stored result if an earlier attempt finished
    /// this step. A crash between the two repeats `work`, so an outside effect must look before it acts.
    pub async fn step<T, E>(
        &self,
        name: impl Display,
        work: impl Future<Output = Result<T, E>>,
    ) -> Result<T, E>
    where
        T: Serialize + DeserializeOwned,
        E: From<Halt>,
    {
        self.audited_step(name, work.map_ok(|value| (value, Vec::new()))).await
    }

    /// A [`Job::step`] whose work also returns facts for the audit chain. They are stored with its result.
    pub async fn audited_step<T, E>(
        &self,
        name: impl Display,
        work: impl Future<Output = Result<(T, Vec<AuditFact>), E>>,
    ) -> Result<T, E>
    where
        T: Serialize + DeserializeOwned,
        E: From<Halt>,
    {
        let name = &name.to_string();
        if let Some(stored) = self.replay(name).await? {
            return Ok(stored);
        }
        if self.host.draining.is_cancelled() {
            return Err(Halt::Snooze(Duration::ZERO, format!("worker {} shut down", self.host.name)).into());
        }
        let (started, began) = (Instant::now(), SystemTime::now());
        let report = |narration: Option<&Narration>| {
            self.watch.iter().for_each(|watch| watch.step(name, began, narration));
        };
        let (value, facts) = work.await.inspect_err(|_| report(None))?;
        let result = serde_json::to_string(&value)
            .map_err(|error| Halt::Fail(format!("step {name} cannot be stored: {error}")))?;
        let took_ms = i64::try_from(started.elapsed().as_millis()).unwrap_or(i64::MAX);
        let saved = self.save(name, &result, took_ms, &facts).await;
        report(saved.as_ref().ok());
        saved.map_err(Halt::from)?;
        tracing::info!(job = self.id().0, step = name, took_ms, "step finished");
        Ok(value)
    }

    async fn save(
        &self,
        name: &str,
        result: &str,
        took_ms: i64,
        facts: &[AuditFact],
    ) -> sqlx::Result<Narration> {
        let narration = self
            .host
            .narrator
            .as_ref()
            .map(|narrate| narrate(Step { name, result, took_ms }))
            .unwrap_or_default();
        let (Lease { job, token }, seq) = (self.lease, self.event_seq.fetch_add(1, Ordering::Relaxed));
        let (kinds, data) =
            (column(&narration.events, |it| it.kind), column(&narration.events, |it| it.data.to_string()));
        retry_on_outage(|| {
            sqlx::query_file!(
                "sql/save_step.sql",
                job.0,
                token,
                name,
                self.host.name,
                took_ms,
                result,
                narration.failed,
                seq,
                &kinds as _,
                &data,
                (!facts.is_empty()).then_some(Json(facts)) as _,
            )
            .execute(self.db())
        })
        .await?;
        Ok(narration)
    }

    /// Wipes the job's record of failures and crashes, as a step does. It is for a long job that keeps its own
    /// place. Call it only after storing one of a finite number of parts, or the job could go on for ever.
    pub async fn note_progress(&self) -> Result<(), Halt> {
        let Lease { job, token } = self.lease;
        if self.attempt > 1 {
            retry_on_outage(|| {
                sqlx::query!(
                    "UPDATE pitcrew.running_jobs SET failures = 0, crashes = 0
                     WHERE id = $1 AND lease = $2 AND (failures > 0 OR crashes > 0)",
                    job.0,
                    token
                )
                .execute(self.db())
            })
            .await?;
        }
        Ok(())
    }

    /// Adds an event from within a step. Without the lease it adds nothing, and the step's end says so.
    pub async fn emit(&self, event: Event) {
        let (Lease { job, token }, seq) = (self.lease, self.event_seq.fetch_add(1, Ordering::Relaxed));
        let data = event.data.to_string();
        let told = retry_on_outage(|| {
            sqlx::query!(
                "SELECT FROM pitcrew.emit_events($1, $2, $3, ARRAY[$4], ARRAY[$5])",
                job.0,
                token,
                seq,
                event.kind,
                data
            )
            .execute(self.db())
        });
        match told.await {
            Ok(_) => self.watch.iter().for_each(|watch| watch.emitted(&event)),
            Err(error) if is_lease_lost(&error) => {}
            Err(error) => tracing::warn!(job = job.0, %error, "could not store an event"),
        }
    }

    /// Gives telemetry a fact about a step that is under way. It leaves the deployment, so it is never content.
    pub fn label(&self, step: &str, key: &'static str, value: &str) {
        self.watch.iter().for_each(|watch| watch.label(step, key, value));
    }

    /// The time that earlier attempts spent in the steps that they finished. A step within another counts once.
    pub async fn worked_before(&self) -> Result<Duration, Halt> {
        Ok(self.journal().await?.worked)
    }

    /// Call just before an outside effect: the other side knows nothing of leases.
    pub async fn check_lease(&self) -> Result<(), Halt> {
        let Lease { job, token } = self.lease;
        loop {
            let asked = Instant::now();
            let left = retry_on_outage(|| {
                sqlx::query_scalar!("SELECT pitcrew.lease_left($1, $2)", job.0, token).fetch_one(self.db())
            });
            // An answer that waited while this process was frozen is no longer true.
            if left.await?.ok_or_else(Halt::lease_lost)? > asked.elapsed().as_secs_f64() {
                return Ok(());
            }
        }
    }

    async fn replay<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, Halt> {
        if !self.journal().await?.finished.lock().unwrap_or_else(PoisonError::into_inner).remove(name) {
            return Ok(None);
        }
        // One at a time: each may hold a whole patch.
        let stored = retry_on_outage(|| stored_step(self.db(), self.id(), name)).await?;
        stored.map(|result| serde_json::from_str(&result)).transpose().map_err(|error| {
            Halt::Retry(format!("step {name} was stored by another version and cannot be read: {error}"))
        })
    }

    async fn journal(&self) -> Result<&Journal, Halt> {
        let load = || async {
            let steps = retry_on_outage(|| {
                sqlx::query!(
                    "SELECT name, took_ms, finished_at FROM pitcrew.job_steps WHERE job_id = $1",
                    self.id().0
                )
                .fetch_all(self.db())
            })
            .await?;
            let worked = time_covered(steps.iter().map(|step| {
                let end = step.finished_at.timestamp_millis();
                end - step.took_ms..end
            }));
            let finished = Mutex::new(steps.into_iter().map(|step| step.name).collect());
            Ok(Journal { finished, worked })
        };
        self.journal.get_or_try_init(load).await
    }
}

/// What a job's step stored, for those who are not that job.
pub async fn stored_step(db: &Db, job: JobId, name: &str) -> sqlx::Result<Option<String>> {
    sqlx::query_scalar!("SELECT result FROM pitcrew.job_steps WHERE job_id = $1 AND name = $2", job.0, name)
        .fetch_optional(db)
        .await
}
