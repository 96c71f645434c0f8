//! An instance: a tree, a home, temporary folders and a network that last from one sandboxed command to the next.

use std::{
    io::ErrorKind,
    path::PathBuf,
    sync::{Arc, OnceLock},
};

use tokio::sync::Mutex;

use crate::{
    arguments::INNER_ID,
    command::Command,
    control_group::ControlGroup,
    egress::{Proxy, Refusal},
    error::SandboxError,
    files::{self, Copier},
    instance_state::{Folder, InstanceState},
    limit_monitor::LimitMonitor,
    mounts::build_mounts,
    needs::Needs,
    output::{Exit, Output},
    sandbox::{Backend, Sandbox},
    threads::blocking,
    view::{LASTING, open_folder, owner},
};

/// One sandbox, whose files and network last from one command to the next. Its folder is removed when it and
/// its services are dropped.
pub struct SandboxInstance {
    pub(crate) state: Arc<InstanceState>,
}

impl Sandbox {
    /// Makes an instance in the folder `dir`, which does not exist yet.
    pub async fn instance(&self, dir: PathBuf, needs: &Needs) -> Result<SandboxInstance, SandboxError> {
        let Backend::Container(client) = &*self.backend else {
            return self.create_instance(dir, needs.clone(), String::new()).await;
        };
        let (name, id) = client.image(needs.image.as_deref()).await?;
        let instance = self.create_instance(dir, needs.clone(), id.clone()).await?;
        client.prove(name, id, instance.prove()).await?;
        Ok(instance)
    }

    async fn create_instance(
        &self,
        dir: PathBuf,
        needs: Needs,
        image: String,
    ) -> Result<SandboxInstance, SandboxError> {
        let (sandbox, dir) = (self.clone(), Folder(std::path::absolute(dir)?));
        let inside = blocking(move || {
            let (user, shown) = match &*sandbox.backend {
                Backend::Bubblewrap(layout) => ((INNER_ID, INNER_ID), &layout.shown),
                Backend::Container(client) => (client.user, &client.shown),
            };
            let (clients, tls) = sandbox.clients.for_registries(&sandbox.egress, &needs.credentials)?.unzip();
            let view =
                build_mounts(&dir.0, user, shown, clients.as_ref().unwrap_or(&sandbox.clients), &needs)?;
            let group = sandbox.control_group.map(|parent| ControlGroup::create(parent, sandbox.limits));
            Ok(InstanceState {
                view,
                proxy: Proxy::start(&open_folder(&dir.0, "sockets")?, &sandbox.egress, &needs, tls)?,
                monitor: LimitMonitor::new(&dir.0, sandbox.limits, group.transpose()?),
                service_record: Mutex::default(),
                network: Mutex::default(),
                original: OnceLock::new(),
                sandbox,
                dir,
                needs,
                image,
            })
        });
        let inside = Arc::new(inside.await?);
        // The network opens while the caller fills the tree. If it cannot, the first command finds out why.
        let early = inside.clone();
        tokio::spawn(async move { early.network().await.is_ok() });
        Ok(SandboxInstance { state: inside })
    }
}

impl SandboxInstance {
    /// Returns the host's path of the folder that commands see as [`crate::WORKSPACE`].
    pub fn tree(&self) -> PathBuf {
        self.state.dir.0.join("tree")
    }

    pub(crate) fn home(&self) -> PathBuf {
        self.state.dir.0.join("home")
    }

    /// Lets commands change what the host has written to the tree. Call it after each such write.
    pub async fn hand_over(&self) -> Result<(), SandboxError> {
        if let Some(owner) = owner() {
            let tree = self.tree();
            blocking(move || files::give(&tree, owner)).await?;
        }
        Ok(())
    }

    /// Makes an instance with the same needs, tree and home, ready for commands.
    pub async fn copy(&self, dir: PathBuf) -> Result<SandboxInstance, SandboxError> {
        let copy = self
            .state
            .sandbox
            .create_instance(dir, self.state.needs.clone(), self.state.image.clone())
            .await?;
        let (from, to) = (self.state.clone(), copy.state.clone());
        let work = move || {
            to.lay_over(&from)?;
            let mut copier = Copier::new(&from.dir.0, &to.dir.0, owner())?;
            LASTING.iter().try_for_each(|(name, _)| copier.copy(name))
        };
        match blocking(work).await {
            Err(error) if error.kind() == ErrorKind::InvalidData => {
                Err(SandboxError::Unfit(error.to_string()))
            }
            copied => Ok(copied.map(|()| copy)?),
        }
    }

    /// Returns what the proxy has refused since the last call, each host once.
    pub fn take_refusals(&self) -> Vec<Refusal> {
        self.state.proxy.take_refusals()
    }

    /// Returns the hosts that commands have reached here, and those that the lent cache was downloaded from.
    pub fn used_hosts(&self) -> Vec<String> {
        self.state.proxy.used_hosts()
    }

    /// Lets commands reach only these hosts from now on. A copy of the instance starts with its first needs
    /// again.
    pub fn limit_hosts(&self, hosts: &[String]) {
        self.state.proxy.limit_hosts(&self.state.sandbox.egress, hosts);
    }

    /// Reads the start of a regular file below the home. No link is followed. A file that is not there is empty.
    pub async fn read_home_file(&self, below: &str, max_bytes: u64) -> Vec<u8> {
        let (home, below) = (self.home(), PathBuf::from(below));
        blocking(move || files::read_below(&home, &below, max_bytes)).await.unwrap_or_default()
    }

    /// Runs a command, and returns when every process that it started is gone. Dropping the future, or the
    /// worker's death, kills them.
    pub async fn run(&self, command: Command<'_>) -> Result<Output, SandboxError> {
        let InstanceState { monitor, sandbox, .. } = &*self.state;
        let (process, _network) = self.state.start(&command.bash_arguments()).await?;
        let late = async {
            tokio::time::sleep(command.time.unwrap_or(sandbox.limits.time)).await;
            Exit::TimedOut
        };
        let mut output = monitor.watch(process, command.input, command.keep, late).await?;
        output.exit = monitor.take_breach().unwrap_or(output.exit);
        Ok(output)
    }

    /// Shows that a command runs and can write to the tree. The inner error is what it said instead.
    pub(crate) async fn prove(&self) -> Result<Result<(), String>, SandboxError> {
        let output =
            self.run(Command::new("[ -w . ] && echo ready || echo the tree is not writable")).await?;
        let is_ready = output.exit.passed() && output.bytes.ends_with(b"ready\n");
        Ok(if is_ready { Ok(()) } else { Err(String::from_utf8_lossy(&output.bytes).trim().to_owned()) })
    }
}
