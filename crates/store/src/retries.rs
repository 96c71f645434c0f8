//! Whether it would do anything to retry a job, or to replay a delivery.

use pitcrew_queue::{Db, JobId};

/// What has happened to a job's work, apart from the job.
pub struct JobSequel {
    pub job_id: JobId,
    /// The later repair that answers for a repair's branch.
    pub successor_id: Option<JobId>,
    /// Whether the work is over or another job has it, so that a retry would be refused or would end at once.
    pub is_settled: bool,
}

pub async fn sequels(db: &Db, jobs: &[JobId]) -> sqlx::Result<Vec<JobSequel>> {
    sqlx::query_as!(
        JobSequel,
        r#"SELECT j.id AS "job_id!: JobId",
                  (SELECT pitcrew.successor_of(r) FROM pitcrew.repairs r WHERE r.id = j.id) AS "successor_id: JobId",
                  EXISTS (SELECT FROM pitcrew.repairs WHERE id = j.id AND outcome IS NOT NULL OFFSET 0)
                  OR EXISTS (SELECT FROM pitcrew.remediations WHERE job_id = j.id AND state <> 'running' OFFSET 0)
                  OR EXISTS (SELECT FROM pitcrew.run_turns t JOIN pitcrew.runs r ON r.id = t.run_id
                             WHERE t.job_id = j.id AND t.finished_at IS NOT NULL AND r.last_turn <> t.job_id OFFSET 0)
                  OR EXISTS (SELECT FROM pitcrew.finished_jobs f JOIN pitcrew.unique_keys USING (kind, unique_key)
                             WHERE f.id = j.id OFFSET 0) AS "is_settled!"
           FROM unnest($1::bigint[]) j (id)"#,
        jobs as _
    )
    .fetch_all(db)
    .await
}

/// Picks the deliveries whose replay would start a repair: those of a failure whose repair can be asked for again,
/// and those of a repository that was not served, unless a replay has been taken since.
pub async fn replayable(db: &Db, deliveries: &[i64]) -> sqlx::Result<Vec<i64>> {
    sqlx::query_scalar!(
        "SELECT d.id FROM pitcrew.deliveries d LEFT JOIN pitcrew.repairs r ON r.id = d.repair_id
         WHERE d.id = ANY ($1) AND CASE
             WHEN d.reason = 'repo_not_configured' THEN NOT EXISTS (
                 SELECT FROM pitcrew.deliveries replay
                 WHERE replay.delivery_id > 'replay-' || d.id || '-' AND replay.delivery_id < 'replay-' || d.id || '.'
                   AND replay.state <> 'ignored')
             ELSE d.reason IN ('repair_started', 'repair_already_in_progress', 'failure_already_handled')
                  AND (r.outcome = 'observed' OR (r.outcome = 'skipped' AND r.skip_kind <> 'moot'))
                  AND pitcrew.successor_of(r) IS NULL
         END",
        deliveries
    )
    .fetch_all(db)
    .await
}
