//! The changes to repositories that reports propose.

use chrono::{DateTime, Utc};
use pitcrew_queue::{Db, JobId};
use pitcrew_store::{RunId, unwrap_rows, word_enum};
use serde::{Deserialize, Serialize};
use sqlx::types::Json;

word_enum! {
    pub enum State { Proposed, Superseded, Rejected, Approved }
}

word_enum! {
    /// Why a decision does not count.
    pub enum Refusal { Unknown, Decided, OwnAlert }
}

impl Refusal {
    pub fn reason(self) -> &'static str {
        match self {
            Self::Unknown => "there is no such code fix",
            Self::Decided => "the code fix was approved, rejected or replaced before",
            Self::OwnAlert => {
                "this credential delivered the alert, so it may not approve its cure. Approve with another operator's token, \
                 and give the sender one of its own: `pitcrew token create NAME --role sender`"
            }
        }
    }
}

/// A row of `ops.code_fixes`, whose comments explain it.
#[derive(Serialize, Deserialize)]
pub struct CodeFix {
    pub id: i64,
    pub run_id: RunId,
    pub turn_id: JobId,
    pub repo: String,
    pub change: String,
    pub state: State,
    pub decided_by: Option<String>,
    pub decided_at: Option<DateTime<Utc>>,
    pub repair_id: Option<i64>,
    pub repair_state: Option<String>,
    pub reason: Option<String>,
    pub pull_request_url: Option<String>,
    pub proven: Option<bool>,
    pub created_at: DateTime<Utc>,
}

pub async fn get(db: &Db, id: i64) -> sqlx::Result<Option<CodeFix>> {
    let row = sqlx::query_scalar!(
        r#"SELECT to_jsonb(f) AS "row!: Json<CodeFix>" FROM ops.code_fixes f WHERE id = $1"#,
        id
    );
    Ok(row.fetch_optional(db).await?.map(|row| row.0))
}

/// Lists a run's code fixes, or else all that await a decision, from before that id and newest first.
pub async fn list(
    db: &Db,
    run: Option<RunId>,
    before: Option<i64>,
    limit: i64,
) -> sqlx::Result<Vec<CodeFix>> {
    let rows = sqlx::query_scalar!(
        r#"SELECT to_jsonb(f) AS "row!: Json<CodeFix>" FROM ops.code_fixes f
           WHERE id < $2 AND (run_id = $1 OR ($1 IS NULL AND state = 'proposed')) ORDER BY id DESC LIMIT $3"#,
        run as _,
        before.unwrap_or(i64::MAX),
        limit
    );
    rows.fetch_all(db).await.map(unwrap_rows)
}

/// Finds the run whose code fix a repair is for.
pub async fn run_of_repair(db: &Db, repair: JobId) -> sqlx::Result<Option<RunId>> {
    sqlx::query_scalar!(
        r#"SELECT run_id AS "run_id: RunId" FROM pitcrew.code_fixes WHERE repair_id = $1"#,
        repair.0
    )
    .fetch_optional(db)
    .await
}

/// Approves or rejects a code fix, or says why that is refused. An approval starts its repair.
pub async fn decide(
    db: &Db,
    id: i64,
    approve: bool,
    by: &str,
    credential: &str,
) -> sqlx::Result<Option<Refusal>> {
    sqlx::query_scalar!(
        r#"SELECT pitcrew.decide_code_fix($1, $2, $3, $4) AS "refusal: Refusal""#,
        id,
        approve,
        by,
        credential
    )
    .fetch_one(db)
    .await
}
