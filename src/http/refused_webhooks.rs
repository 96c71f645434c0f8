//! Counting the webhooks that are refused for their signature or token. Anyone can send those, so they are counted
//! in memory, and each route's count is written at most once in a period.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use axum::{
    extract::{MatchedPath, Request, State},
    http::StatusCode,
    middleware::{Next, from_fn_with_state},
    response::Response,
};
use pitcrew_queue::Db;
use pitcrew_store::refused_webhooks;

use super::{DbGate, Routes, Server, problem::ProblemBody};

const WRITE_PERIOD: Duration = Duration::from_secs(2);

/// Makes these routes count the webhooks that they refuse.
pub fn counted(routes: Routes, server: &Server) -> Routes {
    let counter = Counter { db_gate: server.db_gate.clone(), unwritten: Mutex::default() };
    routes.route_layer(from_fn_with_state(Arc::new(counter), count))
}

/// What one route has done since its count was last written.
#[derive(Default)]
struct Tally {
    refused: i32,
    last_refusal: Option<ProblemBody>,
    accepted_since: bool,
}

impl Tally {
    async fn write(&self, db: &Db, route: &str) -> sqlx::Result<()> {
        if let Some(ProblemBody { cause, message, .. }) = &self.last_refusal {
            refused_webhooks::add(db, route, self.refused, cause.as_deref().unwrap_or_default(), message)
                .await?;
        }
        if self.accepted_since {
            refused_webhooks::note_accepted(db, route).await?;
        }
        Ok(())
    }
}

struct Counter {
    db_gate: DbGate,
    /// The tallies by route. It is `Some` for as long as a task is there to write them.
    unwritten: Mutex<Option<BTreeMap<String, Tally>>>,
}

impl Counter {
    fn unwritten(&self) -> MutexGuard<'_, Option<BTreeMap<String, Tally>>> {
        self.unwritten.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn note(self: Arc<Self>, route: &str, refusal: Option<&ProblemBody>) {
        let mut unwritten = self.unwritten();
        let tallies = unwritten.get_or_insert_with(|| {
            tokio::spawn(Arc::clone(&self).write_until_quiet());
            BTreeMap::new()
        });
        let tally = tallies.entry(route.into()).or_default();
        tally.accepted_since = refusal.is_none();
        if refusal.is_some() {
            (tally.refused, tally.last_refusal) = (tally.refused.saturating_add(1), refusal.cloned());
        }
    }

    /// Takes the tallies. If there are none, it leaves the next webhook to start another task.
    fn take(&self) -> Option<BTreeMap<String, Tally>> {
        let mut unwritten = self.unwritten();
        let tallies = unwritten.take().filter(|tallies| !tallies.is_empty())?;
        *unwritten = Some(BTreeMap::new());
        Some(tallies)
    }

    async fn write_until_quiet(self: Arc<Self>) {
        while let Some(tallies) = self.take() {
            // With the database away the counts are lost, and only the log has the refusals.
            if let Some(db) = self.db_gate.db() {
                for (route, tally) in tallies {
                    if let Err(error) = tally.write(&db, &route).await {
                        tracing::debug!(%error, route, "the refused webhooks were not counted");
                    }
                }
            }
            tokio::time::sleep(WRITE_PERIOD).await;
        }
    }
}

async fn count(
    State(counter): State<Arc<Counter>>,
    route: MatchedPath,
    request: Request,
    next: Next,
) -> Response {
    let response = next.run(request).await;
    if response.status() == StatusCode::UNAUTHORIZED || response.status().is_success() {
        counter.note(route.as_str(), response.extensions().get());
    }
    response
}
