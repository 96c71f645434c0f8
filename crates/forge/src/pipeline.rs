//! Pipelines and their jobs, in no forge's terms.

use serde::{Deserialize, Serialize};

use crate::trigger;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PipelineState {
    Running,
    Passed,
    Failed,
    /// The pipeline's conditions left it nothing to do.
    Skipped,
    /// A person or another pipeline stopped it.
    Cancelled,
    /// It is neither green nor red for another reason, such as waiting for a person.
    Undecided,
}

/// One run of a workflow on GitHub, or a pipeline on GitLab.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pipeline {
    /// The pipeline's id. On GitHub it is the check suite's, which is the one id that both of its events
    /// carry.
    pub id: i64,
    /// The workflow run, or GitLab's pipeline. Another CI's check suite has none, and cannot be rerun from here.
    pub run: Option<i64>,
    /// Grows with each rerun. Where the forge counts no attempts, the time at which it ended stands in.
    pub attempt: i32,
    /// What people see it called. It can differ from run to run, and two workflows can share it.
    pub name: String,
    pub state: PipelineState,
    pub from_fork: bool,
    /// Whether the pipeline ran on a trial merge, so that the commit that it names is on no branch.
    #[serde(default)]
    pub on_trial_merge: bool,
    /// The path of its definition's file. On GitLab this is the project's `ci_config_path` as written, which
    /// may name another project or a URL; a child, or a project with the usual `.gitlab-ci.yml`, has none.
    #[serde(default)]
    pub workflow: Option<String>,
    /// What started it: GitHub's `event`, or GitLab's `source`, which for a child is that of its root.
    /// Another CI names none.
    #[serde(default)]
    pub trigger: Option<String>,
    /// Whether it is another CI's commit status, which has no log and no definition here.
    #[serde(default)]
    pub is_status: bool,
}

impl Pipeline {
    /// Whether it tests a pull request, and not only a branch.
    pub fn is_for_pull_request(&self) -> bool {
        self.trigger.as_deref().map_or(self.on_trial_merge, trigger::is_pull_request)
    }

    /// What stays the same for one workflow on every commit and branch: its path, or else its name.
    pub fn workflow_key(&self) -> &str {
        self.workflow.as_deref().unwrap_or(&self.name)
    }

    /// Passes the texts that a repository's authors chose through `redact`, before the pipeline is stored.
    pub fn redact(&mut self, redact: impl Fn(&str) -> String) {
        self.name = redact(&self.name);
        self.workflow = self.workflow.as_deref().map(redact);
    }

    /// Whether only [`crate::Project::pipelines`] can tell what started it. The webhooks of a check suite and of a
    /// child pipeline do not.
    pub fn lacks_trigger(&self) -> bool {
        !self.is_status && self.trigger.as_deref().is_none_or(|name| name == trigger::CHILD)
    }
}

#[derive(Clone, Debug)]
pub struct FailedJob {
    pub name: String,
    pub failed_steps: Vec<String>,
    /// The names of the steps that succeeded. GitLab has no steps.
    pub passed_steps: Vec<String>,
    pub log: LogSource,
    /// The forge's own word for a failure that is not the script's, such as `runner_system_failure`.
    pub infrastructure_fault: Option<String>,
    /// The check run that holds the job's annotations, if it can have any.
    pub check_run: Option<i64>,
}

/// Where a failed job's output is found.
#[derive(Clone, Debug)]
pub enum LogSource {
    Job(i64),
    /// All that another CI, or a job that only triggers a pipeline, reported.
    Summary(String),
}

/// One workflow, check or commit status of a commit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signal {
    /// The signal's name, which for a pipeline is [`Pipeline::name`].
    pub name: String,
    pub state: PipelineState,
    /// The pipeline, or `None` for a bare commit status, which has no log to repair from.
    pub pipeline: Option<Pipeline>,
}

/// What a forge did when it was asked to rerun a pipeline.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Rerun {
    /// The failed jobs are running again, by this call or an earlier one.
    Started,
    /// This pipeline cannot be rerun, whoever asks. The text says why.
    Impossible(String),
}

/// What became of a pipeline's jobs.
#[derive(Default)]
pub struct Jobs {
    /// Those that failed, and are not allowed to.
    pub failed: Vec<FailedJob>,
    /// The names of those that passed.
    pub passed: Vec<String>,
}
