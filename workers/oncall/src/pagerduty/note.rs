//! The job that notes a report on an incident, once.

use std::sync::Arc;

use pitcrew_logs::cut_middle;
use pitcrew_queue::{Halt, Job, JobId, Task};
use pitcrew_store::RunId;
use serde::{Deserialize, Serialize};

use super::PagerDutyContext;
use crate::{ReportMessage, report::is_marked};

const MAX_BYTES: usize = 20_000;

/// The job that `pitcrew.send_notes` adds.
#[derive(Serialize, Deserialize)]
pub struct NoteJob {
    incident: String,
    run: RunId,
    /// The job of the report. The run's recovery has none, and is noted as 0.
    report_job: JobId,
}

impl Task for NoteJob {
    const KIND: &'static str = "note";
    type Context = PagerDutyContext;

    async fn run(self, job: Job, context: Arc<PagerDutyContext>) -> Result<(), Halt> {
        let Some(client) = &context.client else { return Ok(()) };
        let (text, key) = match ReportMessage::read(job.db(), self.report_job).await? {
            Some(message) => (
                format!(
                    "{}\n\n{}",
                    message.title(),
                    cut_middle(&without_marks(&message.for_people()), MAX_BYTES, 0)
                ),
                message.report.key,
            ),
            None if self.report_job.0 == 0 => (
                "It has recovered. Pitcrew does not count that as a cure of its own.".into(),
                format!("recovery:{}", self.run),
            ),
            None => return Ok(()),
        };
        // An earlier attempt may have posted it and died.
        let ending = format!("Pitcrew report {key}");
        if client.has_note_ending_in(&self.incident, &ending).await? {
            return Ok(());
        }
        let link = context
            .public_url
            .as_ref()
            .map(|url| format!("{url}/ui/runs/{}\n", self.run))
            .unwrap_or_default();
        let content = format!("{text}\n\n{link}{ending}");
        job.check_lease().await?;
        client.add_note(&self.incident, &content).await
    }
}

/// Leaves out the lines of a report that are words to Pitcrew.
fn without_marks(report: &str) -> String {
    report.lines().filter(|line| !is_marked(line)).collect::<Vec<_>>().join("\n")
}
