//! Forges and git behind one interface, with webhook signatures and the policy file.
//! Nothing here knows of the database, the queue or a model.

mod error;
pub mod git;
pub mod github;
pub mod markdown;
mod names;
pub mod policy;
mod project;

pub use error::ForgeError;
pub use names::{CommitSha, RepoName};
pub use project::{
    Comment, CommentTarget, FailedJob, Failure, LogSource, NewPullRequest, Pipeline, PipelineState, Project,
    PullRequest,
};

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(7);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
