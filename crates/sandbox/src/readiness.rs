//! Telling when a service is ready, from what its processes do.

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use rustix::process::Pid;

use crate::{
    process::Init,
    procfs::{descriptors, processes, status},
};

/// How long a guess waits for better evidence.
const GRACE: Duration = Duration::from_secs(3);
/// The sandbox's first process, and the script that runs the service's command.
const OWN_PROCESSES: usize = 2;

/// Waits for a service, and returns false if it shows no sign of being ready within `limit`. `marker` appears
/// when its command has succeeded.
pub(crate) async fn wait(init: &Init, marker: PathBuf, limit: Duration) -> bool {
    let mut seen: Option<(Duration, Instant)> = None;
    let watching = async {
        let init = init.pid().await;
        for pause in (10..100).chain(std::iter::repeat(100)) {
            let marker = marker.clone();
            let settling_time =
                tokio::task::spawn_blocking(move || settling_time(init, &marker)).await.ok().flatten();
            if settling_time != seen.map(|(settling_time, _)| settling_time) {
                seen = settling_time.map(|settling_time| (settling_time, Instant::now()));
            }
            if seen.is_some_and(|(settling_time, since)| since.elapsed() >= settling_time) {
                break;
            }
            tokio::time::sleep(Duration::from_millis(pause)).await;
        }
    };
    let _ = tokio::time::timeout(limit, watching).await;
    seen.is_some()
}

/// How long the service must stay as it is now to count as ready. `None` if it has not got anywhere yet.
fn settling_time(init: Pid, marker: &Path) -> Option<Duration> {
    let has_ended = marker.symlink_metadata().is_ok();
    let (all, sockets): (Vec<_>, _) = (processes(init).collect(), listening(init));
    let listens = |process: &&PathBuf| {
        descriptors(process).any(|link| fs::read_link(link).is_ok_and(|target| sockets.contains(&target)))
    };
    let mut listeners = all.iter().filter(listens).peekable();
    if has_ended {
        // After `server &`, the server has yet to listen.
        let is_settled = all.len() <= OWN_PROCESSES || listeners.peek().is_some();
        return Some(if is_settled { Duration::ZERO } else { GRACE });
    }
    let session =
        |process: &Path| status(process).lines().find(|it| it.starts_with("NSsid:")).map(String::from);
    let own_session = session(all.first()?);
    let settling_time = |process: &PathBuf| {
        if session(process) != own_session {
            // A daemon. The command that started it goes on, perhaps to make a database in it.
            Duration::MAX
        } else if fs::read_link(process.join("fd/0")).is_ok_and(|input| input == Path::new("/dev/null")) {
            // Sent to the background, by a command that either goes on or waits for it.
            GRACE
        } else {
            // Servers listen a moment before they answer.
            Duration::from_millis(100)
        }
    };
    listeners.map(settling_time).min()
}

/// The listening sockets of the instance's network, as a process's descriptors name them.
fn listening(init: Pid) -> HashSet<PathBuf> {
    let mut sockets = HashSet::new();
    // The table, what its fourth column holds for a listener, and the column of the inode.
    for (table, mark, column) in [("tcp", "0A", 9), ("tcp6", "0A", 9), ("unix", "00010000", 6)] {
        let table = fs::read(format!("/proc/{}/net/{table}", init.as_raw_pid())).unwrap_or_default();
        for line in String::from_utf8_lossy(&table).lines() {
            let columns: Vec<_> = line.split_whitespace().collect();
            if let Some(inode) = columns.get(column).filter(|_| columns[3] == mark) {
                sockets.insert(format!("socket:[{inode}]").into());
            }
        }
    }
    sockets
}
