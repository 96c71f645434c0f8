//! Bringing the schema up to date, once, however many replicas start together.

use std::time::Duration;

use pitcrew_queue::Db;
use sqlx::{
    Connection, Executor, PgExecutor, Row,
    migrate::{MigrateError, Migrator},
};

use crate::definitions::{self, DefinitionError};

/// How often a running replica looks whether a later release has migrated the database.
const WATCH_PERIOD: Duration = Duration::from_secs(5);
/// The most tries of a migration that deadlocks with the statements of running replicas.
const MAX_TRIES: u32 = 5;

#[derive(Debug, thiserror::Error)]
pub enum SchemaError {
    #[error(
        "this binary is older than the database: it knows schema version {known}, and the database has \
         {found}. Run the newer Pitcrew that migrated it"
    )]
    Newer { known: i64, found: i64 },
    #[error("the database has schema version {found}, and this binary needs {known}. Run `pitcrew migrate`")]
    Older { known: i64, found: i64 },
    #[error("Postgres {0} is too old: Pitcrew needs 14 or later")]
    OldServer(u32),
    #[error(
        "the database's encoding is {0}, and Pitcrew needs UTF8. Make one with `CREATE DATABASE pitcrew ENCODING \
         'UTF8' TEMPLATE template0`, copy what you have into it with pg_dump, and name it in DATABASE_URL"
    )]
    Encoding(String),
    #[error(transparent)]
    Definition(#[from] DefinitionError),
    #[error("migration failed, and nothing was changed: {0}")]
    Migration(MigrateError),
    #[error("database: {0}")]
    Database(sqlx::Error),
}

impl From<sqlx::Error> for SchemaError {
    fn from(error: sqlx::Error) -> Self {
        Self::Database(error)
    }
}

impl SchemaError {
    fn is_deadlock(&self) -> bool {
        let (Self::Database(error)
        | Self::Migration(MigrateError::ExecuteMigration(error, _))
        | Self::Definition(DefinitionError::Refused(_, error))) = self
        else {
            return false;
        };
        pitcrew_queue::has_sqlstate(error, "40P01")
    }
}

fn migrator() -> Migrator {
    let mut migrator = sqlx::migrate!("../../migrations");
    migrator.dangerous_set_table_name("pitcrew.migrations");
    // sqlx's own lock is a session lock, which a pooler would not keep.
    migrator.set_locking(false);
    migrator
}

/// The version of the schema that this binary was built for.
pub fn known_version() -> i64 {
    migrator().iter().map(|migration| migration.version).max().unwrap_or(0)
}

async fn found_version(db: impl PgExecutor<'_>) -> Result<i64, sqlx::Error> {
    db.fetch_one("SELECT coalesce(max(version), 0) FROM pitcrew.migrations").await?.try_get(0)
}

/// Applies what is missing in one transaction, and returns the versions before and after.
pub async fn migrate(db: &Db) -> Result<(i64, i64), SchemaError> {
    for _ in 1..MAX_TRIES {
        match try_migrate(db).await {
            Err(error) if error.is_deadlock() => {}
            result => return result,
        }
    }
    try_migrate(db).await
}

async fn try_migrate(db: &Db) -> Result<(i64, i64), SchemaError> {
    let (known, mut connection) = (known_version(), db.dedicated().await?);
    if let Some(major) =
        connection.server_version_num().map(|number| number / 10_000).filter(|major| *major < 14)
    {
        return Err(SchemaError::OldServer(major));
    }
    let encoding: String = connection.fetch_one("SHOW server_encoding").await?.try_get(0)?;
    if encoding != "UTF8" {
        return Err(SchemaError::Encoding(encoding));
    }
    let mut transaction = connection.begin_with("BEGIN ISOLATION LEVEL READ COMMITTED").await?;
    transaction
        .execute(
            "SET LOCAL idle_in_transaction_session_timeout = '30s'; SET LOCAL client_min_messages = warning;
             SELECT pg_advisory_xact_lock(1885959267, 3); SET LOCAL lock_timeout = '10s'",
        )
        .await?;
    let fresh: bool =
        transaction.fetch_one("SELECT to_regclass('pitcrew.migrations') IS NULL").await?.try_get(0)?;
    let found = if fresh { 0 } else { found_version(&mut *transaction).await? };
    if found > known {
        return Err(SchemaError::Newer { known, found });
    }
    if found < known {
        transaction.execute("CREATE SCHEMA IF NOT EXISTS pitcrew").await?;
        migrator().run_direct(None, &mut *transaction, false).await.map_err(SchemaError::Migration)?;
    }
    definitions::apply(&mut transaction, known).await?;
    transaction.execute("SELECT pitcrew.notice_restore()").await?;
    if found < known {
        // The workers of the earlier release lose their leases at no cost to their jobs, and cannot sign on again.
        let dismiss =
            "SELECT pitcrew.dismiss(id, 'snooze', 'the database was upgraded') FROM pitcrew.workers";
        transaction.execute(dismiss).await?;
    }
    transaction.commit().await?;
    connection.close().await?;
    Ok((found, known))
}

/// Checks the schema for commands that only use `ops`, which a newer schema still serves.
pub async fn check_schema(db: &Db) -> Result<(), SchemaError> {
    let known = known_version();
    let found = match found_version(db).await {
        Ok(found) => found,
        Err(error) => match error.as_database_error().and_then(|error| error.code()).as_deref() {
            Some("42P01" | "3F000") => 0,
            // A role that sees `ops` alone cannot ask.
            Some("42501") => known,
            _ => return Err(error.into()),
        },
    };
    if found < known { Err(SchemaError::Older { known, found }) } else { Ok(()) }
}

/// The schema's version, if it is the one that this binary serves with.
pub async fn compare_schema(db: &Db) -> Result<i64, SchemaError> {
    check_schema(db).await?;
    let (known, found) = (known_version(), found_version(db).await?);
    if found > known { Err(SchemaError::Newer { known, found }) } else { Ok(found) }
}

/// Returns when a later release has migrated the database, with the error that says so.
pub async fn until_upgraded(db: &Db) -> SchemaError {
    let known = known_version();
    loop {
        tokio::time::sleep(WATCH_PERIOD).await;
        if let Some(found) = found_version(db).await.ok().filter(|found| *found > known) {
            return SchemaError::Newer { known, found };
        }
    }
}
