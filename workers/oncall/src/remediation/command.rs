//! One command on the worker's own host: an argument list, no shell, a timeout and bounded output.

use std::{
    io,
    os::unix::process::ExitStatusExt,
    process::Stdio,
    time::{Duration, Instant},
};

use pitcrew_fix::OutputLimiter;
use pitcrew_sandbox::{Capture, Exit};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::{io::AsyncReadExt, net::unix::pipe, process::Command, time::timeout};

use super::rules::RemediationContext;
use crate::queries::remediations::Ran;

pub const NOT_STARTED: i32 = -1;
pub const TIMED_OUT: i32 = -2;
const OUTPUT_BYTES: usize = 16 * 1024;
/// A daemon that the command started may hold its output open for ever.
const LAST_OUTPUT: Duration = Duration::from_millis(200);

pub async fn run(context: &RemediationContext, arguments: &[String]) -> Ran {
    let (started, shown) =
        (Instant::now(), OutputLimiter { redactor: &context.redactor, bytes: OUTPUT_BYTES });
    let mut capture = Capture::new(shown.to_capture());
    let exit = supervise(context, arguments, &mut capture).await.unwrap_or_else(|error| {
        capture.push(format!("it could not be started on this worker: {error}").as_bytes());
        NOT_STARTED
    });
    if exit == TIMED_OUT {
        let seconds = context.rules.timeout.as_secs();
        capture
            .push(format!("\n[stopped after {seconds} s (PITCREW_REMEDIATION_TIMEOUT_SECONDS)]").as_bytes());
    }
    let ms = i64::try_from(started.elapsed().as_millis()).unwrap_or(i64::MAX);
    Ran { exit, ms, output: shown.fit(capture.finish(Exit::Code(exit))).into() }
}

async fn supervise(
    context: &RemediationContext,
    arguments: &[String],
    capture: &mut Capture,
) -> io::Result<i32> {
    let (program, arguments) = arguments.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let (reader, writer) = io::pipe()?;
    let mut reader = pipe::Receiver::from_owned_fd(reader.into())?;
    let mut child = Command::new(program)
        .args(arguments)
        .env_clear()
        .envs(context.environment.iter().cloned())
        .current_dir("/")
        .process_group(0)
        .stdin(Stdio::null())
        .stdout(writer.try_clone()?)
        .stderr(writer)
        .spawn()?;
    let group = child.id().and_then(|id| Pid::from_raw(id.cast_signed()));

    let wait = async {
        let _ = timeout(context.rules.timeout, child.wait()).await;
        // Asked again, since a worker that was frozen may see its timer before its child's end.
        let Some(status) = child.try_wait()? else {
            // It fails only if all of them have just ended.
            let _ = group.map(|group| kill_process_group(group, Signal::KILL));
            return child.wait().await.map(|_| TIMED_OUT);
        };
        Ok(status.code().unwrap_or(128 + status.signal().unwrap_or(0)))
    };
    let exit = {
        let read = async {
            let mut chunk = vec![0; 16 * 1024];
            while let Ok(length @ 1..) = reader.read(&mut chunk).await {
                capture.push(&chunk[..length]);
            }
        };
        tokio::pin!(wait, read);
        tokio::select! {
            () = &mut read => wait.await,
            exit = &mut wait => {
                let _ = timeout(LAST_OUTPUT, read).await;
                exit
            }
        }
    };
    // Such a daemon would die of a closed pipe.
    tokio::spawn(async move { tokio::io::copy(&mut reader, &mut tokio::io::sink()).await });
    exit
}
