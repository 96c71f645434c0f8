//! Holding a sandbox to its memory and process limits.
//!
//! Resource limits count address space, which runtimes reserve by the terabyte, and control groups
//! are rarely delegated to a worker. So the worker reads the sandbox's own `/proc` a few times a second.

use std::{fs, time::Duration};

use rustix::process::Pid;

use crate::{Exit, Limits};

const INTERVAL: Duration = Duration::from_millis(200);

/// Resolves when the sandbox whose first process is `init` passes a limit.
pub(crate) async fn breach(init: Pid, limits: Limits) -> Exit {
    loop {
        tokio::time::sleep(INTERVAL).await;
        if let Ok(Some(exit)) = tokio::task::spawn_blocking(move || measure(init, limits)).await {
            return exit;
        }
    }
}

fn measure(init: Pid, limits: Limits) -> Option<Exit> {
    let root = format!("/proc/{}/root", init.as_raw_pid());
    // Until bubblewrap has changed its root, this path leads to the host's processes.
    fs::metadata(format!("{root}{}", crate::WORKSPACE)).ok()?;
    let (mut processes, mut kilobytes) = (0, 0);
    for entry in fs::read_dir(format!("{root}/proc")).ok()?.flatten() {
        if !entry.file_name().as_encoded_bytes().iter().all(u8::is_ascii_digit) {
            continue;
        }
        processes += 1;
        if processes > limits.processes {
            return Some(Exit::TooManyProcesses);
        }
        // A process's name is in this file too, and need not be UTF-8.
        let status = fs::read(entry.path().join("status")).unwrap_or_default();
        for line in String::from_utf8_lossy(&status).lines() {
            if let Some(amount) = line.strip_prefix("RssAnon:").or(line.strip_prefix("RssShmem:")) {
                kilobytes += amount.trim_end_matches("kB").trim().parse::<u64>().unwrap_or(0);
            }
        }
    }
    (kilobytes * 1024 > limits.memory_bytes).then_some(Exit::OutOfMemory)
}
