//! An instance: a tree, a home, temporary folders and a network that last from one sandboxed command to the next.

use std::{io::ErrorKind, path::PathBuf, sync::Arc, time::Duration};

use tokio::sync::Mutex;

use crate::{
    Backend, Exit, Needs, Output, Refusal, Sandbox, SandboxError,
    arguments::INNER_ID,
    blocking,
    egress::Proxy,
    files::{self, Copier, remove_tree},
    limit_monitor::LimitMonitor,
    network::Network,
    process::Process,
    services::Traces,
    view::{LASTING, View, open_folder, owner},
};

/// Linux refuses a single argument of 128 KiB.
pub const MAX_SCRIPT_BYTES: usize = 120 * 1024;
pub(crate) const STRICT: [&str; 3] = ["-e", "-o", "pipefail"];

/// A bash script, with no NUL in it or its arguments.
#[derive(Clone, Copy)]
pub struct Command<'a> {
    pub script: &'a str,
    /// The script's arguments, from `$1` on.
    pub arguments: &'a [&'a str],
    pub input: &'a [u8],
    /// Bytes of output to keep, half from each end.
    pub keep: usize,
    /// Stop at the first command that fails, in a pipeline too.
    pub strict: bool,
    /// The command's own time limit, in place of the sandbox's.
    pub time: Option<Duration>,
}

impl<'a> Command<'a> {
    pub fn new(script: &'a str) -> Self {
        Self { script, arguments: &[], input: &[], keep: 4096, strict: false, time: None }
    }
}

/// One sandbox, whose files and network last from one command to the next. Its folder is removed when it and
/// its services are dropped.
pub struct SandboxInstance(pub(crate) Arc<InstanceState>);

pub(crate) struct InstanceState {
    pub sandbox: Sandbox,
    pub dir: Folder,
    pub monitor: LimitMonitor,
    pub traces: Mutex<Traces>,
    needs: Needs,
    /// The image's id, which a moved tag does not change. Empty under bubblewrap.
    image: String,
    view: View,
    pub proxy: Proxy,
    network: Mutex<Option<Arc<Network>>>,
}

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

impl Sandbox {
    pub async fn instance(&self, dir: PathBuf, needs: &Needs) -> Result<SandboxInstance, SandboxError> {
        let Backend::Container(client) = &*self.backend else {
            return self.create_instance(dir, needs.clone(), String::new()).await;
        };
        let (name, id) = client.image(needs.image.as_deref()).await?;
        let instance = self.create_instance(dir, needs.clone(), id.clone()).await?;
        client.prove(name, id, &instance).await?;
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
            let mut view = View::build_mounts(&dir.0, user, shown, &sandbox.clients, &needs)?;
            if let Some(access) = &needs.access {
                access.add_to_view(&dir.0, &mut view)?;
            }
            Ok(InstanceState {
                view,
                proxy: Proxy::start(&open_folder(&dir.0, "door")?, &sandbox.egress, &needs)?,
                monitor: LimitMonitor::new(&dir.0, sandbox.limits),
                traces: Mutex::default(),
                network: Mutex::default(),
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
        Ok(SandboxInstance(inside))
    }
}

impl SandboxInstance {
    /// The host's path of the folder that commands see as [`crate::WORKSPACE`].
    pub fn tree(&self) -> PathBuf {
        self.0.dir.0.join("tree")
    }

    pub(crate) fn home(&self) -> PathBuf {
        self.0.dir.0.join("home")
    }

    /// Lets commands change what the host has written to the tree. Call it after each such write.
    pub async fn hand_over(&self) -> Result<(), SandboxError> {
        if let Some(owner) = owner() {
            let tree = self.tree();
            blocking(move || files::give(&tree, owner)).await?;
        }
        Ok(())
    }

    /// An instance with the same needs, tree and home, ready for commands.
    pub async fn copy(&self, dir: PathBuf) -> Result<SandboxInstance, SandboxError> {
        let copy = self.0.sandbox.create_instance(dir, self.0.needs.clone(), self.0.image.clone()).await?;
        let (from, to) = (self.0.clone(), copy.0.clone());
        let work = move || {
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

    /// What the proxy has refused since the last call, each host once.
    pub fn take_refusals(&self) -> Vec<Refusal> {
        self.0.proxy.take_refusals()
    }

    /// The hosts that commands have reached here, and those that the lent cache was downloaded from.
    pub fn used_hosts(&self) -> Vec<String> {
        self.0.proxy.used_hosts()
    }

    /// Lets commands reach only these hosts from now on. A copy of the instance starts with its first needs
    /// again.
    pub fn limit_hosts(&self, hosts: &[String]) {
        self.0.proxy.limit_hosts(&self.0.sandbox.egress, hosts);
    }

    /// Reads the start of a regular file below the home. No link is followed. A file that is not there is empty.
    pub async fn read_home_file(&self, below: &str, max_bytes: u64) -> Vec<u8> {
        let (home, below) = (self.home(), PathBuf::from(below));
        blocking(move || files::read_below(&home, &below, max_bytes)).await.unwrap_or_default()
    }

    /// Returns when the command and every process that it started are gone.
    /// Dropping the future, or the worker's death, kills them.
    pub async fn run(&self, command: Command<'_>) -> Result<Output, SandboxError> {
        let InstanceState { monitor, sandbox, .. } = &*self.0;
        let options = if command.strict { &STRICT[..] } else { &[] };
        let for_bash = [options, &["-c", "--", command.script, "bash"], command.arguments].concat();
        let (process, _network) = self.0.start(&for_bash).await?;
        let late = async {
            tokio::time::sleep(command.time.unwrap_or(sandbox.limits.time)).await;
            Exit::TimedOut
        };
        let mut output = monitor.over(process, command.input, command.keep, late).await?;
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

impl InstanceState {
    /// Keep the network for as long as the process runs.
    pub async fn start(&self, for_bash: &[&str]) -> Result<(Process, Arc<Network>), SandboxError> {
        let network = self.network().await?;
        self.monitor.begin().await;
        Ok((network.start(&self.sandbox, &self.image, &self.view, for_bash).await?, network))
    }

    /// The one in use, or else one that earlier commands have left no mark on.
    async fn network(&self) -> Result<Arc<Network>, SandboxError> {
        let mut slot = self.network.lock().await;
        let network = match slot.take().filter(|it| Arc::strong_count(it) > 1 || it.is_as_new()) {
            Some(network) => network,
            None => Arc::new(Network::open(&self.sandbox, &self.image, &self.dir.0.join("door")).await?),
        };
        Ok(slot.insert(network).clone())
    }
}
