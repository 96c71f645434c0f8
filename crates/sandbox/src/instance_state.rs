//! The folder, network and limits of an instance, which last as long as anything runs in it.

use std::{path::PathBuf, sync::Arc};

use tokio::sync::{Mutex, oneshot};

use crate::{
    control_group::ControlGroup, egress::Proxy, error::SandboxError, files::remove_tree,
    limit_monitor::LimitMonitor, needs::Needs, network::Network, process::Process, sandbox::Sandbox,
    view::View,
};

/// What an instance and its services share.
pub(crate) struct InstanceState {
    pub sandbox: Sandbox,
    pub dir: Folder,
    pub monitor: LimitMonitor,
    pub service_record: Mutex<ServiceRecord>,
    pub needs: Needs,
    /// The image's id, which a moved tag does not change. Empty under bubblewrap.
    pub image: String,
    pub view: View,
    pub proxy: Proxy,
    pub network: Mutex<Option<Arc<Network>>>,
}

/// A folder that is removed when this is dropped.
pub(crate) struct Folder(pub PathBuf);

impl Drop for Folder {
    fn drop(&mut self) {
        let dir = std::mem::take(&mut self.0);
        // What cannot be removed now goes with the worker's folder.
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn_blocking(move || remove_tree(&dir));
        }
    }
}

/// What the last start of an instance's services left.
#[derive(Default)]
pub(crate) struct ServiceRecord {
    /// What the services made in the temporary folders, as paths from the instance's folder.
    pub made: Vec<PathBuf>,
    /// One channel for each service, which closes when its last process is gone.
    pub ends: Vec<oneshot::Receiver<()>>,
}

impl InstanceState {
    /// Starts bash in a new sandbox. The caller keeps the network for as long as the process runs.
    pub async fn start(&self, for_bash: &[&str]) -> Result<(Process, Arc<Network>), SandboxError> {
        let network = self.network().await?;
        self.monitor.begin().await;
        let join = self.monitor.control_group.as_ref().map(ControlGroup::join_command).unwrap_or_default();
        Ok((network.start(&self.sandbox, &self.image, &self.view, join, for_bash).await?, network))
    }

    /// Returns the network in use, or else one that earlier commands have left no mark on.
    pub async fn network(&self) -> Result<Arc<Network>, SandboxError> {
        let mut slot = self.network.lock().await;
        let network = match slot.take().filter(|it| Arc::strong_count(it) > 1 || it.is_as_new()) {
            Some(network) => network,
            None => Arc::new(Network::open(&self.sandbox, &self.image, &self.dir.0.join("sockets")).await?),
        };
        Ok(slot.insert(network).clone())
    }
}
