//! Connections, the last one used first.
//!
//! sqlx's pool takes turns through all that it has, and opens another whenever one is still on its way back.
//! A server process plans each statement anew, so an idle fleet's next job would often pay for that.

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use sqlx::{ConnectOptions, Connection, Error, Executor, PgConnection, postgres::PgConnectOptions};
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::deadline::within;

pub(crate) const ACQUIRE_TIMEOUT: Duration = Duration::from_secs(3);
/// The idle time after which a connection is asked whether it is still there. After `SPARE_AFTER` it is
/// closed.
const DOUBTFUL_AFTER: Duration = Duration::from_millis(500);
const SPARE_AFTER: Duration = Duration::from_secs(60);
/// A statement that waits for a lock would otherwise keep its connection long after we gave up on it.
const NOTICE_DEPARTURE: &str = "SET client_connection_check_interval = '5s'";
/// Our statements wait for a lock and then read the newest row, which a stricter default would make an error.
const READ_COMMITTED: &str = "SET default_transaction_isolation = 'read committed'";

#[derive(Debug)]
pub(crate) struct Pool {
    pub server: PgConnectOptions,
    pub behind_pooler: bool,
    places: Semaphore,
    idle: Mutex<Vec<(PgConnection, Instant)>>,
}

/// Dropping it closes the connection: one that was abandoned half way may be waiting on a server that is gone.
pub(crate) struct PooledConnection<'a> {
    pub connection: PgConnection,
    _place: SemaphorePermit<'a>,
}

impl Pool {
    pub fn new(server: PgConnectOptions, behind_pooler: bool, size: u32) -> Self {
        Self { server, behind_pooler, places: Semaphore::new(size as usize), idle: Mutex::default() }
    }

    pub async fn acquire(&self) -> Result<PooledConnection<'_>, Error> {
        within(ACQUIRE_TIMEOUT, async {
            let place = self.places.acquire().await.map_err(|_| Error::PoolClosed)?;
            let connection = match self.reuse().await {
                Some(connection) => connection,
                None => self.open().await?,
            };
            Ok(PooledConnection { connection, _place: place })
        })
        .await
    }

    pub fn release(&self, pooled: PooledConnection<'_>) {
        let mut idle = self.idle();
        let spare = idle.partition_point(|(_, since)| since.elapsed() > SPARE_AFTER);
        idle.drain(..spare).for_each(|(connection, _)| drop(tokio::spawn(connection.close())));
        idle.push((pooled.connection, Instant::now()));
    }

    /// What broke one connection has probably broken the rest.
    pub fn close_idle(&self) {
        self.idle().clear();
    }

    async fn reuse(&self) -> Option<PgConnection> {
        let (mut connection, since) = self.idle().pop()?;
        if since.elapsed() > DOUBTFUL_AFTER
            && within(Duration::from_secs(1), connection.ping()).await.is_err()
        {
            self.close_idle();
            return None;
        }
        Some(connection)
    }

    async fn open(&self) -> Result<PgConnection, Error> {
        let mut connection = self.server.connect().await?;
        if !self.behind_pooler {
            connection.execute(READ_COMMITTED).await?;
            // A server on a system without the means refuses it, and works as well.
            let _ = connection.execute(NOTICE_DEPARTURE).await;
        }
        Ok(connection)
    }

    fn idle(&self) -> MutexGuard<'_, Vec<(PgConnection, Instant)>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
