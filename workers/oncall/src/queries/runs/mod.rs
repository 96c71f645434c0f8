//! Runs, as people and programs read them.

pub mod console;
pub mod turn;

use chrono::{DateTime, Utc};
use pitcrew_queue::{Db, JobId};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use sqlx::types::Json;

use pitcrew_store::{RunId, unwrap_rows, word_enum};

word_enum! {
    /// The state of a run, or of one of its turns.
    pub enum State {
        Running,
        Completed,
        Failed,
    }
}

word_enum! {
    /// What brought a turn about.
    pub enum Cause {
        Opening,
        Continue,
        /// A follow-up came from chat.
        FollowUp,
        Refire,
        /// A further alert has joined the run.
        NewAlert,
        Retry,
    }
}

impl Cause {
    /// Whether an alert, and not a person, is behind such a turn of an alert's run.
    pub fn is_of_alert(self) -> bool {
        matches!(self, Self::Opening | Self::Refire | Self::NewAlert)
    }
}

word_enum! {
    /// The route by which a run was started.
    #[derive(Default)]
    pub enum Origin {
        /// A program or a person asked a question.
        #[default]
        Agent,
        /// An alert came in the general shape of `/hooks/event`.
        Event,
        Alertmanager,
        Grafana,
        Pagerduty,
        /// A person mentioned the Slack app.
        Slack,
    }
}

word_enum! {
    /// A person's judgement of a report.
    pub enum Ruling { Useful, Useless }
}

/// A row of `ops.runs`, whose comments explain it.
#[derive(Debug, Deserialize)]
pub struct Run {
    pub id: RunId,
    pub session_key: String,
    pub state: State,
    pub reason: Option<String>,
    pub origin: Origin,
    pub source: String,
    pub title: String,
    pub level: Option<String>,
    pub work_id: String,
    pub summary: Option<String>,
    pub verified: Option<bool>,
    pub turns: i64,
    pub job_id: JobId,
    pub cost_usd: Option<f64>,
    pub return_status: Option<String>,
    pub refires: i32,
    pub recovered_at: Option<DateTime<Utc>>,
    pub ruling: Option<Ruling>,
    pub ruled_by: Option<String>,
    pub ruled_at: Option<DateTime<Utc>>,
    pub created_at: DateTime<Utc>,
    pub finished_at: Option<DateTime<Utc>>,
    pub is_firing: Option<bool>,
    pub waits_for: Option<String>,
    pub cost_is_estimate: bool,
    pub subjects: Vec<crate::rules::Subject>,
    /// What its caller wants back with each report.
    pub meta: Map<String, Value>,
}

impl Run {
    pub fn is_ruled_useful(&self) -> bool {
        self.ruling == Some(Ruling::Useful)
    }

    pub fn is_ruled_useless(&self) -> bool {
        self.ruling == Some(Ruling::Useless)
    }
}

/// A row of `ops.run_turns`.
#[derive(Debug, Deserialize)]
pub struct Turn {
    pub job_id: JobId,
    pub cause: Cause,
    pub sender: Option<String>,
    pub message: String,
    pub state: State,
    pub summary: Option<String>,
    pub text: Option<String>,
    pub error: Option<String>,
    pub verified: Option<bool>,
    pub evidence: Option<Vec<String>>,
    pub notes: Option<Vec<String>>,
    pub verdict: Option<String>,
    pub model: Option<String>,
    pub cost_usd: Option<f64>,
    pub created_at: DateTime<Utc>,
    pub finished_at: Option<DateTime<Utc>>,
    /// The number of finished model turns.
    pub replies: i64,
}

