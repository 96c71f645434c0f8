//! What CI said of a failure, fit to store and to show.

use pitcrew_ci::{ToolRequest, TriggerKind};
use pitcrew_forge::markdown::quoted;
use pitcrew_logs::{FailureSignature, Redacted, fingerprint};
use serde::{Deserialize, Serialize};

use crate::check::reduced;

#[derive(Default, Serialize, Deserialize)]
pub struct Evidence {
    pub pipelines: Vec<FailedPipeline>,
    /// The pipelines that failed only in what the policy ignores.
    pub ignored: Vec<i64>,
    pub logs: Vec<JobLog>,
    /// How many failed jobs' logs were not read.
    pub more_jobs: usize,
    /// The first of those jobs, as [`JobLog::label`] would name them.
    #[serde(default)]
    pub unread_jobs: Vec<Redacted>,
    /// The first of the jobs that passed in those pipelines.
    #[serde(default)]
    pub passed_jobs: Vec<String>,
    /// Another CI's commit statuses that failed. They have no log.
    #[serde(default)]
    pub statuses: Vec<Redacted>,
}

#[derive(Serialize, Deserialize)]
pub struct FailedPipeline {
    pub name: Redacted,
    pub url: String,
}

/// One failed job, and what its log says.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct JobLog {
    /// A sentence that says which job failed where.
    pub title: Redacted,
    /// The job's name at the forge.
    pub name: Redacted,
    pub pipeline: Redacted,
    /// The path of the file that defines it, if the forge gave one.
    pub workflow: Option<String>,
    pub trigger: TriggerKind,
    /// The names of the steps that the forge says failed, and of those that passed.
    pub failed_steps: Vec<Redacted>,
    pub passed_steps: Vec<Redacted>,
    /// The failed steps whose output the log marks.
    pub step_logs: Vec<FailedStep>,
    /// The versions that CI's set-up steps resolved.
    pub versions: Vec<ToolRequest>,
    pub excerpt: Redacted,
    pub annotations: Redacted,
    /// The forge's id of the job, if there is more of the log to read.
    pub job: Option<i64>,
    /// The sign that it failed for its runner or network, and not for the commit.
    pub infrastructure_fault: Option<Redacted>,
}

#[derive(Serialize, Deserialize)]
pub struct FailedStep {
    /// The first line of its commands.
    pub heading: Redacted,
    /// The lines of its output that tell why it failed.
    pub excerpt: Redacted,
    pub signature: FailureSignature,
}

impl JobLog {
    /// The name by which people are told of it.
    pub fn label(&self) -> String {
        match self.name.is_empty() {
            true => self.title.to_string(),
            false => format!("{} / {}", self.pipeline, self.name),
        }
    }

    /// The failed step's own output where the log marks it, and else the excerpt of the whole log.
    pub fn error(&self) -> &Redacted {
        self.step_logs
            .iter()
            .map(|step| &step.excerpt)
            .find(|it| !it.trim().is_empty())
            .unwrap_or(&self.excerpt)
    }

    /// The signature of each failed step, or of the whole log if it marks no steps.
    pub(crate) fn signatures(&self) -> Vec<FailureSignature> {
        match self.step_logs.is_empty() {
            true => vec![FailureSignature::of(&self.excerpt)],
            false => self.step_logs.iter().map(|step| step.signature.clone()).collect(),
        }
    }

    /// Whether two jobs failed in the same steps, and in the same way.
    pub fn fails_like(&self, other: &Self) -> bool {
        let shows = |a: &Self, b: &Self| a.signatures().iter().all(|it| it.compare(&b.excerpt).is_ok());
        self.failed_steps == other.failed_steps
            && (self.signatures() == other.signatures() || shows(self, other) && shows(other, self))
    }

    /// Whether it failed without a word of why.
    pub fn is_silent(&self) -> bool {
        self.signatures().iter().all(FailureSignature::is_silent)
    }

    pub fn failed_tests(&self) -> Vec<String> {
        self.signatures().iter().flat_map(FailureSignature::tests).map(Into::into).collect()
    }

    /// Whether CI says that the step of this name, or with these commands, failed.
    pub(crate) fn names_as_failed(&self, name: &str, commands: &str) -> bool {
        let first_line = commands.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or_default();
        let by_first_line = format!("Run {first_line}");
        self.failed_steps.iter().any(|failed| **failed == *name || **failed == by_first_line)
            || self.step_logs.iter().any(|step| [name, first_line].contains(&step.heading.trim()))
    }
}

impl Evidence {
    /// Whether CI has failed and given nothing with which a failure here could be compared.
    pub fn has_only_statuses(&self) -> bool {
        self.logs.is_empty() && !self.statuses.is_empty()
    }

    /// The failed jobs, with their logs in about so many bytes. A log that repeats an earlier one is left out.
    pub fn for_model(&self, max_bytes: usize) -> String {
        let prints: Vec<_> = self.logs.iter().map(|log| fingerprint(&log.excerpt)).collect();
        let first_alike = |at: usize| prints.iter().position(|print| *print == prints[at]).unwrap_or(at);
        let share = max_bytes / (0..prints.len()).filter(|&at| first_alike(at) == at).count().max(1);
        let describe = |(at, log): (usize, &JobLog)| {
            if first_alike(at) < at {
                return format!("{}. {}, with the same log as {}.", at + 1, log.title, first_alike(at) + 1);
            }
            let annotations = log.annotations.cut(share / 4, 0);
            let excerpt = quoted(&reduced(&log.excerpt, share.saturating_sub(annotations.len())));
            let annotations =
                (!annotations.is_empty()).then(|| format!("\nIts annotations:\n{}", quoted(&annotations)));
            format!("{}. {}\n{excerpt}{}", at + 1, log.title, annotations.unwrap_or_default())
        };
        let mut parts: Vec<_> = self.logs.iter().enumerate().map(describe).collect();
        if self.more_jobs > 0 {
            parts.push(format!("{} more jobs failed.", self.more_jobs));
        }
        parts.extend(
            self.statuses
                .iter()
                .map(|name| format!("The commit status {:?} failed, and has no log.", &**name)),
        );
        if parts.is_empty() { "No job reported a log.".into() } else { parts.join("\n\n") }
    }

    /// The first job's sign, if every job that was read has one.
    pub fn infrastructure_fault(&self) -> Option<&Redacted> {
        let signs: Option<Vec<_>> = self.logs.iter().map(|log| log.infrastructure_fault.as_ref()).collect();
        signs?.first().copied()
    }
}
