//! Slack threads: what each should show, and what has been posted to it.

use chrono::{DateTime, Utc};
use pitcrew_queue::{Db, Lease, NewJob, retry_on_outage};
use pitcrew_store::{RunId, board};

use super::{
    code_fixes::{self, CodeFix},
    remediations::{self, Remediation},
    reports::{self, Report},
    runs::{self, Run, Turn},
};

pub struct Thread {
    pub id: i64,
    /// Its run, or `None` for a repair's thread.
    pub run_id: Option<RunId>,
    pub channel: String,
    /// The time of its first message, by which Slack knows it.
    pub thread_ts: Option<String>,
}

/// A message that has been sent, or was about to be.
pub struct SentPost {
    pub key: String,
    pub began_at: DateTime<Utc>,
    pub ts: Option<String>,
    /// A hash of the content that it has in Slack.
    pub digest: Option<String>,
}

/// All that a run's thread shows.
pub struct RunStory {
    pub run: Run,
    pub card: RunCard,
    pub turns: Vec<Turn>,
    pub reports: Vec<Report>,
    pub remediations: Vec<Remediation>,
    pub code_fixes: Vec<CodeFix>,
    pub memory: Vec<MemoryLine>,
}

pub struct RunCard {
    pub state: board::State,
    pub reason: Option<String>,
    /// When it will change although nothing happens.
    pub until: Option<DateTime<Utc>>,
}

pub struct MemoryLine {
    pub id: i64,
    pub line: String,
    pub state: String,
    pub decided_by: Option<String>,
    pub created_at: DateTime<Utc>,
}

/// All that a repair's thread shows.
pub struct RepairStory {
    pub id: i64,
    pub repo: String,
    pub branch: String,
    pub sha: String,
    pub state: String,
    pub reason: Option<String>,
    pub pull_request_url: Option<String>,
    pub proven: Option<bool>,
}

/// Reads a thread, after any change that counts on this look has been committed.
pub async fn get(db: &Db, id: i64) -> sqlx::Result<Option<Thread>> {
    retry_on_outage(|| {
        sqlx::query_as!(Thread, r#"SELECT id, run_id AS "run_id: RunId", channel, thread_ts FROM pitcrew.slack_threads WHERE id = $1 FOR SHARE"#, id)
            .fetch_optional(db)
    })
    .await
}

/// Returns the address of a run's or a repair's thread.
pub async fn url(db: &Db, id: i64) -> sqlx::Result<Option<String>> {
    sqlx::query_scalar!("SELECT pitcrew.thread_url($1)", id).fetch_one(db).await
}

/// Finds the key of the run that has this thread.
pub async fn run_at(db: &Db, channel: &str, thread_ts: &str) -> sqlx::Result<Option<String>> {
    sqlx::query_scalar!(
        "SELECT session_key FROM pitcrew.slack_threads t JOIN pitcrew.runs r ON r.id = t.run_id
         WHERE (channel, thread_ts) = ($1, $2) ORDER BY r.id LIMIT 1",
        channel,
        thread_ts
    )
    .fetch_optional(db)
    .await
}

/// Adds a job once for each key. With `in_thread`, it does so only if that channel and time are those of a run's thread.
pub async fn store_request(
    db: &Db,
    key: &str,
    in_thread: Option<(&String, &String)>,
    job: &NewJob,
) -> sqlx::Result<()> {
    let (channel, thread_ts) = in_thread.unzip();
    sqlx::query_file!(
        "sql/store_request.sql",
        key,
        channel,
        thread_ts,
        job.kind,
        job.payload,
        job.priority as i16,
        job.max_failures,
        job.key()
    )
    .execute(db)
    .await
    .map(drop)
}

pub async fn posts(db: &Db, thread: i64) -> sqlx::Result<Vec<SentPost>> {
    sqlx::query_as!(
        SentPost,
        "SELECT key, began_at, ts, digest FROM pitcrew.slack_posts WHERE thread_id = $1",
        thread
    )
    .fetch_all(db)
    .await
}

pub async fn begin_post(db: &Db, Lease { job, token }: Lease, thread: i64, key: &str) -> sqlx::Result<()> {
    sqlx::query!(
        "INSERT INTO pitcrew.slack_posts (thread_id, key) SELECT $3, $4 WHERE pitcrew.hold_lease($1, $2)
         ON CONFLICT (thread_id, key) DO NOTHING",
        job.0,
        token,
        thread,
        key
    )
    .execute(db)
    .await
    .map(drop)
}

/// Records what a message now holds, and where its thread is.
pub async fn end_post(
    db: &Db,
    Lease { job, token }: Lease,
    thread: &Thread,
    key: &str,
    ts: &str,
    digest: &str,
) -> sqlx::Result<()> {
    retry_on_outage(|| {
        sqlx::query!(
            "WITH placed AS (
                 UPDATE pitcrew.slack_threads SET channel = $4, thread_ts = $5
                 WHERE id = $3 AND thread_ts IS NULL AND pitcrew.hold_lease($1, $2))
             UPDATE pitcrew.slack_posts SET ts = $7, digest = $8 WHERE (thread_id, key) = ($3, $6) AND pitcrew.hold_lease($1, $2)",
            job.0,
            token,
            thread.id,
            thread.channel,
            thread.thread_ts,
            key,
            ts,
            digest
        )
        .execute(db)
    })
    .await
    .map(drop)
}

/// Reads a run's story. Its reports are read first, so that the turn of each is among the rest, and ended.
pub async fn run_story(db: &Db, id: RunId) -> sqlx::Result<Option<RunStory>> {
    let reports = reports::of_run(db, id).await?;
    let Some(run) = runs::by_id(db, id).await? else { return Ok(None) };
    let card = sqlx::query_as!(
        RunCard,
        r#"SELECT state AS "state!: board::State", reason,
                  (SELECT card_until FROM pitcrew.runs WHERE id = $1 AND card_until > now()) AS until
           FROM pitcrew.run_cards WHERE id = $1"#,
        id.0
    );
    let memory = sqlx::query_as!(
        MemoryLine,
        "SELECT id, line, state, decided_by, created_at FROM pitcrew.memory_suggestions WHERE run_id = $1 ORDER BY id",
        id.0
    );
    let (card, mut memory, turns) =
        (card.fetch_one(db).await?, memory.fetch_all(db).await?, runs::turns(db, id).await?);
    let (mut remediations, mut code_fixes) =
        (remediations::of_run(db, id).await?, code_fixes::list(db, Some(id), None, 100).await?);
    // What a turn has proposed since the reports were read must not come before its report.
    let is_reported = |turn| reports.iter().any(|report| report.turn_id == Some(turn));
    remediations.retain(|it| is_reported(it.turn_id));
    code_fixes.retain(|it| is_reported(it.turn_id));
    memory.retain(|it| reports.iter().any(|report| report.created_at >= it.created_at));
    Ok(Some(RunStory { run, card, turns, reports, remediations, code_fixes, memory }))
}

pub async fn repair_story(db: &Db, id: i64) -> sqlx::Result<Option<RepairStory>> {
    sqlx::query_as!(
        RepairStory,
        r#"SELECT id AS "id!", repo AS "repo!", branch AS "branch!", sha AS "sha!", state AS "state!", reason, pull_request_url, proven
           FROM ops.repairs WHERE id = $1"#,
        id
    )
    .fetch_optional(db)
    .await
}
