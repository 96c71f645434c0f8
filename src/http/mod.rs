//! The HTTP server: webhook receivers and health checks.

mod github;
mod gitlab;
mod link;
mod problem;
mod webhook;

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::State,
    http::StatusCode,
    routing::{get, post},
};
use pitcrew_logs::Redactor;
use pitcrew_workers::Rules;
use serde_json::{Value, json};
use sqlx::Executor;

pub use self::link::Link;
use self::{problem::Problem, webhook::Dialect};
use crate::config::ReceiverConfig;

struct Server {
    config: ReceiverConfig,
    rules: Rules,
    link: Link,
    redactor: Redactor,
}

pub fn router(config: ReceiverConfig, rules: Rules, link: Link, redactor: Redactor) -> Router {
    type Shared = State<Arc<Server>>;
    let github = |dialect| {
        post(move |State(server): Shared, headers, body| async move {
            github::receive(&server, headers, body, dialect).await
        })
    };
    let gitlab = |dialect| {
        post(move |State(server): Shared, headers, body| async move {
            gitlab::receive(&server, headers, body, dialect).await
        })
    };
    let health = || get(async || Json(json!({"ok": true})));
    Router::new()
        .route("/webhooks/github", github(Dialect::Pitcrew))
        .route("/webhooks/gitlab", gitlab(Dialect::Pitcrew))
        .route("/eve/v1/ci/github", github(Dialect::Hootline))
        .route("/eve/v1/ci/gitlab", gitlab(Dialect::Hootline))
        .route("/healthz", health())
        .route("/eve/v1/health", health())
        .route("/readyz", get(ready))
        .fallback(async || {
            Problem::new(
                StatusCode::NOT_FOUND,
                "not_found",
                "no such route; webhooks go to /webhooks/github or /webhooks/gitlab",
            )
        })
        .method_not_allowed_fallback(async || {
            Problem::new(
                StatusCode::METHOD_NOT_ALLOWED,
                "method_not_allowed",
                "this route does not take that method",
            )
        })
        .with_state(Arc::new(Server { config, rules, link, redactor }))
}

async fn ready(State(server): State<Arc<Server>>) -> Result<Json<Value>, Problem> {
    server.link.with(async |link| link.db.execute("SELECT 1").await.map_err(Arc::new)).await?;
    Ok(Json(json!({"ok": true})))
}
