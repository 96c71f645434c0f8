//! A repair: a failed pipeline becomes a proven pull request, or ends with the reason why not.

mod admit;
mod attempt;
mod background;
mod base_branch;
mod collect;
mod commit_style;
mod consent;
mod dependency_bot;
mod env;
mod fork;
mod job;
mod job_logs;
mod merge_queue;
mod merge_with_base;
mod payload;
mod publish;
mod push;
mod report;
mod rerun;
mod status_comment;
mod strategies;

pub(crate) use self::{admit::check_repairs_forks, payload::Continuation, report::safe_prose};
pub use self::{
    attempt::RepairContext,
    payload::{Ask, Incident, RepairJob, RepairOrigin},
    publish::kept_patch,
};
