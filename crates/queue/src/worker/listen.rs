//! The worker's own connection: it hears of new jobs, and its session lock shows that the process lives.

use std::{convert::Infallible, future::pending, time::Duration};

use sqlx::{Error, Executor, postgres::PgListener};
use tokio::time::timeout;

use super::WorkerSession;
use crate::{CHANNEL, deadline::within, pacing::Backoff};

/// A connection that has been quiet for this long is asked whether it is still there.
const PROBE: Duration = Duration::from_secs(5);

impl WorkerSession<'_> {
    pub(super) async fn listen(&self) {
        if self.db().behind_pooler() {
            // A pooler keeps neither a LISTEN nor a session lock: polling and the lease do their work.
            return pending().await;
        }
        let mut backoff = Backoff::reconnect();
        loop {
            let Err(error) = self.listen_once(&mut backoff).await;
            tracing::debug!(%error, "the listener is reconnecting");
            backoff.wait().await;
        }
    }

    async fn listen_once(&self, backoff: &mut Backoff) -> Result<Infallible, Error> {
        let pool = self.db().side_pool();
        let mut listener = PgListener::connect_with(&pool).await?;
        listener.eager_reconnect(false);
        within(PROBE, listener.listen(CHANNEL)).await?;
        // Shared, because a connection of ours that the server has not yet missed may still hold it.
        let lifeline = sqlx::query!(
            "UPDATE pitcrew.workers SET lifeline = pg_try_advisory_lock_shared(1885959268, id::integer) WHERE id = $1",
            self.id
        );
        within(PROBE, lifeline.execute(&mut listener)).await?;
        *backoff = Backoff::reconnect();
        loop {
            self.wake.notify_one();
            match timeout(PROBE, listener.try_recv()).await {
                Ok(Ok(Some(_))) => {}
                Ok(Ok(None)) => return Err(Error::Io(std::io::ErrorKind::ConnectionReset.into())),
                Ok(Err(error)) => return Err(error),
                Err(_) => _ = within(PROBE, listener.execute("SELECT 1")).await?,
            }
        }
    }
}
