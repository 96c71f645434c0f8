//! Remediations, as people and programs read them.

use chrono::{DateTime, Utc};
use pitcrew_queue::{Db, JobId, retry_on_outage};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sqlx::types::Json;

use pitcrew_store::{RemediationId, RunId, unwrap_rows, word_enum};

word_enum! {
    /// A remediation's state.
    pub enum State {
        Proposed,
        /// It is proposed, but the allowlists did not let it run at the time.
        Advice,
        Expired,
        Rejected,
        Superseded,
        Running,
        Executed,
        Failed,
        OutcomeUnknown,
    }
}

word_enum! {
    /// Whether an executed remediation cured its alert.
    pub enum Outcome { Verifying, Held, DidNotHold }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct CommandResult {
    pub command: String,
    /// The exit code, or `None` while the command runs or if nobody saw it end.
    pub exit: Option<i32>,
    pub ms: Option<i64>,
    pub output: Option<String>,
    pub worker: String,
}

/// A row of `ops.remediations`, whose comments explain it.
#[derive(Debug, Deserialize)]
pub struct Remediation {
    pub id: RemediationId,
    pub run_id: RunId,
    pub session_key: String,
    pub state: State,
    pub reason: Option<String>,
    /// An array of `pitcrew_oncall::procedure::Step`.
    pub steps: Value,
    pub results: Vec<CommandResult>,
    pub approved_by: Option<String>,
    pub approved_at: Option<DateTime<Utc>>,
    pub rejected_by: Option<String>,
    pub note: Option<String>,
    pub outcome: Option<Outcome>,
    pub outcome_reason: Option<String>,
    pub cooling_until: Option<DateTime<Utc>>,
    pub job_id: Option<JobId>,
    pub turn_id: JobId,
    pub created_at: DateTime<Utc>,
    pub expires_at: DateTime<Utc>,
    pub finished_at: Option<DateTime<Utc>>,
    pub watch_until: Option<DateTime<Utc>>,
    pub cooldown_override: Option<String>,
}

pub async fn get(db: &Db, id: RemediationId) -> sqlx::Result<Option<Remediation>> {
    let row = retry_on_outage(|| {
        sqlx::query_scalar!(
            r#"SELECT to_jsonb(m) AS "row!: Json<Remediation>" FROM ops.remediations m WHERE id = $1"#,
            id.0
        )
        .fetch_optional(db)
    });
    Ok(row.await?.map(|row| row.0))
}

/// Lists remediations from before that id, newest first. With `open`, it lists only those that await a
/// decision.
pub async fn list(db: &Db, open: bool, before: Option<i64>, limit: i64) -> sqlx::Result<Vec<Remediation>> {
    let rows = sqlx::query_scalar!(
        r#"SELECT to_jsonb(m) AS "row!: Json<Remediation>"
           FROM (SELECT * FROM ops.remediations WHERE id < $2 AND (NOT $1 OR state = 'proposed') ORDER BY id DESC LIMIT $3) m"#,
        open,
        before.unwrap_or(i64::MAX),
        limit,
    );
    rows.fetch_all(db).await.map(unwrap_rows)
}

/// Lists a run's remediations, oldest first.
pub async fn of_run(db: &Db, run: RunId) -> sqlx::Result<Vec<Remediation>> {
    let rows = sqlx::query_scalar!(
        r#"SELECT to_jsonb(m) AS "row!: Json<Remediation>" FROM ops.remediations m WHERE run_id = $1 ORDER BY id"#,
        run.0
    );
    rows.fetch_all(db).await.map(unwrap_rows)
}

/// A target or a command that may not be acted on again yet.
pub struct Cooling {
    /// One of `procedure::cooldown_keys`.
    pub key: String,
    pub until: DateTime<Utc>,
}

/// Lists what is cooling, that which does so longest first.
pub async fn cooling(db: &Db) -> sqlx::Result<Vec<Cooling>> {
    retry_on_outage(|| {
        sqlx::query_as!(
            Cooling,
            r#"SELECT key AS "key!", max(coalesce(finished_at, now()) + cooldown) AS "until!"
               FROM pitcrew.remediations, unnest(cooldown_keys) key
               WHERE job_id IS NOT NULL AND state <> 'superseded' AND coalesce(finished_at, now()) + cooldown > now()
               GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 1000"#
        )
        .fetch_all(db)
    })
    .await
}

/// Ends the remediations that were open in a backup. It goes before every approval and every command.
pub async fn notice_restore(db: &Db) -> sqlx::Result<()> {
    sqlx::query!("SELECT FROM pitcrew.notice_restore()").execute(db).await.map(drop)
}
