//! Control groups (version 2), by which the kernel holds an instance to its limits.
//!
//! Groups are only ever made below one that was delegated to this very process. That one gets a child for the
//! worker, since a group whose children have limits may hold no process itself, and a child for each instance.

use std::{
    ffi::OsString,
    fs, io,
    path::{Path, PathBuf},
    sync::{LazyLock, Mutex},
    time::Duration,
};

use crate::{arguments::words, output::Exit, settings::Limits, threads::locked};

const MOUNT: &str = "/sys/fs/cgroup";
/// The child of an instance's group that holds its processes. A sandbox's own view of the groups begins there,
/// so the files with the limits are out of its reach.
const COMMANDS: &str = "commands";

static DELEGATED: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
    let group = find_delegated(Path::new(MOUNT), &fs::read_to_string("/proc/self/cgroup").ok()?)?;
    let prepared = prepare(&group);
    if let Err(error) = &prepared {
        tracing::warn!(%error, group = %group.display(), "the sandbox cannot use the worker's control group");
    }
    prepared.ok().map(|()| group)
});

/// Returns the group that was delegated to this process, ready for instances, if there is one.
pub(crate) fn delegated() -> Option<&'static Path> {
    DELEGATED.as_deref()
}

/// Finds this process's group, if it is the main process of a unit with `Delegate=` or of a container whose groups
/// it may write to. `membership` is the text of `/proc/self/cgroup`.
fn find_delegated(mount: &Path, membership: &str) -> Option<PathBuf> {
    let below = membership.lines().find_map(|line| line.strip_prefix("0::/"))?;
    let (group, pid) = (mount.join(below), std::process::id());
    let is_given = match below {
        // The host's root group has no type. In the image, an init runs the worker.
        "" => group.join("cgroup.type").exists() && (pid == 1 || std::os::unix::process::parent_id() == 1),
        _ => {
            rustix::fs::getxattr(&group, "user.delegate", &mut [0_u8; 1][..]).is_ok()
                && std::env::var("SYSTEMD_EXEC_PID").is_ok_and(|main| main == pid.to_string())
        }
    };
    let controllers = fs::read_to_string(group.join("cgroup.controllers")).ok()?;
    let has = |wanted| controllers.split_whitespace().any(|controller| controller == wanted);
    let is_writable = rustix::fs::access(&group, rustix::fs::Access::WRITE_OK).is_ok();
    (is_given && has("memory") && has("pids") && is_writable).then_some(group)
}

/// Moves the group's processes into a child, and lets its children have limits.
fn prepare(group: &Path) -> io::Result<()> {
    let worker = group.join("worker");
    fs::create_dir_all(&worker)?;
    let mut enabled = Ok(());
    // A process may end, or start another, while the list is worked through.
    for _ in 0..10 {
        for pid in fs::read_to_string(group.join("cgroup.procs"))?.lines() {
            let _ = fs::write(worker.join("cgroup.procs"), pid);
        }
        enabled = fs::write(group.join("cgroup.subtree_control"), "+memory +pids");
        if enabled.is_ok() {
            break;
        }
    }
    enabled
}

/// The control group of one instance. It is removed when this is dropped.
pub(crate) struct ControlGroup {
    folder: PathBuf,
    /// The kills for memory and the refused forks that have been reported.
    reported: Mutex<[u64; 2]>,
}

impl ControlGroup {
    pub fn create(parent: &Path, limits: Limits) -> io::Result<Self> {
        let folder = parent.join(format!("sandbox-{:016x}", rand::random::<u64>()));
        fs::create_dir(&folder)?;
        let group = Self { folder, reported: Mutex::default() };
        let set = |name, value: u64| fs::write(group.folder.join(name), value.to_string());
        set("memory.max", limits.memory_bytes)?;
        set("pids.max", limits.tasks())?;
        set("cgroup.max.descendants", 1)?;
        // A kernel that does not count swap has no such file.
        let _ = set("memory.swap.max", 0);
        fs::create_dir(group.folder.join(COMMANDS))?;
        Ok(group)
    }

    /// Returns the start of a command line that joins the group and then runs the rest.
    pub fn join_command(&self) -> Vec<OsString> {
        let members = self.folder.join(COMMANDS).join("cgroup.procs");
        words!["/bin/sh", "-c", r#"echo $$ >"$0" && exec "$@""#, members].into()
    }

    /// Returns the limit that the kernel has enforced since the last call, if any.
    pub fn take_breach(&self) -> Option<Exit> {
        let count = |(file, name): (&str, &str)| {
            let events = fs::read_to_string(self.folder.join(file)).unwrap_or_default();
            events.lines().find_map(|line| line.strip_prefix(name)?.parse().ok()).unwrap_or(0)
        };
        let mut reported = locked(&self.reported);
        let [kills, refusals] = [("memory.events", "oom_kill "), ("pids.events", "max ")].map(count);
        let [known_kills, known_refusals] = std::mem::replace(&mut *reported, [kills, refusals]);
        if kills > known_kills {
            Some(Exit::OutOfMemory)
        } else {
            (refusals > known_refusals).then_some(Exit::TooManyProcesses)
        }
    }
}

impl Drop for ControlGroup {
    fn drop(&mut self) {
        let folder = std::mem::take(&mut self.folder);
        // A group is busy until its last process has died.
        std::thread::spawn(move || {
            for _ in 0..100 {
                let _ = fs::remove_dir(folder.join(COMMANDS));
                if !fs::remove_dir(&folder).is_err_and(|error| error.kind() == io::ErrorKind::ResourceBusy) {
                    break;
                }
                std::thread::sleep(Duration::from_millis(100));
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_group_that_can_be_written_to_is_not_thereby_delegated() {
        let mount = tempfile::tempdir().unwrap();
        for group in ["", "terminal.scope"] {
            fs::create_dir_all(mount.path().join(group)).unwrap();
            fs::write(mount.path().join(group).join("cgroup.controllers"), "memory pids\n").unwrap();
            assert_eq!(find_delegated(mount.path(), &format!("0::/{group}\n")), None);
        }
        assert_eq!(find_delegated(mount.path(), "4:memory:/\n"), None);
    }

    #[test]
    fn a_group_gets_the_limits_and_reports_each_breach_once() {
        let parent = tempfile::tempdir().unwrap();
        let limits = Limits { memory_bytes: 1 << 30, processes: 512, ..Limits::default() };
        let group = ControlGroup::create(parent.path(), limits).unwrap();
        let read = |name| fs::read_to_string(group.folder.join(name)).unwrap();
        assert_eq!([read("memory.max"), read("pids.max")], ["1073741824", "8192"]);

        let line = group.join_command();
        let output =
            std::process::Command::new(&line[0]).args(&line[1..]).args(["sh", "-c", "echo $$"]).output();
        assert_eq!(read("commands/cgroup.procs").as_bytes(), output.unwrap().stdout);

        for (file, events, breach) in [
            ("memory.events", "max 9\noom 0\noom_kill 0\n", None),
            ("memory.events", "max 9\noom 1\noom_kill 1\n", Some(Exit::OutOfMemory)),
            ("pids.events", "max 3\n", Some(Exit::TooManyProcesses)),
        ] {
            fs::write(group.folder.join(file), events).unwrap();
            assert_eq!([group.take_breach(), group.take_breach()], [breach, None]);
        }
    }
}
