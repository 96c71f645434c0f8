//! The HTTP server: webhook receivers and health checks.

mod github;
mod link;
mod problem;

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::State,
    http::StatusCode,
    routing::{get, post},
};
use pitcrew_logs::Redactor;
use serde_json::{Value, json};
use sqlx::Executor;

pub use self::link::Link;
use self::problem::Problem;
use crate::config::ReceiverConfig;

struct Server {
    config: ReceiverConfig,
    link: Link,
    redactor: Redactor,
}

pub fn router(config: ReceiverConfig, link: Link, redactor: Redactor) -> Router {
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
        .with_state(Arc::new(Server { config, link, redactor }))
}

async fn ready(State(server): State<Arc<Server>>) -> Result<Json<Value>, Problem> {
    server.link.with(async |link| link.db.execute("SELECT 1").await.map_err(Arc::new)).await?;
    Ok(Json(json!({"ok": true})))
}
