//! Running a command in isolation, with bubblewrap. Nothing here ever falls back to the host.

mod arguments;
mod output;
mod room;
mod toolchains;
mod watch;

use std::{
    ffi::OsString,
    io,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

pub use arguments::WORKSPACE;
pub use output::{Exit, Output};
pub use room::{Command, MAX_SCRIPT_BYTES, Room, remove_tree};

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub time: Duration,
    pub memory_bytes: u64,
    pub processes: u64,
    /// A command that prints more than this is stopped.
    pub output_bytes: u64,
}

#[derive(Clone, Debug)]
pub struct Settings {
    /// The worker's `PATH`, in which toolchains are found.
    pub path: OsString,
    pub home: Option<PathBuf>,
    pub rustup_home: Option<PathBuf>,
    /// More read-only folders.
    pub extra_paths: Vec<PathBuf>,
    /// Files and folders that stay hidden even inside a folder that is shown.
    pub hidden: Vec<PathBuf>,
    pub limits: Limits,
}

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
         See docs/sandbox.md"
    )]
    Refused(String),
    #[error("the sandbox's files or processes: {0}")]
    Io(io::Error),
}

impl From<io::Error> for SandboxError {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

#[derive(Clone)]
pub struct Sandbox {
    layout: Arc<arguments::Layout>,
    limits: Limits,
}

impl Sandbox {
    /// Finds bubblewrap and the toolchains, and proves in `scratch` that a command runs.
    pub async fn start(settings: &Settings, scratch: &Path) -> Result<Self, SandboxError> {
        let sandbox = Self { layout: Arc::new(toolchains::survey(settings)?), limits: settings.limits };
        let room = sandbox.room(scratch.to_owned()).await?;
        room.hand_over().await?;
        let output = room.run(Command::new("echo ready")).await?;
        if output.exit != Exit::Code(0) || !output.bytes.ends_with(b"ready\n") {
            return Err(SandboxError::Refused(String::from_utf8_lossy(&output.bytes).trim().to_owned()));
        }
        Ok(sandbox)
    }
}
