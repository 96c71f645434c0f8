//! The jobs that repair failed pipelines: repairs, follow-ups, requests and sweeps. [`local`] runs the same
//! fix engine on a person's own folder.

mod comment;
mod follow_up;
pub mod local;
mod repair;
mod request;
mod rules;
mod site;
mod stop;
mod sweep;

pub use self::{
    follow_up::FollowUp,
    repair::{Ask, RepairContext, RepairJob, kept_patch},
    request::RequestJob,
    rules::Rules,
    site::ForgeContext,
    sweep::Sweep,
};
