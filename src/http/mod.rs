//! The HTTP server: webhook receivers, the API and health checks.

pub(crate) mod api;
pub(crate) mod auth;
mod connections;
mod doors;
mod errand;
mod github;
mod gitlab;
mod health;
pub(crate) mod input;
mod link;
mod metrics;
mod openapi;
pub(crate) mod problem;
mod webhook;

use std::sync::Arc;

use anyhow::Result;
use axum::{Router, extract::State, http::StatusCode, middleware::from_fn_with_state};
use pitcrew_logs::Redactor;
use pitcrew_oncall::desk::{Desk, DeskRules};
use pitcrew_queue::Db;
use pitcrew_repair::Rules;
use secrecy::SecretString;
use tokio_util::sync::CancellationToken;
use utoipa_axum::router::OpenApiRouter;

use self::problem::Problem;
pub use self::{connections::serve, link::Link};
use crate::{
    config::{Config, Doors, Env, ReceiverConfig},
    console,
};

pub struct Server {
    config: ReceiverConfig,
    token: SecretString,
    rules: Rules,
    pub(crate) desk: DeskRules,
    doors: Doors,
    profile: api::Profile,
    link: Link,
    pub(crate) redactor: Redactor,
    pub(crate) deployment: console::Deployment,
    streams: api::events::Streams,
    metrics: metrics::Metrics,
}

pub(crate) type Shared = State<Arc<Server>>;
/// A route is added with `routes!`, which also describes it for `/openapi.json`.
pub(crate) type Routes = OpenApiRouter<Arc<Server>>;

impl Server {
    pub fn new(env: &Env, config: &Config, link: Link, stop: CancellationToken) -> Result<Self> {
        Ok(Self {
            token: crate::token::find_or_make(config)?,
            config: config.receiver.clone(),
            rules: config.rules.clone(),
            desk: config.oncall.desk.clone(),
            doors: config.oncall.doors.clone(),
            profile: api::Profile::new(env, config),
            link,
            redactor: env.redactor(),
            deployment: console::Deployment::read(env, config),
            streams: api::events::Streams::new(config.receiver.max_streams, stop),
            metrics: metrics::Metrics::new(config),
        })
    }

    fn routes(self: &Arc<Self>) -> Routes {
        let guarded = api::routes().merge(openapi::routes());
        guarded
            .layer(from_fn_with_state(Arc::clone(self), auth::guard))
            .merge(health::routes())
            .merge(metrics::routes())
            .merge(github::routes())
            .merge(gitlab::routes())
            .merge(doors::routes())
            .merge(console::routes(self))
    }

    pub fn router(self) -> Router {
        let server = Arc::new(self);
        let (router, _) = server.routes().split_for_parts();
        router
            .fallback(async || {
                Problem::not_found(
                    "no such route; webhooks go to /webhooks/github, gitlab, alertmanager or grafana",
                )
            })
            .method_not_allowed_fallback(async || {
                Problem::new(
                    StatusCode::METHOD_NOT_ALLOWED,
                    "method_not_allowed",
                    "this route does not take that method",
                )
            })
            .layer(from_fn_with_state(Arc::clone(&server), metrics::count))
            .with_state(server)
    }

    fn desk<'a>(&'a self, db: &'a Db) -> Desk<'a> {
        Desk { db, rules: &self.desk, redactor: &self.redactor }
    }

    /// With the database away, it fails quickly with a 503.
    pub(crate) async fn query<T>(
        &self,
        work: impl AsyncFnOnce(&Db) -> sqlx::Result<T>,
    ) -> Result<T, Problem> {
        self.link.with(async |link| work(&link.db).await.map_err(Arc::new)).await
    }
}
