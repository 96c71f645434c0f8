//! Installing the peers at their pinned versions, and running their drivers.

use std::{
    path::{Path, PathBuf},
    process::Stdio,
};

use anyhow::{Context, Result, ensure};
use pitcrew_sim::fleet::{Postgres, database_name};
use tokio::process::Command;

use super::scenario::{Measured, Scenario};

/// The name, and the driver's file.
const PEERS: [(&str, &str); 3] = [
    ("graphile-worker", "graphile-worker.mjs"),
    ("pg-boss", "pg-boss.mjs"),
    ("pgqueuer", "pgqueuer_driver.py"),
];

pub struct Peers(Option<PathBuf>);

impl Peers {
    pub fn none() -> Self {
        Self(None)
    }

    pub async fn install(source: &Path, target: &Path) -> Result<Self> {
        let installed =
            Command::new(source.join("install")).arg(target).stdout(std::io::stderr()).status().await;
        let installed = installed.with_context(|| {
            format!(
                "no drivers in {}: run this in a checkout, or give --peers or --no-peers",
                source.display()
            )
        })?;
        ensure!(
            installed.success(),
            "the peers could not be installed; they need Node 20, npm and Python's venv"
        );
        Ok(Self(Some(target.to_owned())))
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.0.iter().flat_map(|_| PEERS.map(|(name, _)| name))
    }

    pub async fn run(
        &self,
        name: &str,
        scenario: Scenario,
        postgres: &Postgres,
        url: &str,
    ) -> Result<Measured> {
        let (dir, (_, driver)) =
            self.0.as_ref().zip(PEERS.iter().find(|(peer, _)| *peer == name)).context("no such peer")?;
        let mut command =
            Command::new(if driver.ends_with(".py") { dir.join("venv/bin/python") } else { "node".into() });
        command
            .arg(dir.join(driver))
            .args(scenario.arguments())
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command.envs(postgres.socket().parent().map(|dir| ("PGHOST", dir)));
        command.envs([("PGPORT", "5432"), ("PGUSER", "pitcrew"), ("PGDATABASE", &database_name(url)?)]);
        let output = command.stdin(Stdio::null()).kill_on_drop(true).output().await?;
        ensure!(output.status.success(), "{name} failed: {}", String::from_utf8_lossy(&output.stderr));
        serde_json::from_slice(&output.stdout).with_context(|| format!("{name} printed no result"))
    }
}
