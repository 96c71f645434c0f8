//! The pure functions that turn what a sandbox may see into an engine's arguments.

use std::ffi::{OsStr, OsString};

use super::client::{Client, STARTED};
use crate::{
    Engine,
    arguments::{INIT, words},
    view::{HOME, Mount, View, WORKSPACE},
};

pub(super) fn forwarder(
    client: &Client,
    name: &str,
    image: &str,
    mounts: &[Mount],
    command: &[OsString],
) -> Vec<OsString> {
    let mut list = isolation(client, name, mounts);
    list.extend(words!["--network=none", "--hostname=sandbox", "--workdir=/"]);
    list.extend(client.is_rootless.then(|| "--userns=keep-id".into()));
    list.extend(words!["--entrypoint", command[0], image]);
    list.extend_from_slice(&command[1..]);
    list
}

pub(super) fn command(
    client: &Client,
    name: &str,
    image: &str,
    view: &View,
    forwarder: &str,
    command: &[OsString],
) -> Vec<OsString> {
    let mut list = isolation(client, name, &view.mounts);
    list.extend(words![format!("--network=container:{forwarder}"), "--workdir", WORKSPACE]);
    // docker takes the name along with the network, and refuses another.
    list.extend((client.settings.engine == Engine::Podman).then(|| "--hostname=sandbox".into()));
    list.extend(client.is_rootless.then(|| format!("--userns=container:{forwarder}").into()));
    // Images point these into their own files, which are read-only here.
    let homes = [("CARGO_HOME", format!("{HOME}/.cargo").into()), ("GOPATH", format!("{HOME}/go").into())];
    for (name, value) in view.environment.iter().chain(&homes) {
        list.extend(words!["--env", [OsStr::new(name), value].join(OsStr::new("="))]);
    }
    let init = format!("echo {STARTED} >&2; {INIT}");
    list.extend(words!["--entrypoint", "bash", image, "--noprofile", "--norc", "-c", init, "init"]);
    list.extend_from_slice(command);
    list
}

fn isolation(client: &Client, name: &str, mounts: &[Mount]) -> Vec<OsString> {
    let (uid, gid) = client.user;
    let mut list = Vec::from(words!["run", "--rm", "--interactive", "--name", name, "--pull=never"]);
    list.extend(words!["--read-only", "--cap-drop=ALL", "--security-opt=no-new-privileges"]);
    // SELinux would keep a container from the instance's folders and the port forwarder from its socket.
    list.extend(words!["--security-opt=label=disable", format!("--user={uid}:{gid}")]);
    list.extend(words!["--log-driver=none", "--no-healthcheck", "--stop-timeout=0"]);
    list.push(format!("--pids-limit={}", client.max_tasks).into());
    if client.settings.engine == Engine::Podman {
        list.extend(words!["--http-proxy=false", "--read-only-tmpfs=false", "--image-volume=ignore"]);
        list.push("--systemd=false".into());
    }
    for Mount { source, target, writable } in mounts {
        let parts = words![source, target, if *writable { "rw" } else { "ro" }];
        list.extend(words!["--volume", parts.join(OsStr::new(":"))]);
    }
    list
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Containers;

    #[test]
    fn docker_is_confined_without_podmans_own_flags() {
        let settings = Containers { engine: Engine::Docker, ..Containers::default() };
        let client = Client { settings, user: (7, 8), ..Client::default() };
        let view = View { mounts: vec![Mount::read_only("/a", "/b")], ..View::default() };
        let list = command(&client, "name", "image", &view, "forwarder", &words!["true"]);
        let line = list.join(OsStr::new(" ")).into_string().unwrap();
        for part in
            ["--network=container:forwarder", "--cap-drop=ALL", "--read-only ", "--user=7:8", "/a:/b:ro"]
        {
            assert!(line.contains(part), "{part} is not in {line}");
        }
        assert!(!line.contains("--http-proxy") && !line.contains("--hostname") && !line.contains("--userns"));
    }
}
