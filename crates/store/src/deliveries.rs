//! Storing a webhook, together with the work that it calls for.

use pitcrew_queue::{Db, NewJob};

pub struct Delivery<'a> {
    pub provider: &'a str,
    pub id: &'a str,
    pub event: &'a str,
    /// Redacted.
    pub body: &'a [u8],
}

pub struct FailedPipeline<'a> {
    pub repo: &'a str,
    pub branch: &'a str,
    pub sha: &'a str,
    pub pipeline: i64,
    pub attempt: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It started a repair.
    Accepted,
    /// A repair already answers for it.
    Joined,
    Ignored,
    Duplicate,
}

#[derive(Debug)]
pub struct Receipt {
    pub verdict: Verdict,
    pub reason: String,
    pub repair_id: Option<i64>,
}

/// Stores a delivery that needs no work.
pub async fn ignore(
    db: &Db,
    delivery: &Delivery<'_>,
    repo: Option<&str>,
    reason: &str,
) -> sqlx::Result<Receipt> {
    let times = sqlx::query_scalar!(
        "INSERT INTO pitcrew.deliveries AS d (state, provider, delivery_id, event, repo, reason, body)
         VALUES ('ignored', $1, $2, $3, $4, $5, $6)
         ON CONFLICT (delivery_id, provider) DO UPDATE SET times_received = d.times_received + 1
         RETURNING times_received",
        delivery.provider,
        delivery.id,
        delivery.event,
        repo,
        reason,
        delivery.body,
    )
    .fetch_one(db)
    .await?;
    let (verdict, reason) =
        if times == 1 { (Verdict::Ignored, reason) } else { (Verdict::Duplicate, "duplicate_delivery") };
    Ok(Receipt { verdict, reason: reason.into(), repair_id: None })
}

/// Stores a failure, and adds `job` unless a repair already answers for that commit.
pub async fn receive_failure(
    db: &Db,
    delivery: &Delivery<'_>,
    failed: &FailedPipeline<'_>,
    job: &NewJob,
) -> sqlx::Result<Receipt> {
    let row = sqlx::query!(
        r#"SELECT o_verdict AS "verdict!", o_repair_id AS repair_id, o_reason AS "reason!"
           FROM pitcrew.receive_failure($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11::text::jsonb, $12, $13, $14, $15)"#,
        delivery.provider,
        delivery.id,
        delivery.event,
        delivery.body,
        failed.repo,
        failed.branch,
        failed.sha,
        failed.pipeline,
        failed.attempt,
        job.kind,
        job.payload,
        job.priority as i16,
        job.max_failures,
        job.key(),
        job.key_limit(),
    )
    .fetch_one(db)
    .await?;
    let verdict = match row.verdict.as_str() {
        "accepted" => Verdict::Accepted,
        "joined" => Verdict::Joined,
        _ => Verdict::Duplicate,
    };
    Ok(Receipt { verdict, reason: row.reason, repair_id: row.repair_id })
}
