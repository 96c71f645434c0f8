//! The periodic job that deletes old history.

use std::sync::Arc;

use pitcrew_queue::{Halt, Job, Task};
use serde::{Deserialize, Serialize};

use crate::queries::retention;

/// How much history to keep. `None` is no limit.
#[derive(Clone, Copy, Debug)]
pub struct Retention {
    /// The days for which finished jobs are kept. The next two fields are in days too.
    pub jobs: Option<u16>,
    pub deliveries: Option<u16>,
    pub audit: Option<u16>,
    /// How many finished jobs keep their logs, and how large those may be together.
    pub logs: Option<i64>,
    pub log_bytes: Option<i64>,
}

/// The periodic job that deletes old history.
#[derive(Serialize, Deserialize)]
pub struct RetentionJob {}

impl Task for RetentionJob {
    const KIND: &'static str = "retention";
    type Context = Retention;

    async fn run(self, job: Job, keep: Arc<Retention>) -> Result<(), Halt> {
        let (mut jobs, mut deliveries) = (0, 0);
        if let Some(days) = keep.jobs {
            jobs = retention::expire_jobs(job.db(), job.lease, days.into()).await?;
            retention::expire_runs(job.db(), job.lease, days.into()).await?;
        }
        if let Some(days) = keep.deliveries {
            deliveries = retention::expire_deliveries(job.db(), job.lease, days.into()).await?;
        }
        if let Some(days) = keep.audit {
            pitcrew_store::audit::expire(job.db(), job.lease, days.into()).await?;
        }
        let (count, bytes) = (keep.logs.unwrap_or(i64::MAX), keep.log_bytes.unwrap_or(i64::MAX));
        let logs = retention::expire_logs(job.db(), job.lease, count, bytes).await?;
        if jobs + deliveries + logs > 0 {
            tracing::info!(jobs, deliveries, logs, "deleted old history");
        }
        Ok(())
    }
}
