//! Puts all routes together: the receivers', the API's, the console's, and those that other programs' users rely on.

use std::sync::Arc;

use axum::{Json, Router, http::StatusCode, middleware::from_fn_with_state};
use pitcrew_forge::Provider;
use serde_json::Value;
use utoipa_axum::routes;

use crate::{
    compat::{hookprobe, hootline},
    console,
    http::{
        Routes, Server, Shared, alerts, api, auth, chat, health, metrics,
        openapi::{self, signed_by_forges},
        problem::Problem,
        refused_webhooks, request_counts, webhook,
    },
};

impl Server {
    pub fn router(self) -> Router {
        let server = Arc::new(self);
        let (router, _) = routes(&server).split_for_parts();
        router
            .fallback(async || {
                Problem::not_found(format!(
                    "no such route; webhooks go to /webhooks/{}, alertmanager, grafana, pagerduty or slack",
                    Provider::ALL.map(Provider::as_str).join(", ")
                ))
            })
            .method_not_allowed_fallback(async || {
                Problem::new(
                    StatusCode::METHOD_NOT_ALLOWED,
                    "method_not_allowed",
                    "this route does not take that method",
                )
            })
            .layer(from_fn_with_state(Arc::clone(&server.requests), request_counts::count))
            .with_state(server)
    }
}

fn routes(server: &Arc<Server>) -> Routes {
    let webhooks =
        signed_by_forges(Provider::ALL, webhook::route).merge(alerts::routes()).merge(chat::routes());
    auth::guarded(api::routes().routes(routes!(describe_routes)), server)
        .merge(health::routes())
        .merge(metrics::routes(server))
        .merge(refused_webhooks::counted(webhooks, server))
        .merge(console::routes(server))
        .merge(hootline::routes(server))
        .merge(hookprobe::routes(server))
}

/// Describes every route.
#[utoipa::path(get, path = "/openapi.json", tag = "health", responses(
    (status = 200, description = "This document, in OpenAPI 3.1", body = Object),
))]
async fn describe_routes(server: Shared) -> Json<Value> {
    // It is made anew for each request, so that a server holds none of it in between.
    Json(openapi::document(routes(&server)))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::{
        config::{Config, Env},
        http::DbGate,
    };

    #[test]
    fn no_path_is_served_and_undescribed() {
        let env = Env::new([("PITCREW_TOKEN".into(), "the-token-of-this-test".into())]);
        let server =
            || Server::new(&env, &Config::read(&env), DbGate::default(), Default::default()).unwrap();
        let document = openapi::document(routes(&Arc::new(server())));
        let described: BTreeSet<_> =
            document["paths"].as_object().unwrap().keys().map(String::as_str).collect();

        // A router lists its paths nowhere else.
        let router = format!("{:?}", server().router());
        let (router, _) = router.split_once("fallback_router").unwrap();
        let mut served: BTreeSet<_> = router.split('"').filter(|text| text.starts_with('/')).collect();
        assert!(served.remove("/ui/{*rest}"), "the console's own 404 is a fallback, and no route");
        assert_eq!(served, described);
    }
}
