//! Giving freed memory back to the system.
//!
//! glibc has an arena for each thread, and keeps what is freed in one for that arena alone. Left to itself, a process
//! comes to hold the sum of every arena's peak. With any other C library, these functions do nothing.

use std::{io, thread, time::Duration};

const PERIOD: Duration = Duration::from_secs(5);

/// Makes a process that runs for long give back large blocks as they are freed, and the rest every few seconds.
pub fn keep_small() -> io::Result<()> {
    #[cfg(target_env = "gnu")]
    // SAFETY: `mallopt` takes no pointer and holds the allocator's lock. A value that it refuses changes nothing.
    unsafe {
        // Unless they are set, glibc raises both to tens of megabytes at the first large block.
        libc::mallopt(libc::M_MMAP_THRESHOLD, 1 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 2 << 20);
    }
    let repeat = || {
        loop {
            thread::sleep(PERIOD);
            give_back();
        }
    };
    thread::Builder::new().name("heap".into()).spawn(repeat).map(drop)
}

/// Gives back the free pages of every arena now. It blocks for some milliseconds.
pub fn give_back() {
    #[cfg(target_env = "gnu")]
    // SAFETY: `malloc_trim` takes no pointer, is thread-safe, and touches only memory that is free.
    unsafe {
        libc::malloc_trim(0);
    }
}

#[cfg(all(test, target_env = "gnu"))]
mod tests {
    use super::*;

    fn own_kib() -> u64 {
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let line = status.lines().find(|line| line.starts_with("RssAnon:")).unwrap();
        line.split_whitespace().nth(1).unwrap().parse().unwrap()
    }

    #[test]
    fn memory_that_was_freed_between_live_blocks_goes_back() {
        let mut blocks: Vec<_> = (0..64_000).map(|_| vec![1_u8; 1000]).collect();
        let kept: Vec<_> = blocks.drain(..).step_by(1000).collect();
        let before = own_kib();
        give_back();
        assert!(own_kib() < before / 2, "{} of {before} KiB, for {} blocks", own_kib(), kept.len());
    }
}
