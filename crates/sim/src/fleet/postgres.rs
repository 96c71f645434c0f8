//! A throwaway Postgres: Pitcrew's own private one, in a temporary folder.

use std::{
    fs,
    os::unix::{fs::PermissionsExt, process::CommandExt},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process};
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection};

const EMPTY: &str = "template1";

/// Stopped and removed when this is dropped, or when this process ends in any other way.
pub struct Postgres {
    binary: PathBuf,
    dir: PathBuf,
    url: String,
    /// Waits for its input to close, and then cleans up.
    janitor: Child,
    /// The database of which each fleet gets a copy.
    fleet_template: &'static str,
}

impl Postgres {
    pub fn start(binary: &Path) -> Result<Self> {
        let mut postgres = Self::in_new_folder(binary)?;
        postgres.url = postgres.resume()?;
        Ok(postgres)
    }

    /// Starts one that many tests share. It is never crashed, so it need not wait for the disk. Its fleets' databases are
    /// copies of one that is migrated already.
    pub fn start_shared(binary: &Path) -> Result<Self> {
        let mut postgres = Self::start(binary)?;
        let mut psql = Command::new(postgres.program("psql")?);
        psql.arg(&postgres.url).args(["-c", "ALTER SYSTEM SET fsync = off", "-c", "SELECT pg_reload_conf()"]);
        ensure!(
            psql.args(["-c", "CREATE DATABASE migrated"]).output()?.status.success(),
            "fsync could not be switched off"
        );
        let mut migrate = in_folder(binary, &postgres.dir);
        let migrated = migrate.arg("migrate").env("DATABASE_URL", postgres.url_of("migrated")).output()?;
        ensure!(migrated.status.success(), "{}", String::from_utf8_lossy(&migrated.stderr).trim());
        postgres.fleet_template = "migrated";
        Ok(postgres)
    }

    fn in_new_folder(binary: &Path) -> Result<Self> {
        let dir = tempfile::Builder::new().prefix("pitcrew-db-").tempdir()?.keep();
        fs::set_permissions(&dir, fs::Permissions::from_mode(0o711))?;
        let janitor = in_folder("sh", &dir)
            .args(["-c", r#"read -r _; "$0" db stop; rm -rf "$PITCREW_DATA_DIR""#])
            .arg(binary)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .spawn()?;
        Ok(Self { binary: binary.to_owned(), dir, url: String::new(), janitor, fleet_template: EMPTY })
    }

    /// Starts it if it is not running, and returns its URL.
    pub fn resume(&self) -> Result<String> {
        let output = in_folder(&self.binary, &self.dir).args(["db", "url"]).output();
        let output = output.with_context(|| format!("cannot run {}", self.binary.display()))?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
        Ok(String::from_utf8(output.stdout)?.trim().to_owned())
    }

    /// An immediate shutdown: no checkpoint and no farewell, so the next start runs crash recovery.
    pub async fn crash(&self) -> Result<()> {
        let pid_file = self.dir.join("postgres/data/postmaster.pid");
        let pid =
            fs::read_to_string(&pid_file)?.lines().next().and_then(|line| Pid::from_raw(line.parse().ok()?));
        kill_process(pid.context("postmaster.pid names no process")?, Signal::QUIT)?;
        super::until("Postgres to stop", async || (!pid_file.exists()).then_some(())).await
    }

    /// Applies settings that need a restart.
    pub async fn configure(&self, settings: &[(&str, &str)]) -> Result<()> {
        for (name, value) in settings {
            self.execute(format!("ALTER SYSTEM SET {name} = '{value}'")).await?;
        }
        self.crash().await?;
        self.resume().map(drop)
    }

    /// A streaming replica of this server. `SELECT pg_promote()` on it is a failover.
    pub fn standby(&self) -> Result<Self> {
        let mut standby = Self::in_new_folder(&self.binary)?;
        let script = r#"mkdir -m 700 postgres; "$0" -d "$1" -D postgres/data -R -c fast; chown -R --reference "$2" postgres"#;
        let mut copy = in_folder("sh", &standby.dir);
        copy.args(["-ec", script])
            .arg(self.program("pg_basebackup")?)
            .arg(&self.url)
            .arg(self.dir.join("postgres"));
        ensure!(copy.status()?.success(), "pg_basebackup failed");
        standby.url = standby.resume()?;
        Ok(standby)
    }

    /// One of the programs that came with the running server.
    pub fn program(&self, name: &str) -> Result<PathBuf> {
        let started_as = fs::read_to_string(self.dir.join("postgres/data/postmaster.opts"))?;
        Ok(Path::new(started_as.split(" \"").next().unwrap_or_default()).with_file_name(name))
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn socket(&self) -> PathBuf {
        self.dir.join("postgres/.s.PGSQL.5432")
    }

    /// A new, empty database. Returns its URL.
    pub async fn create_database(&self) -> Result<String> {
        self.copy_database(EMPTY).await
    }

    pub(super) async fn create_fleet_database(&self) -> Result<String> {
        self.copy_database(self.fleet_template).await
    }

    async fn copy_database(&self, template: &str) -> Result<String> {
        let name = format!("db_{:016x}", rand::random::<u64>());
        self.execute(format!("CREATE DATABASE {name} TEMPLATE {template}")).await?;
        Ok(self.url_of(&name))
    }

    fn url_of(&self, database: &str) -> String {
        self.url.replacen("/postgres?", &format!("/{database}?"), 1)
    }

    pub async fn drop_database(&self, url: &str) -> Result<()> {
        self.execute(format!("DROP DATABASE {} WITH (FORCE)", database_name(url)?)).await
    }

    async fn execute(&self, statement: String) -> Result<()> {
        let mut connection = PgConnection::connect(&self.url).await?;
        connection.execute(AssertSqlSafe(statement)).await?;
        Ok(connection.close().await?)
    }
}

pub fn database_name(url: &str) -> Result<String> {
    Ok(url::Url::parse(url)?.path().trim_start_matches('/').to_owned())
}

/// Makes a command in a process group of its own, so that Ctrl-C cannot cut a start or the clean-up short.
fn in_folder(program: impl AsRef<std::ffi::OsStr>, dir: &Path) -> Command {
    let mut command = Command::new(program);
    command
        .env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
        .env("PITCREW_DATA_DIR", dir);
    command.current_dir(dir).process_group(0);
    command
}

impl Drop for Postgres {
    fn drop(&mut self) {
        // Waiting closes its input.
        let _ = self.janitor.wait();
    }
}
