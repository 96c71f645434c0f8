//! The ways in which the search for a fix ends early.

use std::io;

use pitcrew_forge::git::GitError;
use pitcrew_sandbox::SandboxError;

#[derive(Debug, thiserror::Error)]
pub enum FixError {
    /// The work was done, and found no fix.
    #[error("{0}")]
    Unfixed(String),
    /// The checks cannot run here. It holds the cause and the cure.
    #[error("{0}")]
    CannotRun(String),
    #[error(transparent)]
    Git(#[from] GitError),
    #[error(transparent)]
    Sandbox(#[from] SandboxError),
    #[error("the work folder: {0}")]
    Io(#[from] io::Error),
    #[error("a stored step cannot be read or written: {0}")]
    Step(#[from] serde_json::Error),
    /// An error of the [`crate::FixEnv`], which is handed back to its owner untouched.
    #[error("{0}")]
    Env(Box<dyn std::error::Error + Send + Sync>),
}
