//! Telling when an instance takes too much disk.
//!
//! Counting an instance's files is slow, and asking how full the volume is costs nothing. So files are counted
//! when the volume has lost enough for the instance to be over its limit, and otherwise a fiftieth of the time.

use std::{
    collections::HashMap,
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use rustix::{
    fs::{AtFlags, unlinkat},
    process::Pid,
};

use crate::{
    files::{Entry, survey},
    procfs::{descriptors, processes},
    view::{LASTING, TEMPORARY},
    volume::Volume,
};

/// The bytes that a command may always write, so that a full instance can be looked at and cleaned up.
const NEGLIGIBLE_BYTES: u64 = 1 << 20;
const MIN_COUNT_INTERVAL: Duration = Duration::from_secs(1);

/// Measures the disk space that an instance takes.
pub(crate) struct Meter {
    instance: PathBuf,
    limit: u64,
    volume: Volume,
    /// The time at which the latest command began, in nanoseconds. Files that changed since are its doing.
    began: i128,
    available_then: u64,
    /// The instance at the last count, and what the volume has lost since.
    counted: u64,
    lost: u64,
    /// The earliest and the latest time for the next count.
    next: (Instant, Instant),
    breached: bool,
}

impl Meter {
    pub fn new(instance: &Path, limit: u64) -> Self {
        let (instance, volume, next) =
            (instance.to_owned(), Volume::default(), (Instant::now(), Instant::now()));
        Self {
            instance,
            limit,
            volume,
            began: 0,
            available_then: 0,
            counted: 0,
            lost: 0,
            next,
            breached: false,
        }
    }

    pub fn begin(&mut self) {
        // Files are stamped by a clock that lags by up to a tick.
        self.began = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as i128 - 10_000_000;
        self.counted += std::mem::take(&mut self.lost);
        self.volume = Volume::of(&self.instance);
        self.available_then = self.volume.available;
        self.next.1 = self.next.1.max(Instant::now() + MIN_COUNT_INTERVAL);
    }

    /// Whether the instance may be over a limit.
    pub fn has_cause(&mut self) -> bool {
        let before = std::mem::replace(&mut self.volume, Volume::of(&self.instance));
        self.lost += before.available.saturating_sub(self.volume.available);
        self.breached
            || self.lost >= NEGLIGIBLE_BYTES
                && (self.counted + self.lost > self.limit || self.volume.is_low())
    }

    pub fn is_breached(&mut self, inits: &[Pid]) -> bool {
        let due = if self.has_cause() { self.next.0 } else { self.next.1 };
        if !self.breached && Instant::now() >= due {
            self.count(inits);
        }
        self.breached
    }

    /// Says whether a command that has ended passed a limit. If so, what it wrote in temporary folders is
    /// removed.
    pub fn settle(&mut self) -> bool {
        if !self.breached {
            self.count(&[]);
        }
        if self.breached {
            for (name, _) in TEMPORARY {
                survey(&self.instance.join(name), &mut |entry| {
                    if self.is_new(entry) {
                        let _ = unlinkat(entry.folder, entry.name, AtFlags::empty());
                    }
                    true
                });
            }
        }
        std::mem::take(&mut self.breached)
    }

    fn is_new(&self, entry: &Entry) -> bool {
        i128::from(entry.stat.st_ctime) * 1_000_000_000 + i128::from(entry.stat.st_ctime_nsec) >= self.began
    }

    fn count(&mut self, inits: &[Pid]) {
        let start = Instant::now();
        let mut written = self.deleted_but_open(inits);
        let (mut total, mut is_blind) = (written, false);
        for (name, _) in LASTING.into_iter().chain(TEMPORARY) {
            survey(&self.instance.join(name), &mut |entry| {
                total += entry.bytes();
                is_blind |= entry.is_closed();
                written += if self.is_new(entry) { entry.bytes() } else { 0 };
                true
            });
        }
        if is_blind {
            // What the volume has lost may all be where it cannot be counted.
            let unexplained = self.available_then.saturating_sub(self.volume.available + written);
            (written, total) = (written + unexplained, total + unexplained);
        }
        self.breached = is_to_blame(written, total > self.limit, self.volume);
        (self.counted, self.lost) = (total, 0);
        let took = start.elapsed();
        self.next = (start + took * 4, start + MIN_COUNT_INTERVAL.max(took * 50));
    }

    fn deleted_but_open(&self, inits: &[Pid]) -> u64 {
        let device = fs::metadata(&self.instance).map(|instance| instance.dev()).ok();
        let links = inits.iter().copied().flat_map(processes).flat_map(|process| descriptors(&process));
        let files = links.filter_map(|link| fs::metadata(link).ok());
        let deleted = files.filter(|file| file.nlink() == 0 && Some(file.dev()) == device);
        deleted.map(|file| (file.ino(), file.blocks() * 512)).collect::<HashMap<_, _>>().values().sum()
    }
}

/// Whether a command is to blame for a lack of disk. On a volume that is nearly full, only a command that
/// wrote a good part of what is missing is stopped.
fn is_to_blame(written: u64, is_over_limit: bool, volume: Volume) -> bool {
    written >= NEGLIGIBLE_BYTES && (is_over_limit || volume.is_low() && written >= volume.reserve / 4)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_volume_stops_the_command_that_filled_it_and_no_other() {
        let volume = |mib: u64| Volume { available: mib << 20, reserve: 1 << 30, lacks_inodes: false };
        assert!(is_to_blame(900 << 20, false, volume(1000)));
        assert!(is_to_blame(900 << 20, false, Volume { lacks_inodes: true, ..volume(9000) }));
        assert!(!is_to_blame(900 << 20, false, volume(1100)));
        assert!(!is_to_blame(20 << 20, false, volume(0)));
    }
}
