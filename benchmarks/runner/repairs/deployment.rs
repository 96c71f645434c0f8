//! The Pitcrew under test: processes of the runner's own, or a server that someone else runs.

use std::{
    fs::{self, OpenOptions},
    io::Write,
    os::unix::fs::OpenOptionsExt,
    path::Path,
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use pitcrew_sim::{
    fleet::{Fleet, Postgres, Replica},
    forge::{Delivery, FakeForge},
};
use serde_json::Value;
use sqlx::{
    PgPool,
    postgres::{PgConnectOptions, PgPoolOptions},
};
use tokio::time::{sleep, timeout};
use url::Url;

use super::Options;

const PATIENCE: Duration = Duration::from_secs(300);

pub struct Deployment {
    pub db: PgPool,
    webhook_url: String,
    /// In the order in which they must stop.
    own: Option<(Vec<Replica>, Fleet, Postgres)>,
}

impl Deployment {
    pub async fn start(pitcrew: &Path, options: &Options, settings: Vec<(String, String)>) -> Result<Self> {
        let postgres = Postgres::start(pitcrew)?;
        let mut fleet = Fleet::new(pitcrew, &postgres, &[]).await?;
        fleet.set_all(settings);
        // No webhook is ever missed here.
        fleet.set("PITCREW_SWEEP_SECONDS", "0");
        if options.max_cost.is_some() || options.mock_model.is_some() {
            fleet.set("PITCREW_DAILY_BUDGET_USD", "0");
        }
        let mut replicas = vec![fleet.serve(0).await?];
        for _ in 0..options.workers {
            replicas.push(fleet.worker(options.concurrency.div_ceil(options.workers)).await?);
        }
        let webhook_url = replicas[0].webhook_url(options.forge);
        Ok(Self { db: fleet.db.clone(), webhook_url, own: Some((replicas, fleet, postgres)) })
    }

    /// Writes what the server must be told, waits for it, and proves that the secret and the database are shared.
    pub async fn join(
        url: &Url,
        database: PgConnectOptions,
        forge: &FakeForge,
        settings: &[(String, String)],
        dir: &Path,
    ) -> Result<Self> {
        let (file, draft) = (dir.join("server.env"), dir.join("server.env.new"));
        let line = |(name, value): &(String, String)| format!("{name}='{}'\n", value.replace('\'', r"'\''"));
        let mut writer =
            OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
        writer.write_all(settings.iter().map(line).collect::<String>().as_bytes())?;
        fs::rename(draft, &file)?;
        let cure = format!(
            "Start it with the same DATABASE_URL, as `(set -a; . {}; pitcrew serve)`",
            file.display()
        );
        eprintln!("Waiting for {url}, which must use the fake forge at {}.\n{cure}", forge.server_url());

        let (client, base) = (pitcrew_sim::http(), url.as_str().trim_end_matches('/'));
        let db = PgPoolOptions::new().max_connections(3).connect_lazy_with(database);
        let ready = async || Ok(client.get(format!("{base}/readyz")).send().await?.status().is_success());
        wait(ready).await.with_context(|| format!("{url} did not get ready. {cure}"))?;

        let deployment =
            Self { db, webhook_url: format!("{base}/webhooks/{}", forge.kind().name()), own: None };
        let ping = forge.delivery("ping", "{}");
        deployment.deliver(&ping).await.with_context(|| format!("the server has other settings. {cure}"))?;
        let stored = sqlx::query("SELECT FROM ops.deliveries WHERE delivery_id = $1").bind(&ping.id);
        let stored =
            stored.fetch_optional(&deployment.db).await.context("cannot read ops in DATABASE_URL")?;
        ensure!(stored.is_some(), "DATABASE_URL is not the database of {url}. Set it to the server's");
        let workers =
            || sqlx::query("SELECT FROM ops.queues WHERE kind = 'repair' AND workers > 0 AND NOT paused");
        wait(async || Ok(workers().fetch_optional(&deployment.db).await?.is_some()))
            .await
            .context("no worker takes repairs. Start one with the server's settings, or resume its queue")?;
        Ok(deployment)
    }

    pub async fn deliver(&self, delivery: &Delivery) -> Result<Value> {
        match delivery.send(&self.webhook_url).await.context("cannot deliver a webhook")? {
            (200..300, answer) => Ok(answer),
            (status, answer) => bail!("a webhook was answered with {status}: {answer}"),
        }
    }

    /// Empty for someone else's server.
    pub fn log(&self) -> String {
        self.own.iter().flat_map(|(replicas, ..)| replicas).map(|replica| replica.log() + "\n").collect()
    }
}

async fn wait(is_there: impl AsyncFn() -> Result<bool>) -> Result<()> {
    let looking = async {
        while !is_there().await.unwrap_or(false) {
            sleep(Duration::from_millis(100)).await;
        }
    };
    timeout(PATIENCE, looking).await.context("gave up after five minutes")
}
