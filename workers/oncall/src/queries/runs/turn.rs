//! What the job of a run's turn reads and writes.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use pitcrew_queue::{Db, JobId, Lease, retry_on_outage};
use pitcrew_runtime::StepKey;
use pitcrew_store::RunId;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sqlx::types::Json;

use super::{Cause, Origin};

#[derive(Deserialize)]
pub struct Assignment {
    pub run_id: RunId,
    pub session_key: String,
    pub origin: Origin,
    pub title: String,
    pub cause: Cause,
    pub message: String,
    pub timeout_seconds: Option<u32>,
    pub refusal: Option<String>,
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
                   SELECT run_id, session_key, origin, title, cause, message, timeout_seconds, refusal,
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

/// A report, or with `error` the lack of one. Its text is redacted.
#[derive(Default, Serialize)]
pub struct TurnResult {
    pub error: Option<String>,
    pub over_budget: bool,
    pub text: String,
    /// Notes are not appended to it, since a program reads it.
    pub is_json: bool,
    pub summary: String,
    pub model: Option<String>,
    pub verdict: Option<String>,
    pub evidence: Vec<String>,
    pub verified: Option<bool>,
    pub notes: Vec<String>,
    pub asks: bool,
    pub memory: Vec<String>,
    pub accepts_memory: bool,
    pub procedure: Vec<Value>,
    pub cooldown_keys: Vec<String>,
}

pub async fn end(db: &Db, Lease { job, token }: Lease, ending: &TurnResult) -> sqlx::Result<()> {
    retry_on_outage(|| {
        sqlx::query!(
            "SELECT FROM pitcrew.end_turn($1, $3) WHERE pitcrew.hold_lease($1, $2)",
            job.0,
            token,
            Json(ending) as _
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
    /// What became of its procedure.
    pub remedy: Option<String>,
}

/// The newest answers of other runs on the same alert.
pub async fn earlier_reports(db: &Db, run: RunId, limit: i64) -> sqlx::Result<Vec<EarlierReport>> {
    retry_on_outage(|| {
        sqlx::query_as!(
            EarlierReport,
            r#"SELECT r.answered_at AS "answered_at!", t.text AS "text!", r.ruling,
                      (SELECT concat_ws(', and ', state, outcome) FROM pitcrew.remediations WHERE run_id = r.id ORDER BY id DESC LIMIT 1) AS remedy
               FROM pitcrew.runs r JOIN pitcrew.run_turns t ON t.job_id = r.answer_turn
               WHERE r.subject = (SELECT subject FROM pitcrew.runs WHERE id = $1) AND r.id < $1
               ORDER BY r.id DESC LIMIT $2"#,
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
