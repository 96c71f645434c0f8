//! The audit chain: sealing, reading and expiring it. Steps and triggers append most of its entries.

mod verify;

use std::time::Duration;

use chrono::{DateTime, Utc};
use pitcrew_queue::{Db, JobId, Lease, retry_on_outage};
use serde::Serialize;

pub use self::verify::{ChainCheck, Head, State, verify};

#[derive(Serialize)]
pub struct Entry {
    /// The entry's place in the chain, or `None` until it is sealed.
    pub seq: Option<i64>,
    pub at: DateTime<Utc>,
    pub job_id: Option<JobId>,
    pub session: Option<String>,
    pub actor: Option<String>,
    pub kind: String,
    pub action: String,
    pub outcome: String,
    pub detail: String,
}

/// What changes no row, and so fires no trigger. Its text must be redacted, and hold no NUL.
#[derive(Default)]
pub struct Fact<'a> {
    pub session: Option<&'a str>,
    pub actor: Option<&'a str>,
    pub kind: &'a str,
    pub action: &'a str,
    pub outcome: &'a str,
    pub detail: &'a str,
}

/// A job passes its lease. Repeating this after a lost answer doubles the entry, which does no harm.
pub async fn append(db: &Db, lease: Option<Lease>, fact: &Fact<'_>) -> sqlx::Result<()> {
    sqlx::query!(
        "SELECT FROM pitcrew.append_audit(
             CASE WHEN $1::bigint IS NULL THEN NULL WHEN pitcrew.hold_lease($1, $2) THEN $1 END,
             $3, $4, $5, $6, $7, $8)",
        lease.map(|lease| lease.job.0),
        lease.map(|lease| lease.token),
        fact.session,
        fact.actor,
        fact.kind,
        fact.action,
        fact.outcome,
        fact.detail,
    )
    .execute(db)
    .await
    .map(drop)
}

/// Puts a tool call on record before it acts, so that one which is cut off has an entry too.
pub async fn begin_call(
    db: &Db,
    Lease { job, token }: Lease,
    step: &str,
    tool: &str,
    about: &str,
) -> sqlx::Result<()> {
    let begin = || {
        sqlx::query!(
            "INSERT INTO pitcrew.open_calls (job_id, lease, step, session, worker, about, tool)
             SELECT $1, $2, $3, pitcrew.audit_session($1), (SELECT worker FROM pitcrew.running_jobs WHERE id = $1), $4, $5
             WHERE pitcrew.hold_lease($1, $2)
             ON CONFLICT DO NOTHING",
            job.0,
            token,
            step,
            about,
            tool,
        )
        .execute(db)
    };
    retry_on_outage(begin).await.map(drop)
}

/// Seals one batch, unless another replica is at it. Returns how many entries that was.
pub async fn seal(db: &Db) -> sqlx::Result<i32> {
    sqlx::query_scalar!(r#"SELECT pitcrew.seal_audit() AS "sealed!""#).fetch_one(db).await
}

/// Raises an alarm, once a day, if an entry has waited this long for the sealer.
pub async fn raise_alarm_if_stalled(db: &Db, patience: Duration) -> sqlx::Result<()> {
    sqlx::query_file!("sql/stalled_sealing.sql", patience.as_secs_f64()).execute(db).await.map(drop)
}

/// The head for publishing, which covers what is committed by now. `None` while nothing is sealed.
pub async fn head(db: &Db) -> sqlx::Result<Option<String>> {
    retry_on_outage(|| sqlx::query_scalar!("SELECT pitcrew.audit_head()").fetch_one(db)).await
}

/// The newest first. With `before`, the sealed ones below that number; else those that wait for the sealer too.
pub async fn entries(
    db: &Db,
    session: Option<&str>,
    before: Option<i64>,
    limit: i64,
) -> sqlx::Result<Vec<Entry>> {
    sqlx::query_file_as!(Entry, "sql/audit_entries.sql", session, before, limit).fetch_all(db).await
}

/// Deletes entries older than `days` from the chain's start. Returns how many.
pub async fn expire(db: &Db, Lease { job, token }: Lease, days: i32) -> sqlx::Result<i64> {
    let batch = || {
        sqlx::query_scalar!(
            r#"SELECT pitcrew.expire_audit($3) AS "deleted!" WHERE pitcrew.hold_lease($1, $2)"#,
            job.0,
            token,
            days
        )
        .fetch_one(db)
    };
    let mut deleted = 0;
    while let more @ 1.. = retry_on_outage(batch).await? {
        deleted += more;
    }
    Ok(deleted)
}
