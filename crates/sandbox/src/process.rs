//! One running sandbox, from its start to the end of its last process.

use std::{
    ffi::OsString,
    io,
    os::{
        fd::{AsFd, OwnedFd},
        unix::fs::fchown,
    },
    process::Stdio,
    sync::Arc,
};

use rustix::process::{Pid, Signal, kill_process};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::UnixStream,
    process::{Child, ChildStdin, ChildStdout, Command},
};

use crate::{
    Exit, Output, SandboxError,
    arguments::{Layout, words},
    container::{Client, STARTED},
    output::Capture,
    view::owner,
};

/// A sandbox's first process.
#[derive(Clone)]
pub(crate) enum Init {
    Bubblewrap(Pid),
    Container { client: Arc<Client>, name: String },
}

impl Init {
    /// Waits for the id of the sandbox's first process. It never resolves for a container that does not get
    /// to run.
    pub async fn pid(&self) -> Pid {
        match self {
            Self::Bubblewrap(pid) => *pid,
            Self::Container { client, name } => client.pid(name).await,
        }
    }

    pub fn failure(&self, cause: String) -> SandboxError {
        match self {
            Self::Bubblewrap(_) => SandboxError::Refused(cause),
            Self::Container { .. } => SandboxError::Engine(cause),
        }
    }
}

/// A running sandbox. Dropping it, or the worker's death, kills it.
pub(crate) struct Process {
    pub init: Init,
    pub stdin: Option<ChildStdin>,
    stdout: ChildStdout,
    keeper: Child,
    /// The keeper's standard error. When this end closes, the keeper ends the sandbox.
    control_socket: BufReader<UnixStream>,
}

impl Process {
    /// Starts a sandbox under bubblewrap. `enter` is a command, or none, that goes on to run the rest.
    pub async fn bubblewrap(
        layout: &Layout,
        enter: Vec<OsString>,
        arguments: Vec<OsString>,
    ) -> Result<Self, SandboxError> {
        let keeper = words!["/bin/sh", "-c", include_str!("keeper.sh"), layout.bwrap];
        let line = [enter, keeper.into(), arguments].concat();
        let (mut keeper, mut control_socket) =
            spawn(Command::new(&line[0]).args(&line[1..]).env_clear().kill_on_drop(true))?;
        let (stdin, stdout) = pipes(&mut keeper);
        if let Some(owner) = owner() {
            // Opening /dev/stdout opens the pipe anew, which takes its owner's rights.
            [stdin.as_fd(), stdout.as_fd()].iter().try_for_each(|pipe| fchown(pipe, Some(owner), None))?;
        }
        let mut info = Vec::new();
        control_socket.read_until(b'}', &mut info).await?;
        let Some(pid) = first_process(&info) else {
            keeper.wait().await?;
            return Err(SandboxError::Refused(String::from_utf8_lossy(&info).trim().to_owned()));
        };
        Ok(Self { init: Init::Bubblewrap(pid), stdin: Some(stdin), stdout, keeper, control_socket })
    }

    /// Starts a container. Its keeper is not killed on drop, since it has the container to remove.
    pub fn container(keeper: &mut Command, init: Init) -> io::Result<Self> {
        let (mut keeper, control_socket) = spawn(keeper)?;
        let (stdin, stdout) = pipes(&mut keeper);
        Ok(Self { init, stdin: Some(stdin), stdout, keeper, control_socket })
    }

    /// Waits for its first output. False if it ends without any.
    pub async fn prints(&mut self) -> bool {
        self.stdout.read_u8().await.is_ok()
    }

    /// Returns when every process is gone: by itself, or killed once `stop` gives a reason.
    pub async fn finish(
        self,
        input: &[u8],
        keep: usize,
        max_output_bytes: u64,
        stop: impl Future<Output = Exit>,
    ) -> Result<Output, SandboxError> {
        let Self { init, stdin, mut stdout, mut keeper, mut control_socket } = self;
        let mut capture = Capture::new(keep);
        let feed = async {
            if let Some(mut stdin) = stdin {
                // A command need not read its input.
                let _ = stdin.write_all(input).await;
            }
            std::future::pending().await
        };
        let read = async {
            if !capture.read_from(&mut stdout, max_output_bytes).await? {
                return Ok(Some(Exit::TooMuchOutput));
            }
            keeper.wait().await.map(|_| None)
        };
        let stopped = tokio::select! {
            stopped = read => stopped?,
            never = feed => never,
            exit = stop => Some(exit),
        };
        if stopped.is_some() && keeper.try_wait()?.is_none() {
            match init {
                Init::Bubblewrap(pid) => drop(kill_process(pid, Signal::KILL)),
                Init::Container { .. } => {
                    control_socket.shutdown().await?;
                    // The engine's command does not end while it has output to pass on.
                    tokio::io::copy(&mut stdout, &mut tokio::io::sink()).await?;
                }
            }
        }
        let status = keeper.wait().await?;

        let mut complaint = Vec::new();
        control_socket.take(4096).read_to_end(&mut complaint).await?;
        let complaint = String::from_utf8_lossy(&complaint);
        let is_the_commands_code = match init {
            Init::Bubblewrap(_) => complaint.trim().is_empty(),
            // An engine also warns of this and that, and fails with codes that a command may have too.
            Init::Container { .. } => complaint.contains(STARTED),
        };
        let exit = match (stopped, status.code()) {
            (Some(exit), _) => exit,
            (None, Some(code)) if is_the_commands_code => Exit::Code(code),
            (None, _) => return Err(init.failure(format!("{} ({status})", complaint.trim()))),
        };
        Ok(capture.finish(exit))
    }
}

fn spawn(keeper: &mut Command) -> io::Result<(Child, BufReader<UnixStream>)> {
    let (control_socket, keepers_end) = UnixStream::pair()?;
    let keepers_end = keepers_end.into_std()?;
    keepers_end.set_nonblocking(false)?;
    let child = keeper
        .current_dir("/")
        // The keeper kills its whole group. And Ctrl-C is for the worker, which lets steps finish.
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(OwnedFd::from(keepers_end))
        .spawn();
    // The command would hold the keeper's end open, and its death would go unseen.
    keeper.stderr(Stdio::null());
    Ok((child?, BufReader::new(control_socket)))
}

fn pipes(child: &mut Child) -> (ChildStdin, ChildStdout) {
    child.stdin.take().zip(child.stdout.take()).unwrap_or_else(|| unreachable!("both are piped"))
}

fn first_process(info: &[u8]) -> Option<Pid> {
    let info: serde_json::Value = serde_json::from_slice(info).ok()?;
    Pid::from_raw(info["child-pid"].as_i64()?.try_into().ok()?)
}
