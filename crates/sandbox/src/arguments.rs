//! The pure functions that turn what a sandbox may see into bubblewrap's arguments.

use std::{ffi::OsString, path::PathBuf};

use crate::{
    layer,
    view::{HostPaths, Mount, View, WORKSPACE},
};

/// The user that commands see themselves as.
pub(crate) const INNER_ID: u32 = 1000;

/// Process 1. When it exits the kernel kills the rest before the sandbox returns, so no stray process
/// can touch the tree while the host reads it. Only the sandbox's own errors stay on standard error.
pub(crate) const INIT: &str = r#"exec 2>&1; echo 1000 >/proc/self/oom_score_adj; ulimit -c 0; "$@"; exit $?"#;

/// An array of arguments, from words of any type.
macro_rules! words {
    ($($word:expr),+ $(,)?) => { [$(std::ffi::OsStr::new(&$word).to_owned()),+] };
}
pub(crate) use words;

/// The programs and folders of the host from which bubblewrap builds a sandbox.
#[derive(Debug, Default)]
pub(crate) struct Layout {
    pub bwrap: PathBuf,
    pub nsenter: PathBuf,
    /// The paths of `setpriv` and `unshare`, when the worker is root. Mapped to root, a command would own the
    /// host's device nodes and every root-only file in the shown folders.
    pub leave_root: Option<(PathBuf, PathBuf)>,
    /// What mounts an overlay, if the host has it.
    pub overlay: Option<layer::Programs>,
    pub shown: HostPaths,
    /// The links to make, each as its target and then its path.
    pub symlinks: Vec<(PathBuf, PathBuf)>,
    pub environment: Vec<(&'static str, OsString)>,
}

/// Returns the arguments up to the command's own words. They name no network, since bubblewrap is started inside
/// the instance's.
pub(crate) fn arguments(layout: &Layout, view: &View) -> Vec<OsString> {
    let inner = INNER_ID.to_string();
    let mut list = isolation();
    match layout.leave_root {
        Some(_) => list.extend(words!["--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"]),
        None => list.extend(words!["--unshare-user", "--uid", inner, "--gid", inner]),
    }

    list.extend(words!["--proc", "/proc", "--dev", "/dev"]);
    list.extend(view.mounts.iter().flat_map(mount));
    for (target, link) in &layout.symlinks {
        list.extend(words!["--symlink", target, link]);
    }
    // Both live in memory.
    list.extend(words!["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", WORKSPACE]);
    for (name, value) in view.environment.iter().chain(&layout.environment) {
        list.extend(words!["--setenv", name, value]);
    }

    list.extend(words!["--", "/bin/sh", "-c", INIT, "init"]);
    if let Some((setpriv, unshare)) = &layout.leave_root {
        list.extend(words![setpriv, "--reuid", "65534", "--regid", "65534", "--clear-groups"]);
        list.extend(words!["--inh-caps=-all", "--"]);
        list.extend(words![unshare, "--user", "--map-user", inner, "--map-group", inner, "--"]);
    }
    list
}

/// Returns the arguments for the port forwarder, whose sandbox makes the instance's network. With `--dev`,
/// bubblewrap would move on to a second user namespace, from which the first one's network cannot be joined.
pub(crate) fn forwarder_arguments(layout: &Layout, mounts: &[Mount]) -> Vec<OsString> {
    let mut list = isolation();
    list.extend(layout.leave_root.is_none().then(|| "--unshare-user".into()));
    list.extend(mounts.iter().flat_map(mount));
    list.extend(words!["--unshare-net", "--remount-ro", "/", "--"]);
    list
}

fn isolation() -> Vec<OsString> {
    let mut list =
        Vec::from(words!["--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"]);
    list.extend(words!["--as-pid-1", "--die-with-parent", "--new-session", "--hostname", "sandbox"]);
    list.extend(words!["--cap-drop", "ALL"]);
    list
}

fn mount(Mount { source, target, writable }: &Mount) -> Vec<OsString> {
    let mut list = Vec::new();
    // bubblewrap would make missing parents private to the worker's user.
    if let Some(parent) = target.parent().filter(|parent| parent.parent().is_some()) {
        list.extend(words!["--dir", parent]);
    }
    let flag = match (writable, source == target) {
        (true, _) => "--bind",
        // A toolchain may be removed while the worker runs.
        (false, true) => "--ro-bind-try",
        (false, false) => "--ro-bind",
    };
    list.extend(words![flag, source, target]);
    list
}

#[cfg(test)]
mod tests {
    use std::ffi::OsStr;

    use super::*;

    fn line(layout: &Layout) -> String {
        let view = View { mounts: vec![Mount::read_only("/a", "/b/c")], ..View::default() };
        arguments(layout, &view).join(OsStr::new(" ")).into_string().unwrap()
    }

    #[test]
    fn a_user_gets_a_namespace_and_read_only_stays_so() {
        let line = line(&Layout::default());
        assert!(line.contains("--unshare-user") && line.contains("--dir /b --ro-bind /a /b/c"), "{line}");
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
