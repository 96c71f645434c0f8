//! A repair: a failed pipeline becomes a proven pull request, or ends with the reason why not.

mod admit;
mod attempt;
mod background;
mod collect;
mod consent;
mod env;
mod job;
mod payload;
mod publish;
mod push;
mod report;
mod rerun;
mod status_comment;
mod strategies;

pub use self::{
    attempt::RepairContext,
    payload::{Ask, Incident, RepairJob, RepairOrigin},
    publish::kept_patch,
};
pub(crate) use self::{payload::Continuation, report::safe_prose};
