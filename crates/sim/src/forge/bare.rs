//! A bare repository on disk, and the only place that starts processes.

use std::{
    env, fs,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Output, Stdio},
    sync::{
        LazyLock,
        atomic::{AtomicU64, Ordering},
    },
    thread,
};

use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use tokio::{sync::Semaphore, task::spawn_blocking};

use super::conventions::DEFAULT_BRANCH;

/// Keeps a burst of requests within the default limit on open files.
static PROCESSES: Semaphore = Semaphore::const_new(48);
/// The path of git. With an absolute path, std spawns without copying the page tables of a large test
/// process.
static GIT: LazyLock<PathBuf> = LazyLock::new(|| {
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path).map(|dir| dir.join("git")).find(|git| git.is_file()).unwrap_or("git".into())
});
/// Starts an hour ago and gains a second with each commit, so that the same change on two branches gives two
/// commits.
static COMMIT_CLOCK: LazyLock<AtomicU64> =
    LazyLock::new(|| AtomicU64::new(chrono::Utc::now().timestamp().unsigned_abs() - 3600));

/// One path's change in [`Repo::commit`](super::Repo::commit).
#[derive(Clone, Debug)]
pub struct File {
    path: String,
    blob: Option<(&'static str, Vec<u8>)>,
}

impl File {
    pub fn text(path: impl Into<String>, content: impl AsRef<str>) -> Self {
        Self::bytes(path, content.as_ref())
    }

    pub fn bytes(path: impl Into<String>, content: impl AsRef<[u8]>) -> Self {
        Self { path: path.into(), blob: Some(("100644", content.as_ref().to_vec())) }
    }

    pub fn executable(path: impl Into<String>, content: impl AsRef<[u8]>) -> Self {
        Self { path: path.into(), blob: Some(("100755", content.as_ref().to_vec())) }
    }

    pub fn symlink(path: impl Into<String>, target: impl AsRef<str>) -> Self {
        Self { path: path.into(), blob: Some(("120000", target.as_ref().into())) }
    }

    pub fn deleted(path: impl Into<String>) -> Self {
        Self { path: path.into(), blob: None }
    }

    fn write_import(&self, script: &mut Vec<u8>) -> std::io::Result<()> {
        let path = self.path.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
        let Some((mode, content)) = &self.blob else { return writeln!(script, "D \"{path}\"") };
        writeln!(script, "M {mode} inline \"{path}\"\ndata {}", content.len())?;
        script.extend(content);
        writeln!(script)
    }
}

pub struct Bare {
    pub dir: PathBuf,
}

impl Bare {
    /// Writes the few files that `git init` would, which is much quicker than running it.
    pub async fn init(dir: PathBuf) -> Result<Self> {
        spawn_blocking(|| {
            for folder in ["objects/pack", "objects/info", "refs/heads", "refs/tags"] {
                fs::create_dir_all(dir.join(folder))?;
            }
            fs::write(dir.join("HEAD"), format!("ref: refs/heads/{DEFAULT_BRANCH}\n"))?;
            fs::write(dir.join("config"), include_str!("bare.gitconfig"))?;
            Ok(Self { dir })
        })
        .await?
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = git_in(&self.dir, args);
        command.env("GIT_DIR", &self.dir);
        command
    }

    pub async fn git(&self, args: &[&str]) -> Result<Vec<u8>> {
        run(self.command(args), Bytes::new()).await
    }

    /// Standard output as text, without its last newline.
    pub async fn line(&self, args: &[&str]) -> Result<String> {
        line(self.command(args), Bytes::new()).await
    }

    /// Read from the ref's file, since nearly every request needs one.
    pub fn head(&self, branch: &str) -> Option<String> {
        if branch.split('/').any(|part| part.is_empty() || part.starts_with('.')) {
            return None;
        }
        let reference = format!("refs/heads/{branch}");
        if let Ok(sha) = fs::read_to_string(self.dir.join(&reference)) {
            return Some(sha.trim().to_owned());
        }
        let packed = fs::read_to_string(self.dir.join("packed-refs")).ok()?;
        let mut refs = packed.lines().filter_map(|line| line.split_once(' '));
        refs.find(|(_, name)| *name == reference).map(|(sha, _)| sha.to_owned())
    }

    pub async fn commit(&self, branch: &str, message: &str, files: &[File]) -> Result<String> {
        ensure!(!branch.contains('\n'), "{branch:?} is not a branch's name");
        loop {
            let tip = self.head(branch);
            let time = commit_time();
            let mut script = Vec::new();
            writeln!(script, "commit refs/heads/{branch}\nmark :1")?;
            writeln!(script, "committer writer <writer@example.com> {time} +0000")?;
            writeln!(script, "data {}\n{message}", message.len())?;
            if let Some(parent) = tip.clone().or_else(|| self.head(DEFAULT_BRANCH)) {
                writeln!(script, "from {parent}")?;
            }
            for file in files {
                file.write_import(&mut script)?;
            }
            writeln!(script, "\nget-mark :1")?;
            match line(self.command(&["fast-import", "--quiet"]), script.into()).await {
                Ok(sha) => return Ok(sha),
                // Someone else moved the branch meanwhile: go on top of their commit.
                Err(_) if self.head(branch) != tip => {}
                Err(error) => return Err(error),
            }
        }
    }
}

pub fn commit_time() -> u64 {
    COMMIT_CLOCK.fetch_add(1, Ordering::Relaxed)
}

/// Git with none of the machine's configuration.
pub fn git_in(dir: &Path, args: &[&str]) -> Command {
    let mut command = Command::new(&*GIT);
    command.args(args).current_dir(dir).env_clear().env("PATH", env::var_os("PATH").unwrap_or_default());
    command.envs([("GIT_CONFIG_NOSYSTEM", "1"), ("GIT_CONFIG_GLOBAL", "/dev/null")]);
    command
}

/// Standard output, or an error that holds standard error.
pub async fn run(command: Command, input: Bytes) -> Result<Vec<u8>> {
    let args: Vec<_> = command.get_args().map(ToOwned::to_owned).collect();
    let output = output(command, input).await?;
    if !output.status.success() {
        bail!("{args:?} failed, {}: {}", output.status, String::from_utf8_lossy(&output.stderr).trim());
    }
    Ok(output.stdout)
}

pub async fn line(command: Command, input: Bytes) -> Result<String> {
    Ok(String::from_utf8_lossy(&run(command, input).await?).trim_end().to_owned())
}

pub async fn output(mut command: Command, input: Bytes) -> Result<Output> {
    const FITS_IN_A_PIPE: usize = 4096;
    let _turn = PROCESSES.acquire().await?;
    spawn_blocking(move || {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().with_context(|| format!("starting {:?}", command.get_program()))?;
        let mut stdin = child.stdin.take().context("standard input is piped")?;
        // A child that stops reading says why in its exit status.
        if input.len() <= FITS_IN_A_PIPE {
            let _ = stdin.write_all(&input);
            drop(stdin);
        } else {
            thread::spawn(move || stdin.write_all(&input));
        }
        Ok(child.wait_with_output()?)
    })
    .await?
}
