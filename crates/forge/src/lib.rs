//! Forges and git behind one interface, with the checks of webhook signatures.
//! Nothing here knows of the database, the queue or a model.

mod changes;
mod credential_check;
mod diff;
mod ending;
mod error;
mod event;
mod forge;
pub mod git;
pub mod github;
pub mod gitlab;
pub mod markdown;
mod names;
mod project;
mod request;
pub mod trigger;
mod wire;

pub use credential_check::CredentialCheck;
pub use error::ForgeError;
pub use event::{Event, Failure, RepoRef, Request};
pub use forge::{Forge, MissedDelivery, Provider};
pub use names::{CommitSha, RepoName, is_branch};
pub use project::{
    Comment, CommentTarget, FailedJob, LogSource, Merge, NewCommit, NewPullRequest, Pipeline, PipelineState,
    Project, PullRequest, PullRequestState, Signal,
};

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(7);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}

/// Puts `value` at each JSON pointer.
#[cfg(test)]
fn edited(mut json: serde_json::Value, edits: &[(&str, serde_json::Value)]) -> Vec<u8> {
    for (pointer, value) in edits {
        *json.pointer_mut(pointer).unwrap() = value.clone();
    }
    json.to_string().into_bytes()
}

/// An event in a few words.
#[cfg(test)]
fn gist(event: Result<Event, String>) -> String {
    match event {
        Ok(Event::Failed(failure)) => format!("failed on {}", failure.branch),
        Ok(Event::Requested(it)) => format!("{} asks on {}: {}", it.author, it.pull_request, it.instruction),
        Ok(Event::Changed { branch, reason, .. }) => format!("{reason} on {branch}"),
        Ok(Event::Ignored { reason, .. }) => reason.into(),
        Err(error) => error,
    }
}
