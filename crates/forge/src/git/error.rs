//! What can go wrong with git.

use std::io;

/// Why a git command failed.
#[derive(Debug, thiserror::Error)]
pub enum GitError {
    #[error("git could not be run: {0}. Install git 2.32 or later")]
    Missing(io::Error),
    #[error(
        "the forge refused git's credentials: {0}. They need the permission `contents: write` on GitHub, and on GitLab the scope `api` and the role Developer"
    )]
    Unauthorized(String),
    #[error("git could not reach {0}")]
    Unreachable(String),
    #[error("the forge no longer has the commit: {0}")]
    CommitGone(String),
    #[error("the forge refused the push: {0}")]
    Rejected(String),
    #[error("{what} {size} bytes, and the limit is {limit}")]
    TooLarge { what: &'static str, size: u64, limit: u64 },
    #[error("git {0} failed: {1}")]
    Failed(&'static str, String),
    #[error("git's files: {0}")]
    Io(io::Error),
}

impl GitError {
    /// Returns the sentence that says that this error kept `thing` out of the checkouts.
    pub(super) fn shortfall(&self, thing: &str) -> String {
        match self {
            Self::TooLarge { limit, .. } => shortfall(
                thing,
                &format!(
                    "that would pass the limit of {limit} bytes, which `maxSnapshotBytes` in the policy sets"
                ),
            ),
            _ => shortfall(thing, &self.to_string()),
        }
    }
}

/// Returns the sentence that says why checkouts lack `thing`.
pub(super) fn shortfall(thing: &str, reason: &str) -> String {
    crate::markdown::one_line(&format!("{thing} could not be fetched: {}.", reason.trim_end_matches('.')))
}

impl From<io::Error> for GitError {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}
