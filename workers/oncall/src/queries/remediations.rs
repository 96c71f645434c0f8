//! Proposals, the decisions on them, and the record that keeps a command from running twice.

use std::time::Duration;

use chrono::{DateTime, Utc};
use pitcrew_queue::{Db, JobId, Lease, retry_on_outage};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sqlx::types::Json;

use pitcrew_store::{RemediationId, RunId, unwrap_rows, word_enum};

word_enum! {
    /// A remediation's state.
    pub enum State {
        Proposed,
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

pub struct Decision<'a> {
    pub approve: bool,
    pub by: &'a str,
    pub note: Option<&'a str>,
    /// What the allowlists have against it.
    pub denial: Option<&'a str>,
    pub cooldown: Duration,
    pub watch: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, sqlx::Type)]
#[serde(rename_all = "snake_case")]
#[sqlx(type_name = "text", rename_all = "snake_case")]
pub enum Refusal {
    Unknown,
    NotProposed,
    Superseded,
    Expired,
    NotAllowed,
    Cooling,
}

/// The refusal, if there is one, and its reason.
pub async fn decide(
    db: &Db,
    id: RemediationId,
    decision: &Decision<'_>,
) -> sqlx::Result<Option<(Refusal, String)>> {
    let row = sqlx::query!(
        r#"SELECT refusal AS "refusal: Refusal", reason
           FROM pitcrew.decide($1, $2, $3, $4, $5, make_interval(secs => $6), make_interval(secs => $7))"#,
        id.0,
        decision.approve,
        decision.by,
        decision.note,
        decision.denial,
        decision.cooldown.as_secs_f64(),
        decision.watch.as_secs_f64(),
    );
    let row = row.fetch_one(db).await?;
    Ok(row.refusal.zip(row.reason))
}

pub enum Begun {
    /// This lease, and no other ever, may start the command.
    Go,
    Finished(Ran),
    /// An earlier lease began it, and may yet bring its result.
    Wait(Duration),
    /// The remediation has ended.
    Over,
}

/// Asks for the right to start a command. `patience` is how long a result can take.
pub async fn begin_command(
    db: &Db,
    lease: Lease,
    id: RemediationId,
    number: i32,
    patience: Duration,
) -> sqlx::Result<Begun> {
    let row = retry_on_outage(|| {
        sqlx::query!(
            r#"SELECT verdict = 'go' AS "go!", exit, ms, output, seconds FROM pitcrew.begin_command($1, $2, $3, $4, make_interval(secs => $5))"#,
            lease.job.0,
            lease.token,
            id.0,
            number,
            patience.as_secs_f64(),
        )
        .fetch_one(db)
    });
    let row = row.await?;
    Ok(match (row.go, row.exit, row.seconds) {
        (true, ..) => Begun::Go,
        (_, Some(exit), _) => {
            Begun::Finished(Ran { exit, ms: row.ms.unwrap_or(0), output: row.output.unwrap_or_default() })
        }
        (_, _, Some(seconds)) => Begun::Wait(Duration::from_secs_f64(seconds)),
        _ => Begun::Over,
    })
}

pub struct Ran {
    pub exit: i32,
    pub ms: i64,
    /// What the command printed, redacted.
    pub output: String,
}

/// Records a command's result. `lease` is the one that began the command, and may have been lost since.
pub async fn finish_command(
    db: &Db,
    lease: Lease,
    id: RemediationId,
    number: i32,
    ran: &Ran,
) -> sqlx::Result<()> {
    retry_on_outage(|| {
        sqlx::query!(
            "SELECT FROM pitcrew.finish_command($1, $2, $3, $4, $5, $6)",
            id.0,
            number,
            lease.token,
            ran.exit,
            ran.ms,
            ran.output
        )
        .execute(db)
    })
    .await
    .map(drop)
}

pub async fn end(
    db: &Db,
    Lease { job, token }: Lease,
    id: RemediationId,
    state: State,
    reason: &str,
) -> sqlx::Result<()> {
    retry_on_outage(|| {
        sqlx::query!(
            "SELECT FROM pitcrew.end_remediation($3, $4, $5) WHERE pitcrew.hold_lease($1, $2)",
            job.0,
            token,
            id.0,
            state as _,
            reason,
        )
        .execute(db)
    })
    .await
    .map(drop)
}

/// Decides a watch whose window is over, or returns what is left of the window.
pub async fn close_watch(
    db: &Db,
    Lease { job, token }: Lease,
    id: RemediationId,
) -> sqlx::Result<Option<Duration>> {
    let left = retry_on_outage(|| {
        sqlx::query_scalar!(
            "SELECT pitcrew.close_watch($3) WHERE pitcrew.hold_lease($1, $2)",
            job.0,
            token,
            id.0
        )
        .fetch_one(db)
    });
    Ok(left.await?.map(Duration::from_secs_f64))
}
