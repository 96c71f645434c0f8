//! Starting the containers of an instance.

use std::{ffi::OsString, io, sync::Arc};

use super::{arguments, client::Client};
use crate::{
    process::{Init, Process},
    view::{Mount, View},
};

impl Client {
    pub fn start_forwarder(
        self: &Arc<Self>,
        image: &str,
        mounts: &[Mount],
        command: &[OsString],
    ) -> io::Result<Process> {
        self.run(|name| arguments::forwarder(self, name, image, mounts, command))
    }

    pub fn start(
        self: &Arc<Self>,
        image: &str,
        view: &View,
        forwarder: &Init,
        command: &[OsString],
    ) -> io::Result<Process> {
        let Init::Container { name: forwarder, .. } = forwarder else {
            unreachable!("an instance has one kind of sandbox")
        };
        self.run(|name| arguments::command(self, name, image, view, forwarder, command))
    }

    fn run(self: &Arc<Self>, arguments: impl FnOnce(&str) -> Vec<OsString>) -> io::Result<Process> {
        let name = format!("pitcrew-{:016x}", rand::random::<u64>());
        let mut keeper = self.command("/bin/sh".as_ref());
        keeper.args(["-c", include_str!("keeper.sh")]).arg(&self.program).arg(&name).args(arguments(&name));
        Process::container(&mut keeper, Init::Container { client: self.clone(), name })
    }
}

#[cfg(test)]
mod tests {
    use std::{fs, future::pending, os::unix::fs::PermissionsExt};

    use super::*;

    /// Behaves as podman does when a removal has taken the files of a container that it was still making.
    const ENGINE: &str = r#"#!/bin/sh
case $1 in
  run) : >"$0.container"; exit 125 ;;
  container) exit 125 ;;
  rm) /bin/rm "$0.container" && : >"$0.removed" ;;
esac"#;

    #[tokio::test]
    async fn a_half_made_container_that_cannot_be_inspected_is_removed() {
        let dir = tempfile::tempdir().unwrap();
        let program = dir.path().join("engine");
        fs::write(&program, ENGINE).unwrap();
        fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
        let client = Arc::new(Client { program, ..Client::default() });
        let process = client.run(|_| vec!["run".into()]).unwrap();
        assert!(process.finish(&[], 0, 1024, pending()).await.is_err());
        assert!(dir.path().join("engine.removed").exists());
    }
}
