//! What CI said of a failure, fit to store and to show.

use pitcrew_logs::Redacted;
use serde::{Deserialize, Serialize};

use super::brief::quoted;

#[derive(Default, Serialize, Deserialize)]
pub struct Evidence {
    pub pipelines: Vec<FailedPipeline>,
    /// The pipelines that failed only in what the policy ignores.
    pub ignored: Vec<i64>,
    pub logs: Vec<JobLog>,
    /// Failed jobs whose logs were not read.
    pub more_jobs: usize,
}

#[derive(Serialize, Deserialize)]
pub struct FailedPipeline {
    pub name: Redacted,
    pub url: String,
}

#[derive(Serialize, Deserialize)]
pub struct JobLog {
    pub title: Redacted,
    pub excerpt: Redacted,
    pub annotations: Redacted,
    /// The forge's id of the job, if there is more of the log to read.
    pub job: Option<i64>,
    /// The sign that it failed for its runner or network, and not for the commit.
    pub infrastructure_fault: Option<Redacted>,
}

impl Evidence {
    pub fn for_model(&self) -> String {
        let describe = |(number, log): (usize, &JobLog)| {
            let annotations = Some(&log.annotations).filter(|text| !text.is_empty());
            let annotations = annotations.map(|text| format!("\nIts annotations:\n{}", quoted(text)));
            format!("{number}. {}\n{}{}", log.title, quoted(&log.excerpt), annotations.unwrap_or_default())
        };
        let mut parts: Vec<_> = (1..).zip(&self.logs).map(describe).collect();
        if self.more_jobs > 0 {
            parts.push(format!("{} more jobs failed.", self.more_jobs));
        }
        if parts.is_empty() { "No job reported a log.".into() } else { parts.join("\n\n") }
    }

    /// The first job's sign, if every job that was read has one.
    pub fn infrastructure_fault(&self) -> Option<&Redacted> {
        let signs: Option<Vec<_>> = self.logs.iter().map(|log| log.infrastructure_fault.as_ref()).collect();
        signs?.first().copied()
    }
}
