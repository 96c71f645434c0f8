//! Where a job comes from, so that any process can place its work in one trace.

use chrono::{DateTime, Utc};
use pitcrew_queue::{Db, JobId, Lease};

use crate::RunId;

pub struct Lineage {
    pub kind: String,
    /// The job's concurrency key, such as its repository.
    pub key: Option<String>,
    pub attempt: i32,
    pub worker: Option<String>,
    pub created_at: DateTime<Utc>,
    pub run_at: DateTime<Utc>,
    pub started_at: Option<DateTime<Utc>>,
    /// Whether the job is running for the first time.
    pub is_first: bool,
    /// The run of which it is a turn.
    pub run: Option<RunId>,
    /// The job that it follows from.
    pub parent: Option<JobId>,
    /// The first job of that line, which may be this one.
    pub root: JobId,
    pub root_created_at: DateTime<Utc>,
}

/// An attempt whose worker vanished, and so could not report it.
pub struct LostAttempt {
    pub lease: i64,
    pub attempt: i32,
    pub worker: Option<String>,
    pub began_at: DateTime<Utc>,
    pub noticed_at: DateTime<Utc>,
}

pub async fn of(db: &Db, job: JobId) -> sqlx::Result<Option<Lineage>> {
    sqlx::query_file_as!(Lineage, "sql/lineage.sql", job.0).fetch_optional(db).await
}

pub async fn lost_before(db: &Db, Lease { job, token }: Lease) -> sqlx::Result<Option<LostAttempt>> {
    sqlx::query_file_as!(LostAttempt, "sql/lost_attempt.sql", job.0, token).fetch_optional(db).await
}
