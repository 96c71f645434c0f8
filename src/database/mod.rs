//! Finding the database: the configured one, or the private one.

mod private;
mod programs;

use std::{convert::Infallible, io::ErrorKind, time::Duration};

use anyhow::{Result, anyhow};
use pitcrew_queue::{Db, is_outage};
use sqlx::{
    Error,
    postgres::{PgConnectOptions, PgSslMode},
};
use tokio::time::{Instant, sleep};

pub use self::private::PrivatePostgres;
use crate::config::{DatabaseConfig, Env};

/// Waits up to `patience` for a server that is away.
pub async fn connect(config: &DatabaseConfig, patience: Duration) -> Result<Db> {
    let server: PgConnectOptions = match &config.server {
        Some(server) => server.clone(),
        None => PrivatePostgres::new(&config.data_dir).start().await?.parse()?,
    };
    let (server, deadline) = (server.application_name("pitcrew"), Instant::now() + patience);
    let place = server
        .get_socket()
        .map_or(format!("{}:{}", server.get_host(), server.get_port()), |dir| dir.display().to_string());
    let mut warned = false;
    loop {
        match Db::connect(server.clone(), config.options).await {
            Ok(db) => return Ok(db),
            Err(error) if is_tls_fault(&server, &error) => {
                return Err(anyhow!(
                    "cannot connect to Postgres at {place} over TLS: {error}. The server must offer TLS; in DATABASE_URL, \
                     sslrootcert must be a readable PEM file with its CA, and the host a name in its certificate"
                ));
            }
            Err(error) if is_outage(&error) && Instant::now() < deadline => {
                if !std::mem::replace(&mut warned, true) {
                    tracing::warn!(%error, "waiting up to {} s for Postgres at {place}", patience.as_secs());
                }
                sleep(Duration::from_millis(250)).await;
            }
            Err(error) => {
                let error = cause(&error);
                return Err(anyhow!(
                    "cannot connect to Postgres at {place}: {error}. Check DATABASE_URL and PGPASSWORD, or unset the first to use a private Postgres"
                ));
            }
        }
    }
}

/// Starts the private Postgres again whenever it has stopped, if that is the database in use. It never returns.
pub async fn supervise(config: &DatabaseConfig) -> Infallible {
    match config.server {
        Some(_) => std::future::pending().await,
        None => PrivatePostgres::new(&config.data_dir).keep_running().await,
    }
}

/// An error in the server's own words. The driver's would end with a line number of the server's source.
pub fn cause(error: &Error) -> String {
    error.as_database_error().map_or(error.to_string(), |it| it.message().into())
}

/// Waiting cures none of these. The driver reports a refused certificate, and an unread one, as I/O.
fn is_tls_fault(server: &PgConnectOptions, error: &Error) -> bool {
    let verifies = matches!(server.get_ssl_mode(), PgSslMode::VerifyCa | PgSslMode::VerifyFull);
    match error {
        Error::Tls(_) => true,
        Error::Io(error) => {
            verifies
                && matches!(
                    error.kind(),
                    ErrorKind::InvalidData | ErrorKind::NotFound | ErrorKind::PermissionDenied
                )
        }
        _ => false,
    }
}

/// Connects for a command that reads or steers a database which a server has set up.
pub async fn open(env: &Env) -> Result<Db> {
    let config = DatabaseConfig::read(env);
    env.check()?;
    let db = connect(&config, Duration::ZERO).await?;
    if config.server.is_none() {
        pitcrew_store::migrate(&db).await?;
    }
    pitcrew_store::check_schema(&db).await?;
    Ok(db)
}
