//! Whether the disk that holds a worker's folders has room for work.

use std::{path::Path, time::Duration};

use pitcrew_queue::Halt;

/// The free space below which a worker starts no work in a sandbox.
const MIB_TO_START: u64 = 256;
/// The free space below which the disk counts as full, so that what failed may have failed for that.
const MIB_WHEN_FULL: u64 = 16;
/// The free inodes that count for one MiB.
const INODES_IN_A_MIB: u64 = 16;
const LOOK_INTERVAL: Duration = Duration::from_millis(100);

/// Says why no work should start in this folder, if its disk is nearly full.
pub fn shortage(folder: &Path) -> Option<String> {
    below(folder, MIB_TO_START)
}

/// Passes a result on, unless the disk is full. Then neither a failed check nor an error says anything about the
/// work, which is to be tried again where there is room.
pub fn unless_full<T, E: From<Halt>>(folder: &Path, result: Result<T, E>) -> Result<T, E> {
    below(folder, MIB_WHEN_FULL).map_or(result, |reason| Err(Halt::Retry(reason).into()))
}

/// Does the work, and gives it up as soon as the disk is full. Whatever filled the disk is often gone again by the end
/// of the check that failed for it.
pub async fn while_there_is_room<T, E: From<Halt>>(
    folder: &Path,
    work: impl Future<Output = Result<T, E>>,
) -> Result<T, E> {
    let watch = async {
        loop {
            tokio::time::sleep(LOOK_INTERVAL).await;
            if let Some(reason) = below(folder, MIB_WHEN_FULL) {
                return Halt::Retry(reason);
            }
        }
    };
    tokio::select! {
        result = work => result,
        halt = watch => Err(halt.into()),
    }
}

fn below(folder: &Path, mib: u64) -> Option<String> {
    let disk = rustix::fs::statvfs(folder).ok()?;
    // A file system that makes inodes as it needs them reports none at all.
    let lacks_inodes = disk.f_files > 0 && disk.f_favail < mib * INODES_IN_A_MIB;
    (disk.f_bavail.saturating_mul(disk.f_frsize) < mib << 20 || lacks_inodes).then(|| {
        format!("the worker's disk is nearly full. Free {MIB_TO_START} MiB or more under PITCREW_DATA_DIR")
    })
}
