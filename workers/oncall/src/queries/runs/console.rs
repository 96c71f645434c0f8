//! Runs as a person reads them in the console, and all that waits for a person's decision.

use chrono::{DateTime, Utc};
use pitcrew_queue::{Db, JobId};
use pitcrew_store::{
    RemediationId, RunId, board,
    lists::{Cursor, Page},
};
use serde_json::Value;

use crate::queries::{
    remediations,
    runs::{self, Cause, Run},
};

/// What a page shows of a turn.
pub struct Turn {
    pub job_id: JobId,
    pub cause: Cause,
    pub sender: Option<String>,
    pub message: String,
    pub state: runs::State,
    pub text: Option<String>,
    pub error: Option<String>,
    pub verified: Option<bool>,
    pub evidence: Vec<String>,
    /// What Pitcrew has to say of its report.
    pub notes: Vec<String>,
    /// Whether a model answered it.
    pub is_answered: bool,
    pub created_at: DateTime<Utc>,
}

/// A row of `ops.remediations`, with its run's title and summary.
pub struct Procedure {
    pub id: RemediationId,
    pub run_id: RunId,
    pub title: String,
    pub summary: Option<String>,
    /// Whether the run's report failed the evidence check.
    pub is_unverified: bool,
    pub state: remediations::State,
    pub reason: Option<String>,
    pub steps: Value,
    pub results: Value,
    pub approved_by: Option<String>,
    pub note: Option<String>,
    pub outcome: Option<remediations::Outcome>,
    pub outcome_reason: Option<String>,
    pub cooling_until: Option<DateTime<Utc>>,
    pub cooldown_override: Option<String>,
    /// The credentials that delivered its run's alerts.
    pub credentials: Vec<String>,
    pub expires_at: DateTime<Utc>,
}

pub struct Suggestion {
    pub id: i64,
    pub run_id: RunId,
    pub line: String,
    pub created_at: DateTime<Utc>,
}

/// Procedures and memory lines.
pub async fn count_waiting(db: &Db) -> sqlx::Result<i64> {
    sqlx::query_scalar!(
        r#"SELECT (SELECT count(*) FROM pitcrew.remediations WHERE state = 'proposed' AND denial IS NULL AND expires_at > now())
                + (SELECT count(*) FROM pitcrew.memory_suggestions WHERE state = 'open') AS "count!""#
    )
    .fetch_one(db)
    .await
}

/// Finds a run by its key, or else by its id or that of one of its turns.
pub async fn run(db: &Db, name: &str) -> sqlx::Result<Option<Run>> {
    let id = sqlx::query_scalar!(
        "SELECT coalesce((SELECT id FROM pitcrew.runs WHERE session_key = $1), (SELECT run_id FROM pitcrew.run_turns WHERE job_id = $2))",
        name,
        name.parse::<i64>().ok(),
    );
    let Some(id) = id.fetch_one(db).await? else { return Ok(None) };
    runs::by_id(db, RunId(id)).await
}

/// Where a run stands on the board.
pub struct Standing {
    pub state: board::State,
    /// Why it stands there, where that is not its summary.
    pub reason: Option<String>,
    pub verified_by: Option<String>,
    /// The newest other runs of its piece of work.
    pub other_runs: Vec<i64>,
}

pub async fn standing(db: &Db, run: RunId) -> sqlx::Result<Standing> {
    sqlx::query_as!(
        Standing,
        r#"SELECT state AS "state!: board::State", verified_by,
                  (SELECT c.reason FROM pitcrew.runs WHERE id = $1 AND (card_reason IS NOT NULL OR status = 'running')) AS reason,
                  ARRAY(SELECT id FROM pitcrew.runs WHERE work_id = c.work_id AND id <> $1 ORDER BY id DESC LIMIT 20) AS "other_runs!"
           FROM pitcrew.run_cards c WHERE id = $1"#,
        run.0
    )
    .fetch_one(db)
    .await
}

/// Lists the runs that have a report and no ruling.
pub async fn unruled(db: &Db, cursor: Cursor) -> sqlx::Result<Page<Run>> {
    let runs = runs::list(db, true, Some(cursor.before), cursor.fetched()).await?;
    Ok(cursor.page(runs, |run| run.id.0, None))
}

/// The last hundred, newest first.
pub async fn turns(db: &Db, run: RunId) -> sqlx::Result<Vec<Turn>> {
    sqlx::query_as!(
        Turn,
        r#"SELECT job_id AS "job_id!", cause AS "cause!: Cause", sender, left(message, 20000) AS "message!",
                  state AS "state!: runs::State", text, error, verified, coalesce(evidence, '{}') AS "evidence!",
                  coalesce(notes, '{}') AS "notes!", model IS NOT NULL AS "is_answered!", created_at AS "created_at!"
           FROM ops.run_turns WHERE run_id = $1 ORDER BY job_id DESC LIMIT 100"#,
        run.0
    )
    .fetch_all(db)
    .await
}

/// Lists the procedures of one run, or else the open proposals. The oldest comes first, so that a new one
/// moves no button.
pub async fn procedures(db: &Db, run: Option<RunId>, after: i64, limit: i64) -> sqlx::Result<Vec<Procedure>> {
    sqlx::query_as!(
        Procedure,
        r#"SELECT id AS "id!", run_id AS "run_id!", (SELECT title FROM pitcrew.runs WHERE id = m.run_id) AS "title!",
                  (SELECT summary FROM pitcrew.run_turns WHERE job_id = m.turn_id) AS summary,
                  EXISTS (SELECT FROM pitcrew.run_turns WHERE job_id = m.turn_id AND NOT verified) AS "is_unverified!",
                  state AS "state!: remediations::State", reason, steps AS "steps!", results AS "results!", approved_by,
                  note, outcome AS "outcome: remediations::Outcome", outcome_reason, cooling_until, expires_at AS "expires_at!",
                  cooldown_override, (SELECT credentials FROM pitcrew.runs WHERE id = m.run_id) AS "credentials!"
           FROM ops.remediations m
           WHERE id = ANY (ARRAY(
               SELECT id FROM pitcrew.remediations WHERE run_id = $1
               UNION ALL
               SELECT id FROM pitcrew.remediations WHERE $1 IS NULL AND state = 'proposed' AND denial IS NULL AND expires_at > now() AND id + 0 > $2
               ORDER BY id LIMIT $3))
           ORDER BY id"#,
        run as _,
        after,
        limit,
    )
    .fetch_all(db)
    .await
}

/// The oldest open ones.
pub async fn suggestions(db: &Db, limit: i64) -> sqlx::Result<Vec<Suggestion>> {
    sqlx::query_as!(
        Suggestion,
        "SELECT id, run_id, line, created_at FROM pitcrew.memory_suggestions WHERE state = 'open' ORDER BY id LIMIT $1",
        limit
    )
    .fetch_all(db)
    .await
}
