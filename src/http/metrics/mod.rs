//! `/metrics`, for Prometheus: this replica's requests, and the whole fleet as the database has it.

mod fleet;

use axum::{
    http::{HeaderMap, StatusCode, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use prometheus_client::{
    encoding::prometheus_text,
    metrics::{gauge::ConstGauge, info::Info},
    registry::Registry,
};
use utoipa_axum::routes;

use self::fleet::Fleet;
use super::{
    Routes, Server, Shared,
    openapi::{TOKEN_SCHEMES, secured_by},
    problem::Problem,
};

const FORMAT: &str = "text/plain; version=0.0.4; charset=utf-8";

/// Returns the route of the metrics. It is not behind the guard, which with the database away would refuse a
/// named token, and so hide the outage.
pub fn routes(server: &Server) -> Routes {
    let routes = Routes::new().routes(routes!(metrics));
    if server.config.open_metrics { routes } else { secured_by(routes, &TOKEN_SCHEMES) }
}

fn register_replica(server: &Server, registry: &mut Registry) {
    registry.register("build", "This replica's version", Info::new([("version", env!("CARGO_PKG_VERSION"))]));
    if let Some(usd) = server.deployment.budget.fleet_usd {
        registry.register("daily_budget_usd", "PITCREW_DAILY_BUDGET_USD", ConstGauge::new(usd));
    }
    server.requests.register(registry);
}

/// Gives metrics in Prometheus's text format. With the database away, `pitcrew_database_up` is 0.
#[utoipa::path(get, path = "/metrics", tag = "health", responses(
    (status = 200, description = "The metrics", content_type = "text/plain", body = String),
))]
async fn metrics(server: Shared, headers: HeaderMap) -> Result<Response, Problem> {
    let refusal = match server.config.open_metrics {
        true => None,
        false => server.identify(&headers).await.err().map(IntoResponse::into_response),
    };
    let mut registry = Registry::with_prefix("pitcrew");
    let fleet = match refusal {
        // A token that cannot be checked learns what `/readyz` tells anyone, and no more.
        Some(refusal) if refusal.status() == StatusCode::SERVICE_UNAVAILABLE => None,
        Some(refusal) => return Ok(refusal),
        None => {
            register_replica(&server, &mut registry);
            match server.query(async |db| Fleet::read(db).await).await.map_err(IntoResponse::into_response) {
                Err(fault) if fault.status() != StatusCode::SERVICE_UNAVAILABLE => return Ok(fault),
                fleet => fleet.ok(),
            }
        }
    };
    let is_up = ConstGauge::new(i64::from(fleet.is_some()));
    registry.register("database_up", "1 if this replica reaches the database", is_up);
    if let Some(fleet) = fleet {
        registry.register_collector(Box::new(fleet));
    }
    let mut text = String::new();
    prometheus_text::encode(&mut text, &registry)
        .map_err(|error| Problem::internal().because(error.to_string()))?;
    Ok(([(CONTENT_TYPE, FORMAT)], text).into_response())
}
