//! Real `pitcrew` processes over a real Postgres, pointed at the fakes.

mod postgres;
mod relay;
mod replica;
mod waiting;

use std::{
    collections::BTreeMap,
    fs::File,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use futures_util::future::try_join_all;
use rustix::{
    fs::{FallocateFlags, fallocate},
    process::{getegid, geteuid},
};
use sqlx::{PgPool, postgres::PgPoolOptions};
use tempfile::TempDir;

pub(crate) use self::waiting::PATIENCE;
pub use self::{
    postgres::{Postgres, database_name},
    relay::Relay,
    replica::{Replica, TOKEN},
    waiting::until,
};
use crate::forge::{FakeForge, Kind};

/// A row of `ops.repairs`.
#[derive(Clone, Debug)]
pub struct Repair {
    pub id: i64,
    pub state: String,
    pub reason: String,
}

/// One deployment: a database of its own, a working folder, and the settings that its processes get.
pub struct Fleet {
    pub forges: Vec<FakeForge>,
    pub db: PgPool,
    pub database_url: String,
    binary: PathBuf,
    env: BTreeMap<String, String>,
    dir: TempDir,
}

impl Fleet {
    /// Has a forge of each of these kinds, with its usual credentials, and no model yet.
    pub async fn new(binary: &Path, postgres: &Postgres, kinds: &[Kind]) -> Result<Self> {
        let forges = try_join_all(kinds.iter().copied().map(FakeForge::start)).await?;
        let env = forges.iter().flat_map(FakeForge::env).collect();
        let database_url = postgres.create_fleet_database().await?;
        let db = PgPoolOptions::new().max_connections(3).connect_lazy(&database_url)?;
        let dir = tempfile::Builder::new().prefix("pitcrew-fleet-").tempdir()?;
        let mut fleet = Self { forges, db, database_url, binary: binary.to_owned(), env, dir };
        fleet.set("DATABASE_URL", fleet.database_url.clone());
        fleet.set("PITCREW_DATA_DIR", fleet.dir().join("data").display().to_string());
        fleet.set("PATH", std::env::var("PATH").context("PATH is not set")?);
        fleet.set("PORT", "0");
        fleet.set("PITCREW_TOKEN", TOKEN);
        Ok(fleet)
    }

    /// Moves to a new database that has no schema yet.
    pub async fn use_empty_database(&mut self, postgres: &Postgres) -> Result<()> {
        self.database_url = postgres.create_database().await?;
        self.db = PgPoolOptions::new().max_connections(3).connect_lazy(&self.database_url)?;
        self.set("DATABASE_URL", self.database_url.clone());
        Ok(())
    }

    /// The first of its forges.
    pub fn forge(&self) -> &FakeForge {
        &self.forges[0]
    }

    /// The processes' working folder.
    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    /// Sets a variable for the processes that are started from now on. An empty value unsets it.
    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        self.env.insert(name.into(), value.into());
    }

    /// Leaves the setting to the `.env` files, which an empty value would override.
    pub fn unset(&mut self, name: &str) {
        self.env.remove(name);
    }

    pub fn set_all(&mut self, settings: impl IntoIterator<Item = (String, String)>) {
        self.env.extend(settings);
    }

    /// Makes the command `pitcrew` with these arguments and no environment but the fleet's. It dies with the
    /// calling thread.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("/usr/bin/setpriv");
        command.args(["--pdeathsig", "KILL"]).arg(&self.binary).args(arguments);
        command.env_clear().envs(&self.env).current_dir(self.dir()).stdin(Stdio::null());
        command
    }

    /// Makes a named token.
    pub async fn token(&self, name: &str, role: &str) -> Result<String> {
        tokio::process::Command::from(self.command(&["migrate"])).output().await?;
        let made = tokio::process::Command::from(self.command(&["token", "create", name, "--role", role]))
            .output()
            .await?;
        ensure!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));
        Ok(String::from_utf8(made.stdout)?.trim().into())
    }

    /// Starts `pitcrew serve`, and returns once it is ready.
    pub async fn serve(&self, slots: u16) -> Result<Replica> {
        let replica = Replica::spawn(self.command(&["serve", "--workers", &slots.to_string()]))?;
        replica.wait_for_log("listening").await?;
        if slots > 0 {
            replica.wait_for_log("worker ready").await?;
        }
        Ok(replica)
    }

    /// Starts `pitcrew worker`, and returns once it is ready.
    pub async fn worker(&self, slots: u16) -> Result<Replica> {
        Self::ready_worker(self.command(&["worker", "--workers", &slots.to_string()])).await
    }

    /// Starts a worker whose data folder is a disk of `mib` that it alone sees, and which [`Self::fill_disk`] can fill.
    pub async fn worker_with_own_disk(&self, slots: u16, mib: u32) -> Result<Replica> {
        let mut command = Command::new("/usr/bin/unshare");
        let mut leave_root = String::new();
        if !geteuid().is_root() {
            command.arg("--map-root-user");
            leave_root =
                format!("unshare --map-user {} --map-group {}", geteuid().as_raw(), getegid().as_raw());
        }
        let script =
            format!(r#"mkdir -p data && mount -t tmpfs -o size={mib}m tmpfs data && exec {leave_root} "$@""#);
        let worker = self.command(&["worker", "--workers", &slots.to_string()]);
        command
            .args(["--mount", "sh", "-c", &script, "sh"])
            .arg(worker.get_program())
            .args(worker.get_args());
        command.env_clear().envs(&self.env).current_dir(self.dir()).stdin(Stdio::null());
        Self::ready_worker(command).await
    }

    /// Fills the disk of a worker that has its own, for as long as the returned file is open.
    pub fn fill_disk(&self, worker: &Replica) -> Result<File> {
        let disk = PathBuf::from(format!("/proc/{}/root{}/data", worker.pid(), self.dir().display()));
        ensure!(disk.metadata()?.dev() != self.dir().metadata()?.dev(), "the worker has no disk of its own");
        let (filler, mut size) = (tempfile::tempfile_in(disk)?, 0);
        for step in [16 << 20, 64 << 10, 4096] {
            while fallocate(&filler, FallocateFlags::empty(), size, step).is_ok() {
                size += step;
            }
        }
        Ok(filler)
    }

    async fn ready_worker(command: Command) -> Result<Replica> {
        let replica = Replica::spawn(command)?;
        replica.wait_for_log("worker ready").await?;
        Ok(replica)
    }

    /// Processes that name this fleet's folder, as every sandbox does.
    pub fn sandbox_processes(&self) -> usize {
        let folder = self.dir().to_string_lossy();
        let names_it = |entry: &std::fs::DirEntry| {
            std::fs::read(entry.path().join("cmdline"))
                .is_ok_and(|line| String::from_utf8_lossy(&line).contains(&*folder))
        };
        std::fs::read_dir("/proc").into_iter().flatten().flatten().filter(names_it).count()
    }

    pub async fn repair(&self, id: i64) -> Result<Repair> {
        let row =
            sqlx::query_as("SELECT state, coalesce(reason, '') FROM ops.repairs WHERE id = $1").bind(id);
        let (state, reason) = row.fetch_one(&self.db).await?;
        Ok(Repair { id, state, reason })
    }

    /// The repair, once its job has ended.
    pub async fn finished(&self, id: i64) -> Result<Repair> {
        let ended = async || {
            let row = sqlx::query("SELECT FROM ops.jobs WHERE id = $1 AND finished_at IS NOT NULL").bind(id);
            row.fetch_optional(&self.db).await.ok()?
        };
        let waited = until("the repair to end", ended).await;
        let repair = self.repair(id).await?;
        waited.with_context(|| format!("{repair:?}"))?;
        Ok(repair)
    }
}
