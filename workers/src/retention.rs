//! The periodic job that deletes old history.

use std::sync::Arc;

use pitcrew_queue::{Halt, Job, Task};
use pitcrew_store::retention;
use serde::{Deserialize, Serialize};

/// Days to keep. `None` keeps for ever.
#[derive(Clone, Copy, Debug)]
pub struct Retention {
    pub jobs: Option<u16>,
    pub deliveries: Option<u16>,
    pub audit: Option<u16>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Expire {}

impl Task for Expire {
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
        if jobs + deliveries > 0 {
            tracing::info!(jobs, deliveries, "deleted old history");
        }
        Ok(())
    }
}
