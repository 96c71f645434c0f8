//! The health checks, which need no token.

use axum::Json;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{Routes, Shared, problem::Problem};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(health)).routes(routes!(ready))
}

/// The answer of a health check that has passed.
#[derive(Serialize, ToSchema)]
pub struct Health {
    pub ok: bool,
}

/// Says that the process lives.
#[utoipa::path(get, path = "/healthz", tag = "health", responses((status = 200, description = "It does", body = Health)))]
async fn health() -> Json<Health> {
    Json(Health { ok: true })
}

/// Says whether the database can store a webhook.
#[utoipa::path(get, path = "/readyz", tag = "health", responses(
    (status = 200, description = "It can", body = Health),
    (status = 503, description = "It is away, read-only or full"),
))]
async fn ready(server: Shared) -> Result<Json<Health>, Problem> {
    server.db_gate.check_writable().await?;
    Ok(health().await)
}
