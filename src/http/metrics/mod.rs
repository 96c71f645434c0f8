//! `/metrics`, for Prometheus: this replica's requests, and the whole fleet as the database has it.

mod fleet;
mod requests;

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

pub(super) use self::requests::count;
use self::{fleet::Fleet, requests::Requests};
use super::{Routes, Shared, problem::Problem};
use crate::config::Config;

const FORMAT: &str = "text/plain; version=0.0.4; charset=utf-8";

pub struct Metrics {
    pub(super) is_open: bool,
    daily_budget_usd: Option<f64>,
    requests: Requests,
}

impl Metrics {
    pub fn new(config: &Config) -> Self {
        Self {
            is_open: config.receiver.open_metrics,
            daily_budget_usd: config.budget.fleet_usd,
            requests: Requests::default(),
        }
    }

    fn register(&self, registry: &mut Registry) {
        registry.register(
            "build",
            "This replica's version",
            Info::new([("version", env!("CARGO_PKG_VERSION"))]),
        );
        if let Some(usd) = self.daily_budget_usd {
            registry.register("daily_budget_usd", "PITCREW_DAILY_BUDGET_USD", ConstGauge::new(usd));
        }
        self.requests.register(registry);
    }
}

/// Returns the route of the metrics. It is not behind the guard, which with the database away would refuse a
/// named token, and so hide the outage.
pub fn routes() -> Routes {
    Routes::new().routes(routes!(metrics))
}

/// Gives metrics in Prometheus's text format. With the database away, `pitcrew_database_up` is 0.
#[utoipa::path(get, path = "/metrics", tag = "health", responses(
    (status = 200, description = "The metrics", content_type = "text/plain"),
))]
async fn metrics(server: Shared, headers: HeaderMap) -> Result<Response, Problem> {
    let refusal = match server.metrics.is_open {
        true => None,
        false => server.identify(&headers).await.err().map(IntoResponse::into_response),
    };
    let mut registry = Registry::with_prefix("pitcrew");
    let fleet = match refusal {
        // A token that cannot be checked learns what `/readyz` tells anyone, and no more.
        Some(refusal) if refusal.status() == StatusCode::SERVICE_UNAVAILABLE => None,
        Some(refusal) => return Ok(refusal),
        None => {
            server.metrics.register(&mut registry);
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
