//! What is sent out about a run, and whether it arrived.

use chrono::{DateTime, Utc};
use pitcrew_queue::{Db, JobId, Lease, retry_on_outage};
use pitcrew_store::RunId;

pub struct Report {
    pub key: String,
    pub run_id: RunId,
    pub turn_id: Option<JobId>,
    pub status: String,
    /// The text to send, or `None` when it is the report of a turn.
    pub text: Option<String>,
    pub thread_root: Option<String>,
    pub is_quiet: bool,
    pub created_at: DateTime<Utc>,
}

/// Returns what a job is to send, or `None` if retention has taken its run.
pub async fn get(db: &Db, job: JobId) -> sqlx::Result<Option<Report>> {
    retry_on_outage(|| {
        sqlx::query_as!(
            Report,
            r#"SELECT key, run_id, turn_id AS "turn_id: JobId", status, text, thread_root, is_quiet, created_at
               FROM pitcrew.reports WHERE job_id = $1"#,
            job.0
        )
        .fetch_optional(db)
    })
    .await
}

/// Lists a run's reports, oldest first.
pub async fn of_run(db: &Db, run: RunId) -> sqlx::Result<Vec<Report>> {
    sqlx::query_as!(
        Report,
        r#"SELECT key, run_id, turn_id AS "turn_id: JobId", status, text, thread_root, is_quiet, created_at
           FROM pitcrew.reports WHERE run_id = $1 ORDER BY job_id"#,
        run.0
    )
    .fetch_all(db)
    .await
}

/// Tells a run's thread that a request was refused, once for each key.
pub async fn decline(
    db: &Db,
    run: RunId,
    key: &str,
    text: &str,
    thread_root: Option<&str>,
) -> sqlx::Result<()> {
    sqlx::query!(
        "SELECT FROM pitcrew.send_report($1, format('declined:%s:%s', $1::bigint, md5($2)), NULL, 'declined', $3, $4)",
        run.0,
        key,
        text,
        thread_root,
    )
    .execute(db)
    .await
    .map(drop)
}

/// The channels that took it, or why one did not.
pub async fn note(db: &Db, Lease { job, token }: Lease, result: Result<&[&str], &str>) -> sqlx::Result<()> {
    retry_on_outage(|| {
        sqlx::query!(
            "UPDATE pitcrew.reports SET channels = $3, error = $4, delivered_at = CASE WHEN $4::text IS NULL THEN now() END
             WHERE job_id = $1 AND pitcrew.hold_lease($1, $2)",
            job.0,
            token,
            result.ok() as _,
            result.err(),
        )
        .execute(db)
    })
    .await
    .map(drop)
}

/// Whether one of the newest reports went anywhere, within the last day.
pub async fn had_an_address_lately(db: &Db) -> sqlx::Result<bool> {
    retry_on_outage(|| {
        sqlx::query_scalar!(
            r#"SELECT EXISTS (
                   SELECT FROM (SELECT channels, delivered_at FROM pitcrew.reports ORDER BY job_id DESC LIMIT 1000) newest
                   WHERE channels <> '{}' AND delivered_at > now() - interval '1 day') AS "had!""#
        )
        .fetch_one(db)
    })
    .await
}
