//! The health check at Hootline's address.

use axum::Json;
use utoipa_axum::routes;

use crate::http::{Routes, health::Health};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(hootline_health))
}

/// Says that the process lives, as `/healthz` does.
#[utoipa::path(get, path = "/eve/v1/health", tag = "health", responses((status = 200, description = "It does", body = Health)))]
async fn hootline_health() -> Json<Health> {
    Json(Health { ok: true })
}
