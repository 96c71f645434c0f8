//! A room: a tree, a home and a `/tmp` that last from one sandboxed command to the next.

use std::{
    fs, io,
    os::{
        fd::{AsFd, OwnedFd},
        unix::fs::{DirBuilderExt, PermissionsExt, fchown, lchown},
    },
    path::{Path, PathBuf},
    process::Stdio,
};

use rustix::process::{Pid, Signal, kill_process};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::UnixStream,
    process::Child,
    task::spawn_blocking,
};

use crate::{
    Exit, Output, Sandbox, SandboxError,
    arguments::{ETC, NOBODY, WRITABLE, arguments},
    output::Capture,
    watch,
};

/// Linux refuses a single argument of 128 KiB.
pub const MAX_SCRIPT_BYTES: usize = 120 * 1024;

/// A bash script, with no NUL in it or its arguments.
#[derive(Clone, Copy)]
pub struct Command<'a> {
    pub script: &'a str,
    /// `$1` and on.
    pub arguments: &'a [&'a str],
    pub input: &'a [u8],
    /// Bytes of output to keep, half from each end.
    pub keep: usize,
    /// Stop at the first command that fails, in a pipeline too.
    pub strict: bool,
}

impl<'a> Command<'a> {
    pub fn new(script: &'a str) -> Self {
        Self { script, arguments: &[], input: &[], keep: 4096, strict: false }
    }
}

/// Its folder is removed when it is dropped.
pub struct Room {
    sandbox: Sandbox,
    dir: PathBuf,
}

impl Sandbox {
    pub async fn room(&self, dir: PathBuf) -> Result<Room, SandboxError> {
        let room = Room { sandbox: self.clone(), dir: dir.clone() };
        blocking(move || {
            fs::DirBuilder::new().recursive(true).mode(0o700).create(&dir)?;
            for (name, _) in WRITABLE {
                fs::create_dir(dir.join(name))?;
                fs::set_permissions(dir.join(name), fs::Permissions::from_mode(0o755))?;
            }
            for (name, content) in ETC {
                fs::write(dir.join(name), content)?;
                fs::set_permissions(dir.join(name), fs::Permissions::from_mode(0o644))?;
            }
            Ok(())
        })
        .await?;
        Ok(room)
    }
}

impl Room {
    /// The host's path of the folder that commands see as [`crate::WORKSPACE`].
    pub fn tree(&self) -> PathBuf {
        self.dir.join("tree")
    }

    /// Call after the host has written to the tree, so that commands may change what it wrote.
    pub async fn hand_over(&self) -> Result<(), SandboxError> {
        if self.sandbox.layout.leave_root.is_some() {
            let dir = self.dir.clone();
            let give = |path: &Path, _| lchown(path, Some(NOBODY), Some(NOBODY));
            blocking(move || WRITABLE.iter().try_for_each(|(name, _)| walk(&dir.join(name), give))).await?;
        }
        Ok(())
    }

