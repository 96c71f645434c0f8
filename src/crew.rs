//! Putting a worker together from the settings.

use std::sync::Arc;

use anyhow::{Context, Result};
use pitcrew_queue::{Db, Worker, WorkerOptions};
use pitcrew_sandbox::Sandbox;
use pitcrew_workers::{
    AlarmContext, Contexts, ForgeContext, RepairContext, Toolkit, WorkFolder, selftest::Guards,
};

use crate::{
    config::{Config, Env, WorkConfig},
    posture::Posture,
};

pub struct Crew<'a> {
    env: &'a Env,
    config: &'a Config,
    forges: Arc<ForgeContext>,
    repairs: Option<RepairContext>,
}

impl<'a> Crew<'a> {
    pub fn new(env: &'a Env, config: &'a Config) -> Result<Self> {
        let (forges, folder) = (config.forges.clients()?, work_folder(&config.work)?);
        let forges =
            Arc::new(ForgeContext { forges, rules: config.rules.clone(), redactor: env.redactor(), folder });
        Ok(Self { env, config, forges, repairs: None })
    }

    /// Fails without a sandbox.
    pub async fn take_repairs(&mut self) -> Result<()> {
        let (work, forges) = (&self.config.work, Arc::clone(&self.forges));
        let kit = toolkit(self.env, work, &forges.folder).await?;
        if forges.forges.is_empty() {
            tracing::warn!(
                "no forge credentials: set GITHUB_APP_ID and GITHUB_APP_PRIVATE_KEY, GITHUB_TOKEN or GITLAB_TOKEN"
            );
        }
        work.model.warnings().iter().for_each(|warning| tracing::warn!("{warning}"));
        self.repairs =
            Some(RepairContext { forges, models: work.model.models()?, budget: self.config.budget, kit });
        Ok(())
    }

    pub fn worker(self, db: &Db, slots: u16, takes: impl Fn(&str) -> bool) -> Result<Worker> {
        let Self { env, config, forges, repairs } = self;
        let alarms = AlarmContext::new(config.alarm_url.clone())?;
        let mut registry =
            pitcrew_workers::registry(Contexts { forges, repairs, alarms, retention: config.retention });
        registry.retain(takes);
        let options = WorkerOptions {
            name: own_name(),
            version: env!("CARGO_PKG_VERSION").into(),
            slots,
            lease: config.lease,
            grace: config.grace,
        };
        let redactor = env.redactor();
        let worker = Worker::new(db.clone(), registry, options).with_posture(Posture::of(env).digest());
        Ok(worker.cleaning(move |reason| redactor.redact(reason).into()))
    }
}

fn own_name() -> String {
    format!("{}:{}", rustix::system::uname().nodename().to_string_lossy(), std::process::id())
}

pub fn guards(env: &Env, config: &Config) -> Guards {
    let names = env.asked().into_iter().filter(|name| Env::is_secret(name));
    Guards {
        worker: own_name(),
        sandbox: config.work.sandbox.clone(),
        limits: config.work.limits,
        allowlists: pitcrew_oncall::procedure::Allowlists {
            commands: env.get("PITCREW_REMEDIATION_ALLOWLIST").map(Into::into),
            high_risk: None,
        },
        redactor: env.redactor(),
        secrets: names.filter_map(|name| Some((name, env.get(name)?.into()))).collect(),
    }
}

pub fn work_folder(config: &WorkConfig) -> Result<WorkFolder> {
    let root = config.data_dir.join("work");
    let folder = WorkFolder::create(&root).with_context(|| {
        format!("cannot use {}. Set PITCREW_DATA_DIR to a folder of your own", root.display())
    })?;
    tokio::spawn(folder.keep_sweeping());
    Ok(folder)
}

pub async fn toolkit(env: &Env, config: &WorkConfig, folder: &WorkFolder) -> Result<Toolkit> {
    let sandbox = Sandbox::start(&config.sandbox, &folder.path().join("probe")).await?;
    Ok(Toolkit { sandbox, redactor: env.redactor(), limits: config.limits })
}
