//! The one place that starts git: with none of the host's configuration, hooks or environment.

use std::{
    env,
    ffi::OsStr,
    path::{Path, PathBuf},
    process::{Output, Stdio},
    sync::LazyLock,
    time::Duration,
};

use rustix::process::{Pid, Resource, Rlimit, Signal, kill_process_group, prlimit};
use secrecy::ExposeSecret;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    process::Command,
};

use super::{GitError, Remote};

const NETWORK_TIMEOUT: Duration = Duration::from_secs(600);
/// The time limit for a local git command. It also ends a read of a named pipe that a command left where git
/// looks for a file.
const LOCAL_TIMEOUT: Duration = Duration::from_secs(120);

const MAX_OUTPUT_BYTES: u64 = 256 << 20;
const MAX_MEMORY_BYTES: u64 = 4 << 30;

const CONFIG: [&str; 11] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.protectHFS=true",
    // The directory is thrown away with its worker.
    "core.fsync=none",
    "fetch.unpackLimit=1",
    "gc.auto=0",
    "maintenance.auto=false",
    // The Authorization header would follow.
    "http.followRedirects=false",
    "http.lowSpeedLimit=100",
    "http.lowSpeedTime=60",
    "submodule.recurse=false",
];
/// How this host reaches the forge.
const NETWORK_VARIABLES: [&str; 12] = [
    "HTTPS_PROXY",
    "https_proxy",
    "HTTP_PROXY",
    "http_proxy",
    "ALL_PROXY",
    "all_proxy",
    "NO_PROXY",
    "no_proxy",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "GIT_SSL_CAINFO",
    "GIT_SSL_CAPATH",
];

/// The path of git. Given a bare name and an environment of its own, std would copy the whole worker for each start.
static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| which::which("git").unwrap_or_else(|_| "git".into()));

/// A git command that is being put together.
pub(super) struct Git<'a> {
    command: Command,
    subcommand: &'static str,
    input: &'a [u8],
    networked: bool,
    reads_tree: bool,
    max_output: u64,
}

