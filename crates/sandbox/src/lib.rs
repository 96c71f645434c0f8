//! Running a command in isolation, under bubblewrap or in a container. Nothing here ever falls back to the host.

mod access;
mod arguments;
mod cache;
mod container;
mod disk;
mod egress;
mod files;
mod instance;
mod limit_monitor;
mod needs;
mod network;
mod output;
mod port_forwarder;
mod process;
mod readiness;
mod services;
mod settings;
mod toolchains;
mod view;

use std::{io, path::Path, sync::Arc};

pub use access::Access;
pub use cache::Cache;
pub use egress::{Egress, Forward, HostPattern, Mirrors, Refusal, Upstream};
pub use files::remove_tree;
pub use instance::{Command, MAX_SCRIPT_BYTES, SandboxInstance};
pub use needs::Needs;
pub use output::{Capture, Exit, Output};
pub use port_forwarder::{PORT_FORWARDER_ARGUMENT, run_port_forwarder};
pub use services::{ServiceFailure, Services};
pub use settings::{Containers, Engine, Limits, Settings};
pub use view::{HOME, OBJECTS, WORKSPACE};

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
    /// Trying again will not help. It holds the cause and the cure.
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

enum Backend {
    Bubblewrap(Box<arguments::Layout>),
    Container(Arc<container::Client>),
}

#[derive(Clone)]
pub struct Sandbox {
    backend: Arc<Backend>,
    forwarder: Arc<port_forwarder::Program>,
    egress: Arc<Egress>,
    clients: Arc<egress::Clients>,
    cache: Cache,
    limits: Limits,
}

impl Sandbox {
    /// Finds bubblewrap and the toolchains, or the container engine, and proves in `scratch` that a command runs.
    pub async fn start(settings: &Settings, scratch: &Path) -> Result<Self, SandboxError> {
        let backend = match &settings.containers {
            None => Backend::Bubblewrap(toolchains::survey(settings)?.into()),
            Some(containers) => Backend::Container(container::Client::find(containers, settings).await?),
        };
        let sandbox = Self {
            backend: Arc::new(backend),
            forwarder: Arc::new(port_forwarder::Program::find(&settings.program)?),
            egress: Arc::new(settings.egress.clone()),
            clients: Arc::new(egress::Clients::new(&settings.egress)?),
            cache: settings.cache.clone(),
            limits: settings.limits,
        };
        // Without a default image, each policy's own is proven when it is first used.
        if settings.containers.as_ref().is_none_or(|containers| containers.default_image.is_some()) {
            let instance = sandbox.instance(scratch.to_owned(), &Needs::default()).await?;
            if settings.containers.is_none() {
                instance.prove().await?.map_err(SandboxError::Refused)?;
            }
        }
        Ok(sandbox)
    }

    /// Why no instance can be had for these needs, and the cure.
    pub fn objection(&self, needs: &Needs) -> Option<String> {
        match &*self.backend {
            Backend::Bubblewrap(_) => None,
            Backend::Container(client) => container::choose(&client.settings, needs.image.as_deref()).err(),
        }
    }

    /// The addresses by which commands know the operator's mirrors, with no slash at the end.
    pub fn mirror_addresses(&self) -> Vec<String> {
        let addresses = self.egress.mirrors.inside().into_iter().flatten();
        addresses.map(|url| url.as_str().trim_end_matches('/').to_owned()).collect()
    }

    pub fn cache(&self) -> &Cache {
        &self.cache
    }
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> io::Result<T> + Send + 'static) -> io::Result<T> {
    tokio::task::spawn_blocking(work).await?
}

fn locked<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
