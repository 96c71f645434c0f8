//! The state that every request's handler shares.

use std::sync::Arc;

use anyhow::Result;
use axum::{Json, extract::State};
use pitcrew_logs::Redactor;
use pitcrew_oncall::intake::{AlertIntake, IntakeRules};
use pitcrew_queue::Db;
use pitcrew_repair::Rules;
use secrecy::SecretString;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use utoipa_axum::router::OpenApiRouter;

use super::{
    db_gate::DbGate, deployment::Deployment, json_size::ParsingRoom, problem::Problem,
    request_counts::RequestCounts,
};
use crate::config::{Config, Env, ReceiverConfig, ReceiverSecrets};

/// One replica's HTTP server: its settings, and its way to the database.
pub struct Server {
    pub(crate) config: ReceiverConfig,
    pub(super) token: SecretString,
    pub(crate) rules: Rules,
    pub(crate) intake: IntakeRules,
    pub(crate) receiver_secrets: ReceiverSecrets,
    pub(crate) deployment: Deployment,
    pub(crate) db_gate: DbGate,
    pub(crate) redactor: Redactor,
    pub(crate) requests: Arc<RequestCounts>,
    pub(super) parsing_room: ParsingRoom,
    /// One permit for each event stream that may still be opened.
    pub(super) stream_permits: Arc<Semaphore>,
    /// Cancelled when the process is asked to stop.
    pub(super) stop: CancellationToken,
}

/// The server, as a handler's argument.
pub(crate) type Shared = State<Arc<Server>>;
/// A set of routes. One is added with `routes!`, which also describes it for `/openapi.json`.
pub(crate) type Routes = OpenApiRouter<Arc<Server>>;
/// What a handler of the API returns.
pub(crate) type Reply<T> = Result<Json<T>, Problem>;

impl Server {
    pub fn new(env: &Env, config: &Config, db_gate: DbGate, stop: CancellationToken) -> Result<Self> {
        Ok(Self {
            token: crate::token::find_or_make(config)?,
            config: config.receiver.clone(),
            rules: config.rules.clone(),
            intake: config.oncall.intake.clone(),
            receiver_secrets: config.oncall.receiver_secrets.clone(),
            deployment: Deployment::read(env, config),
            db_gate,
            redactor: env.redactor(),
            requests: Arc::default(),
            parsing_room: ParsingRoom::default(),
            stream_permits: Arc::new(Semaphore::new(config.receiver.max_streams)),
            stop,
        })
    }

    pub(crate) fn intake<'a>(&'a self, db: &'a Db) -> AlertIntake<'a> {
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
