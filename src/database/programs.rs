//! Finding Postgres's programs, and running them as the private database's unprivileged owner.

use std::{
    env, fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    process::Stdio,
};

use anyhow::{Context, Result, anyhow, bail};
use tokio::process::Command;

const OLDEST: u32 = 14;

pub struct Programs {
    bin: PathBuf,
    /// The one folder that they need to reach.
    home: PathBuf,
}

impl Programs {
    /// The programs of `major` if given, else the newest.
    pub async fn find(home: &Path, major: Option<u32>) -> Result<Self> {
        let versioned =
            ["/usr/lib/postgresql", "/usr"].into_iter().filter_map(|dir| fs::read_dir(dir).ok()).flatten();
        let versioned = versioned.flatten().map(|entry| entry.path().join("bin"));
        let mut found = Vec::new();
        for bin in env::split_paths(&env::var_os("PATH").unwrap_or_default()).chain(versioned) {
            // Where a link leads, the rest of the programs are too.
            let Ok(mut bin) = bin.join("initdb").canonicalize() else { continue };
            bin.pop();
            found.extend(version(&bin).await.map(|version| (version, bin)));
        }
        let versions: Vec<_> = found.iter().map(|(version, _)| *version).collect();
        let fits = |version: u32| major.map_or(version >= OLDEST, |major| version == major);
        let (_, bin) = found.into_iter().filter(|(version, _)| fits(*version)).max().ok_or_else(|| match major {
            Some(major) => anyhow!(
                "the private database in {} was made by Postgres {major}, and this machine has {versions:?}. Install \
                 version {major} (`apt-get install postgresql-{major}`). To move to another, run `pitcrew db backup` \
                 with {major} and restore it as docs/operations.md shows",
                home.display()
            ),
            None => anyhow!(
                "DATABASE_URL is unset, and there is no Postgres {OLDEST} or later to start a private one with. \
                 Install it (`apt-get install postgresql`), or set DATABASE_URL"
            ),
        })?;
        Ok(Self { bin, home: home.to_owned() })
    }

    /// Makes the command for a client program, which runs as this process's own user.
    pub fn client(&self, name: &str) -> Command {
        Command::new(self.bin.join(name))
    }

    /// Runs a server program to its end. It gets none of this process's environment.
    pub async fn run(&self, name: &str, arguments: &[&str]) -> Result<()> {
        let mut command = self.as_owner(&self.bin.join(name))?;
        command.args(arguments).env_clear().env("PATH", "/usr/bin:/bin:/usr/local/bin").current_dir("/");
        let output = command.stdin(Stdio::null()).process_group(0).output().await;
        let output = output.with_context(|| format!("cannot run {:?}", command.as_std().get_program()))?;
        if !output.status.success() {
            bail!("{name} failed: {}", String::from_utf8_lossy(&output.stderr).trim());
        }
        Ok(())
    }

    fn as_owner(&self, program: &Path) -> Result<Command> {
        if !rustix::process::geteuid().is_root() {
            return Ok(Command::new(program));
        }
        let owner = fs::metadata(&self.home)?;
        let is_closed =
            |dir: &&Path| fs::metadata(dir).is_ok_and(|it| it.mode() & 0o001 == 0 && it.uid() != owner.uid());
        let mut command = Command::new("setpriv");
        if let Some(closed) = self.home.ancestors().filter(is_closed).last() {
            // The owner cannot pass through that folder. It gets a view in which the way is open, and empty.
            command = Command::new("bwrap");
            command.args(["--dev-bind", "/", "/", "--tmpfs"]).arg(closed).arg("--dir").arg(&self.home);
            command.arg("--bind").args([&self.home, &self.home]);
            command.args([
                "--cap-drop",
                "ALL",
                "--cap-add",
                "CAP_SETUID",
                "--cap-add",
                "CAP_SETGID",
                "setpriv",
            ]);
        }
        command.args([format!("--reuid={}", owner.uid()), format!("--regid={}", owner.gid())]);
        command.args(["--clear-groups", "--inh-caps=-all", "--"]).arg(program);
        Ok(command)
    }
}

async fn version(bin: &Path) -> Option<u32> {
    let output = Command::new(bin.join("initdb")).arg("--version").output().await.ok()?;
    String::from_utf8_lossy(&output.stdout)
        .split(|c: char| !c.is_ascii_digit())
        .find_map(|word| word.parse().ok())
}
