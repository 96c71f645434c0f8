//! What can go wrong at a forge, by what would cure it.

use std::time::Duration;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ForgeError {
    #[error("the forge's rate limit is reached for {} s", .0.as_secs())]
    RateLimited(Duration),
    /// The call may or may not have taken effect.
    #[error("{0}")]
    Transient(String),
    /// What was asked for does not exist, or no longer does.
    #[error("{0}")]
    Gone(String),
    /// The credentials themselves were refused.
    #[error("{0}")]
    Unauthorized(String),
    /// The forge refused, and only a person can cure that.
    #[error("{0}")]
    Refused(String),
}

impl ForgeError {
    pub(crate) fn no_base(branch: &str) -> Self {
        Self::Gone(format!("branch {branch} was deleted, so there is nothing to merge the fix into"))
    }

    pub(crate) fn transport(what: &str, error: &dyn std::error::Error) -> Self {
        // The outer errors only repeat the URL, which for a log is itself a credential.
        let root = std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error);
        Self::Transient(format!("{what}: {}", root.to_string().lines().next().unwrap_or_default()))
    }
}

/// Turns "not there" into `None`.
pub(crate) fn optional<T>(result: Result<T, ForgeError>) -> Result<Option<T>, ForgeError> {
    match result {
        Err(ForgeError::Gone(_)) => Ok(None),
        result => result.map(Some),
    }
}
