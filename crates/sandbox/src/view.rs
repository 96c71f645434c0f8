//! The files and variables that a command sees, as data, whichever program isolates it.

use std::{
    ffi::OsString,
    fs, io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

/// The path of the repository's tree inside a sandbox.
pub const WORKSPACE: &str = "/workspace/repo";
/// The path of [`crate::Needs::objects`] inside a sandbox.
pub const OBJECTS: &str = "/workspace/objects";
/// The home folder, inside.
pub const HOME: &str = "/home/sandbox";
/// The host's user that commands run as when the worker is root.
const NOBODY: u32 = 65534;

/// An instance's writable folders, and where each appears.
pub(crate) const LASTING: [(&str, &str); 2] = [("tree", WORKSPACE), ("home", HOME)];
pub(crate) const TEMPORARY: [(&str, &str); 3] =
    [("tmp", "/tmp"), ("var-tmp", "/var/tmp"), ("shm", "/dev/shm")];

/// Returns the user to whom an instance's files must be given, if that is not the worker.
pub(crate) fn owner() -> Option<u32> {
    rustix::process::geteuid().is_root().then_some(NOBODY)
}

/// The host's paths that appear as they are.
#[derive(Debug, Default)]
pub(crate) struct HostPaths {
    pub read_only: Vec<PathBuf>,
    pub hidden_folders: Vec<PathBuf>,
    pub hidden_files: Vec<PathBuf>,
}

/// A path of the host, and where it appears in a sandbox.
#[derive(Clone, Debug)]
pub(crate) struct Mount {
    pub source: PathBuf,
    pub target: PathBuf,
    pub writable: bool,
}

impl Mount {
    pub fn read_only(source: impl Into<PathBuf>, target: impl Into<PathBuf>) -> Self {
        Self { source: source.into(), target: target.into(), writable: false }
    }
}

/// The mounts and variables of a sandbox.
#[derive(Clone, Debug, Default)]
pub(crate) struct View {
    /// The mounts, of which later ones cover earlier ones.
    pub mounts: Vec<Mount>,
    pub environment: Vec<(&'static str, OsString)>,
}

/// Makes a folder that every user can enter, whatever the umask. The instance around it keeps the host's users out.
pub(crate) fn open_folder(instance: &Path, name: &str) -> io::Result<PathBuf> {
    let path = instance.join(name);
    fs::create_dir(&path)?;
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755))?;
    Ok(path)
}
