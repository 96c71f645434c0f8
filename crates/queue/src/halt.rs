//! The ways in which a handler stops before it is done.

use std::time::Duration;

use crate::is_lease_lost;

/// How a handler ends when it is not done.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Halt {
    /// Try again after a growing delay; too many in a row leave the job dead.
    #[error("{0}")]
    Retry(String),
    /// Come back after the delay, at no cost in attempts.
    #[error("{1}")]
    Snooze(Duration, String),
    /// Trying again cannot help until a person acts: the job is dead.
    #[error("{0}")]
    Fail(String),
}

impl Halt {
    pub(crate) fn lease_lost() -> Self {
        Self::Snooze(Duration::ZERO, "its lease was lost".into())
    }
}

impl From<sqlx::Error> for Halt {
    fn from(error: sqlx::Error) -> Self {
        if is_lease_lost(&error) { Self::lease_lost() } else { Self::Retry(format!("database: {error}")) }
    }
}
