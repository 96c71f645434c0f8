//! Adding jobs, and telling the workers.

use std::{num::NonZeroU16, time::Duration};

use chrono::{DateTime, Utc};
use sqlx::{Error, PgExecutor};
use tokio::sync::mpsc;

use crate::{CHANNEL, Db, JobId, Task, column};

/// The shortest time between two notifications.
const SHORTEST_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Priority {
    High = 1,
    Normal = 2,
    Low = 3,
}

/// A job that is about to be added to the queue.
#[derive(Clone, Debug)]
pub struct NewJob {
    pub kind: &'static str,
    /// The job's payload, as JSON.
    pub payload: String,
    pub priority: Priority,
    /// The earliest time at which the job may run. `None` is now.
    pub run_at: Option<DateTime<Utc>>,
    /// Failures in a row after which the job is dead.
    pub max_failures: i16,
    /// A key, and how many jobs with that key may run at once across the fleet.
    pub concurrency: Option<(String, NonZeroU16)>,
    /// The job is not added while an unfinished one of its kind has this key.
    pub unique_key: Option<String>,
}

impl NewJob {
    pub fn of<T: Task>(task: &T) -> Self {
        Self {
            kind: T::KIND,
            payload: serde_json::to_string(task).expect("a task is plain data"),
            priority: Priority::Normal,
            run_at: None,
            max_failures: T::MAX_FAILURES,
            concurrency: None,
            unique_key: None,
        }
    }

    pub fn key(&self) -> Option<&str> {
        self.concurrency.as_ref().map(|(key, _)| key.as_str())
    }

    pub fn key_limit(&self) -> Option<i32> {
        self.concurrency.as_ref().map(|(_, limit)| limit.get().into())
    }
}

/// Adds a job, in the caller's transaction if `db` is one. `None` means that its unique key was taken.
/// After the commit, [`Waker::wake`] spares it the wait for the next poll.
pub async fn enqueue(db: impl PgExecutor<'_>, job: &NewJob) -> Result<Option<JobId>, Error> {
    sqlx::query_scalar!(
        r#"SELECT pitcrew.enqueue($1, $2::text::jsonb, $3, $4, $5, $6, $7, $8) AS "id: JobId""#,
        job.kind,
        job.payload,
        job.priority as i16,
        job.run_at,
        job.max_failures,
        job.key(),
        job.key_limit(),
        job.unique_key,
    )
    .fetch_one(db)
    .await
}

/// Adds many jobs in one statement, and returns how many were new.
pub async fn enqueue_many(db: impl PgExecutor<'_>, jobs: &[NewJob]) -> Result<u64, Error> {
    let added = sqlx::query_file!(
        "sql/enqueue_many.sql",
        column(jobs, |job| job.kind) as _,
        column(jobs, |job| job.payload.as_str()) as _,
        column(jobs, |job| job.priority as i16) as _,
        column(jobs, |job| job.run_at) as _,
        column(jobs, |job| job.max_failures) as _,
        column(jobs, NewJob::key) as _,
        column(jobs, NewJob::key_limit) as _,
        column(jobs, |job| job.unique_key.as_deref()) as _,
    );
    Ok(added.execute(db).await?.rows_affected())
}

/// Tells the fleet that jobs were committed. A `NOTIFY` inside each transaction would make their
/// commits queue for one lock, so it is sent afterwards, and a burst shares one.
#[derive(Clone, Debug)]
pub struct Waker(mpsc::Sender<()>);

impl Waker {
    pub fn new(db: Db) -> Self {
        let (sender, mut wanted) = mpsc::channel(1);
        tokio::spawn(async move {
            let mut pause = SHORTEST_PAUSE;
            while wanted.recv().await.is_some() {
                // Polling covers a notification that is lost.
                if let Err(error) = sqlx::query!("SELECT FROM pg_notify($1, '')", CHANNEL).execute(&db).await
                {
                    tracing::debug!(%error, "could not notify the workers");
                }
                tokio::time::sleep(pause).await;
                // In a flood the workers are awake anyway.
                pause = if wanted.is_empty() { SHORTEST_PAUSE } else { LONGEST_PAUSE.min(pause * 2) };
            }
        });
        Self(sender)
    }

    pub fn wake(&self) {
        // A full channel means that a notification is already on its way.
        let _ = self.0.try_send(());
    }
}
