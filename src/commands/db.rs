//! `pitcrew migrate` and `pitcrew db`.

use std::{path::PathBuf, time::Duration};

use anyhow::{Result, ensure};
use clap::Subcommand;

use super::print;
use crate::{
    config::{DatabaseConfig, Env},
    database::{self, PrivatePostgres},
};

#[derive(Subcommand)]
pub enum Command {
    /// Start it if need be, and print its URL: psql "$(pitcrew db url)"
    Url,
    /// Stop it; its data stays
    Stop,
    /// Write a dump that pg_restore reads
    Backup {
        /// A file that does not exist yet [default: pitcrew-TIME.dump]
        file: Option<PathBuf>,
    },
}

pub async fn run(env: &Env, command: Command) -> Result<()> {
    let config = DatabaseConfig::read(env);
    env.check()?;
    ensure!(
        config.server.is_none() || matches!(command, Command::Stop),
        "DATABASE_URL is set, so the private Postgres is not in use. Use psql and pg_dump with that URL"
    );
    let postgres = PrivatePostgres::new(&config.data_dir);
    match command {
        Command::Url => print(postgres.start().await?),
        Command::Stop => print(if postgres.stop().await? { "Stopped." } else { "It was not running." }),
        Command::Backup { file } => {
            let file =
                file.unwrap_or_else(|| format!("pitcrew-{}.dump", chrono::Utc::now().timestamp()).into());
            postgres.back_up(&file).await?;
            print(format_args!("Wrote {}.", file.display()))
        }
    }
}

pub async fn migrate(env: &Env) -> Result<()> {
    let config = DatabaseConfig::read(env);
    env.check()?;
    match pitcrew_store::migrate(&database::connect(&config, Duration::ZERO).await?).await? {
        (before, after) if before == after => {
            print(format_args!("The schema is up to date, at version {after}."))
        }
        (before, after) => print(format_args!("Migrated the schema from version {before} to {after}.")),
    }
}
