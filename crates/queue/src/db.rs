//! The handle on Postgres: a pool whose every statement has a deadline, and that also works through
//! a transaction-mode pooler.

use std::{
    io,
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::{
    FutureExt, StreamExt, TryFutureExt, TryStreamExt,
    future::BoxFuture,
    stream::{self, BoxStream},
};
use sqlx::{
    ConnectOptions, Connection, Either, Error, Execute, Executor, PgConnection, PgPool, Postgres, Row,
    SqlStr,
    postgres::{PgConnectOptions, PgPoolOptions, PgQueryResult, PgRow, PgStatement, PgTypeInfo},
};

use crate::{
    deadline::within,
    pacing::Backoff,
    pool::{ACQUIRE_TIMEOUT, Pool},
};

const STATEMENT_TIMEOUT: Duration = Duration::from_secs(20);
/// Timeouts in a row after which a statement is taken to be at fault, and not the database.
const MAX_TIMEOUTS: u32 = 3;
/// The pace at which a wait for the database is logged.
const WARNING_PERIOD: Duration = Duration::from_secs(60);
/// A client that freezes inside a transaction must not keep its locks.
const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED; \
                     SET LOCAL idle_in_transaction_session_timeout = '3s'; SET LOCAL statement_timeout = '2min'";

#[derive(Debug, thiserror::Error)]
#[error("a statement got no answer within {0:?}")]
struct StatementTimeout(Duration);

/// How a [`Db`] connects.
#[derive(Clone, Copy, Debug)]
pub struct DbOptions {
    pub max_connections: u32,
    /// Whether a transaction-mode pooler stands in between; `None` finds out.
    pub pooler: Option<bool>,
}

impl Default for DbOptions {
    fn default() -> Self {
        Self { max_connections: 10, pooler: None }
    }
}

/// The handle on Postgres. `&Db` is an [`Executor`]: each statement is its own transaction.
#[derive(Clone, Debug)]
pub struct Db {
    pool: Arc<Pool>,
    timeout: Duration,
}

impl Db {
    pub async fn connect(server: PgConnectOptions, options: DbOptions) -> Result<Self, Error> {
        // PgBouncer refuses start-up parameters that it does not know.
        let server = server.extra_float_digits(None).disable_statement_logging();
        let detected = within(ACQUIRE_TIMEOUT * 2, behind_pooler(&server, options.pooler)).await?;
        // A named statement would be left on a server connection that the next client gets.
        let server = if detected { server.statement_cache_capacity(0) } else { server };
        let pool = Arc::new(Pool::new(server, detected, options.max_connections));
        Ok(Self { pool, timeout: STATEMENT_TIMEOUT })
    }

    pub fn behind_pooler(&self) -> bool {
        self.pool.behind_pooler
    }

    /// Returns the same pool, with another deadline for each statement.
    pub fn with_timeout(&self, timeout: Duration) -> Self {
        Self { timeout, ..self.clone() }
    }

    /// Returns a handle with one connection of its own, which no other work can keep it waiting for.
    pub(crate) fn apart(&self, timeout: Duration) -> Self {
        Self { pool: Arc::new(Pool::new(self.pool.server.clone(), self.pool.behind_pooler, 1)), timeout }
    }

    /// A connection outside the pool and its deadlines, for migrations and other long transactions.
    pub async fn dedicated(&self) -> Result<PgConnection, Error> {
        within(ACQUIRE_TIMEOUT, self.pool.server.connect()).await
    }

    /// A pool of one connection, which is what a listener is made from.
    pub(crate) fn side_pool(&self) -> PgPool {
        PgPoolOptions::new()
            .max_connections(1)
            .acquire_timeout(ACQUIRE_TIMEOUT)
            .max_lifetime(None)
            .idle_timeout(None)
            .connect_lazy_with(self.pool.server.clone())
    }

    async fn run<'q>(
        &self,
        query: impl Execute<'q, Postgres> + 'q,
    ) -> Result<Vec<Either<PgQueryResult, PgRow>>, Error> {
        let mut pooled = self.pool.acquire().await?;
        if self.behind_pooler() {
            // sqlx prepares and executes in two exchanges; only a transaction keeps both on one server.
            pooled.connection.execute(BEGIN).await?;
        }
        let rows: Result<Vec<_>, _> = pooled.connection.fetch_many(query).try_collect().await;
        if rows.as_ref().is_err_and(is_outage) {
            return rows;
        } else if self.behind_pooler() {
            pooled.connection.execute(if rows.is_ok() { "COMMIT" } else { "ROLLBACK" }).await?;
        }
        self.pool.release(pooled);
        rows
    }
}

