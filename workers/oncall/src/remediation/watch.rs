//! The job that applies the rules to a run when no delivery does: at the end of a watch, or after a job has died.

use std::sync::Arc;

use pitcrew_queue::{Halt, Job, Task};
use pitcrew_store::RunId;
use serde::{Deserialize, Serialize};

use crate::{
    queries::{
        records::{self, Which},
        runs::{self, Ruling},
    },
    rules::RunRecord,
    runbooks,
};

/// The job that looks at a run again. `pitcrew.save_remediation` and `pitcrew.ask_for_review` write this payload.
#[derive(Serialize, Deserialize)]
pub struct RemediationWatchJob {
    run: RunId,
}

impl Task for RemediationWatchJob {
    const KIND: &'static str = "watch";
    type Context = ();

    async fn run(self, job: Job, _: Arc<()>) -> Result<(), Halt> {
        let changed = records::change_for(&job, Which::Id(self.run), RunRecord::close_watches).await?;
        let Some(((), record)) = changed else { return Ok(()) };
        let Some(watched) = record.remediations.iter().find(|it| it.watch_job == Some(job.id())) else {
            return Ok(());
        };
        if let Some(end) = watched.watch_until.filter(|_| watched.is_watched()) {
            let left = (end - record.now).to_std().unwrap_or_default();
            return Err(Halt::Snooze(left, "its watch window is still open".into()));
        }
        // The ruling may have come before it was known whether the procedure held.
        if record.ruling == Some(Ruling::Useful)
            && let Some(run) = runs::by_id(job.db(), self.run).await?
        {
            runbooks::draft(job.db(), &run, record.ruled_by.as_deref().unwrap_or_default()).await?;
        }
        Ok(())
    }
}
