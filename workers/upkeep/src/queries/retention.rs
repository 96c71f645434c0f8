//! Deleting old history, a small batch in each transaction.

use pitcrew_queue::{Db, Lease, retry_on_outage};

const BATCH: i64 = 500;

struct Batch {
    go_on_after: Option<i64>,
    deleted: i64,
}

/// Deletes done and cancelled jobs older than `days`, with their steps, turns and repairs. Returns how many.
pub async fn expire_jobs(db: &Db, Lease { job, token }: Lease, days: i32) -> sqlx::Result<i64> {
    walk(|after| {
        sqlx::query_file_as!(Batch, "sql/expire_jobs.sql", job.0, token, after, days, BATCH).fetch_one(db)
    })
    .await
}

pub async fn expire_deliveries(db: &Db, Lease { job, token }: Lease, days: i32) -> sqlx::Result<i64> {
    walk(|after| {
        sqlx::query_file_as!(Batch, "sql/expire_deliveries.sql", job.0, token, after, days, BATCH)
            .fetch_one(db)
    })
    .await
}

pub async fn expire_runs(db: &Db, Lease { job, token }: Lease, days: i32) -> sqlx::Result<i64> {
    walk(|after| {
        sqlx::query_file_as!(Batch, "sql/expire_runs.sql", job.0, token, after, days, BATCH).fetch_one(db)
    })
    .await
}

/// Keeps the logs of the newest finished jobs, within `count` and `bytes`. Returns how many it deleted.
pub async fn expire_logs(db: &Db, Lease { job, token }: Lease, count: i64, bytes: i64) -> sqlx::Result<i64> {
    let newest = retry_on_outage(|| {
        sqlx::query_file_scalar!("sql/first_log_too_many.sql", count, bytes).fetch_optional(db)
    });
    let Some(newest) = newest.await? else { return Ok(0) };
    walk(|after| {
        sqlx::query_file_as!(Batch, "sql/expire_logs.sql", job.0, token, after, newest, BATCH).fetch_one(db)
    })
    .await
}

async fn walk<F: Future<Output = sqlx::Result<Batch>>>(expire: impl Fn(i64) -> F) -> sqlx::Result<i64> {
    let (mut next, mut deleted) = (Some(0), 0);
    while let Some(after) = next {
        let batch = retry_on_outage(|| expire(after)).await?;
        (next, deleted) = (batch.go_on_after, deleted + batch.deleted);
    }
    Ok(deleted)
}
