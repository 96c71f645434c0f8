//! The HTTP server: webhook receivers, the API and health checks.

mod api;
mod auth;
mod connections;
mod doors;
mod errand;
mod github;
mod gitlab;
mod health;
mod input;
mod link;
mod problem;
mod webhook;

use std::sync::Arc;

use anyhow::Result;
use axum::{Router, extract::State, http::StatusCode, middleware::from_fn_with_state};
use pitcrew_logs::Redactor;
use pitcrew_queue::Db;
use pitcrew_workers::{
    Rules,
    desk::{Desk, DeskRules},
};
use secrecy::SecretString;
use tokio_util::sync::CancellationToken;
use utoipa_axum::router::OpenApiRouter;

use self::problem::Problem;
pub use self::{connections::serve, link::Link};
use crate::config::{Config, Doors, Env, ReceiverConfig};

pub struct Server {
    config: ReceiverConfig,
    token: SecretString,
    rules: Rules,
    desk: DeskRules,
    doors: Doors,
    link: Link,
    redactor: Redactor,
    streams: api::events::Streams,
}

type Shared = State<Arc<Server>>;
/// A route is added with `routes!`, which also describes it for `/openapi.json`.
type Routes = OpenApiRouter<Arc<Server>>;

impl Server {
    pub fn new(env: &Env, config: &Config, link: Link, stop: CancellationToken) -> Result<Self> {
        Ok(Self {
            token: crate::token::find_or_make(config)?,
            config: config.receiver.clone(),
            rules: config.rules.clone(),
            desk: config.oncall.desk.clone(),
            doors: config.oncall.doors.clone(),
            link,
            redactor: env.redactor(),
            streams: api::events::Streams::new(config.receiver.max_streams, stop),
        })
    }

    pub fn router(self) -> Router {
        let server = Arc::new(self);
        let guarded = api::routes().layer(from_fn_with_state(Arc::clone(&server), auth::guard));
        let routes = guarded
            .merge(health::routes())
            .merge(github::routes())
            .merge(gitlab::routes())
            .merge(doors::routes());
        let (router, _) = routes.split_for_parts();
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
            .with_state(server)
    }

    fn desk<'a>(&'a self, db: &'a Db) -> Desk<'a> {
        Desk { db, rules: &self.desk, redactor: &self.redactor }
    }

    /// With the database away, it fails quickly with a 503.
    async fn query<T>(&self, work: impl AsyncFnOnce(&Db) -> sqlx::Result<T>) -> Result<T, Problem> {
        self.link.with(async |link| work(&link.db).await.map_err(Arc::new)).await
    }
}
