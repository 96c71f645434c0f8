//! Working out which of the host's folders a sandbox needs: the system's, and the toolchains on `PATH`.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
};

use crate::{
    SandboxError, Settings,
    arguments::Layout,
    layer,
    view::{HOME, HostPaths},
};

const SYSTEM: [&str; 7] = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"];
const SYSTEM_PATH: [&str; 3] = ["/usr/local/bin", "/usr/bin", "/bin"];
/// The folder in which `lscpu` and some runtimes count the processors.
const PROCESSORS: &str = "/sys/devices/system/cpu";
/// The rest of `/etc` holds the host's keys and passwords.
const ETC: [&str; 14] = [
    "alternatives",
    "ca-certificates",
    "fonts",
    "ld.so.cache",
    "ld.so.conf",
    "ld.so.conf.d",
    "localtime",
    "maven/logging",
    "maven/m2.conf",
    "mime.types",
    "os-release",
    "protocols",
    "services",
    "ssl/certs",
];
const ETC_PREFIXES: [&str; 2] = ["java-", "python3"];
/// What programs in a `bin` need from beside it. The parent itself may hold credentials, as `~/.cargo` does.
const SIBLINGS: [&str; 13] = [
    "bin",
    "conf/security",
    "include",
    "jmods",
    "lib",
    "lib64",
    "libexec",
    "plugins",
    "pyenv.d",
    "pyvenv.cfg",
    "release",
    "version",
    "versions",
];

pub(crate) fn survey(settings: &Settings) -> Result<Layout, SandboxError> {
    let (on_path, system_path) = (on_path(settings), SYSTEM_PATH.map(PathBuf::from));
    let mut layout = Layout {
        bwrap: find("bwrap", &on_path)?,
        nsenter: find("nsenter", &system_path)?,
        overlay: (find("unshare", &system_path).ok().zip(find("mount", &system_path).ok()))
            .map(|(unshare, mount)| layer::Programs { unshare, mount }),
        ..Layout::default()
    };
    if rustix::process::geteuid().is_root() {
        layout.leave_root = Some((find("setpriv", &system_path)?, find("unshare", &system_path)?));
    }

    let mut shown = Vec::new();
    for folder in SYSTEM.map(PathBuf::from) {
        match fs::read_link(&folder) {
            Ok(target) => layout.symlinks.push((target, folder)),
            Err(_) => shown.push(folder),
        }
    }
    shown.push(PROCESSORS.into());
    shown.extend(ETC.map(|name| Path::new("/etc").join(name)));
    shown.extend(fs::read_dir("/etc")?.flatten().map(|entry| entry.path()).filter(|path| {
        path.file_name()
            .is_some_and(|name| ETC_PREFIXES.iter().any(|start| name.to_string_lossy().starts_with(start)))
    }));

    let hidden = hidden(settings);
    // A `PATH` that names the home or the working folder is no reason to show it.
    let is_private = |dir: &Path| {
        dir.canonicalize()
            .is_ok_and(|dir| hidden.iter().chain(&settings.home).any(|path| path.starts_with(&dir)))
    };
    let is_system = |dir: &Path| SYSTEM.iter().any(|system| dir.starts_with(system));
    let mut path = Vec::new();
    for dir in on_path.iter().chain(&system_path) {
        if !path.contains(dir) && (is_system(dir) || !is_private(dir)) {
            path.push(dir.clone());
            if !is_system(dir) {
                shown.extend(
                    toolchain(dir, settings.home.as_deref()).into_iter().filter(|it| !is_private(it)),
                );
            }
        }
    }
    if let Some(rustup) = settings.rustup_home.as_ref().filter(|home| home.is_dir()) {
        shown.push(rustup.clone());
        layout.environment.push(("RUSTUP_HOME", rustup.into()));
    }
    // Where pip puts programs, since the toolchain's own folder is read-only.
    path.push(Path::new(HOME).join(".local/bin"));
    layout.environment.push(("PATH", env::join_paths(path).unwrap_or_default()));
    shown.extend(settings.extra_paths.iter().cloned());

    shown.retain(|path| path.exists() && !layout.symlinks.iter().any(|(_, link)| path.starts_with(link)));
    layout.shown = show(shown, settings)?;
    // After each `pip install` this hook rewrites pyenv's shims, and fails the install when they are read-only.
    let hooks =
        layout.shown.read_only.iter().filter(|path| path.ends_with("pyenv.d")).map(|it| it.join("exec"));
    layout.shown.hidden_folders.extend(hooks.filter(|path| path.is_dir()));
    Ok(layout)
}

