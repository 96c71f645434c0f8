//! The files and variables that a command sees, as data, whichever program isolates it.

use std::{
    ffi::OsString,
    fs, io,
    os::unix::fs::{DirBuilderExt, PermissionsExt, lchown},
    path::{Path, PathBuf},
};

use crate::{
    Needs,
    egress::{Clients, UV_MIRROR},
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

const VARIABLES: [(&str, &str); 6] = [
    ("HOME", HOME),
    ("USER", "sandbox"),
    ("LANG", "C.UTF-8"),
    ("CI", "true"),
    // Python's cache goes by whole seconds, and would hide a quick edit of the same length.
    ("PYTHONDONTWRITEBYTECODE", "1"),
    // Where git looks by itself depends on how it was built.
    ("GIT_CONFIG_SYSTEM", "/etc/gitconfig"),
];

/// Whom an instance's files must be given to, if not the worker.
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

#[derive(Debug, Default)]
pub(crate) struct View {
    /// Later ones cover earlier ones.
    pub mounts: Vec<Mount>,
    pub environment: Vec<(&'static str, OsString)>,
}

impl View {
    /// Makes an instance's folders and its stand-ins for the host's files, for commands that run as `user`.
    pub fn build_mounts(
        instance: &Path,
        (uid, gid): (u32, u32),
        shown: &HostPaths,
        clients: &Clients,
        needs: &Needs,
    ) -> io::Result<Self> {
        let mut mounts = Vec::new();
        fs::DirBuilder::new().recursive(true).mode(0o700).create(instance)?;
        for (name, target) in LASTING.into_iter().chain(TEMPORARY) {
            let source = open_folder(instance, name)?;
            lchown(&source, owner(), owner())?;
            mounts.push(Mount { source, target: target.into(), writable: true });
        }
        mounts.extend(shown.read_only.iter().map(|path| Mount::read_only(path, path)));
        mounts.extend(needs.objects.iter().map(|path| Mount::read_only(path, OBJECTS)));
        mounts.extend(needs.toolchains.iter().map(|(path, inside)| Mount::read_only(path, inside)));

        let passwd = format!("sandbox:x:{uid}:{gid}::{HOME}:/bin/bash\nnobody:x:65534:65534::/:/bin/false\n");
        let group = format!("sandbox:x:{gid}:\nnogroup:x:65534:\n");
        let is_name = |name: &&String| name.bytes().all(|b| b.is_ascii_alphanumeric() || b"._-".contains(&b));
        let service_names = needs.service_names.iter().filter(is_name);
        let hosts = ["127.0.0.1 localhost sandbox\n::1 localhost\n".to_owned()]
            .into_iter()
            .chain(service_names.clone().map(|name| format!("127.0.0.1 {name}\n")))
            .collect::<String>();
        let own = [
            ("/etc/passwd", &*passwd),
            ("/etc/group", &group),
            ("/etc/hosts", &hosts),
            ("/etc/gitconfig", "[safe]\n\tdirectory = *\n"),
        ];
        for (target, content) in
            own.into_iter().chain(clients.files.iter().map(|(path, text)| (*path, &**text)))
        {
            let source = instance.join(target.replace('/', "_"));
            fs::write(&source, content)?;
            fs::set_permissions(&source, fs::Permissions::from_mode(0o644))?;
            mounts.push(Mount::read_only(source, target));
        }

        let empty = open_folder(instance, "empty")?;
        mounts.extend(shown.hidden_folders.iter().map(|folder| Mount::read_only(&empty, folder)));
        mounts.extend(shown.hidden_files.iter().map(|file| Mount::read_only("/dev/null", file)));

        let fixed = VARIABLES.map(|(name, value)| (name, value.into()));
        let not_proxied: String = service_names.map(|name| format!(",{name}")).collect();
        let environment = clients.environment.iter().filter_map(|(name, value)| match *name {
            UV_MIRROR if needs.has_uv_lock => None,
            "NO_PROXY" | "no_proxy" => Some((*name, format!("{value}{not_proxied}").into())),
            _ => Some((*name, value.into())),
        });
        Ok(Self { mounts, environment: fixed.into_iter().chain(environment).collect() })
    }
}

/// Makes a folder that every user can enter, whatever the umask. The instance around it keeps the host's users out.
pub(crate) fn open_folder(instance: &Path, name: &str) -> io::Result<PathBuf> {
    let path = instance.join(name);
    fs::create_dir(&path)?;
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755))?;
    Ok(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_instances_own_folders_are_writable_and_hiding_comes_last() {
        let instance = tempfile::tempdir().unwrap();
        let shown = HostPaths {
            read_only: vec!["/usr".into()],
            hidden_files: vec!["/usr/app/.env".into()],
            ..HostPaths::default()
        };
        let needs = Needs { objects: Some("/objects".into()), ..Needs::default() };
        let view = View::build_mounts(instance.path(), (1, 1), &shown, &Clients::default(), &needs).unwrap();
        let writable: Vec<_> =
            view.mounts.iter().filter(|it| it.writable).map(|it| it.source.clone()).collect();
        assert_eq!(writable, ["tree", "home", "tmp", "var-tmp", "shm"].map(|it| instance.path().join(it)));
        assert_eq!(view.mounts.last().unwrap().target, Path::new("/usr/app/.env"));
    }
}
