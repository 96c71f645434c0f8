//! A session: one sandbox in which commands run in turn, so that what one leaves running is there for the next.

use std::{
    fs::{self, Permissions},
    io,
    os::unix::fs::PermissionsExt,
    path::Path,
    sync::Arc,
    time::Duration,
};

use rustix::fs::{CWD, FileType, Mode, mknodat};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::unix::pipe::{OpenOptions, Receiver, Sender},
    process::ChildStdin,
    sync::oneshot,
    task::JoinHandle,
};

use crate::{
    command::Command,
    error::SandboxError,
    instance_state::InstanceState,
    output::{Capture, Exit, Output},
    view::SESSION,
};

/// How long output is still collected after a command's end, if a process that it left has the pipe open.
const OUTPUT_GRACE: Duration = Duration::from_millis(200);
const PARTS: [&str; 4] = ["arguments", "input", "output", "status"];

/// A running session. Dropping it kills every process in it.
pub(crate) struct Session {
    instance: Arc<InstanceState>,
    /// The session's standard input, which takes the number of each command.
    requests: ChildStdin,
    stop: oneshot::Sender<()>,
    task: JoinHandle<Result<Output, SandboxError>>,
}

impl Session {
    pub async fn start(instance: &Arc<InstanceState>) -> Result<Self, SandboxError> {
        let for_bash = ["-c", include_str!("session.sh"), "session", SESSION.1];
        let (mut process, network) = instance.start(&for_bash).await?;
        let requests = process.stdin.take().ok_or_else(|| io::Error::from(io::ErrorKind::BrokenPipe))?;
        let ((stop, stopped), watched) = (oneshot::channel(), instance.clone());
        let task = tokio::spawn(async move {
            let _network = network;
            let stop = async {
                let _ = stopped.await;
                Exit::TimedOut
            };
            watched.monitor.watch(process, &[], 0, stop).await
        });
        Ok(Self { instance: instance.clone(), requests, stop, task })
    }

    pub fn has_ended(&self) -> bool {
        self.task.is_finished()
    }

    /// Runs a command, and returns the session too unless the command has ended it, as by passing a limit.
    pub async fn run(mut self, command: Command<'_>) -> Result<(Output, Option<Self>), SandboxError> {
        let (instance, number) = (self.instance.clone(), rand::random::<u64>());
        let limits = instance.sandbox.limits;
        let paths = PARTS.map(|part| instance.dir.0.join(SESSION.0).join(format!("{number}.{part}")));
        let arguments: String = command.bash_arguments().iter().flat_map(|word| [word, "\0"]).collect();
        for (path, content) in [(&paths[0], arguments.as_bytes()), (&paths[1], command.input)] {
            tokio::fs::write(path, content).await?;
            fs::set_permissions(path, Permissions::from_mode(0o644))?;
        }
        let ((mut output, own_writer), (mut status, _status_writer)) =
            (named_pipe(&paths[2])?, named_pipe(&paths[3])?);
        instance.monitor.begin().await;
        // If the session has just ended, its task says why.
        let _ = self.requests.write_all(format!("{number}\n").as_bytes()).await;

        let (mut capture, mut code) = (Capture::new(command.keep), [0; 8]);
        let (mut exit, session) = tokio::select! {
            size = status.read(&mut code) => {
                let code = String::from_utf8_lossy(&code[..size?]).trim().parse().unwrap_or(-1);
                (Exit::Code(code), Some(self))
            }
            ended = &mut self.task => (ended.map_err(io::Error::from)??.exit, None),
            read = capture.read_from(&mut output, limits.output_bytes) => {
                read?;
                self.end().await;
                (Exit::TooMuchOutput, None)
            }
            () = tokio::time::sleep(command.time.unwrap_or(limits.time)) => {
                self.end().await;
                (Exit::TimedOut, None)
            }
        };

        let mut unread = vec![0; rustix::io::ioctl_fionread(&output).map_err(io::Error::from)? as usize];
        let size = rustix::io::read(&output, &mut unread[..]).unwrap_or(0);
        capture.push(&unread[..size]);
        drop(own_writer);
        let _ = tokio::time::timeout(OUTPUT_GRACE, capture.read_from(&mut output, limits.output_bytes)).await;
        // A process that goes on printing must neither block nor get SIGPIPE.
        tokio::spawn(async move { tokio::io::copy(&mut output, &mut tokio::io::sink()).await });
        paths.iter().try_for_each(fs::remove_file)?;

        instance.monitor.check_control_group();
        let session = match session {
            Some(session) if instance.monitor.has_breach() => {
                session.end().await;
                None
            }
            session => session,
        };
        exit = instance.monitor.take_breach().unwrap_or(exit);
        Ok((capture.finish(exit), session))
    }

    /// Kills every process of the session, and returns when they are gone.
    pub async fn end(self) {
        drop(self.stop);
        let _ = self.task.await;
    }
}

/// Makes a pipe that commands can write to. Until the returned writer is dropped, the reader sees no end.
fn named_pipe(path: &Path) -> io::Result<(Receiver, Sender)> {
    mknodat(CWD, path, FileType::Fifo, Mode::empty(), 0)?;
    fs::set_permissions(path, Permissions::from_mode(0o622))?;
    Ok((OpenOptions::new().open_receiver(path)?, OpenOptions::new().open_sender(path)?))
}
