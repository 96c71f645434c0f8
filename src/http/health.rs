//! The health checks, which need no token.

use axum::Json;
use serde_json::{Value, json};
use sqlx::Executor;
use utoipa_axum::routes;

use super::{Routes, Shared, problem::Problem};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(health)).routes(routes!(hootline_health)).routes(routes!(ready))
}

/// Says that the process lives.
#[utoipa::path(get, path = "/healthz", tag = "health", responses((status = 200, description = "It does")))]
async fn health() -> Json<Value> {
    Json(json!({"ok": true}))
}

/// The same as `/healthz`, at Hootline's address.
#[utoipa::path(get, path = "/eve/v1/health", tag = "health", responses((status = 200, description = "It lives")))]
async fn hootline_health() -> Json<Value> {
    health().await
}

/// Says whether the database answers.
#[utoipa::path(get, path = "/readyz", tag = "health", responses(
    (status = 200, description = "It does"),
    (status = 503, description = "It is away"),
))]
async fn ready(server: Shared) -> Result<Json<Value>, Problem> {
    server.query(async |db| db.execute("SELECT 1").await).await?;
    Ok(health().await)
}
