//! Storing a webhook, together with the work that it calls for.

use std::sync::Arc;

use pitcrew_queue::{Db, JobId, Lease, NewJob, Waker, column, retry_on_outage};
use pitcrew_store::Delivery;

use super::batcher::{Batcher, Shared, Write};

/// A delivery that starts no work.
pub struct Ignored {
    pub delivery: Delivery,
    pub repo: Option<String>,
    pub branch: Option<String>,
    /// The live repairs of that branch are told.
    pub is_news: bool,
    pub reason: &'static str,
}

/// A delivery that reports a failed pipeline.
pub struct Failed {
    pub delivery: Delivery,
    pub repo: String,
    pub branch: String,
    pub sha: String,
    pub pipeline: i64,
    pub attempt: i32,
    /// Added unless a repair already answers for the commit.
    pub job: NewJob,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeliveryVerdict {
    /// The delivery started a repair, or asked for one.
    Accepted,
    /// A repair already answers for it.
    Joined,
    Ignored,
    Duplicate,
}

#[derive(Debug)]
pub struct Receipt {
    pub verdict: DeliveryVerdict,
    pub reason: String,
    pub repair_id: Option<JobId>,
    /// The job that looks into a request.
    pub request_id: Option<JobId>,
}

/// A receipt means that the delivery is committed.
pub struct Intake {
    db: Db,
    waker: Waker,
    ignored: Batcher<IgnoredWriter>,
    failed: Batcher<FailedWriter>,
}

impl Intake {
    pub fn new(db: &Db) -> Self {
        let waker = Waker::new(db.clone());
        Self {
            ignored: Batcher::new(IgnoredWriter(db.clone(), waker.clone())),
            failed: Batcher::new(FailedWriter(db.clone(), waker.clone())),
            db: db.clone(),
            waker,
        }
    }

    pub async fn ignore(&self, ignored: Ignored) -> Shared<Receipt> {
        self.ignored.store(ignored).await
    }

    pub async fn receive(&self, failed: Failed) -> Shared<Receipt> {
        self.failed.store(failed).await
    }

    /// A person's request, which `job` looks into.
    pub async fn request(&self, delivery: Delivery, repo: &str, job: &NewJob) -> Shared<Receipt> {
        let added = sqlx::query_file_scalar!(
            "sql/receive_request.sql",
            delivery.provider,
            delivery.id,
            delivery.event,
            repo,
            delivery.body,
            job.kind,
            job.payload,
            job.priority as i16,
            job.max_failures,
            job.key(),
            job.key_limit(),
        );
        let added = added.fetch_optional(&self.db).await.map_err(Arc::new)?;
        self.waker.wake();
        let accepted = |job| Receipt {
            verdict: DeliveryVerdict::Accepted,
            reason: "request_queued".into(),
            repair_id: None,
            request_id: Some(JobId(job)),
        };
        Ok(added.map_or_else(Receipt::duplicate, accepted))
    }
}

impl Receipt {
    fn duplicate() -> Self {
        Self {
            verdict: DeliveryVerdict::Duplicate,
            reason: "duplicate_delivery".into(),
            repair_id: None,
            request_id: None,
        }
    }
}

/// Records what came of a request: the repair that it started, or why it started none.
pub async fn answer(
    db: &Db,
    lease: Lease,
    provider: &str,
    id: &str,
    repair: Option<JobId>,
    reason: &str,
) -> sqlx::Result<()> {
    retry_on_outage(|| {
        sqlx::query!(
            "UPDATE pitcrew.deliveries
             SET repair_id = $5, reason = $6, state = CASE WHEN $5::bigint IS NULL THEN 'ignored' ELSE 'accepted' END
             WHERE (delivery_id, provider) = ($4, $3) AND pitcrew.hold_lease($1, $2)",
            lease.job.0,
            lease.token,
            provider,
            id,
            repair as _,
            reason,
        )
        .execute(db)
    })
    .await
    .map(drop)
}

struct IgnoredWriter(Db, Waker);

impl Write for IgnoredWriter {
    type Item = Ignored;
    type Answer = Receipt;

    fn subject(item: &Ignored) -> &str {
        &item.delivery.id
    }

    async fn write(&self, items: &[Ignored]) -> sqlx::Result<Vec<Receipt>> {
        let new = sqlx::query_file!(
            "sql/ignore_deliveries.sql",
            column(items, |it| it.delivery.provider) as _,
            column(items, |it| it.delivery.id.as_str()) as _,
            column(items, |it| it.delivery.event.as_str()) as _,
            column(items, |it| it.repo.as_deref()) as _,
            column(items, |it| it.reason) as _,
            column(items, |it| it.delivery.body.as_slice()) as _,
            column(items, |it| it.branch.as_deref().filter(|_| it.is_news)) as _,
            column(items, |it| it.branch.as_deref()) as _,
        )
        .fetch_all(&self.0)
        .await?;
        if new.iter().any(|row| row.repair_id.is_some()) {
            self.1.wake();
        }
        Ok(column(items, |it| match new.iter().find(|row| row.id == it.delivery.id) {
            Some(row) => Receipt {
                verdict: if row.repair_id.is_some() {
                    DeliveryVerdict::Joined
                } else {
                    DeliveryVerdict::Ignored
                },
                reason: it.reason.into(),
                repair_id: row.repair_id.map(JobId),
                request_id: None,
            },
            None => Receipt::duplicate(),
        }))
    }
}

struct FailedWriter(Db, Waker);

impl Write for FailedWriter {
    type Item = Failed;
    type Answer = Receipt;

    fn subject(item: &Failed) -> &str {
        &item.sha
    }

    async fn write(&self, items: &[Failed]) -> sqlx::Result<Vec<Receipt>> {
        let rows = sqlx::query!(
            r#"SELECT verdict AS "verdict!", repair_id AS "repair_id: JobId", reason AS "reason!"
               FROM pitcrew.receive_failures($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)"#,
            column(items, |it| it.delivery.provider) as _,
            column(items, |it| it.delivery.id.as_str()) as _,
            column(items, |it| it.delivery.event.as_str()) as _,
            column(items, |it| it.delivery.body.as_slice()) as _,
            column(items, |it| it.repo.as_str()) as _,
            column(items, |it| it.branch.as_str()) as _,
            column(items, |it| it.sha.as_str()) as _,
            column(items, |it| it.pipeline) as _,
            column(items, |it| it.attempt) as _,
            column(items, |it| it.job.kind) as _,
            column(items, |it| it.job.payload.as_str()) as _,
            column(items, |it| it.job.priority as i16) as _,
            column(items, |it| it.job.max_failures) as _,
            column(items, |it| it.job.key()) as _,
            column(items, |it| it.job.key_limit()) as _,
        )
        .fetch_all(&self.0)
        .await?;
        self.1.wake();
        let verdict = |word: &str| match word {
            "accepted" => DeliveryVerdict::Accepted,
            "joined" => DeliveryVerdict::Joined,
            _ => DeliveryVerdict::Duplicate,
        };
        Ok(rows
            .into_iter()
            .map(|row| Receipt {
                verdict: verdict(&row.verdict),
                reason: row.reason,
                repair_id: row.repair_id,
                request_id: None,
            })
            .collect())
    }
}
