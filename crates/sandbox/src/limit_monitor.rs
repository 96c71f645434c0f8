//! Holding an instance to its limits. When it passes one, its command and its services are all stopped.
//!
//! Where the instance has a control group, the kernel limits its memory and its tasks. The rest is read from each
//! sandbox's own `/proc` a few times a second. Resource limits are no use, since they count address space, which
//! runtimes reserve by the terabyte.

use std::{
    path::Path,
    sync::{Arc, Mutex, Weak},
    time::{Duration, Instant},
};

use rustix::process::Pid;
use tokio::{sync::watch, task::spawn_blocking};

use crate::{
    control_group::ControlGroup,
    disk::Meter,
    error::SandboxError,
    output::{Capture, Exit, Output},
    process::Process,
    procfs::{LiveProcess, processes},
    settings::Limits,
    threads::locked,
};

const INTERVAL: Duration = Duration::from_millis(200);

/// Watches all the sandboxes of one instance.
pub(crate) struct LimitMonitor {
    limits: Limits,
    pub control_group: Option<ControlGroup>,
    /// The first process of each sandbox that runs.
    inits: Mutex<Vec<Weak<Pid>>>,
    meter: Arc<tokio::sync::Mutex<Meter>>,
    /// The limit that was passed. It stays until it is taken, so that a command hears why its services are gone.
    breach: watch::Sender<Option<Exit>>,
}

impl LimitMonitor {
    pub fn new(instance: &Path, limits: Limits, control_group: Option<ControlGroup>) -> Self {
        let meter = Arc::new(Meter::new(instance, limits.disk_bytes).into());
        Self { limits, control_group, inits: Mutex::default(), meter, breach: watch::Sender::new(None) }
    }

    /// Prepares the monitor for a command. Call it before the sandbox starts.
    pub async fn begin(&self) {
        self.meter.lock().await.begin();
    }

    /// Takes note of a limit that the kernel has enforced, which stops all of the instance's sandboxes.
    fn check_control_group(&self) -> Option<Exit> {
        let exit = self.control_group.as_ref()?.take_breach()?;
        self.breach.send_replace(Some(exit));
        Some(exit)
    }

    pub fn take_breach(&self) -> Option<Exit> {
        self.breach.send_replace(None)
    }

    /// Sees a sandbox to its end, which `stop` may bring about too.
    pub async fn watch(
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
                exit = self.await_memory_or_process_limit() => exit,
                () = self.await_disk_limit() => Exit::OutOfDisk,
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
        let finished = process.finish(input, keep, self.limits.output_bytes, stop).await;
        let mut output = match (finished, self.check_control_group()) {
            (Ok(output), exit) => Output { exit: exit.unwrap_or(output.exit), ..output },
            // The kernel may have stopped one of the sandbox's own processes.
            (Err(_), Some(exit)) => Capture::new(0).finish(exit),
            (Err(error), None) => return Err(error),
        };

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

    async fn await_memory_or_process_limit(&self) -> Exit {
        loop {
            let (inits, processes, started) = (self.inits(), self.limits.processes, Instant::now());
            let memory_bytes = self.control_group.is_none().then_some(self.limits.memory_bytes);
            let measured = spawn_blocking(move || find_breach(&inits, processes, memory_bytes)).await;
            if let Some(exit) = measured.ok().flatten().or_else(|| self.check_control_group()) {
                return exit;
            }
            tokio::time::sleep((started.elapsed() * 4).clamp(INTERVAL, INTERVAL * 5)).await;
        }
    }

    async fn await_disk_limit(&self) {
        loop {
            let (inits, mut meter) = (self.inits(), self.meter.clone().lock_owned().await);
            if spawn_blocking(move || meter.is_breached(&inits)).await.unwrap_or(false) {
                return;
            }
            tokio::time::sleep(INTERVAL / 2).await;
        }
    }
}

/// Measures the sandboxes of these first processes. Without `max_bytes`, their memory is not looked at.
fn find_breach(inits: &[Pid], max_processes: u64, max_bytes: Option<u64>) -> Option<Exit> {
    let live = inits.iter().copied().flat_map(processes).filter_map(|process| LiveProcess::at(&process));
    let live: Vec<_> = live.take(max_processes as usize + 1).collect();
    if live.len() as u64 > max_processes {
        return Some(Exit::TooManyProcesses);
    }
    let max_bytes = max_bytes?;
    let is_over = |size: fn(&LiveProcess) -> u64| live.iter().map(size).sum::<u64>() > max_bytes;
    // The first count is cheap and never too low. The exact one is too high if processes that share pages end
    // during it, so it must hold each time.
    let is_breached =
        is_over(|it| it.resident_bytes) && (0..3).all(|_| is_over(LiveProcess::proportional_bytes));
    is_breached.then_some(Exit::OutOfMemory)
}
