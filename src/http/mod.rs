//! The HTTP server: webhook receivers and health checks.

mod github;
mod problem;

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use axum::{
    Json, Router,
    extract::State,
    http::StatusCode,
    routing::{get, post},
};
use pitcrew_logs::Redactor;
use pitcrew_queue::{Db, Waker, is_outage};
use serde_json::{Value, json};
use sqlx::Executor;

use self::problem::Problem;
use crate::config::ReceiverConfig;

/// GitHub waits ten seconds for an answer and never asks again, so a busy database gets time.
const DATABASE_TIMEOUT: Duration = Duration::from_secs(4);
/// Once it has failed, callers hear so quickly.
const DATABASE_TIMEOUT_WHEN_AWAY: Duration = Duration::from_millis(800);

struct Server {
    config: ReceiverConfig,
    db: Db,
    database_is_away: AtomicBool,
    waker: Waker,
    redactor: Redactor,
}

impl Server {
    async fn with_database<T, F>(&self, work: impl FnOnce(Db) -> F) -> Result<T, Problem>
    where
        F: Future<Output = sqlx::Result<T>>,
    {
        let was_away = self.database_is_away.load(Ordering::Relaxed);
        let result =
            work(self.db.with_timeout(if was_away { DATABASE_TIMEOUT_WHEN_AWAY } else { DATABASE_TIMEOUT }))
                .await;
        self.database_is_away.store(result.as_ref().is_err_and(is_outage), Ordering::Relaxed);
        result.map_err(Problem::from)
    }
}

pub fn router(config: ReceiverConfig, db: Db, redactor: Redactor) -> Router {
    let server =
        Server { config, waker: Waker::new(db.clone()), db, database_is_away: false.into(), redactor };
    Router::new()
        .route("/webhooks/github", post(github::receive))
        .route("/healthz", get(async || Json(json!({"ok": true}))))
        .route("/readyz", get(ready))
        .fallback(async || {
            Problem::new(StatusCode::NOT_FOUND, "not_found", "no such route; webhooks go to /webhooks/github")
        })
        .method_not_allowed_fallback(async || {
            Problem::new(
                StatusCode::METHOD_NOT_ALLOWED,
                "method_not_allowed",
                "this route does not take that method",
            )
        })
        .with_state(Arc::new(server))
}

async fn ready(State(server): State<Arc<Server>>) -> Result<Json<Value>, Problem> {
    server.with_database(|db| async move { db.execute("SELECT 1").await }).await?;
    Ok(Json(json!({"ok": true})))
}
