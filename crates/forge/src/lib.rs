//! Forges and git behind three traits: [`Platform`] for what needs no credentials, [`Forge`] for a server, and
//! [`Project`] for one repository. Nothing here knows of the database, the queue or a model.

mod credential_check;
mod diff;
mod error;
mod event;
mod event_source;
mod forge;
pub mod fork;
pub mod git;
pub mod github;
pub mod gitlab;
mod happening;
pub mod markdown;
mod names;
mod new_commit;
mod people;
mod pipeline;
mod platform;
mod platforms;
mod project;
mod provider;
mod pull_request;
mod request;
#[cfg(test)]
mod testing;
pub mod trigger;
mod webhook;
mod wire;

pub use credential_check::CredentialCheck;
pub use error::ForgeError;
pub use event::{Event, Failure, ForkFailure, RepoRef, Request};
pub use forge::{Forge, MissedDelivery, locate};
pub use happening::Happening;
pub use names::{CommitSha, RepoName, is_branch};
pub use new_commit::NewCommit;
pub use people::{Author, RecentCommits};
pub use pipeline::{FailedJob, Jobs, LogSource, Pipeline, PipelineState, Rerun, Signal};
pub use platform::Platform;
pub use project::Project;
pub use provider::Provider;
pub use pull_request::{
    Comment, CommentTarget, Merge, NewPullRequest, PullRequest, PullRequestState, Suggestion,
};
#[cfg(test)]
use testing::{edited, gist, seeded};
pub use webhook::{Webhook, WebhookRequest, WebhookScheme};