    /// Returns when the command and every process that it started are gone.
    /// Dropping the future, or the worker's death, kills them.
    pub async fn run(&self, command: Command<'_>) -> Result<Output, SandboxError> {
        let limits = self.sandbox.limits;
        let (stderr, keepers_end) = UnixStream::pair()?;
        let keepers_end = keepers_end.into_std()?;
        keepers_end.set_nonblocking(false)?;
        let mut child = self.spawn(command, keepers_end.into())?;
        let (Some(mut stdin), Some(mut stdout)) = (child.stdin.take(), child.stdout.take()) else {
            unreachable!("both are piped")
        };
        if self.sandbox.layout.leave_root.is_some() {
            // Opening /dev/stdout opens the pipe anew, which takes its owner's rights.
            [stdin.as_fd(), stdout.as_fd()].iter().try_for_each(|pipe| fchown(pipe, Some(NOBODY), None))?;
        }

        let mut stderr = BufReader::new(stderr);
        let mut info = Vec::new();
        stderr.read_until(b'}', &mut info).await?;
        let Some(init) = first_process(&info) else {
            child.wait().await?;
            return Err(SandboxError::Refused(String::from_utf8_lossy(&info).trim().to_owned()));
        };

        let mut capture = Capture::new(command.keep);
        let feed = async {
            // A command need not read its input.
            let _ = stdin.write_all(command.input).await;
            drop(stdin);
            std::future::pending().await
        };
        let read = async {
            let mut chunk = vec![0; 16 * 1024];
            while let size @ 1.. = stdout.read(&mut chunk).await? {
                capture.push(&chunk[..size]);
                if capture.total > limits.output_bytes {
                    return Ok(Some(Exit::TooMuchOutput));
                }
            }
            child.wait().await.map(|_| None)
        };
        let stopped = tokio::select! {
            stopped = read => stopped?,
            never = feed => never,
            exit = watch::breach(init, limits) => Some(exit),
            () = tokio::time::sleep(limits.time) => Some(Exit::TimedOut),
        };
        if stopped.is_some() && child.try_wait()?.is_none() {
            let _ = kill_process(init, Signal::KILL);
        }
        let status = child.wait().await?;

        let mut complaint = Vec::new();
        stderr.take(4096).read_to_end(&mut complaint).await?;
        let complaint = String::from_utf8_lossy(&complaint);
        let exit = match (stopped, status.code()) {
            (Some(exit), _) => exit,
            (None, Some(code)) if complaint.trim().is_empty() => Exit::Code(code),
            (None, _) => return Err(SandboxError::Refused(format!("{} ({status})", complaint.trim()))),
        };
        Ok(capture.finish(exit))
    }

    fn spawn(&self, command: Command<'_>, stderr: OwnedFd) -> io::Result<Child> {
        let layout = &self.sandbox.layout;
        tokio::process::Command::new("/bin/sh")
            .args(["-c", include_str!("keeper.sh")])
            .arg(&layout.bwrap)
            .args(arguments(layout, &self.dir))
            .args(["bash", "--noprofile", "--norc"])
            .args(if command.strict { &["-e", "-o", "pipefail"][..] } else { &[] })
            .args(["-c", "--", command.script, "bash"])
            .args(command.arguments)
            .env_clear()
            .current_dir("/")
            // The keeper kills its whole group. And Ctrl-C is for the worker, which lets steps finish.
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(stderr)
            .kill_on_drop(true)
            .spawn()
    }
}

impl Drop for Room {
    fn drop(&mut self) {
        let dir = self.dir.clone();
        // What cannot be removed now goes with the worker's folder.
        spawn_blocking(move || remove_tree(&dir));
    }
}

fn first_process(info: &[u8]) -> Option<Pid> {
    let info: serde_json::Value = serde_json::from_slice(info).ok()?;
    Pid::from_raw(info["child-pid"].as_i64()?.try_into().ok()?)
}

/// Removes a folder in which a command may have left folders that it made read-only.
pub fn remove_tree(dir: &Path) -> io::Result<()> {
    match fs::remove_dir_all(dir) {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            walk(dir, |path, is_dir| match is_dir {
                true => fs::set_permissions(path, fs::Permissions::from_mode(0o700)),
                false => Ok(()),
            })?;
            fs::remove_dir_all(dir)
        }
        result => result,
    }
}

/// Visits a folder and all below it, each folder before its entries, and follows no link.
fn walk(root: &Path, visit: impl Fn(&Path, bool) -> io::Result<()>) -> io::Result<()> {
    let mut folders = vec![root.to_owned()];
    while let Some(folder) = folders.pop() {
        visit(&folder, true)?;
        for entry in fs::read_dir(&folder)? {
            let entry = entry?;
            if entry.file_type()?.is_dir() {
                folders.push(entry.path())
            } else {
                visit(&entry.path(), false)?
            }
        }
    }
    Ok(())
}

async fn blocking(work: impl FnOnce() -> io::Result<()> + Send + 'static) -> io::Result<()> {
    spawn_blocking(work).await?
}
