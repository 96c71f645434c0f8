//! A job's steps with their results, for display.

use chrono::{DateTime, Utc};
use pitcrew_queue::{Db, JobId};

pub struct Step {
    pub name: String,
    pub worker: String,
    pub finished_at: DateTime<Utc>,
    pub took_ms: i64,
    pub failed: bool,
    /// JSON, not redacted. `None` if it was left out for its size.
    pub result: Option<String>,
}

/// Lists a job's steps in order. Many may each hold the same large patch, so of the large ones only the last
/// 16 MiB are read.
pub async fn of_job(db: &Db, job: JobId) -> sqlx::Result<Vec<Step>> {
    sqlx::query_as!(
        Step,
        "SELECT name, worker, finished_at, took_ms, failed,
                CASE WHEN octet_length(result) <= 131072
                       OR sum(octet_length(result)) OVER (ORDER BY finished_at DESC) <= 16777216 THEN result END AS result
         FROM pitcrew.job_steps WHERE job_id = $1 ORDER BY finished_at LIMIT 2000",
        job.0
    )
    .fetch_all(db)
    .await
}
