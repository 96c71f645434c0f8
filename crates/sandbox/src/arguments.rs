//! What a sandbox may see, as data, and the pure function that turns it into bubblewrap's arguments.

use std::{
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
};

/// Where the repository's tree is, inside.
pub const WORKSPACE: &str = "/workspace/repo";
const HOME: &str = "/home/sandbox";
/// The user that commands see themselves as.
pub(crate) const INNER_ID: u32 = 1000;
/// The host's user that commands run as when the worker is root.
pub(crate) const NOBODY: u32 = 65534;

/// A room's writable folders, and where each appears.
pub(crate) const WRITABLE: [(&str, &str); 5] =
    [("tree", WORKSPACE), ("home", HOME), ("tmp", "/tmp"), ("var-tmp", "/var/tmp"), ("shm", "/dev/shm")];
/// A room's stand-ins for the host's files in `/etc`.
pub(crate) const ETC: [(&str, &str); 3] = [
    ("passwd", "sandbox:x:1000:1000::/home/sandbox:/bin/bash\nnobody:x:65534:65534::/:/bin/false\n"),
    ("group", "sandbox:x:1000:\nnogroup:x:65534:\n"),
    ("hosts", "127.0.0.1 localhost sandbox\n::1 localhost\n"),
];

/// Process 1. When it exits the kernel kills the rest before bubblewrap returns, so no stray process
/// can touch the tree while the host reads it. Only bubblewrap's own errors stay on standard error.
const INIT: &str = r#"exec 2>&1; echo 1000 >/proc/self/oom_score_adj; ulimit -c 0; "$@"; exit $?"#;

#[derive(Debug, Default)]
pub(crate) struct Layout {
    pub bwrap: PathBuf,
    /// `setpriv` and `unshare`, when the worker is root. Mapped to root, a command would own the
    /// host's device nodes and every root-only file in the shown folders.
    pub leave_root: Option<(PathBuf, PathBuf)>,
    pub read_only: Vec<PathBuf>,
    /// Target, then link.
    pub symlinks: Vec<(PathBuf, PathBuf)>,
    pub hidden_folders: Vec<PathBuf>,
    pub hidden_files: Vec<PathBuf>,
    pub environment: Vec<(&'static str, OsString)>,
}

/// Everything up to the command's own words.
pub(crate) fn arguments(layout: &Layout, room: &Path) -> Vec<OsString> {
    let mut list = Vec::<OsString>::new();
    macro_rules! add {
        ($($word:expr),+) => { list.extend([$(OsStr::new(&$word).to_owned()),+]) };
    }
    let (inner, nobody) = (INNER_ID.to_string(), NOBODY.to_string());

    add!("--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try");
    add!("--as-pid-1", "--die-with-parent", "--new-session", "--hostname", "sandbox", "--cap-drop", "ALL");
    match layout.leave_root {
        Some(_) => add!("--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"),
        None => add!("--unshare-user", "--uid", inner, "--gid", inner),
    }

    add!("--proc", "/proc", "--dev", "/dev");
    let mut mount = |flag: &str, source: &Path, target: &Path| {
        // bubblewrap would make missing parents private to the worker's user.
        if let Some(parent) = target.parent().filter(|parent| parent.parent().is_some()) {
            add!("--dir", parent);
        }
        add!(flag, source, target);
    };
    for (name, target) in WRITABLE {
        mount("--bind", &room.join(name), Path::new(target));
    }
    for path in &layout.read_only {
        mount("--ro-bind-try", path, path);
    }
    for (name, _) in ETC {
        mount("--ro-bind", &room.join(name), &Path::new("/etc").join(name));
    }
    for (target, link) in &layout.symlinks {
        add!("--symlink", target, link);
    }
    for folder in &layout.hidden_folders {
        add!("--tmpfs", folder, "--remount-ro", folder);
    }
    for file in &layout.hidden_files {
        add!("--ro-bind", "/dev/null", file);
    }
    // Both live in memory.
    add!("--remount-ro", "/dev", "--remount-ro", "/", "--chdir", WORKSPACE);

    // Python's cache goes by whole seconds, and would hide a quick edit of the same length.
    let fixed = [
        ("HOME", HOME),
        ("USER", "sandbox"),
        ("LANG", "C.UTF-8"),
        ("CI", "true"),
        ("PYTHONDONTWRITEBYTECODE", "1"),
    ];
    for (name, value) in fixed {
        add!("--setenv", name, value);
    }
    for (name, value) in &layout.environment {
        add!("--setenv", name, value);
    }

    add!("--", "/bin/sh", "-c", INIT, "init");
    if let Some((setpriv, unshare)) = &layout.leave_root {
        add!(setpriv, "--reuid", nobody, "--regid", nobody, "--clear-groups", "--inh-caps=-all", "--");
        add!(unshare, "--user", "--map-user", inner, "--map-group", inner, "--");
    }
    list
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(layout: &Layout) -> String {
        arguments(layout, Path::new("/room")).join(OsStr::new(" ")).into_string().unwrap()
    }

    #[test]
    fn only_the_rooms_own_folders_are_writable() {
        let layout = Layout { read_only: vec!["/usr".into()], ..Layout::default() };
        let list = arguments(&layout, Path::new("/room"));
        let sources: Vec<_> =
            list.windows(2).filter(|pair| pair[0] == "--bind").map(|pair| &pair[1]).collect();
        assert_eq!(sources, ["/room/tree", "/room/home", "/room/tmp", "/room/var-tmp", "/room/shm"]);
        assert!(line(&layout).contains("--unshare-net") && line(&layout).contains("--unshare-user"));
    }

    #[test]
    fn hiding_comes_after_showing() {
        let layout = Layout {
            read_only: vec!["/usr".into()],
            hidden_files: vec!["/usr/app/.env".into()],
            ..Layout::default()
        };
        let line = line(&layout);
        assert!(
            line.find("--ro-bind-try /usr /usr").unwrap() < line.find("/dev/null /usr/app/.env").unwrap()
        );
    }

    #[test]
    fn root_is_left_before_the_command() {
        let layout = Layout { leave_root: Some(("setpriv".into(), "unshare".into())), ..Layout::default() };
        assert!(line(&layout).ends_with(
            "setpriv --reuid 65534 --regid 65534 --clear-groups --inh-caps=-all -- \
             unshare --user --map-user 1000 --map-group 1000 --"
        ));
    }
}
