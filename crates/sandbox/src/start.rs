//! Setting the sandbox up when a worker starts.

use std::{path::Path, sync::Arc};

use crate::{
    container, control_group, egress,
    error::SandboxError,
    needs::Needs,
    port_forwarder,
    sandbox::{Backend, Sandbox},
    settings::Settings,
    toolchains,
};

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
            // A container engine puts its containers into groups of its own.
            control_group: settings.containers.is_none().then(control_group::delegated).flatten(),
            can_mount_overlays: Arc::default(),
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
}
