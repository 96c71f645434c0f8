//! GitHub: its webhooks, and its REST API as a [`crate::Forge`].

mod api;
pub mod app;
mod client;
mod commit;
mod credential_check;
mod forge;
mod merge;
mod people;
mod platform;
mod project;
mod repos;
mod runs;
mod settings;
mod shapes;
mod status;
mod sweep;
mod tokens;
pub mod webhook;

pub(crate) use self::platform::GitHubPlatform;
pub use self::{
    forge::GitHub,
    settings::{Credentials, Settings, addresses},
    shapes::repo_name,
};
