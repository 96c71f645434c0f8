//! GitHub Actions: from the files in `.github/workflows` to jobs, and from a job to its steps.

mod action;
pub(crate) mod branch_filters;
mod deployment;
mod event;
mod expression;
mod listing;
mod machine;
mod matrix;
mod needs;
mod planning;
mod replay;
mod secrets;
mod workflow;

pub(crate) use listing::list;
pub use matrix::is_unusual_leg;
pub(crate) use replay::{Handover, Outputs, Plan, Replay};
