//! The HTTP server: webhook receivers, the API and health checks.

pub(crate) mod api;
pub(crate) mod auth;
mod connections;
mod db_gate;
mod github;
mod gitlab;
mod health;
pub(crate) mod input;
mod metrics;
mod openapi;
pub(crate) mod problem;
mod receivers;
mod webhook;
mod worker_request;

use std::sync::Arc;

use anyhow::Result;
use axum::{Router, extract::State, http::StatusCode, middleware::from_fn_with_state};
use pitcrew_logs::Redactor;
use pitcrew_oncall::intake::{AlertIntake, IntakeRules};
use pitcrew_queue::Db;
use pitcrew_repair::Rules;
use secrecy::SecretString;
use tokio_util::sync::CancellationToken;
use utoipa_axum::router::OpenApiRouter;

use self::problem::Problem;
pub use self::{connections::serve, db_gate::DbGate};
use crate::{
    config::{Config, Env, ReceiverConfig, ReceiverSecrets},
    console,
};

pub struct Server {
    config: ReceiverConfig,
    token: SecretString,
    rules: Rules,
    pub(crate) intake: IntakeRules,
    receiver_secrets: ReceiverSecrets,
    profile: api::Profile,
    db_gate: DbGate,
    pub(crate) redactor: Redactor,
    pub(crate) deployment: console::Deployment,
    streams: api::events::Streams,
    metrics: metrics::Metrics,
}

pub(crate) type Shared = State<Arc<Server>>;
/// A route is added with `routes!`, which also describes it for `/openapi.json`.
pub(crate) type Routes = OpenApiRouter<Arc<Server>>;

impl Server {
    pub fn new(env: &Env, config: &Config, db_gate: DbGate, stop: CancellationToken) -> Result<Self> {
        Ok(Self {
            token: crate::token::find_or_make(config)?,
            config: config.receiver.clone(),
            rules: config.rules.clone(),
            intake: config.oncall.intake.clone(),
            receiver_secrets: config.oncall.receiver_secrets.clone(),
            profile: api::Profile::new(env, config),
            db_gate,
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
            .merge(receivers::routes())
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

    fn intake<'a>(&'a self, db: &'a Db) -> AlertIntake<'a> {
        AlertIntake { db, rules: &self.intake, redactor: &self.redactor }
    }

    /// Runs a query. With the database away, it fails quickly with a 503.
    pub(crate) async fn query<T>(
        &self,
        work: impl AsyncFnOnce(&Db) -> sqlx::Result<T>,
    ) -> Result<T, Problem> {
        self.db_gate.with(async |open| work(&open.db).await.map_err(Arc::new)).await
    }
}
