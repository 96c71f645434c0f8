//! Reads a repository's CI definitions, and turns each job into a plan of steps that a sandbox can replay.
//!
//! Nothing here does I/O. The caller supplies the files, runs each step, and reports how it went.

mod files;
mod github;
mod gitlab;
mod glob;
mod image;
mod job;
mod listing;
pub mod log;
mod needed;
mod omission;
mod problem;
mod processes;
mod replay;
pub mod shell;
mod step;
pub mod system_packages;
mod trigger;
mod yaml;

pub use files::Files;
pub use github::is_unusual_leg;
pub use job::{CheckoutNeeds, Dialect, Job, Plan, Service, ServiceKind};
pub use listing::{DefinitionFiles, Listing};
pub use problem::Problem;
pub use replay::Replay;
pub use step::{Action, Places, Script, Step, StepOutcome, ToolRequest};
pub use trigger::{Trigger, TriggerKind};

/// Reads every definition of one dialect. A definition that cannot be read becomes a [`Problem`].
pub fn list(dialect: Dialect, files: &Files, trigger: &Trigger) -> Listing {
    match dialect {
        Dialect::GithubActions => github::list(files, trigger),
        Dialect::GitlabCi => gitlab::list(files, trigger),
    }
}

/// Whether a push of the trigger's branch, or its pull request, starts a job that the forge shows under this name.
/// Where the definition cannot be read, or does not have the job, the answer is yes.
pub fn starts(dialect: Dialect, workflow: Option<&str>, job: &str, files: &Files, trigger: &Trigger) -> bool {
    match dialect {
        Dialect::GithubActions => {
            workflow.is_none_or(|path| github::branch_filters::starts(path, files, trigger))
        }
        Dialect::GitlabCi => {
            gitlab::list(files, trigger).find(workflow, job).is_none_or(|it| it.is_started_by_commits)
        }
    }
}
