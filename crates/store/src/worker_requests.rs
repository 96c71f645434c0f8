//! Jobs that a route asks for, and whose one step is its answer.

use std::time::Duration;

use pitcrew_queue::{Db, JobId, NewJob, enqueue};

pub async fn has_worker(db: &Db, kind: &str) -> sqlx::Result<bool> {
    sqlx::query_scalar!(
        r#"SELECT EXISTS (SELECT FROM pitcrew.workers w WHERE $1 = ANY (kinds) AND NOT pitcrew.is_gone(w)) AS "has!""#,
        kind
    )
    .fetch_one(db)
    .await
}

/// History has no index by kind, so only its newest rows are looked at.
pub async fn recent_answer(db: &Db, kind: &str, step: &str, age: Duration) -> sqlx::Result<Option<String>> {
    sqlx::query_scalar!(
        "SELECT s.result
         FROM (SELECT id, kind FROM pitcrew.finished_jobs ORDER BY id DESC LIMIT 2000) j
         JOIN pitcrew.job_steps s ON s.job_id = j.id AND s.name = $2
         WHERE j.kind = $1 AND s.finished_at > now() - make_interval(secs => $3)
         ORDER BY j.id DESC LIMIT 1",
        kind,
        step,
        age.as_secs_f64(),
    )
    .fetch_optional(db)
    .await
}

/// The id of this job, or of the unfinished one that has its unique key.
pub async fn join_or_start(db: &Db, job: &NewJob) -> sqlx::Result<JobId> {
    loop {
        if let Some(id) = enqueue(db, job).await? {
            return Ok(id);
        }
        let holder = sqlx::query_scalar!(
            r#"SELECT job_id AS "id: JobId" FROM pitcrew.unique_keys WHERE kind = $1 AND unique_key = $2"#,
            job.kind,
            job.unique_key,
        );
        if let Some(id) = holder.fetch_optional(db).await? {
            return Ok(id);
        }
    }
}

/// The step's result, or why the job ended without it. `None` until then.
pub async fn outcome(db: &Db, job: JobId, step: &str) -> sqlx::Result<Option<Result<String, String>>> {
    let row = sqlx::query!(
        "SELECT (SELECT result FROM pitcrew.job_steps WHERE job_id = $1 AND name = $2) AS answer,
                (SELECT concat_ws(': ', state, last_error) FROM pitcrew.finished_jobs WHERE id = $1) AS ending",
        job.0,
        step,
    );
    let row = row.fetch_one(db).await?;
    Ok(row.answer.map(Ok).or(row.ending.map(Err)))
}

/// Why no worker would start a job of this kind, if it is paused.
pub async fn pause(db: &Db, kind: &str) -> sqlx::Result<Option<String>> {
    let is_paused = crate::ops::paused_kinds(db).await?.iter().any(|it| it == kind);
    Ok(is_paused.then(|| format!("{kind} jobs are paused. Run `pitcrew jobs resume {kind}`")))
}
