//! What can keep a command from running.

use std::io;

/// Why a sandbox could not run a command. How a command itself ended is an [`crate::Exit`].
#[derive(Debug, thiserror::Error)]
pub enum SandboxError {
    #[error(
        "there is no sandbox, because `{0}` is not on PATH. Install it (Debian and Ubuntu: \
         `apt-get install bubblewrap util-linux`); Pitcrew never runs a repository's code on the host"
    )]
    Missing(&'static str),
    #[error(
        "the sandbox could not start: {0}. bubblewrap needs user namespaces: on Ubuntu 24.04 give bwrap an \
         AppArmor profile with `userns,`; in a container run as a user other than root and allow them. \
         See docs/reference/sandbox.md"
    )]
    Refused(String),
    #[error("the container engine failed: {0}. See docs/reference/sandbox.md")]
    Engine(String),
    /// The cause and the cure of a failure that another try would not mend.
    #[error("{0}")]
    Unfit(String),
    #[error("the sandbox's files or processes: {0}")]
    Io(io::Error),
}

impl From<io::Error> for SandboxError {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}
