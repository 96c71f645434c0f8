//! The job at the end of a remediation's watch window. A recovery or a re-fire decides sooner, where it is received.

use std::sync::Arc;

use pitcrew_queue::{Halt, Job, Task};
use pitcrew_store::RemediationId;
use serde::{Deserialize, Serialize};

use crate::queries::remediations;

/// The job that closes a remediation's watch window. `pitcrew.end_remediation` writes this payload.
#[derive(Serialize, Deserialize)]
pub struct RemediationWatchJob {
    remediation: RemediationId,
}

impl Task for RemediationWatchJob {
    const KIND: &'static str = "watch";
    type Context = ();

    async fn run(self, job: Job, _: Arc<()>) -> Result<(), Halt> {
        match remediations::close_watch(job.db(), job.lease, self.remediation).await? {
            Some(left) => Err(Halt::Snooze(left, "its watch window is still open".into())),
            None => Ok(()),
        }
    }
}
