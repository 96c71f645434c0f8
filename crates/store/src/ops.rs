//! The `ops` schema as rows, for the command line: it shows what SQL shows, and nothing else.

use chrono::{DateTime, Utc};
use pitcrew_queue::{Db, JobId};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{DeliveryState, JobState, RepairState};

/// A row of `ops.jobs`, whose comments explain it.
#[derive(Debug, Serialize, ToSchema)]
pub struct Job {
    #[schema(value_type = i64)]
    pub id: JobId,
    pub kind: String,
    #[schema(value_type = String)]
    pub state: JobState,
    pub run_at: DateTime<Utc>,
    pub attempt: i32,
    pub worker: Option<String>,
    pub last_error: Option<String>,
    pub priority: String,
    pub concurrency_key: Option<String>,
    pub created_at: DateTime<Utc>,
    pub started_at: Option<DateTime<Utc>>,
    pub finished_at: Option<DateTime<Utc>>,
}

/// A row of `ops.repairs`.
#[derive(Debug, Serialize, ToSchema)]
pub struct Repair {
    #[schema(value_type = i64)]
    pub id: JobId,
    pub provider: String,
    pub repo: String,
    pub branch: String,
    pub sha: String,
    #[schema(value_type = String)]
    pub state: RepairState,
    pub reason: Option<String>,
    pub pull_request_url: Option<String>,
    pub proven: Option<bool>,
    pub fix_branch: Option<String>,
    pub fix_sha: Option<String>,
    pub model_turns: i64,
    pub cost_usd: Option<f64>,
    pub cost_is_estimate: bool,
    pub mode: Option<String>,
    pub rung: Option<String>,
    pub weakens_checks: Option<bool>,
    #[schema(value_type = Option<i64>)]
    pub parent_id: Option<JobId>,
    pub refused_hosts: Option<Vec<String>>,
}

/// A row of `ops.steps`.
#[derive(Debug, Serialize, ToSchema)]
#[schema(as = JobStep)]
pub struct Step {
    pub name: String,
    pub worker: String,
    pub finished_at: DateTime<Utc>,
    pub took_ms: i64,
    pub failed: bool,
}

/// A row of `ops.model_turns`.
#[derive(Debug, Serialize, ToSchema)]
pub struct ModelTurn {
    pub turn: i32,
    pub model: String,
    pub input_tokens: Option<i64>,
    pub output_tokens: Option<i64>,
    pub cache_read_tokens: Option<i64>,
    pub cache_write_tokens: Option<i64>,
    pub cost_usd: Option<f64>,
}

/// A delivery that a repair answers for.
#[derive(Debug, Serialize, ToSchema)]
#[schema(as = RepairDelivery)]
pub struct Delivery {
    pub delivery_id: String,
    pub event: String,
    #[schema(value_type = String)]
    pub state: DeliveryState,
    pub times_received: i32,
    pub received_at: DateTime<Utc>,
}

/// What a repair, a run's turn or a remediation was for, and how it ended.
pub struct Gist {
    pub job_id: JobId,
    pub title: String,
    pub result: Option<String>,
}

pub async fn gists(db: &Db, jobs: &[Job]) -> sqlx::Result<Vec<Gist>> {
    sqlx::query_as!(
        Gist,
        r#"SELECT job_id AS "job_id!", r.title AS "title!", result FROM (
               SELECT job_id, run_id, state || ': ' || coalesce(error, summary) AS result FROM ops.run_turns
               UNION ALL
               SELECT job_id, run_id, state || ': ' || reason FROM pitcrew.remediations
           ) work JOIN pitcrew.runs r ON r.id = run_id WHERE job_id = ANY ($1)
           UNION ALL
           SELECT id, (repo || '@' || branch) COLLATE "default", CASE WHEN state <> 'running' THEN state || ': ' || reason END
           FROM ops.repairs WHERE id = ANY ($1)"#,
        &jobs.iter().map(|job| job.id.0).collect::<Vec<_>>()
    )
    .fetch_all(db)
    .await
}

/// The newest jobs, of one state or kind if given.
pub async fn jobs(
    db: &Db,
    state: Option<JobState>,
    kind: Option<&str>,
    limit: i64,
) -> sqlx::Result<Vec<Job>> {
    select_jobs(db, i64::MAX, state, kind, limit).await
}

pub async fn job(db: &Db, id: JobId) -> sqlx::Result<Option<Job>> {
    Ok(select_jobs(db, id.0, None, None, 1).await?.pop().filter(|job| job.id == id))
}

