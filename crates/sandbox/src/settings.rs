//! What the operator decides.

use std::{ffi::OsString, path::PathBuf, time::Duration};

use crate::{Cache, Egress};

/// The limits of a command. Memory, processes and disk are for an instance: its command and its services together.
#[derive(Clone, Copy, Debug, Default)]
pub struct Limits {
    pub time: Duration,
    pub memory_bytes: u64,
    pub processes: u64,
    /// A command that prints more than this is stopped.
    pub output_bytes: u64,
    pub disk_bytes: u64,
}

impl Limits {
    /// Returns the kernel's limit on tasks. That counts threads and zombies, which are no processes here, so it
    /// only has to stop a fork bomb between two measurements.
    pub(crate) fn tasks(self) -> u64 {
        (self.processes * 16).clamp(4096, 1 << 22)
    }
}

/// A container engine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Engine {
    #[default]
    Podman,
    Docker,
}

/// The settings for running commands in containers.
#[derive(Clone, Default)]
pub struct Containers {
    pub engine: Engine,
    /// All that the engine's own command gets of the worker's environment.
    pub environment: Vec<(String, String)>,
    pub default_image: Option<String>,
    /// What a policy may choose from: names, or beginnings followed by `*`. `None` is any image.
    pub allowed_images: Option<Vec<String>>,
}

/// The operator's settings for the sandbox.
#[derive(Clone, Default)]
pub struct Settings {
    /// The settings for containers, or `None` for bubblewrap.
    pub containers: Option<Containers>,
    /// A program that calls [`crate::run_port_forwarder`] when its argument is [`crate::PORT_FORWARDER_ARGUMENT`].
    pub program: PathBuf,
    /// The worker's `PATH`, in which toolchains are found.
    pub path: OsString,
    pub home: Option<PathBuf>,
    pub rustup_home: Option<PathBuf>,
    /// More of the host's folders that commands may read.
    pub extra_paths: Vec<PathBuf>,
    /// Files and folders that stay hidden even inside a folder that is shown.
    pub hidden: Vec<PathBuf>,
    pub egress: Egress,
    pub cache: Cache,
    pub limits: Limits,
}