/// The newest turn that has an answer.
pub fn answer(turns: &[Turn]) -> Option<&Turn> {
    turns.iter().rfind(|turn| turn.state == State::Completed)
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Gap {
    pub kind: String,
    pub name: String,
    pub answers: String,
    pub runs: i64,
}

pub async fn by_id(db: &Db, id: RunId) -> sqlx::Result<Option<Run>> {
    let row = sqlx::query_scalar!(
        r#"SELECT to_jsonb(v) || jsonb_build_object('meta', meta, 'subjects', subjects) AS "row!: Json<Run>"
           FROM ops.runs v JOIN pitcrew.runs USING (id) WHERE id = $1"#,
        id.0
    );
    Ok(row.fetch_optional(db).await?.map(|row| row.0))
}

pub async fn by_key(db: &Db, key: &str) -> sqlx::Result<Option<Run>> {
    let row = sqlx::query_scalar!(
        r#"SELECT to_jsonb(v) || jsonb_build_object('meta', meta, 'subjects', subjects) AS "row!: Json<Run>"
           FROM ops.runs v JOIN pitcrew.runs r USING (id) WHERE r.session_key = $1"#,
        key
    );
    Ok(row.fetch_optional(db).await?.map(|row| row.0))
}

/// The key of the newest run that a chat button can mean.
pub async fn key_for(db: &Db, correlation_id: &str, event_id: Option<&str>) -> sqlx::Result<Option<String>> {
    sqlx::query_scalar!(
        "SELECT session_key FROM pitcrew.runs
         WHERE session_key = $1 OR work_id = $1 OR meta->>'correlation_id' = $1 OR meta->>'event_id' = $2
         ORDER BY session_key = $1 DESC, (work_id = $1 OR meta->>'correlation_id' = $1) IS TRUE DESC,
                  (meta->>'event_id' = $2) IS TRUE DESC, id DESC
         LIMIT 1",
        correlation_id,
        event_id,
    )
    .fetch_optional(db)
    .await
}

/// Lists runs from before that id, newest first. An unruled run has an answer, and no ruling yet on whether
/// that was right.
pub async fn list(db: &Db, unruled: bool, before: Option<i64>, limit: i64) -> sqlx::Result<Vec<Run>> {
    let rows = sqlx::query_scalar!(
        r#"SELECT to_jsonb(v) || jsonb_build_object('meta', meta, 'subjects', subjects) AS "row!: Json<Run>"
           FROM (SELECT id, meta, subjects FROM pitcrew.runs
                 WHERE id < $2 AND (NOT $1 OR (ruling IS NULL AND answer_turn IS NOT NULL))
                 ORDER BY id DESC LIMIT $3) r
           JOIN ops.runs v USING (id) ORDER BY id DESC"#,
        unruled,
        before.unwrap_or(i64::MAX),
        limit,
    );
    rows.fetch_all(db).await.map(unwrap_rows)
}

/// Lists a run's turns, oldest first.
pub async fn turns(db: &Db, run: RunId) -> sqlx::Result<Vec<Turn>> {
    let rows = sqlx::query_scalar!(
        r#"SELECT to_jsonb(t) || jsonb_build_object('replies', (SELECT count(*) FROM pitcrew.model_turns m WHERE m.job_id = t.job_id))
               AS "row!: Json<Turn>"
           FROM ops.run_turns t WHERE run_id = $1 ORDER BY job_id"#,
        run.0
    );
    rows.fetch_all(db).await.map(unwrap_rows)
}

pub async fn newest_turn(db: &Db, key: &str) -> sqlx::Result<Option<Turn>> {
    let row = sqlx::query_scalar!(
        r#"SELECT to_jsonb(t) || jsonb_build_object('replies', (SELECT count(*) FROM pitcrew.model_turns m WHERE m.job_id = t.job_id))
               AS "row!: Json<Turn>"
           FROM ops.run_turns t WHERE job_id = (SELECT last_turn FROM pitcrew.runs WHERE session_key = $1)"#,
        key
    );
    Ok(row.fetch_optional(db).await?.map(|row| row.0))
}

pub async fn gaps_of(db: &Db, run: RunId) -> sqlx::Result<Vec<Gap>> {
    sqlx::query_as!(
        Gap,
        r#"SELECT kind, name, answers, 1::bigint AS "runs!" FROM pitcrew.gaps WHERE run_id = $1 ORDER BY kind, name"#,
        run.0
    )
    .fetch_all(db)
    .await
}

/// The most frequent first.
pub async fn gaps(db: &Db, limit: i64) -> sqlx::Result<Vec<Gap>> {
    let rows =
        sqlx::query_scalar!(r#"SELECT to_jsonb(g) AS "row!: Json<Gap>" FROM ops.gaps g LIMIT $1"#, limit);
    rows.fetch_all(db).await.map(unwrap_rows)
}

/// Stops the turn of a run, and says whether one was running. `None` if there is no such run.
pub async fn stop(db: &Db, key: &str, by: &str) -> sqlx::Result<Option<bool>> {
    sqlx::query_scalar!(
        r#"SELECT CASE status WHEN 'running' THEN ops.cancel(last_turn) ELSE false END AS "stopped!"
           FROM pitcrew.runs, set_config('pitcrew.actor', $2, true) WHERE session_key = $1"#,
        key,
        by
    )
    .fetch_optional(db)
    .await
}