pub(crate) fn on_path(settings: &Settings) -> Vec<PathBuf> {
    env::split_paths(&settings.path).filter(|dir| dir.is_absolute() && dir.is_dir()).collect()
}

pub(crate) fn find(name: &'static str, dirs: &[PathBuf]) -> Result<PathBuf, SandboxError> {
    dirs.iter().map(|dir| dir.join(name)).find(|file| file.is_file()).ok_or(SandboxError::Missing(name))
}

fn hidden(settings: &Settings) -> Vec<PathBuf> {
    settings.hidden.iter().filter_map(|path| path.canonicalize().ok()).collect()
}

/// Returns these paths as a sandbox sees them, less what must stay hidden in them.
pub(crate) fn show(mut paths: Vec<PathBuf>, settings: &Settings) -> io::Result<HostPaths> {
    let (mut shown, hidden) = (HostPaths::default(), hidden(settings));
    paths.sort();
    paths.dedup_by(|inner, outer| inner.starts_with(outer));
    for mount in &paths {
        let real = mount.canonicalize()?;
        for (path, below) in hidden.iter().filter_map(|path| Some((path, path.strip_prefix(&real).ok()?))) {
            if !hidden.iter().any(|outer| outer != path && path.starts_with(outer)) {
                let list = if path.is_dir() { &mut shown.hidden_folders } else { &mut shown.hidden_files };
                list.push(mount.components().chain(below.components()).collect());
            }
        }
    }
    shown.read_only = paths;
    Ok(shown)
}

/// A folder on `PATH`, and what its programs need.
fn toolchain(dir: &Path, home: Option<&Path>) -> Vec<PathBuf> {
    let mut parts = vec![dir.to_owned()];
    let is_bin = dir.file_name().is_some_and(|name| name == "bin" || name == "shims");
    if let Some(prefix) = dir.parent().filter(|prefix| is_bin && Some(*prefix) != home) {
        if prefix.join("pkg/tool").is_dir() {
            // Go's root is nothing but the toolchain.
            parts.push(prefix.to_owned());
        }
        parts.extend(SIBLINGS.map(|name| prefix.join(name)));
    }
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shows_toolchains_but_not_what_lies_beside_them() {
        let dir = tempfile::tempdir().unwrap();
        let home = dir.path().canonicalize().unwrap();
        for folder in [".cargo/bin", "node/bin", "node/lib", "bin", "lib", "shared/data"] {
            fs::create_dir_all(home.join(folder)).unwrap();
        }
        for file in [".cargo/credentials.toml", "bin/bwrap", "shared/.env"] {
            fs::write(home.join(file), "").unwrap();
        }
        let layout = survey(&Settings {
            path: env::join_paths([".cargo/bin", "node/bin", "bin", ""].map(|dir| home.join(dir))).unwrap(),
            home: Some(home.clone()),
            extra_paths: vec![home.join("shared")],
            hidden: vec![home.join("shared/.env"), home.join("shared/data")],
            ..Settings::default()
        })
        .unwrap();

        let shown: Vec<_> =
            layout.shown.read_only.iter().filter_map(|path| path.strip_prefix(&home).ok()).collect();
        assert_eq!(shown, [".cargo/bin", "bin", "node/bin", "node/lib", "shared"].map(Path::new));
        assert_eq!(layout.shown.hidden_files, [home.join("shared/.env")]);
        assert_eq!(layout.shown.hidden_folders, [home.join("shared/data")]);
    }
}
