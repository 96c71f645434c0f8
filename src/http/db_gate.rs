//! The receivers' way to the database. While it is away callers hear so quickly, and one task waits for it.

use std::{sync::Arc, time::Duration};

use pitcrew_queue::{Db, is_outage, retry_on_outage};
use pitcrew_repair::queries::deliveries::Intake;
use pitcrew_store::doctor;
use tokio::{
    sync::{Mutex, watch},
    time::{Instant, timeout},
};

use super::problem::Problem;

/// GitHub waits ten seconds for an answer and never asks again, so a busy database gets time.
const PATIENCE: Duration = Duration::from_secs(4);
const PATIENCE_WHEN_AWAY: Duration = Duration::from_millis(800);

/// What requests may use while the database is there.
pub struct Open {
    pub db: Db,
    pub intake: Intake,
}

/// Lets requests through to the database. It is closed until that is first ready, and while it is away.
#[derive(Clone, Default)]
pub struct DbGate {
    state: watch::Sender<Option<Arc<Open>>>,
    /// When the last check that passed was begun.
    last_check: Arc<Mutex<Option<Instant>>>,
}

impl DbGate {
    pub fn open(&self, db: &Db) {
        let db = db.with_timeout(PATIENCE);
        self.state.send_replace(Some(Arc::new(Open { intake: Intake::new(&db), db })));
    }

    /// Returns the database, unless it is away.
    pub(super) fn db(&self) -> Option<Db> {
        self.state.borrow().as_ref().map(|open| open.db.clone())
    }

    /// Passes if the database can store something. Callers who wait at the same time share one check, so that
    /// many of them hold only one connection.
    pub(super) async fn check_writable(&self) -> Result<(), Problem> {
        let asked = Instant::now();
        self.with(async |open| {
            let mut last_check = self.last_check.lock().await;
            if last_check.is_none_or(|begun| begun < asked) {
                let begun = Instant::now();
                doctor::check_writable(&open.db).await?;
                *last_check = Some(begun);
            }
            Ok(())
        })
        .await
    }

    /// Does some work with the database, or fails with a 503 if that is away.
    pub(crate) async fn with<T>(
        &self,
        work: impl AsyncFnOnce(&Open) -> Result<T, Arc<sqlx::Error>>,
    ) -> Result<T, Problem> {
        let mut state = self.state.subscribe();
        let open = timeout(PATIENCE_WHEN_AWAY, state.wait_for(Option::is_some))
            .await
            .ok()
            .and_then(|it| it.ok()?.clone());
        let open = open.ok_or_else(Problem::database_away)?;
        let cause = match timeout(PATIENCE, work(&open)).await {
            Ok(Ok(done)) => return Ok(done),
            Ok(Err(error)) if !is_outage(&error) => {
                return Err(Problem::internal().because(error.to_string()));
            }
            Ok(Err(error)) => error.to_string(),
            Err(_) => format!("no answer within {PATIENCE:?}"),
        };
        if self.state.send_replace(None).is_some() {
            let state = self.state.clone();
            tokio::spawn(async move {
                // With the full deadline, which is enough to get through a pool of dead connections.
                let _ = retry_on_outage(|| doctor::check_writable(&open.db)).await;
                state.send_replace(Some(open));
            });
        }
        Err(Problem::database_away().because(cause))
    }
}