impl<'c> Executor<'c> for &'c Db {
    type Database = Postgres;

    fn fetch_many<'e, 'q: 'e, E>(self, query: E) -> BoxStream<'e, Result<Either<PgQueryResult, PgRow>, Error>>
    where
        'c: 'e,
        E: 'q + Execute<'q, Postgres>,
    {
        let late =
            |_| Err(Error::Io(io::Error::new(io::ErrorKind::TimedOut, StatementTimeout(self.timeout))));
        let answer =
            tokio::time::timeout(self.timeout, self.run(query)).unwrap_or_else(late).inspect_err(|error| {
                if is_outage(error) {
                    self.pool.close_idle();
                }
            });
        stream::once(answer).map_ok(|rows| stream::iter(rows).map(Ok)).try_flatten().boxed()
    }

    fn fetch_optional<'e, 'q: 'e, E>(self, query: E) -> BoxFuture<'e, Result<Option<PgRow>, Error>>
    where
        'c: 'e,
        E: 'q + Execute<'q, Postgres>,
    {
        self.fetch_all(query).map(|rows| Ok(rows?.into_iter().next())).boxed()
    }

    fn prepare_with<'e>(
        self,
        sql: SqlStr,
        types: &'e [PgTypeInfo],
    ) -> BoxFuture<'e, Result<PgStatement, Error>>
    where
        'c: 'e,
    {
        async move { self.dedicated().await?.prepare_with(sql, types).await }.boxed()
    }

    fn describe<'e>(self, sql: SqlStr) -> BoxFuture<'e, Result<sqlx::Describe<Postgres>, Error>>
    where
        'c: 'e,
    {
        async move { self.dedicated().await?.describe(sql).await }.boxed()
    }
}

/// A transaction-mode pooler shows in two clients sharing a server process, or one client changing it.
async fn behind_pooler(server: &PgConnectOptions, configured: Option<bool>) -> Result<bool, Error> {
    async fn pid(connection: &mut PgConnection) -> Result<i32, Error> {
        connection.fetch_one("SELECT pg_backend_pid()").await?.try_get(0)
    }
    let mut first = server.connect().await?;
    let mut found = configured;
    if found.is_none() {
        let mut second = server.connect().await?;
        let own = pid(&mut first).await?;
        for _ in 0..4 {
            second.execute("BEGIN").await?;
            let shared = pid(&mut second).await? == own || pid(&mut first).await? != own;
            second.execute("ROLLBACK").await?;
            if shared {
                found = Some(true);
                break;
            }
        }
        second.close().await?;
    }
    first.close().await?;
    Ok(found.unwrap_or(false))
}

/// One field of each row: a batch goes to Postgres as an array for each column.
pub fn column<'a, R, T>(rows: &'a [R], field: impl Fn(&'a R) -> T) -> Vec<T> {
    rows.iter().map(field).collect()
}

/// Whether the database is away, or asks for the statement to be sent again.
pub fn is_outage(error: &Error) -> bool {
    match error {
        Error::Io(_) | Error::Tls(_) | Error::Protocol(_) | Error::PoolTimedOut => true,
        // Connection, rollback, resources and shutdown classes; a standby; a transaction left idle.
        Error::Database(error) => error.code().is_some_and(|code| {
            ["08", "40", "53", "57", "25006", "25P03"].iter().any(|class| code.starts_with(class))
        }),
        _ => false,
    }
}

/// Whether a statement was sent and ran out of time, ours or the server's.
fn is_timeout(error: &Error) -> bool {
    match error {
        Error::Io(error) => error.get_ref().is_some_and(|cause| cause.is::<StatementTimeout>()),
        _ => has_sqlstate(error, "57014"),
    }
}

/// Whether `pitcrew.hold_lease` refused the statement.
pub fn is_lease_lost(error: &Error) -> bool {
    has_sqlstate(error, "PC001")
}

/// Whether Postgres refused the statement with this code.
pub fn has_sqlstate(error: &Error, wanted: &str) -> bool {
    error.as_database_error().and_then(|error| error.code()).is_some_and(|code| code == wanted)
}

/// Repeats a statement, which must be safe to repeat, for as long as the database is away.
/// Inside a job that is bounded by the lease: a worker that cannot renew stops its jobs.
/// A statement that keeps timing out on a database that accepts connections is given up.
pub async fn retry_on_outage<T, F: Future<Output = Result<T, Error>>>(
    mut statement: impl FnMut() -> F,
) -> Result<T, Error> {
    let (mut backoff, mut timeouts, mut warned) = (Backoff::reconnect(), 0, Instant::now());
    loop {
        let error = match statement().await {
            Err(error) if is_outage(&error) => error,
            result => return result,
        };
        timeouts = if is_timeout(&error) { timeouts + 1 } else { 0 };
        if timeouts == MAX_TIMEOUTS {
            return Err(error);
        } else if warned.elapsed() > WARNING_PERIOD {
            tracing::warn!(%error, "still waiting for the database");
            warned = Instant::now();
        }
        backoff.wait().await;
    }
}
