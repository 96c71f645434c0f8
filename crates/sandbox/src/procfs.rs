//! What a sandbox's own `/proc` says of its processes.

use std::{
    fs,
    path::{Path, PathBuf},
};

use rustix::process::Pid;

/// Lists the folder in `/proc` of each process in a sandbox.
pub(crate) fn processes(init: Pid) -> impl Iterator<Item = PathBuf> {
    let root = format!("/proc/{}/root", init.as_raw_pid());
    // Until the sandbox has changed its root, this path leads to the host's processes.
    let listing =
        fs::metadata(format!("{root}{}", crate::WORKSPACE)).and_then(|_| fs::read_dir(root + "/proc"));
    let entries = listing.into_iter().flatten().flatten();
    entries.filter(|it| it.file_name().as_encoded_bytes().iter().all(u8::is_ascii_digit)).map(|it| it.path())
}

/// Lists a link to each file that a process has open.
pub(crate) fn descriptors(process: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(process.join("fd")).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Reads a process's status. Its name is in there too, and need not be UTF-8.
pub(crate) fn status(process: &Path) -> String {
    String::from_utf8_lossy(&fs::read(process.join("status")).unwrap_or_default()).into()
}

/// A process that still runs, as opposed to a zombie.
pub(crate) struct LiveProcess {
    /// The folder of one of its threads that runs.
    thread: PathBuf,
    /// Its memory that no file backs, with each shared page counted in full.
    pub resident_bytes: u64,
}

impl LiveProcess {
    pub fn at(process: &Path) -> Option<Self> {
        let of_thread = |thread: PathBuf| {
            let resident_bytes = sum_of(&status(&thread), ["RssAnon:", "RssShmem:"])?;
            Some(Self { thread, resident_bytes })
        };
        // A thread that has ended has no memory. The first one can end before the others.
        of_thread(process.to_owned()).or_else(|| {
            fs::read_dir(process.join("task")).ok()?.flatten().find_map(|it| of_thread(it.path()))
        })
    }

    /// Returns its memory that no file backs, with each shared page split between the processes that have it.
    /// The kernel walks all of the process's pages for this.
    pub fn proportional_bytes(&self) -> u64 {
        let rollup = fs::read_to_string(self.thread.join("smaps_rollup")).unwrap_or_default();
        // A process that hides its pages is taken to share none.
        sum_of(&rollup, ["Pss_Anon:", "Pss_Shmem:"])
            .or_else(|| Some(Self::at(&self.thread)?.resident_bytes))
            .unwrap_or(0)
    }
}

/// Adds up two fields that are in kilobytes, and returns bytes.
fn sum_of(text: &str, names: [&str; 2]) -> Option<u64> {
    let field = |name| text.lines().find_map(|line| line.strip_prefix(name)?.strip_suffix("kB"));
    names.into_iter().map(|name| Some(field(name)?.trim().parse::<u64>().ok()? * 1024)).sum()
}