async fn select_jobs(
    db: &Db,
    from: i64,
    state: Option<JobState>,
    kind: Option<&str>,
    limit: i64,
) -> sqlx::Result<Vec<Job>> {
    sqlx::query_as!(
        Job,
        r#"SELECT id AS "id!", kind AS "kind!", state AS "state!: JobState", run_at AS "run_at!", attempt AS "attempt!", worker,
                  last_error, priority AS "priority!", concurrency_key, created_at AS "created_at!", started_at, finished_at
           FROM ops.jobs
           WHERE id <= $1 AND ($2::text IS NULL OR state = $2) AND ($3::text IS NULL OR kind = $3)
           ORDER BY id DESC LIMIT $4"#,
        from,
        state as _,
        kind,
        limit,
    )
    .fetch_all(db)
    .await
}

pub async fn repairs(db: &Db, ids: &[JobId]) -> sqlx::Result<Vec<Repair>> {
    sqlx::query_as!(
        Repair,
        r#"SELECT id AS "id!", provider AS "provider!", repo AS "repo!", branch AS "branch!", sha AS "sha!",
                  state AS "state!: RepairState", reason, pull_request_url, proven, fix_branch, fix_sha,
                  model_turns AS "model_turns!", cost_usd, cost_is_estimate AS "cost_is_estimate!", mode, rung, weakens_checks, parent_id AS "parent_id: JobId",
                  refused_hosts
           FROM ops.repairs WHERE id = ANY ($1)"#,
        ids as _
    )
    .fetch_all(db)
    .await
}

/// The newest repair of a commit.
pub async fn repair_of(db: &Db, provider: &str, repo: &str, sha: &str) -> sqlx::Result<Option<JobId>> {
    sqlx::query_scalar!(
        r#"SELECT max(id + 0) AS "id: JobId" FROM ops.repairs WHERE (provider, repo, sha) = ($1, $2, $3)"#,
        provider,
        repo,
        sha
    )
    .fetch_one(db)
    .await
}

pub async fn steps(db: &Db, job: JobId) -> sqlx::Result<Vec<Step>> {
    sqlx::query_as!(
        Step,
        r#"SELECT name AS "name!", worker AS "worker!", finished_at AS "finished_at!", took_ms AS "took_ms!",
                  failed AS "failed!"
           FROM ops.steps WHERE job_id = $1 ORDER BY finished_at"#,
        job.0
    )
    .fetch_all(db)
    .await
}

pub async fn model_turns(db: &Db, job: JobId) -> sqlx::Result<Vec<ModelTurn>> {
    sqlx::query_as!(
        ModelTurn,
        r#"SELECT turn AS "turn!", model AS "model!", input_tokens, output_tokens, cache_read_tokens,
                  cache_write_tokens, cost_usd
           FROM ops.model_turns WHERE job_id = $1 ORDER BY turn"#,
        job.0
    )
    .fetch_all(db)
    .await
}

pub async fn deliveries(db: &Db, repair: JobId) -> sqlx::Result<Vec<Delivery>> {
    sqlx::query_as!(
        Delivery,
        r#"SELECT delivery_id AS "delivery_id!", event AS "event!", state AS "state!: DeliveryState",
                  times_received AS "times_received!", received_at AS "received_at!"
           FROM ops.deliveries WHERE repair_id = $1 ORDER BY id"#,
        repair.0
    )
    .fetch_all(db)
    .await
}

/// Retries a job. Here and below, `by` is for the audit chain, which otherwise names the database's user.
pub async fn retry(db: &Db, id: JobId, by: Option<&str>) -> sqlx::Result<bool> {
    sqlx::query_scalar!(
        r#"SELECT ops.retry($1) AS "changed!" FROM set_config('pitcrew.actor', $2, true)"#,
        id.0,
        by.unwrap_or_default()
    )
    .fetch_one(db)
    .await
}

pub async fn cancel(db: &Db, id: JobId, by: Option<&str>) -> sqlx::Result<bool> {
    sqlx::query_scalar!(
        r#"SELECT ops.cancel($1) AS "changed!" FROM set_config('pitcrew.actor', $2, true)"#,
        id.0,
        by.unwrap_or_default()
    )
    .fetch_one(db)
    .await
}

pub async fn pause(db: &Db, kind: &str, by: Option<&str>) -> sqlx::Result<bool> {
    sqlx::query_scalar!(
        r#"SELECT ops.pause($1) AS "changed!" FROM set_config('pitcrew.actor', $2, true)"#,
        kind,
        by.unwrap_or_default()
    )
    .fetch_one(db)
    .await
}

pub async fn resume(db: &Db, kind: &str, by: Option<&str>) -> sqlx::Result<bool> {
    sqlx::query_scalar!(
        r#"SELECT ops.resume($1) AS "changed!" FROM set_config('pitcrew.actor', $2, true)"#,
        kind,
        by.unwrap_or_default()
    )
    .fetch_one(db)
    .await
}

pub async fn paused_kinds(db: &Db) -> sqlx::Result<Vec<String>> {
    sqlx::query_scalar!("SELECT kind FROM pitcrew.paused_kinds ORDER BY kind").fetch_all(db).await
}
