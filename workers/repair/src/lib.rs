//! The jobs that repair failed pipelines: repairs, follow-ups, requests and sweeps. [`local`] runs the same
//! fix engine on a person's own folder.

mod author_text;
mod code_fix;
mod comment;
mod follow_up;
pub mod local;
pub mod queries;
mod repair;
mod repo_client;
mod request;
mod rules;
mod stop;
mod sweep;

pub use self::{
    code_fix::CodeFixJob,
    follow_up::FollowUpJob,
    repair::{Ask, Incident, RepairContext, RepairJob, RepairOrigin, kept_patch},
    repo_client::ForgeContext,
    request::RequestJob,
    rules::Rules,
    sweep::SweepJob,
};
