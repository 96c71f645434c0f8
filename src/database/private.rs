//! The private Postgres: under the data folder, unprivileged, on a socket that only its owner can reach.
//! It outlives the command that started it, since other commands and replicas may be using it.

use std::{
    convert::Infallible,
    fs::{self, File},
    os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, chown},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use sha2::{Digest, Sha256};
use tokio::net::UnixStream;

use super::programs::Programs;

const SOCKET: &str = ".s.PGSQL.5432";
/// The kernel's limit on a socket's path, less that name.
const MAX_SOCKET_DIR_BYTES: usize = 90;
const IN_QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
const WATCH_PERIOD: Duration = Duration::from_secs(2);
const PAUSE_AFTER_A_FAILED_START: Duration = Duration::from_secs(10);

pub struct PrivatePostgres {
    home: PathBuf,
}

impl PrivatePostgres {
    pub fn new(data_dir: &Path) -> Self {
        Self { home: data_dir.join("postgres") }
    }

    /// Creates and starts it as far as needed, and returns its URL.
    pub async fn start(&self) -> Result<String> {
        let cure =
            || format!("cannot use {}. Set PITCREW_DATA_DIR to a folder of your own", self.home.display());
        make_private(&self.home, None).with_context(cure)?;
        let (_turn, socket_dir) = (self.lock().await?, self.socket_dir()?);
        if !self.is_running().await? {
            make_private(&socket_dir, Some(&self.home)).with_context(cure)?;
            self.launch(&socket_dir).await?;
        }
        let host = percent_encode(socket_dir.as_os_str().as_encoded_bytes(), IN_QUERY);
        Ok(format!("postgres:///postgres?host={host}&port=5432&user=pitcrew"))
    }

    /// Starts it again whenever it has stopped, for as long as its data is there.
    pub async fn keep_running(self) -> Infallible {
        loop {
            tokio::time::sleep(WATCH_PERIOD).await;
            if self.home.join("data").exists()
                && !self.is_running().await.unwrap_or(true)
                && let Err(error) = self.start().await
            {
                tracing::error!("{error:#}");
                tokio::time::sleep(PAUSE_AFTER_A_FAILED_START).await;
            }
        }
    }

    /// Says whether it was running.
    pub async fn stop(&self) -> Result<bool> {
        if !self.home.exists() {
            return Ok(false);
        }
        let _turn = self.lock().await?;
        let running = self.is_running().await?;
        if running {
            self.programs().await?.run("pg_ctl", &["stop", "-D", &self.text("data"), "-m", "fast"]).await?;
        }
        Ok(running)
    }

    /// Writes a dump for `pg_restore`, with mode 0600, and never over another file.
    pub async fn back_up(&self, target: &Path) -> Result<()> {
        let url = self.start().await?;
        let file = File::options().write(true).create_new(true).mode(0o600).open(target);
        let file =
            file.with_context(|| format!("cannot create {}; a backup overwrites nothing", target.display()))?;
        let mut dump = self.programs().await?.client("pg_dump");
        if !dump.args(["--format=custom", &url]).stdout(file).status().await?.success() {
            fs::remove_file(target)?;
            bail!("pg_dump failed, and no backup was written");
        }
        Ok(())
    }

    async fn launch(&self, socket_dir: &Path) -> Result<()> {
        let (programs, data, log) = (self.programs().await?, self.text("data"), self.text("log"));
        if !Path::new(&data).exists() {
            // Under another name until it is whole, so that an interrupted start leaves nothing half made.
            let new = self.text("data.new");
            let _ = fs::remove_dir_all(&new);
            programs
                .run("initdb", &["-D", &new, "-U", "pitcrew", "-A", "trust", "-E", "UTF8", "--locale=C"])
                .await?;
            fs::rename(&new, &data)?;
        }
        let socket = pitcrew_shell::quote(&format!("unix_socket_directories=\"{}\"", socket_dir.display()));
        let options = format!("-c listen_addresses= -c max_connections=200 -c {socket}");
        let started =
            programs.run("pg_ctl", &["start", "-D", &data, "-l", &log, "-o", &options, "-t", "300"]).await;
        started.with_context(|| format!("the private Postgres did not start; {log} says why"))?;
        tracing::info!(data, "started a private Postgres; it runs until `pitcrew db stop`");
        Ok(())
    }

    async fn programs(&self) -> Result<Programs> {
        let made_by = fs::read_to_string(self.home.join("data/PG_VERSION")).ok();
        Programs::find(&self.home.canonicalize()?, made_by.and_then(|major| major.trim().parse().ok())).await
    }

    async fn is_running(&self) -> Result<bool> {
        let socket_dir = self.socket_dir()?;
        let is_ours = fs::symlink_metadata(&socket_dir).ok().map(|it| it.uid())
            == Some(fs::metadata(&self.home)?.uid());
        Ok(is_ours && UnixStream::connect(socket_dir.join(SOCKET)).await.is_ok())
    }

    fn socket_dir(&self) -> Result<PathBuf> {
        let home = self.home.canonicalize()?;
        if home.as_os_str().len() <= MAX_SOCKET_DIR_BYTES {
            return Ok(home);
        }
        Ok(format!("/tmp/pitcrew-{}", hex::encode(&Sha256::digest(home.as_os_str().as_encoded_bytes())[..8]))
            .into())
    }

    fn text(&self, name: &str) -> String {
        self.home.canonicalize().as_ref().unwrap_or(&self.home).join(name).display().to_string()
    }

    /// Commands that start together take turns.
    async fn lock(&self) -> Result<File> {
        let folder = File::open(&self.home)?;
        Ok(tokio::task::spawn_blocking(move || folder.lock().map(|()| folder)).await??)
    }
}

/// Makes a folder that only Postgres's user can enter: the owner of `like`, else this user, or for root an unprivileged one.
fn make_private(dir: &Path, like: Option<&Path>) -> Result<()> {
    fs::DirBuilder::new().recursive(true).mode(0o711).create(dir.parent().unwrap_or(dir))?;
    fs::DirBuilder::new().recursive(true).mode(0o700).create(dir)?;
    let like = like.map(fs::metadata).transpose()?.map(|it| (it.uid(), it.gid()));
    if fs::symlink_metadata(dir)?.uid() == 0 && rustix::process::geteuid().is_root() {
        let (user, group) = like.unwrap_or_else(service_account);
        chown(dir, Some(user), Some(group))?;
    }
    let found = if like.is_some() { fs::symlink_metadata(dir)? } else { fs::metadata(dir)? };
    ensure!(like.is_none_or(|(user, _)| user == found.uid()), "{} belongs to another user", dir.display());
    ensure!(found.mode() & 0o077 == 0, "{} is open to other users; give it mode 0700", dir.display());
    Ok(())
}

/// Returns the ids of the user `postgres` if the system has one, and else those of `nobody`.
fn service_account() -> (u32, u32) {
    let accounts = fs::read_to_string("/etc/passwd").unwrap_or_default();
    let ids = accounts.lines().find_map(|line| {
        let mut fields = line.strip_prefix("postgres:")?.split(':').skip(1).map(str::parse);
        fields.next()?.ok().zip(fields.next()?.ok())
    });
    ids.unwrap_or((65534, 65534))
}
