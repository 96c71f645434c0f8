//! The folder, network and limits of an instance, which last as long as anything runs in it.

use std::{
    ffi::OsString,
    io,
    path::PathBuf,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicU64, Ordering},
    },
};

use tokio::sync::{Mutex, oneshot};

use crate::{
    control_group::ControlGroup,
    egress::Proxy,
    error::SandboxError,
    files::remove_tree,
    given_files, layer,
    limit_monitor::LimitMonitor,
    needs::Needs,
    network::{Network, Wrappers},
    process::Process,
    sandbox::{Backend, Sandbox},
    threads::blocking,
    view::{View, open_folder},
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
    /// The instance whose layer lies under this copy's tree and home, and must outlive it.
    pub original: OnceLock<Arc<InstanceState>>,
}

/// What must last for as long as a command runs.
pub(crate) struct Surroundings {
    _network: Arc<Network>,
    _copies: Option<Folder>,
    _overlay_work: Option<Folder>,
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
    /// Starts bash in a new sandbox. The caller keeps its surroundings for as long as the process runs.
    pub async fn start(&self, for_bash: &[&str]) -> Result<(Process, Surroundings), SandboxError> {
        let network = self.network().await?;
        self.monitor.begin().await;
        let join = self.monitor.control_group.as_ref().map(ControlGroup::join_command).unwrap_or_default();
        let (view, copies) = self.view_now().await?;
        let (mount, work) = self.overlays()?.unzip();
        let wrappers = Wrappers { outside_network: join, inside_network: mount.unwrap_or_default() };
        let process = network.start(&self.sandbox, &self.image, &view, wrappers, for_bash).await?;
        Ok((process, Surroundings { _network: network, _copies: copies, _overlay_work: work }))
    }

    /// Returns the command that mounts a layered copy's overlays for the next command, and the folder that they use.
    fn overlays(&self) -> io::Result<Option<(Vec<OsString>, Folder)>> {
        let (Some(_), Backend::Bubblewrap(layout)) = (self.original.get(), &*self.sandbox.backend) else {
            return Ok(None);
        };
        let name = new_name("overlay");
        let work = Folder(open_folder(&self.dir.0, &name)?);
        Ok(Some((layer::mount_command(layout, &self.dir.0, &name)?, work)))
    }

    /// Returns what the next command sees, with the operator's files as they are now, and the folder of its copies.
    async fn view_now(&self) -> Result<(View, Option<Folder>), SandboxError> {
        let mut view = self.view.clone();
        let Some(access) = self.needs.access.clone().filter(|access| !access.files.is_empty()) else {
            return Ok((view, None));
        };
        let copies = Folder(open_folder(&self.dir.0, &new_name("given"))?);
        let folder = copies.0.clone();
        let mounts = blocking(move || given_files::mounts(&access.files, &folder)).await;
        view.mounts.extend(mounts.map_err(|error| SandboxError::Unfit(error.to_string()))?);
        Ok((view, Some(copies)))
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

/// Names a folder that lasts for one command. That of the last one may still be being removed.
fn new_name(purpose: &str) -> String {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    format!("{purpose}-{}", COUNT.fetch_add(1, Ordering::Relaxed))
}
