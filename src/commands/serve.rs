//! `pitcrew serve` and `pitcrew worker`: start the parts, and stop them on a signal.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use axum::serve::ListenerExt;
use pitcrew_agent::Model;
use pitcrew_forge::github::GitHub;
use pitcrew_queue::{Db, Worker, WorkerOptions};
use pitcrew_sandbox::Sandbox;
use pitcrew_workers::{AlarmContext, REPAIR, RepairContext, WorkFolder};
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
};
use tokio_util::sync::CancellationToken;

use crate::{
    config::{Config, Env},
    database, http, logging,
};

/// A replica may start a little before its database does.
const DATABASE_PATIENCE: Duration = Duration::from_secs(20);
/// How long requests in flight get at shutdown.
const HTTP_GRACE: Duration = Duration::from_secs(10);

pub struct Role {
    pub receive: bool,
    pub workers: Option<u16>,
    /// Empty for all.
    pub kinds: Vec<String>,
}

impl Role {
    fn takes(&self, kind: &str) -> bool {
        self.kinds.is_empty() || self.kinds.iter().any(|it| it == kind)
    }
}

pub async fn run(env: &Env, role: Role) -> Result<()> {
    logging::start(env);
    let mut config = Config::read(env);
    env.check()?;
    env.warnings().iter().for_each(|warning| tracing::warn!("{warning}"));
    config.workers = role.workers.unwrap_or(config.workers);
    ensure!(role.receive || config.workers > 0, "PITCREW_WORKERS is 0, which leaves a worker nothing to do");

    let stop = stop_on_signal()?;
    let (listener, link) = (listen(&role, &config).await?, http::Link::default());
    let url = listener
        .as_ref()
        .map(TcpListener::local_addr)
        .transpose()?
        .map(|address| format!("http://{address}"));
    // From the first moment: until the database is ready, callers get 503 and not silence.
    let receive = async {
        let Some(listener) = listener else { return Ok(()) };
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let serving =
            axum::serve(listener, http::router(config.receiver.clone(), link.clone(), env.redactor()));
        let overdue = async {
            stop.cancelled().await;
            tokio::time::sleep(HTTP_GRACE).await;
        };
        tokio::select! {
            served = serving.with_graceful_shutdown(stop.clone().cancelled_owned()) => served.context("the HTTP server failed"),
            () = overdue => Ok(()),
        }
    };
    let work = async {
        let Some((db, worker)) = stop.run_until_cancelled(start(env, &role, &config)).await.transpose()?
        else {
            return Ok(());
        };
        if let Some(url) = url {
            link.open(&db);
            tracing::info!(url, "listening");
        }
        let Some(worker) = worker else { return Ok(()) };
        tokio::spawn(worker.run(stop.clone())).await?.context("the worker failed")
    };
    tokio::try_join!(receive, work)?;
    tracing::info!("stopped");
    Ok(())
}

async fn listen(role: &Role, config: &Config) -> Result<Option<TcpListener>> {
    if !role.receive {
        return Ok(None);
    }
    if config.receiver.github_secret.is_none() {
        tracing::warn!("GITHUB_WEBHOOK_SECRET is not set, so every webhook is refused");
    }
    let (host, port) = (config.receiver.host.as_str(), config.receiver.port);
    let bound = TcpListener::bind((host, port)).await;
    bound.map(Some).with_context(|| format!("cannot listen on {host}:{port} (set HOST and PORT)"))
}

async fn start(env: &Env, role: &Role, config: &Config) -> Result<(Db, Option<Worker>)> {
    let mut repairs = None;
    if config.workers > 0 && role.takes(REPAIR) {
        match repair_context(env, config).await {
            Ok(context) => repairs = Some(context),
            // GitHub does not send a webhook twice, so keep storing them for a worker that can.
            Err(error) if role.receive => tracing::error!("this replica takes no repairs: {error:#}"),
            Err(error) => return Err(error),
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
    if config.workers == 0 {
        return Ok((db, None));
    }

    let mut registry =
        pitcrew_workers::registry(repairs, AlarmContext::new(config.alarm_url.clone())?, config.retention);
    registry.retain(|kind| role.takes(kind));
    let options = WorkerOptions {
        name: format!("{}:{}", rustix::system::uname().nodename().to_string_lossy(), std::process::id()),
        version: env!("CARGO_PKG_VERSION").into(),
        slots: config.workers,
        lease: config.lease,
        grace: config.grace,
    };
    let redactor = env.redactor();
    let worker =
        Worker::new(db.clone(), registry, options).cleaning(move |reason| redactor.redact(reason).into());
    Ok((db, Some(worker)))
}

async fn repair_context(env: &Env, config: &Config) -> Result<RepairContext> {
    let root = config.database.data_dir.join("work");
    let folder = WorkFolder::create(&root).with_context(|| {
        format!("cannot use {}. Set PITCREW_DATA_DIR to a folder of your own", root.display())
    })?;
    let sandbox = Sandbox::start(&config.sandbox, &folder.path().join("probe")).await?;
    tokio::spawn(folder.keep_sweeping());
    if config.github.is_none() {
        tracing::warn!(
            "no GitHub credentials: set GITHUB_APP_ID and GITHUB_APP_PRIVATE_KEY, or GITHUB_TOKEN"
        );
    }
    match &config.model.settings {
        None => tracing::warn!("no model is configured, so no fix can be made: set PITCREW_MODEL_API_KEY"),
        Some(model) if model.prices.is_none() => {
            tracing::warn!(
                model = model.name,
                "its cost is unknown, so budgets in dollars cannot hold it: set PITCREW_MODEL_PRICES"
            );
        }
        Some(_) => {}
    }
    Ok(RepairContext {
        github: config.github.clone().map(GitHub::new).transpose()?,
        model: config.model.settings.clone().map(Model::new).transpose()?,
        retries: config.model.retries,
        budget: config.budget,
        sandbox,
        redactor: env.redactor(),
        folder,
        policy_files: config.policy_files.clone(),
        limits: config.limits,
    })
}

/// The first signal asks for a drain. A Ctrl-C after it does not wait: other workers rescue the jobs.
fn stop_on_signal() -> Result<CancellationToken> {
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
