//! The jobs that repair failed pipelines: repairs, follow-ups, requests and sweeps. [`local`] runs the same
//! fix engine on a person's own folder.

mod apply;
mod author_text;
mod code_fix;
mod comment;
mod default_branch;
mod follow_up;
mod fork_failure;
pub mod local;
mod onboarding;
mod origin;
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
    fork_failure::ForkJob,
    onboarding::{CheckJob, SurveyJob},
    repair::{Ask, Incident, RepairContext, RepairJob, RepairOrigin, kept_patch},
    repo_client::ForgeContext,
    request::RequestJob,
    rules::Rules,
    sweep::SweepJob,
};
