//! The process that runs one command of a remediation. It needs no worker: it keeps the time limit, takes the output,
//! and leaves the result in a file.

use std::{
    fs,
    io::{self, PipeReader, Read, Write},
    os::unix::{
        fs::OpenOptionsExt,
        process::{CommandExt, ExitStatusExt},
    },
    path::PathBuf,
    process::{Child, Command, Stdio},
    sync::{Arc, Mutex, PoisonError, mpsc},
    thread,
    time::{Duration, Instant},
};

use pitcrew_sandbox::{Capture, Exit, Output};
use rustix::process::{Pid, Signal, getpid, kill_process, kill_process_group, set_child_subreaper, setsid};
use serde::{Deserialize, Serialize};

/// The first argument that makes Pitcrew's binary a supervisor.
pub const SUPERVISOR_ARGUMENT: &str = "supervise-command";
pub(super) const NOT_STARTED: i32 = -1;
pub(super) const TIMED_OUT: i32 = -2;
/// A daemon that the command started may hold its output open for ever.
const LAST_OUTPUT: Duration = Duration::from_millis(200);
/// How often the command's descendants are looked for, some of which may belong to a user who cannot be signalled.
const KILL_ROUNDS: u32 = 100;

/// What a supervisor reads on its standard input. The command gets the supervisor's own variables.
#[derive(Serialize, Deserialize)]
pub(super) struct Order {
    pub arguments: Vec<String>,
    pub timeout: Duration,
    /// How many bytes of the output to keep.
    pub keep: usize,
    pub result_file: PathBuf,
}

/// What a supervisor leaves in its result file.
#[derive(Serialize, Deserialize)]
pub(super) struct RawResult {
    pub exit: i32,
    pub ms: i64,
    /// The output, less `cut` bytes from its middle. It is not redacted yet.
    pub bytes: Vec<u8>,
    pub cut: u64,
}

/// Carries out the order on standard input.
pub fn supervise() -> io::Result<()> {
    let order: Order = serde_json::from_reader(io::stdin().lock())?;
    // No signal to the worker's group reaches this process, and no descendant can get away from it.
    setsid()?;
    set_child_subreaper(Some(getpid()))?;

    let (started, capture) = (Instant::now(), Arc::new(Mutex::new(Capture::new(order.keep))));
    let (reader, writer) = io::pipe()?;
    let (closing, closed) = mpsc::channel::<()>();
    let taker = Arc::clone(&capture);
    thread::spawn(move || {
        take_output(reader, &taker);
        drop(closing);
    });
    let (exit, remark) = match start(&order.arguments, writer).and_then(|child| wait(child, order.timeout)) {
        Ok(Some(exit)) => (exit, String::new()),
        Ok(None) => {
            let seconds = order.timeout.as_secs();
            (TIMED_OUT, format!("\n[stopped after {seconds} s (PITCREW_REMEDIATION_TIMEOUT_SECONDS)]"))
        }
        Err(error) => (NOT_STARTED, format!("it could not be started on this worker: {error}")),
    };
    let ms = i64::try_from(started.elapsed().as_millis()).unwrap_or(i64::MAX);
    let _ = closed.recv_timeout(LAST_OUTPUT);
    let mut taken =
        std::mem::replace(&mut *capture.lock().unwrap_or_else(PoisonError::into_inner), Capture::new(0));
    taken.push(remark.as_bytes());
    let Output { bytes, cut, .. } = taken.finish(Exit::Code(exit));

    let unfinished = order.result_file.with_extension("new");
    let mut file = fs::File::options().write(true).create_new(true).mode(0o600).open(&unfinished)?;
    file.write_all(&serde_json::to_vec(&RawResult { exit, ms, bytes, cut })?)?;
    file.sync_all()?;
    fs::rename(unfinished, &order.result_file)?;
    // A daemon would die of a closed pipe.
    let _ = closed.recv();
    Ok(())
}

fn take_output(mut reader: PipeReader, capture: &Mutex<Capture>) {
    let mut chunk = vec![0; 16 * 1024];
    while let Ok(length @ 1..) = reader.read(&mut chunk) {
        capture.lock().unwrap_or_else(PoisonError::into_inner).push(&chunk[..length]);
    }
}

fn start(arguments: &[String], output: io::PipeWriter) -> io::Result<Child> {
    let (program, arguments) = arguments.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut command = Command::new(program);
    command.args(arguments).current_dir("/").process_group(0);
    command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output).spawn()
}

/// Returns the command's exit code, or `None` if it and all that it started were killed at the time limit.
fn wait(mut child: Child, limit: Duration) -> io::Result<Option<i32>> {
    let (group, (ending, ended)) = (Pid::from_child(&child), mpsc::channel());
    thread::spawn(move || ending.send(child.wait()));
    if let Ok(status) = ended.recv_timeout(limit) {
        return status.map(|status| Some(status.code().unwrap_or(128 + status.signal().unwrap_or(0))));
    }
    // This fails only if all of them have just ended.
    let _ = kill_process_group(group, Signal::KILL);
    // A process that has left the group becomes this one's child when its parent dies.
    for _ in 0..KILL_ROUNDS {
        let children = live_children();
        if children.is_empty() {
            break;
        }
        for child in children {
            let _ = kill_process(child, Signal::KILL);
        }
        thread::sleep(Duration::from_millis(10));
    }
    Ok(None)
}

fn live_children() -> Vec<Pid> {
    let own = std::process::id().to_string();
    let child = |entry: fs::DirEntry| {
        let stat = fs::read(entry.path().join("stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        let mut fields = stat.rsplit_once(") ")?.1.split(' ');
        let is_live_child = fields.next()? != "Z" && fields.next()? == own;
        Pid::from_raw(entry.file_name().to_str()?.parse().ok()?).filter(|_| is_live_child)
    };
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(child).collect()
}
