//! Making an instance's folders, and deciding what its commands see.

use std::{
    fs, io,
    os::unix::fs::{DirBuilderExt, PermissionsExt, lchown},
    path::Path,
};

use crate::{
    egress::{Clients, Credential, UV_MIRROR},
    needs::Needs,
    view::{HOME, HostPaths, LASTING, Mount, OBJECTS, TEMPORARY, View, open_folder, owner},
};

/// The file of variables that bash reads before each command. An argument of bubblewrap or of an engine would show
/// in `ps`.
const VARIABLES_FILE: &str = "/.pitcrew/variables";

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

/// Makes an instance's folders and its stand-ins for the host's files, for commands that run as `user`.
pub(crate) fn build_mounts(
    instance: &Path,
    (uid, gid): (u32, u32),
    shown: &HostPaths,
    clients: &Clients,
    needs: &Needs,
) -> io::Result<View> {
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
    let registries: String = needs.credentials.iter().map(Credential::git_config).collect();
    let git_config = format!("[safe]\n\tdirectory = *\n{registries}");
    let given = needs.access.iter().flat_map(|access| &access.environment).chain(&needs.variables);
    let export = |(name, value): &(String, String)| {
        format!("export {}\n", pitcrew_shell::quote(&format!("{name}={value}")))
    };
    let exports =
        given.map(export).reduce(|all, next| all + &next).map(|all| format!("unset BASH_ENV\n{all}"));
    let own = [
        ("/etc/passwd", &*passwd),
        ("/etc/group", &group),
        ("/etc/hosts", &hosts),
        ("/etc/gitconfig", &git_config),
    ];
    let own = own.into_iter().chain(exports.as_deref().map(|exports| (VARIABLES_FILE, exports)));
    for (target, content) in own.chain(clients.files.iter().map(|(path, text)| (*path, &**text))) {
        let source = instance.join(target.replace('/', "_"));
        fs::write(&source, content)?;
        fs::set_permissions(&source, fs::Permissions::from_mode(0o644))?;
        mounts.push(Mount::read_only(source, target));
    }

    let empty = open_folder(instance, "empty")?;
    mounts.extend(shown.hidden_folders.iter().map(|folder| Mount::read_only(&empty, folder)));
    mounts.extend(shown.hidden_files.iter().map(|file| Mount::read_only("/dev/null", file)));

    let fixed = VARIABLES.into_iter().chain(exports.map(|_| ("BASH_ENV", VARIABLES_FILE)));
    let fixed = fixed.map(|(name, value)| (name, value.into()));
    let not_proxied: String = service_names.map(|name| format!(",{name}")).collect();
    let environment = clients.environment.iter().filter_map(|(name, value)| match *name {
        UV_MIRROR if needs.has_uv_lock => None,
        "NO_PROXY" | "no_proxy" => Some((*name, format!("{value}{not_proxied}").into())),
        _ => Some((*name, value.into())),
    });
    Ok(View { mounts, environment: fixed.chain(environment).collect() })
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
        let view = build_mounts(instance.path(), (1, 1), &shown, &Clients::default(), &needs).unwrap();
        let writable: Vec<_> =
            view.mounts.iter().filter(|it| it.writable).map(|it| it.source.clone()).collect();
        assert_eq!(writable, ["tree", "home", "tmp", "var-tmp", "shm"].map(|it| instance.path().join(it)));
        assert_eq!(view.mounts.last().unwrap().target, Path::new("/usr/app/.env"));
    }
}
