//! Holding an instance to its limits. When it passes one, its command and its services are all stopped.
//!
//! Resource limits count address space, which runtimes reserve by the terabyte, and control groups
//! are rarely delegated to a worker. So the worker reads each sandbox's own `/proc` a few times a second.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use rustix::process::Pid;
use tokio::{sync::watch, task::spawn_blocking};

use crate::{Exit, Limits, Output, SandboxError, disk::Meter, locked, process::Process};

const INTERVAL: Duration = Duration::from_millis(200);

pub(crate) struct LimitMonitor {
    limits: Limits,
    /// The first process of each sandbox that runs.
    inits: Mutex<Vec<Weak<Pid>>>,
    meter: Arc<tokio::sync::Mutex<Meter>>,
    /// Stays until it is taken, so that a command hears why its services are gone.
    breach: watch::Sender<Option<Exit>>,
}

impl LimitMonitor {
    pub fn new(instance: &Path, limits: Limits) -> Self {
        let meter = Arc::new(Meter::new(instance, limits.disk_bytes).into());
        Self { limits, inits: Mutex::default(), meter, breach: watch::Sender::new(None) }
    }

    /// Prepares the monitor for a command. Call it before the sandbox starts.
    pub async fn begin(&self) {
        self.meter.lock().await.begin();
    }

    pub fn take_breach(&self) -> Option<Exit> {
        self.breach.send_replace(None)
    }

    /// Sees a sandbox to its end, which `stop` may bring about too.
    pub async fn over(
        &self,
        process: Process,
        input: &[u8],
        keep: usize,
        stop: impl Future<Output = Exit>,
    ) -> Result<Output, SandboxError> {
        let init = process.init.clone();
        let measure = async {
            // A short command is over before this, and costs nothing.
            tokio::time::sleep(INTERVAL).await;
            let pid = Arc::new(init.pid().await);
            locked(&self.inits).push(Arc::downgrade(&pid));
            let exit = tokio::select! {
                exit = self.crowded() => exit,
                () = self.full() => Exit::OutOfDisk,
            };
            self.breach.send_replace(Some(exit));
            exit
        };
        let mut breach = self.breach.subscribe();
        let stop = async {
            tokio::select! {
                exit = measure => exit,
                exit = stop => exit,
                Some(exit) = async { *breach.wait_for(Option::is_some).await.ok()? } => exit,
            }
        };
        let mut output = process.finish(input, keep, self.limits.output_bytes, stop).await?;

        let mut meter = self.meter.clone().lock_owned().await;
        let is_full = meter.has_cause() && spawn_blocking(move || meter.settle()).await.unwrap_or(false);
        if is_full && output.exit != Exit::OutOfDisk {
            output.exit = Exit::OutOfDisk;
            self.breach.send_replace(Some(output.exit));
        }
        Ok(output)
    }

    fn inits(&self) -> Vec<Pid> {
        let mut inits = locked(&self.inits);
        inits.retain(|pid| pid.strong_count() > 0);
        inits.iter().filter_map(|pid| Some(*pid.upgrade()?)).collect()
    }

    async fn crowded(&self) -> Exit {
        loop {
            let (inits, limits) = (self.inits(), self.limits);
            if let Ok(Some(exit)) = spawn_blocking(move || measure(&inits, limits)).await {
                return exit;
            }
            tokio::time::sleep(INTERVAL).await;
        }
    }

    async fn full(&self) {
        loop {
            let (inits, mut meter) = (self.inits(), self.meter.clone().lock_owned().await);
            if spawn_blocking(move || meter.is_breached(&inits)).await.unwrap_or(false) {
                return;
            }
            tokio::time::sleep(INTERVAL / 2).await;
        }
    }
}

/// The folder in `/proc` of each process in a sandbox.
pub(crate) fn processes(init: Pid) -> impl Iterator<Item = PathBuf> {
    let root = format!("/proc/{}/root", init.as_raw_pid());
    // Until the sandbox has changed its root, this path leads to the host's processes.
    let listing =
        fs::metadata(format!("{root}{}", crate::WORKSPACE)).and_then(|_| fs::read_dir(root + "/proc"));
    let entries = listing.into_iter().flatten().flatten();
    entries.filter(|it| it.file_name().as_encoded_bytes().iter().all(u8::is_ascii_digit)).map(|it| it.path())
}

/// A link to each file that a process has open.
pub(crate) fn descriptors(process: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(process.join("fd")).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// A process's name is in this file too, and need not be UTF-8.
pub(crate) fn status(process: &Path) -> String {
    String::from_utf8_lossy(&fs::read(process.join("status")).unwrap_or_default()).into()
}

fn measure(inits: &[Pid], limits: Limits) -> Option<Exit> {
    let mut kilobytes = 0;
    for (count, process) in (1..).zip(inits.iter().copied().flat_map(processes)) {
        if count > limits.processes {
            return Some(Exit::TooManyProcesses);
        }
        for line in status(&process).lines() {
            if let Some(amount) = line.strip_prefix("RssAnon:").or(line.strip_prefix("RssShmem:")) {
                kilobytes += amount.trim_end_matches("kB").trim().parse::<u64>().unwrap_or(0);
            }
        }
    }
    (kilobytes * 1024 > limits.memory_bytes).then_some(Exit::OutOfMemory)
}
