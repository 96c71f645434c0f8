//! Putting a worker together from the settings.

use std::sync::Arc;

use anyhow::{Context, Result};
use pitcrew_queue::{Db, Worker, WorkerOptions};
use pitcrew_sandbox::Sandbox;
use pitcrew_workers::{
    AlarmContext, Contexts, ForgeContext, PostureContext, RepairContext, Toolkit, WorkFolder,
};

use crate::config::{Config, Env, WorkConfig};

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
        let posture = repairs.as_ref().map(|repairs| PostureContext {
            sandbox: repairs.kit.sandbox.clone(),
            site: Arc::clone(&forges),
            access: Arc::new(config.access.run.clone()),
            prometheus: config.access.prometheus.clone(),
            mcp: config.access.mcp.clone(),
        });
        let mut registry = pitcrew_workers::registry(Contexts {
            forges,
            repairs,
            posture,
            alarms,
            retention: config.retention,
        });
        registry.retain(takes);
        let options = WorkerOptions {
            name: format!("{}:{}", rustix::system::uname().nodename().to_string_lossy(), std::process::id()),
            version: env!("CARGO_PKG_VERSION").into(),
            slots,
            lease: config.lease,
            grace: config.grace,
        };
        let redactor = env.redactor();
        Ok(Worker::new(db.clone(), registry, options).cleaning(move |reason| redactor.redact(reason).into()))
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
