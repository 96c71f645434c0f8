//! What the job of a run's turn reads and writes.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use pitcrew_queue::{Db, JobId, Lease, retry_on_outage};
use pitcrew_runtime::StepKey;
use pitcrew_store::RunId;
use serde::Deserialize;
use sqlx::types::Json;

use super::{Cause, Origin};
use crate::rules::Subject;

#[derive(Deserialize)]
pub struct Assignment {
    pub run_id: RunId,
    pub origin: Origin,
    pub subjects: Vec<Subject>,
    pub cause: Cause,
    pub message: String,
    pub timeout_seconds: Option<u32>,
    pub refusal: Option<String>,
    /// Whether it has finished a step.
    pub has_begun: bool,
    pub is_over: bool,
    pub is_newest: bool,
    /// Whether the turn ended because its job died or was cancelled, which means that the job has been
    /// retried.
    pub ended_with_its_job: bool,
}

/// Returns the turn that a job is to work on, or `None` if retention has taken its run.
pub async fn assignment(db: &Db, job: JobId) -> sqlx::Result<Option<Assignment>> {
    let row = retry_on_outage(|| {
        sqlx::query_scalar!(
            r#"SELECT to_jsonb(it) AS "row!: Json<Assignment>" FROM (
                   SELECT run_id, origin, subjects, cause, message, timeout_seconds, refusal,
                          EXISTS (SELECT FROM pitcrew.job_steps WHERE job_id = $1) AS has_begun,
                          finished_at IS NOT NULL AS is_over, last_turn = job_id AS is_newest, ended_with_its_job
                   FROM pitcrew.run_turns JOIN pitcrew.runs ON id = run_id WHERE job_id = $1) it"#,
            job.0
        )
        .fetch_optional(db)
    });
    Ok(row.await?.map(|row| row.0))
}

/// Returns the key and JSON of each of a job's steps.
pub async fn steps(db: &Db, job: JobId) -> sqlx::Result<BTreeMap<StepKey, String>> {
    let rows = retry_on_outage(|| {
        sqlx::query!("SELECT name, result FROM pitcrew.job_steps WHERE job_id = $1", job.0).fetch_all(db)
    });
    Ok(rows.await?.into_iter().map(|row| (row.name.as_str().into(), row.result)).collect())
}

/// Records why a turn cannot go on for now. It is shown until the turn finishes another step.
pub async fn note_wait(db: &Db, Lease { job, token }: Lease, reason: &str) -> sqlx::Result<()> {
    retry_on_outage(|| {
        sqlx::query!(
            "UPDATE pitcrew.run_turns SET waits_for = $3, waits_since = now() WHERE job_id = $1 AND pitcrew.hold_lease($1, $2)",
            job.0,
            token,
            reason,
        )
        .execute(db)
    })
    .await
    .map(drop)
}

pub async fn note_gap(
    db: &Db,
    Lease { job, token }: Lease,
    [kind, name, answers]: [&str; 3],
) -> sqlx::Result<()> {
    retry_on_outage(|| {
        sqlx::query!(
            "INSERT INTO pitcrew.gaps AS g SELECT run_id, $3, left($4, 300), left($5, 1000)
             FROM pitcrew.run_turns WHERE job_id = $1 AND pitcrew.hold_lease($1, $2)
             ON CONFLICT (run_id, kind, name) DO UPDATE SET answers = excluded.answers WHERE excluded.answers <> ''",
            job.0,
            token,
            kind,
            name,
            answers,
        )
        .execute(db)
    })
    .await
    .map(drop)
}

pub struct EarlierReport {
    pub answered_at: DateTime<Utc>,
    pub text: String,
    pub ruling: Option<String>,
    pub run_id: RunId,
}

/// The newest answers of other runs on the same alert.
pub async fn earlier_reports(db: &Db, run: RunId, limit: i64) -> sqlx::Result<Vec<EarlierReport>> {
    retry_on_outage(|| {
        sqlx::query_as!(
            EarlierReport,
            r#"SELECT r.answered_at AS "answered_at!", t.text AS "text!", r.ruling, r.id AS run_id
               FROM pitcrew.runs r JOIN pitcrew.run_turns t ON t.job_id = r.answer_turn
               WHERE r.topics && (SELECT topics FROM pitcrew.runs WHERE id = $1) AND r.id + 0 < $1 AND r.answered_at IS NOT NULL
               ORDER BY r.id + 0 DESC LIMIT $2"#,
            run.0,
            limit,
        )
        .fetch_all(db)
    })
    .await
}

/// A line on each of the newest repairs, with what became of its fix, in repositories whose name holds `repo`.
pub async fn recent_changes(db: &Db, hours: i32, repo: &str) -> sqlx::Result<Vec<String>> {
    retry_on_outage(|| {
        sqlx::query_scalar!(
            r#"SELECT concat_ws(' | ', to_char(finished_at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"Z"'),
                          provider || ':' || repo, 'branch ' || branch, 'commit ' || left(sha, 12), outcome, left(reason, 300),
                          left(summary, 500)) AS "line!"
               FROM pitcrew.repairs
               WHERE outcome <> 'skipped' AND finished_at > now() - make_interval(hours => $1) AND strpos(lower(repo), lower($2)) > 0
               ORDER BY id DESC LIMIT 50"#,
            hours,
            repo,
        )
        .fetch_all(db)
    })
    .await
}
