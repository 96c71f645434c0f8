//! A stdio server's processes, which end when they are dropped and when the worker dies.

use std::{io, process::Stdio, time::Duration};

use tokio::{
    io::{AsyncReadExt, sink},
    process::{Child, ChildStdin, ChildStdout, Command},
    task::JoinHandle,
};

/// Leads the server's process group, and kills it when its own input closes.
const KEEPER: &str = "read -r _; kill -s KILL 0";
const MAX_COMPLAINT_BYTES: u64 = 2048;

pub(super) struct Process {
    keeper: Child,
    complaint: JoinHandle<String>,
}

impl Process {
    pub fn start(
        command: &str,
        arguments: &[String],
        variables: impl Iterator<Item = (String, String)>,
    ) -> io::Result<(Self, ChildStdout, ChildStdin)> {
        let mut keeper = Command::new("/bin/sh");
        keeper.args(["-c", KEEPER]).env_clear().process_group(0);
        let keeper = keeper.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let group = keeper.id().and_then(|id| id.try_into().ok()).ok_or(io::ErrorKind::NotFound)?;

        let mut server = Command::new(command);
        server.args(arguments).env_clear().envs(variables).process_group(group);
        let mut server =
            server.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let pipes = server.stdout.take().zip(server.stdin.take()).zip(server.stderr.take());
        let ((output, input), mut errors) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        let complaint = tokio::spawn(async move {
            let mut head = Vec::new();
            let _ = (&mut errors).take(MAX_COMPLAINT_BYTES).read_to_end(&mut head).await;
            if tokio::io::copy(&mut errors, &mut sink()).await.is_ok_and(|more| more > 0) {
                // Half a secret would get past the redactor.
                head.truncate(head.iter().rposition(|byte| *byte == b'\n').unwrap_or(0));
            }
            let _ = server.wait().await;
            String::from_utf8_lossy(&head).into_owned()
        });
        Ok((Self { keeper, complaint }, output, input))
    }

    /// Ends it, and returns the start of its standard error.
    pub async fn stderr_tail(self) -> String {
        drop(self.keeper);
        let said = tokio::time::timeout(Duration::from_secs(1), self.complaint).await;
        said.ok().and_then(Result::ok).unwrap_or_default()
    }
}
