//! Counting and timing this replica's requests. No label holds anything that a caller chose.

use std::{sync::Arc, time::Instant};

use axum::{
    extract::{MatchedPath, Request, State},
    middleware::Next,
    response::Response,
};
use prometheus_client::{
    encoding::EncodeLabelSet,
    metrics::{counter::Counter, family::Family, histogram::Histogram},
    registry::Registry,
};
use tracing::Instrument;

const METHODS: [&str; 4] = ["POST", "GET", "PUT", "DELETE"];
const BOUNDS: [f64; 9] = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 2.5, 10.0];

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Answered {
    route: String,
    method: &'static str,
    status: u16,
}

/// The number and the durations of the requests that this replica has answered.
pub struct RequestCounts {
    answers: Family<Answered, Counter>,
    times: Family<[(&'static str, String); 1], Histogram>,
}

impl Default for RequestCounts {
    fn default() -> Self {
        Self { answers: Family::default(), times: Family::new_with_constructor(|| Histogram::new(BOUNDS)) }
    }
}

impl RequestCounts {
    pub fn register(&self, registry: &mut Registry) {
        registry.register("http_requests", "Requests that this replica has answered", self.answers.clone());
        registry.register("http_request_duration_seconds", "Until an answer's headers", self.times.clone());
    }
}

/// Counts a request, and names its route in what is logged meanwhile.
pub async fn count(State(counts): State<Arc<RequestCounts>>, request: Request, next: Next) -> Response {
    let route = request.extensions().get::<MatchedPath>().map_or("unmatched", MatchedPath::as_str).to_owned();
    let method = METHODS.into_iter().find(|known| request.method().as_str() == *known).unwrap_or("other");
    let began = Instant::now();
    let response = next.run(request).instrument(tracing::error_span!("request", route)).await;

    let (RequestCounts { answers, times }, by_route) = (&*counts, [("route", route)]);
    times.get_or_create(&by_route).observe(began.elapsed().as_secs_f64());
    let [(_, route)] = by_route;
    answers.get_or_create(&Answered { route, method, status: response.status().as_u16() }).inc();
    response
}
