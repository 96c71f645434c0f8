//! Services: commands such as a database's start, whose processes live on beside an instance's commands.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use tokio::{sync::oneshot, task::JoinHandle};

use crate::{
    Exit, Output, SandboxError, SandboxInstance,
    command::STRICT,
    files::{remove_below, survey_below},
    instance_state::{InstanceState, ServiceRecord},
    readiness,
    threads::blocking,
    view::TEMPORARY,
};

const MAX_WAIT: Duration = Duration::from_secs(60);
const KEEP: usize = 16 * 1024;
/// Runs the service's command. If that succeeds, it says so with a file and stays, or its daemons would die.
const SCRIPT: &str = r#"bash --noprofile --norc "${@:2}" && : >"$1" && read -r _"#;

/// A service that did not start, and what it printed.
#[derive(Debug)]
pub struct ServiceFailure {
    pub command: String,
    pub output: Output,
}

/// An instance's running services. They are killed when this is dropped, and with the worker.
#[derive(Default)]
pub struct Services {
    instance: Option<Arc<InstanceState>>,
    running: Vec<Service>,
}

/// One running service.
struct Service {
    /// The channel that kills it when dropped.
    stop: oneshot::Sender<()>,
    task: JoinHandle<Result<Output, SandboxError>>,
}

impl SandboxInstance {
    /// Starts each when the one before is ready. Services that ran before must be stopped or dropped first.
    pub async fn start_services(
        &self,
        commands: &[String],
    ) -> Result<Result<Services, ServiceFailure>, SandboxError> {
        if commands.is_empty() {
            return Ok(Ok(Services::default()));
        }
        let instance = &self.state;
        clear(instance).await;
        let dir = instance.dir.0.clone();
        let before = blocking(move || Ok(temporary(&dir, None))).await?.into_iter().collect();

        let mut services = Services { instance: Some(instance.clone()), running: Vec::new() };
        let mut failure = None;
        for command in commands {
            match start(instance, command).await {
                Ok(Ok(service)) => services.running.push(service),
                Ok(Err(output)) => failure = Some(Ok(ServiceFailure { command: command.clone(), output })),
                Err(error) => failure = Some(Err(error)),
            }
            if failure.is_some() {
                break;
            }
        }
        let dir = instance.dir.0.clone();
        instance.service_record.lock().await.made =
            blocking(move || Ok(temporary(&dir, Some(&before)))).await?;
        let Some(failure) = failure else { return Ok(Ok(services)) };
        services.stop().await;
        failure.map(Err)
    }
}

impl Services {
    /// Returns when no process is left, and what their start made in the temporary folders is gone.
    pub async fn stop(self) {
        drop(self.running);
        if let Some(instance) = &self.instance {
            clear(instance).await;
        }
    }
}

async fn start(
    instance: &Arc<InstanceState>,
    command: &str,
) -> Result<Result<Service, Output>, SandboxError> {
    let marker = format!(".service-{:016x}", rand::random::<u64>());
    let inside = format!("/dev/shm/{marker}");
    let for_bash = [&["-c", SCRIPT, "service", &inside][..], &STRICT, &["-c", "--", command]].concat();
    let (mut process, network) = instance.start(&for_bash).await?;
    let init = process.init.clone();

    let ((stop, stopped), (alive, end)) = (oneshot::channel(), oneshot::channel::<()>());
    instance.service_record.lock().await.ends.push(end);
    let watched = instance.clone();
    let task = tokio::spawn(async move {
        let stop = async {
            let _ = stopped.await;
            Exit::TimedOut
        };
        // Some servers end with their input.
        let _held = (alive, network, process.stdin.take());
        watched.monitor.watch(process, &[], KEEP, stop).await
    });
    let mut service = Service { stop, task };

    let wait = MAX_WAIT.min(instance.sandbox.limits.time);
    let is_ready = tokio::select! {
        output = &mut service.task => return Ok(Err(output.map_err(std::io::Error::from)??)),
        is_ready = readiness::wait(&init, instance.dir.0.join("shm").join(marker), wait) => is_ready,
    };
    if is_ready {
        return Ok(Ok(service));
    }
    drop(service.stop);
    let mut output = service.task.await.map_err(std::io::Error::from)??;
    let seconds = wait.as_secs();
    let cure =
        format!("\nIn {seconds} seconds it neither ended nor listened. If it never does, end it with `&`.\n");
    output.bytes.extend(cure.bytes());
    Ok(Err(output))
}

/// Waits for the instance's services to end, and removes what they made in the temporary folders.
async fn clear(instance: &InstanceState) {
    let ServiceRecord { made, ends } = std::mem::take(&mut *instance.service_record.lock().await);
    // Services that are still held never end. Starting more beside them is then the caller's wish.
    let ended = async {
        for end in ends {
            let _ = end.await;
        }
    };
    let _ = tokio::time::timeout(MAX_WAIT, ended).await;
    instance.monitor.take_breach();
    let dir = instance.dir.0.clone();
    // A service that trips over what stays says so when it starts.
    let _ = tokio::task::spawn_blocking(move || made.iter().for_each(|path| drop(remove_below(&dir, path))))
        .await;
}

/// Lists everything in the temporary folders, or only the outermost of what was not there `before`.
fn temporary(instance: &Path, before: Option<&HashSet<PathBuf>>) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for (name, _) in TEMPORARY {
        survey_below(instance, name.as_ref(), &mut |entry| {
            let is_old = before.is_some_and(|before| before.contains(entry.path));
            if !is_old {
                found.push(entry.path.to_owned());
            }
            is_old || before.is_none()
        });
    }
    found
}
