//! Asking podman or docker about images and containers.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    process::Stdio,
    sync::{Arc, Mutex},
    time::Duration,
};

use rustix::process::{Pid, getegid, geteuid};
use tokio::process::Command;

use super::image::choose;
use crate::{
    Containers, Engine, SandboxError, Settings,
    threads::locked,
    toolchains,
    view::{HostPaths, owner},
};

/// What a container says on standard error before it runs its command.
pub(crate) const STARTED: &str = "pitcrew-started";
const TIMEOUT: Duration = Duration::from_secs(60);

/// A container engine's command line.
#[derive(Default)]
pub(crate) struct Client {
    pub settings: Containers,
    pub user: (u32, u32),
    pub shown: HostPaths,
    pub program: PathBuf,
    pub is_rootless: bool,
    pub max_tasks: u64,
    /// The ids of the images in which a command has run.
    pub proven: Mutex<HashSet<String>>,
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
            max_tasks: settings.limits.tasks(),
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

    /// Shows by `trial` that a command runs in an image, unless that is known.
    pub async fn prove(
        &self,
        name: &str,
        id: String,
        trial: impl Future<Output = Result<Result<(), String>, SandboxError>>,
    ) -> Result<(), SandboxError> {
        if locked(&self.proven).contains(&id) {
            return Ok(());
        }
        let cause = match trial.await {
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
        let output = tokio::time::timeout(TIMEOUT, output).await.map_err(|_| "it does not answer")?;
        let output = output.map_err(|error| error.to_string())?;
        let text = |bytes| format!("{:.2000}", String::from_utf8_lossy(bytes).trim());
        if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
    }

    pub fn command(&self, program: &Path) -> Command {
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
