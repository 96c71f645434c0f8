//! Says why a toolchain could not be provided.

use std::io;
use std::path::{Path, PathBuf};

/// Why a toolchain could not be provided. No message holds a mirror's credentials.
#[derive(Debug, thiserror::Error)]
pub enum ToolchainError {
    #[error(
        "{tool:?} is not a tool that Pitcrew can fetch: install it on the worker, or in a step of the job"
    )]
    UnknownTool { tool: String },
    #[error("{version:?} is not a version of {tool}: write one such as `1.2`, `>=1.2` or `latest`")]
    BadVersion { tool: &'static str, version: String },
    #[error("PITCREW_TOOLCHAIN_MIRROR must be the http or https address of a conda-forge channel")]
    BadMirror,
    #[error("no {tool} can be had for this machine ({reason}): install it on the worker")]
    Unavailable { tool: &'static str, reason: String },
    #[error(
        "could not fetch {file} from {host} ({reason}): let the worker reach it, or set PITCREW_TOOLCHAIN_MIRROR"
    )]
    Download { file: String, host: String, reason: String, may_pass: bool },
    #[error("{file} is not usable ({reason}): check the channel or its mirror")]
    BadFile { file: String, reason: String },
    #[error("{toolchain} needs more than the store's {max_bytes} bytes: raise PITCREW_TOOLCHAIN_MIB")]
    TooLarge { toolchain: String, max_bytes: u64 },
    #[error("could not use {} in the toolchain store ({cause}): check its permissions and free space", path.display())]
    Store { path: PathBuf, cause: io::Error },
    #[error("work on a toolchain stopped: {0}")]
    Stopped(String),
}

impl ToolchainError {
    /// Whether the same request may well succeed in a while. A channel that cannot be reached at all is taken to stay
    /// so, as on a network without a way out.
    pub fn may_pass(&self) -> bool {
        match self {
            Self::Download { may_pass, .. } => *may_pass,
            Self::Store { cause, .. } => cause.kind() == io::ErrorKind::StorageFull,
            _ => false,
        }
    }
}

pub(crate) type Result<T, E = ToolchainError> = std::result::Result<T, E>;

/// Names the path of the store at which an operation failed.
pub(crate) fn at(path: &Path) -> impl FnOnce(io::Error) -> ToolchainError + '_ {
    |cause| ToolchainError::Store { path: path.to_owned(), cause }
}

/// Runs blocking work off the runtime's threads.
/// It goes on if the caller is dropped, so it must own its locks.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|error| ToolchainError::Stopped(error.to_string()))?
}
