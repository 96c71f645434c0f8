//! GitLab: its webhooks, and its REST API as a [`crate::Forge`].

mod api;
mod client;
mod commit;
mod credential_check;
mod forge;
mod lineage;
mod merge;
mod notes;
mod people;
mod pipelines;
mod platform;
mod project;
mod runs;
mod shapes;
mod signature;
pub mod webhook;

pub(crate) use self::platform::GitLabPlatform;
pub use self::{client::Settings, forge::GitLab};
