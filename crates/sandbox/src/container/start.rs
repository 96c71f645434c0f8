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
