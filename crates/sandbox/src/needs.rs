//! What a repository or a run asks of its instances.

use std::{path::PathBuf, sync::Arc};

use crate::{Access, Credential};

/// What an instance must offer its commands.
#[derive(Clone, Debug, Default)]
pub struct Needs {
    /// The hosts that commands may reach, each a [`crate::HostPattern`]. One that is not opens nothing.
    pub hosts: Vec<String>,
    /// Whether commands may reach all that the operator allows, whatever `hosts` lists.
    pub is_open: bool,
    pub image: Option<String>,
    /// A folder of the host that every user can read, shown read-only at [`crate::OBJECTS`].
    pub objects: Option<PathBuf>,
    /// The store of fetched toolchains, and the path at which it is shown read-only.
    pub toolchains: Option<(PathBuf, PathBuf)>,
    /// More names for the instance's own loopback, by which a job reaches its services.
    pub service_names: Vec<String>,
    /// Keeps the operator's mirror from uv, which would call the lock file stale and write the mirror into it.
    pub has_uv_lock: bool,
    /// Plain variables for every command. Each name is one that a shell takes.
    pub variables: Vec<(String, String)>,
    /// What the proxy adds to requests for private registries. None of it enters the instance.
    pub credentials: Vec<Credential>,
    /// What a run may reach. With it, `hosts` opens nothing.
    pub access: Option<Arc<Access>>,
}
