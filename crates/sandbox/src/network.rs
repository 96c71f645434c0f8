//! An instance's network: a loopback with the port forwarder on it. Commands and services are started inside it.

use std::{
    ffi::OsString,
    fs::{self, File},
    io,
    os::{fd::AsRawFd, unix::fs::MetadataExt},
    path::Path,
    time::Duration,
};

use rustix::process::Pid;

use crate::{
    Exit, SandboxError,
    arguments::{arguments, forwarder_arguments, words},
    port_forwarder,
    process::Process,
    sandbox::{Backend, Sandbox},
    view::{Mount, View},
};

const TIMEOUT: Duration = Duration::from_secs(60);

/// An instance's open network.
pub(crate) struct Network {
    forwarder: Process,
    pid: Pid,
    /// The network's namespaces, with `nsenter`'s name for each. They are held open, since the port
    /// forwarder's process id could pass to a process of the host.
    namespaces: Vec<(&'static str, File)>,
}

/// The commands that come before bubblewrap. Each may be empty, or else goes on to run the rest.
pub(crate) struct Wrappers {
    pub outside_network: Vec<OsString>,
    pub inside_network: Vec<OsString>,
}

impl Network {
    /// Starts the port forwarder, which makes the network. `folder` holds the proxy's socket. `image` means
    /// nothing to bubblewrap.
    pub async fn open(sandbox: &Sandbox, image: &str, folder: &Path) -> Result<Self, SandboxError> {
        let mut mounts = sandbox.forwarder.mounts.clone();
        mounts.push(Mount::read_only(folder, port_forwarder::FOLDER));
        let command = &sandbox.forwarder.command;
        let mut forwarder = match &*sandbox.backend {
            Backend::Bubblewrap(layout) => {
                let arguments = [forwarder_arguments(layout, &mounts), command.clone()].concat();
                Process::bubblewrap(layout, Vec::new(), arguments).await?
            }
            Backend::Container(client) => client.start_forwarder(image, &mounts, command)?,
        };
        let opened = async { if forwarder.prints().await { Some(forwarder.init.pid().await) } else { None } };
        let Ok(Some(pid)) = tokio::time::timeout(TIMEOUT, opened).await else {
            let late = async {
                tokio::time::sleep(Duration::from_secs(5)).await;
                Exit::TimedOut
            };
            let init = forwarder.init.clone();
            let exit = forwarder.finish(&[], 0, u64::MAX, late).await?.exit;
            return Err(init.failure(format!("its network did not open ({exit})")));
        };

        let proc = format!("/proc/{}", pid.as_raw_pid());
        let mut namespaces = Vec::new();
        if let Backend::Bubblewrap(layout) = &*sandbox.backend {
            for kind in if layout.leave_root.is_some() { &["net"][..] } else { &["user", "net"] } {
                let namespace = File::open(format!("{proc}/ns/{kind}"))?;
                if namespace.metadata()?.ino() == fs::metadata(format!("/proc/self/ns/{kind}"))?.ino() {
                    return Err(io::Error::other("the port forwarder is not in a network of its own").into());
                }
                namespaces.push((*kind, namespace));
            }
        }
        if let Err(error) = fs::metadata(format!("{proc}/root{}", port_forwarder::PROGRAM)) {
            return Err(forwarder.init.failure(format!(
                "the worker cannot see its processes, and so cannot hold them to their limits ({error}). \
                 They must run on the worker's own host"
            )));
        }
        Ok(Self { forwarder, pid, namespaces })
    }

    /// Whether the port forwarder lives, and no closed connection lingers to keep a server from its port.
    pub fn is_as_new(&self) -> bool {
        let counts = fs::read_to_string(format!("/proc/{}/net/sockstat", self.pid.as_raw_pid()));
        counts.is_ok_and(|counts| counts.contains(" tw 0 "))
    }

    /// Starts bash with these arguments, in a sandbox of its own that shares this network.
    pub async fn start(
        &self,
        sandbox: &Sandbox,
        image: &str,
        view: &View,
        wrappers: Wrappers,
        for_bash: &[&str],
    ) -> Result<Process, SandboxError> {
        let command: Vec<OsString> =
            ["bash", "--noprofile", "--norc"].iter().chain(for_bash).map(Into::into).collect();
        match &*sandbox.backend {
            Backend::Bubblewrap(layout) => {
                let mut enter = wrappers.outside_network;
                enter.extend(words![layout.nsenter, "--preserve-credentials"]);
                for (kind, file) in &self.namespaces {
                    enter.push(
                        format!("--{kind}=/proc/{}/fd/{}", std::process::id(), file.as_raw_fd()).into(),
                    );
                }
                enter.push("--".into());
                enter.extend(wrappers.inside_network);
                Process::bubblewrap(layout, enter, [arguments(layout, view), command].concat()).await
            }
            Backend::Container(client) => Ok(client.start(image, view, &self.forwarder.init, &command)?),
        }
    }
}