impl Git<'_> {
    pub fn new(git_dir: &Path, subcommand: &'static str) -> Self {
        let mut command = Command::new(&*PROGRAM);
        command
            .env_clear()
            .envs(env::var_os("PATH").map(|path| ("PATH", path)))
            .env("GIT_DIR", git_dir)
            .envs([
                ("GIT_CONFIG_NOSYSTEM", "1"),
                ("GIT_CONFIG_GLOBAL", "/dev/null"),
                ("GIT_ATTR_NOSYSTEM", "1"),
                ("GIT_TERMINAL_PROMPT", "0"),
                ("GIT_ALLOW_PROTOCOL", "http:https"),
                ("GIT_LITERAL_PATHSPECS", "1"),
                ("LC_ALL", "C"),
            ]);
        command.args(CONFIG.iter().flat_map(|setting| ["-c", setting])).arg(subcommand).current_dir("/");
        command
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true);
        Self {
            command,
            subcommand,
            input: &[],
            networked: false,
            reads_tree: false,
            max_output: MAX_OUTPUT_BYTES,
        }
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn at_most(self, max_output: u64) -> Self {
        Self { max_output, ..self }
    }

    pub fn work_tree(mut self, tree: &Path) -> Self {
        self.reads_tree = true;
        self.command.current_dir(tree);
        self.env("GIT_WORK_TREE", tree)
    }

    pub fn input(self, input: &[u8]) -> Git<'_> {
        Git {
            input,
            command: self.command,
            subcommand: self.subcommand,
            networked: self.networked,
            reads_tree: self.reads_tree,
            max_output: self.max_output,
        }
    }

    /// The credential goes by the environment: arguments are visible to every user, and files last.
    pub fn remote(mut self, remote: &Remote) -> Self {
        self.networked = true;
        self.command.envs(env::var_os("SSL_CERT_FILE").map(|file| ("GIT_SSL_CAINFO", file)));
        self.command.envs(NETWORK_VARIABLES.iter().filter_map(|name| Some((name, env::var_os(name)?))));
        if remote.authorization.expose_secret().is_empty() {
            return self;
        }
        self.env("GIT_CONFIG_COUNT", "1")
            .env("GIT_CONFIG_KEY_0", "http.extraHeader")
            .env("GIT_CONFIG_VALUE_0", format!("Authorization: {}", remote.authorization.expose_secret()))
    }

    pub async fn line(self) -> Result<String, GitError> {
        Ok(String::from_utf8_lossy(&self.run().await?).trim().to_owned())
    }

    /// The output of a question that git answers with "no" by failing, and `None` for that answer.
    pub async fn line_if_any(self) -> Result<Option<String>, GitError> {
        match self.line().await {
            Err(GitError::Failed(_, said)) if said.is_empty() => Ok(None),
            line => line.map(Some),
        }
    }

    pub async fn run(mut self) -> Result<Vec<u8>, GitError> {
        let mut child = self.command.spawn().map_err(|error| match error.kind() {
            std::io::ErrorKind::NotFound => GitError::Missing(error),
            _ => GitError::Io(error),
        })?;
        let pid = child.id().and_then(|id| Pid::from_raw(id.cast_signed()));
        let mut group = ProcessGroup(pid);
        if let Some(pid) = pid.filter(|_| self.reads_tree) {
            // Older gits load an ignore file whole, and a sparse one costs its writer nothing.
            let _ = prlimit(
                Some(pid),
                Resource::Data,
                Rlimit { current: Some(MAX_MEMORY_BYTES), maximum: Some(MAX_MEMORY_BYTES) },
            );
        }
        let (stdin, stdout) = (child.stdin.take(), child.stdout.take());
        let feed = async {
            if let Some(mut stdin) = stdin {
                // If git stops reading, its exit code says why.
                let _ = stdin.write_all(self.input).await;
            }
        };
        let read = async {
            let mut bytes = Vec::new();
            if let Some(stdout) = stdout {
                // Closing the pipe ends a git that has more to say.
                stdout.take(self.max_output + 1).read_to_end(&mut bytes).await?;
            }
            Ok::<_, std::io::Error>(bytes)
        };
        let finish = async {
            let ((), stdout, rest) = tokio::join!(feed, read, child.wait_with_output());
            stdout.and_then(|stdout| Ok(Output { stdout, ..rest? }))
        };
        let limit = if self.networked { NETWORK_TIMEOUT } else { LOCAL_TIMEOUT };
        let finished = tokio::time::timeout(limit, finish).await;
        let output =
            finished.map_err(|_| GitError::Failed(self.subcommand, format!("no end after {limit:?}")))??;
        group.release();
        if output.stdout.len() as u64 > self.max_output {
            return Err(GitError::TooLarge {
                what: "the change takes at least",
                size: self.max_output + 1,
                limit: self.max_output,
            });
        } else if output.status.success() {
            return Ok(output.stdout);
        }

        // `push --porcelain` gives its verdict on standard output.
        let said = [&output.stderr[..], if self.networked { &output.stdout } else { &[] }].concat();
        let said: String =
            crate::markdown::one_line(&String::from_utf8_lossy(&said)).chars().take(2000).collect();
        let says = |phrases: &[&str]| self.networked && phrases.iter().any(|phrase| said.contains(phrase));
        Err(
            if says(&[
                "could not read Username",
                "Authentication failed",
                "error: 401",
                "error: 403",
                "' not found",
            ]) {
                GitError::Unauthorized(said)
            } else if says(&["not our ref", "couldn't find remote ref"]) {
                GitError::CommitGone(said)
            } else {
                GitError::Failed(self.subcommand, said)
            },
        )
    }
}

/// The processes of one git command. Dropping it ends them, so that an abandoned fetch stops writing.
struct ProcessGroup(Option<Pid>);

impl ProcessGroup {
    fn release(&mut self) {
        self.0 = None;
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        if let Some(leader) = self.0 {
            let _ = kill_process_group(leader, Signal::KILL);
        }
    }
}

/// Paths as the input of `-z --stdin`.
pub(super) fn path_list<'a>(paths: impl IntoIterator<Item = &'a [u8]>) -> Vec<u8> {
    paths.into_iter().flat_map(|path| path.iter().copied().chain([0])).collect()
}

/// The fields of `-z` output.
pub(super) fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|field| !field.is_empty())
}
