//! Sandboxes that podman or docker makes: a container for each command, joined to the port forwarder's network.

mod arguments;
mod image;

use std::{
    collections::HashSet,
    ffi::OsString,
    io,
    path::{Path, PathBuf},
    process::Stdio,
    sync::{Arc, Mutex},
    time::Duration,
};

pub(crate) use image::choose;
use rustix::process::{Pid, getegid, geteuid};
use tokio::process::Command;

use crate::{
    Containers, Engine, SandboxError, SandboxInstance, Settings, locked,
    process::{Init, Process},
    toolchains,
    view::{HostPaths, Mount, View, owner},
};

/// What a container says on standard error before it runs its command.
pub(crate) const STARTED: &str = "pitcrew-started";
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(crate) struct Client {
    pub settings: Containers,
    pub user: (u32, u32),
    pub shown: HostPaths,
    program: PathBuf,
    is_rootless: bool,
    max_processes: u64,
    /// The ids of the images in which a command has run.
    proven: Mutex<HashSet<String>>,
}

impl Client {
    pub async fn find(containers: &Containers, settings: &Settings) -> Result<Arc<Self>, SandboxError> {
        let name = containers.engine.name();
        let program = toolchains::find(name, &toolchains::on_path(settings)).map_err(|_| {
            SandboxError::Engine(format!("`{name}` is not on PATH. Install it, or change PITCREW_SANDBOX"))
        })?;
        let client = Self {
            settings: containers.clone(),
            user: owner().map_or((geteuid().as_raw(), getegid().as_raw()), |id| (id, id)),
            shown: toolchains::show(settings.extra_paths.clone(), settings)?,
            program,
            is_rootless: owner().is_none() && containers.engine == Engine::Podman,
            max_processes: settings.limits.processes,
            proven: Mutex::default(),
        };
        client.ask(&["version"]).await.map_err(SandboxError::Engine)?;
        Ok(Arc::new(client))
    }

    /// The name and the id of the image for a policy's choice. It is never pulled: a policy would pick the registry.
    pub async fn image<'a>(&'a self, wanted: Option<&'a str>) -> Result<(&'a str, String), SandboxError> {
        let name = choose(&self.settings, wanted).map_err(SandboxError::Unfit)?;
        let said = match self.ask(&["image", "inspect", "--format", "{{.Id}}", name]).await {
            Ok(id) => return Ok((name, id)),
            Err(said) => said,
        };
        let engine = self.settings.engine.name();
        Err(if ["image not known", "No such image"].iter().any(|words| said.contains(words)) {
            SandboxError::Unfit(format!(
                "the image {name} is not on the worker. Have the operator run `{engine} pull {name}` on each, \
                 or change sandboxImage"
            ))
        } else {
            SandboxError::Engine(said)
        })
    }

    pub async fn prove(
        &self,
        name: &str,
        id: String,
        instance: &SandboxInstance,
    ) -> Result<(), SandboxError> {
        if locked(&self.proven).contains(&id) {
            return Ok(());
        }
        let cause = match instance.prove().await {
            Ok(Ok(())) => {
                locked(&self.proven).insert(id);
                return Ok(());
            }
            Ok(Err(said)) => said,
            Err(SandboxError::Engine(said)) if said.contains("bash") && said.contains("not found") => {
                "it has no bash on its PATH".into()
            }
            Err(SandboxError::Engine(said)) if said.to_lowercase().contains("exec format error") => said,
            Err(error) => return Err(error),
        };
        Err(SandboxError::Unfit(format!(
            "no command can run in the image {name}: {cause}. Choose a sandboxImage with bash, built for the \
             worker's processor"
        )))
    }

    pub fn start_forwarder(
        self: &Arc<Self>,
        image: &str,
        mounts: &[Mount],
        command: &[OsString],
    ) -> io::Result<Process> {
        self.run(|name| arguments::forwarder(self, name, image, mounts, command))
    }

    pub fn start(
        self: &Arc<Self>,
        image: &str,
        view: &View,
        forwarder: &Init,
        command: &[OsString],
    ) -> io::Result<Process> {
        let Init::Container { name: forwarder, .. } = forwarder else {
            unreachable!("a room has one kind of sandbox")
        };
        self.run(|name| arguments::command(self, name, image, view, forwarder, command))
    }

    fn run(self: &Arc<Self>, arguments: impl FnOnce(&str) -> Vec<OsString>) -> io::Result<Process> {
        let name = format!("pitcrew-{:016x}", rand::random::<u64>());
        let mut keeper = self.command("/bin/sh".as_ref());
        keeper.args(["-c", include_str!("keeper.sh")]).arg(&self.program).arg(&name).args(arguments(&name));
        Process::container(&mut keeper, Init::Container { client: self.clone(), name })
    }

    /// Waits until the container runs.
    pub async fn pid(&self, name: &str) -> Pid {
        loop {
            let answer = self.ask(&["container", "inspect", "--format", "{{.State.Pid}}", name]).await;
            if let Some(pid) = answer.ok().and_then(|text| Pid::from_raw(text.parse::<i32>().ok()?.max(0))) {
                return pid;
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }

    /// What the engine prints, or its complaint.
    async fn ask(&self, arguments: &[&str]) -> Result<String, String> {
        let mut command = self.command(&self.program);
        let output =
            command.args(arguments).stdin(Stdio::null()).process_group(0).kill_on_drop(true).output();
        let output = tokio::time::timeout(PATIENCE, output).await.map_err(|_| "it does not answer")?;
        let output = output.map_err(|error| error.to_string())?;
        let text = |bytes| format!("{:.2000}", String::from_utf8_lossy(bytes).trim());
        if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
    }

    fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(self.settings.environment.iter().cloned()).current_dir("/");
        command
    }
}

impl Engine {
    fn name(self) -> &'static str {
        match self {
            Self::Podman => "podman",
            Self::Docker => "docker",
        }
    }
}
