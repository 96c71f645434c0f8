//! `pitcrew serve` and `pitcrew worker`: start the parts, and stop them on a signal.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result, anyhow, ensure};
use pitcrew_forge::Provider;
use pitcrew_oncall::{
    RemediationContext,
    slack::{SlackClient, keep_listening},
};
use pitcrew_queue::{Db, Worker};
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
};
use tokio_util::sync::CancellationToken;

use super::knowledge;
use crate::{
    config::{Config, Env},
    database, http, logging,
    registry::{POSTURE, REPAIR, RUN},
    telemetry::Telemetry,
    worker_builder::WorkerBuilder,
};

/// A replica may start a little before its database does.
const DATABASE_PATIENCE: Duration = Duration::from_secs(20);

pub struct Role {
    pub receive: bool,
    pub workers: Option<u16>,
    /// The kinds of job to take. An empty list means all.
    pub kinds: Vec<String>,
}

impl Role {
    fn takes(&self, kind: &str) -> bool {
        self.kinds.is_empty() || self.kinds.iter().any(|it| it == kind)
    }
}

pub async fn run(env: &Env, role: Role) -> Result<()> {
    logging::start(env);
    pitcrew_heap::keep_small()?;
    let mut config = Config::read(env);
    env.check()?;
    env.warnings().iter().chain(&config.oncall.warnings()).for_each(|warning| tracing::warn!("{warning}"));
    config.workers = role.workers.unwrap_or(config.workers);
    ensure!(role.receive || config.workers > 0, "PITCREW_WORKERS is 0, which leaves a worker nothing to do");

    let modes: Vec<_> = config.rules.modes.iter().map(|mode| mode.name()).collect();
    tracing::info!(
        repos = env.get("PITCREW_REPOS").unwrap_or("all"),
        modes = modes.join(","),
        daily_budget_usd = config.budget.fleet_usd,
        remediations = config.oncall.intake.remediations.allowlists.commands.is_some(),
        "caps in force"
    );

    let stop = stop_on_signal()?;
    let telemetry = Telemetry::start(&config.telemetry, env.redactor())?;
    let (listener, db_gate) = (listen(&role, &config).await?, http::DbGate::default());
    let url = listener
        .as_ref()
        .map(TcpListener::local_addr)
        .transpose()?
        .map(|address| format!("http://{address}"));
    // From the first moment: until the database is ready, callers get 503 and not silence.
    let receive = async {
        let Some(listener) = listener else { return Ok(()) };
        let router = http::Server::new(env, &config, db_gate.clone(), stop.clone())?.router();
        http::serve(listener, telemetry.watch_requests(router), config.receiver.clients, &stop).await;
        anyhow::Ok(())
    };
    let work = async {
        let Some(Started { db, worker, remediations }) =
            stop.run_until_cancelled(start(env, &role, &config)).await.transpose()?
        else {
            return Ok(());
        };
        telemetry.connect(&db);
        if let Some(settings) = config.oncall.slack.clone() {
            tokio::spawn(stop.clone().run_until_cancelled_owned(keep_listening(
                SlackClient::new(settings),
                db.clone(),
                env.redactor(),
            )));
        }
        if let Some(url) = url {
            db_gate.open(&db);
            tokio::spawn(crate::console::sample_queues(db.clone()));
            tracing::info!(url, "listening");
        }
        let Some(worker) = worker else {
            // A worker hears of an upgrade from the database, which refuses it.
            let upgraded = stop.run_until_cancelled(pitcrew_store::until_upgraded(&db)).await;
            return upgraded.map_or(Ok(()), |error| Err(error.into()));
        };
        let worked = tokio::spawn(telemetry.watch_jobs(worker).run(stop.clone())).await?;
        if let Some(remediations) = remediations.filter(|_| is_whole_service(env)) {
            remediations.see_commands_out(&db).await?;
        }
        worked.map_err(|error| anyhow!("the worker stopped: {}", database::cause(&error)))
    };
    tokio::select! {
        ended = async { tokio::try_join!(receive, work) } => ended?,
        never = database::supervise(&config.database) => match never {},
    };
    telemetry.finish().await;
    tracing::info!("stopped");
    Ok(())
}

/// Says whether this process is a container's or a service's main one, whose end kills all that it has started.
fn is_whole_service(env: &Env) -> bool {
    let own = std::process::id();
    own == 1
        || std::os::unix::process::parent_id() <= 1
        || env.system("SYSTEMD_EXEC_PID") == Some(&own.to_string())
}

async fn listen(role: &Role, config: &Config) -> Result<Option<TcpListener>> {
    if !role.receive {
        return Ok(None);
    }
    let receiver = &config.receiver;
    if receiver.webhook_secrets.is_empty() {
        let settings = Provider::ALL.map(|provider| provider.platform().webhook_schemes()[0].setting);
        tracing::warn!("every forge's webhook is refused: set {}", settings.join(" or "));
    }
    let (host, port) = (receiver.host.as_str(), receiver.port);
    let bound = TcpListener::bind((host, port)).await;
    bound.map(Some).with_context(|| format!("cannot listen on {host}:{port} (set HOST and PORT)"))
}

struct Started {
    db: Db,
    worker: Option<Worker>,
    remediations: Option<Arc<RemediationContext>>,
}

async fn start(env: &Env, role: &Role, config: &Config) -> Result<Started> {
    let mut builder = (config.workers > 0).then(|| WorkerBuilder::new(env, config)).transpose()?;
    if let Some(builder) =
        builder.as_mut().filter(|_| [REPAIR, RUN, POSTURE].iter().any(|kind| role.takes(kind)))
    {
        match builder.start_sandbox().await {
            // GitHub does not send a webhook twice, so keep storing them for a worker that can.
            Err(error) if role.receive => tracing::error!("this replica takes no repairs or runs: {error:#}"),
            ready => ready?,
        }
    }

    let db = database::connect(&config.database, DATABASE_PATIENCE).await?;
    let (before, after) = pitcrew_store::migrate(&db).await?;
    if before != after {
        tracing::info!(from = before, to = after, "migrated the database");
    }
    if db.behind_pooler() {
        tracing::info!(
            "a pooler stands before the database: polling for jobs, and a dead worker's move when its lease ends"
        );
    }
    knowledge::import_at_start(&db, &env.redactor(), &config.oncall.knowledge).await?;
    tokio::spawn(pitcrew_upkeep::keep_sealing(db.clone()));
    let remediations = builder.as_ref().and_then(|builder| builder.remediations.clone());
    let worker = builder.map(|builder| builder.worker(&db, config.workers, |kind| role.takes(kind)));
    Ok(Started { db, worker, remediations })
}

/// The first signal asks for a drain. A Ctrl-C after it does not wait: other workers rescue the jobs.
pub(super) fn stop_on_signal() -> Result<CancellationToken> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let stop = CancellationToken::new();
    let asked = stop.clone();
    tokio::spawn(async move {
        loop {
            let is_ctrl_c = tokio::select! {
                _ = terminate.recv() => false,
                _ = interrupt.recv() => true,
            };
            if is_ctrl_c && asked.is_cancelled() {
                std::process::exit(130);
            }
            tracing::info!("stopping: running steps may finish; Ctrl-C again stops at once");
            asked.cancel();
        }
    });
    Ok(stop)
}
