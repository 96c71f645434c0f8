//! Putting a worker together from the settings.

use std::sync::Arc;

use anyhow::{Context, Result};
use pitcrew_fix::FixServices;
use pitcrew_forge::Provider;
use pitcrew_logs::secrets_in;
use pitcrew_oncall::{
    InvestigationContext, RemediationContext, ReportContext,
    pagerduty::{PagerDutyClient, PagerDutyContext},
    slack::{SlackClient, SlackContext},
};
use pitcrew_queue::{Db, Worker, WorkerOptions};
use pitcrew_repair::{ForgeContext, RepairContext};
use pitcrew_runtime::{WorkFolder, disk_space};
use pitcrew_sandbox::Sandbox;
use pitcrew_toolchains::Toolchains;
use pitcrew_upkeep::{
    AlarmContext,
    selftest::{Guards, SelftestJob},
};

use crate::{
    compat::hookprobe,
    config::{Config, Env, WorkConfig},
    posture::Posture,
    registry::{CHECK, Contexts, REPAIR, RUN, registry},
};

/// An approved command reaches the network as its worker does.
const PROXY_VARIABLES: [&str; 4] = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"];

/// Builds a [`Worker`] from the settings.
pub struct WorkerBuilder<'a> {
    env: &'a Env,
    config: &'a Config,
    forges: Arc<ForgeContext>,
    repairs: Option<RepairContext>,
    runs: Option<InvestigationContext>,
    /// What remediations need, unless this process leaves them to others.
    pub remediations: Option<Arc<RemediationContext>>,
}

impl<'a> WorkerBuilder<'a> {
    pub fn new(env: &'a Env, config: &'a Config) -> Result<Self> {
        let (forges, folder) = (config.forges.clients()?, Arc::new(work_folder(&config.work)?));
        let forges =
            Arc::new(ForgeContext { forges, rules: config.rules.clone(), redactor: env.redactor(), folder });
        let remediations = config.oncall.remediates.then(|| Arc::new(remediation_context(env, config)));
        Ok(Self { env, config, forges, repairs: None, runs: None, remediations })
    }

    /// Starts the sandbox, without which the worker takes no repairs or runs.
    pub async fn start_sandbox(&mut self) -> Result<()> {
        let (Config { work, access, oncall, budget, .. }, forges) = (self.config, Arc::clone(&self.forges));
        let services = fix_services(self.env, work, &forges.folder).await?;
        if forges.forges.is_empty() {
            tracing::warn!("no forge credentials: for repairs, set {}", Provider::any_credential_settings());
        }
        work.model.warnings().iter().for_each(|warning| tracing::warn!("{warning}"));
        let models = work.model.models()?;
        self.runs = Some(InvestigationContext {
            rules: oncall.runs.clone(),
            remediations: oncall.intake.remediations.clone(),
            models: models.clone().map(|models| work.model.for_runs(models)),
            services: services.clone(),
            folder: Arc::clone(&forges.folder),
            access: Arc::new(access.run.clone()),
            prometheus: access.prometheus.clone(),
            loki: access.loki.clone(),
            alertmanager: access.alertmanager.clone(),
            forges: forges.forges.clone(),
            repos: oncall.intake.repos.clone(),
            mcp: access.mcp.clone(),
        });
        let (channels, public_url) =
            (oncall.intake.channels.clone(), self.config.receiver.public_url.clone());
        self.repairs =
            Some(RepairContext { forges, models, budget: *budget, services, channels, public_url });
        Ok(())
    }

    pub fn worker(self, db: &Db, slots: u16, takes: impl Fn(&str) -> bool) -> Worker {
        let Self { env, config, forges, repairs, runs, remediations } = self;
        let oncall = &config.oncall;
        if let Some(remediations) = &remediations {
            tokio::spawn(Arc::clone(remediations).keep_recording(db.clone()));
        }
        // A storm of alerts leaves the other half to repairs.
        let half = (takes(REPAIR) && !forges.forges.is_empty()).then_some(slots.div_ceil(2));
        let selftests = Arc::new((guards(env, config), Arc::clone(&forges.folder)));
        let folder = Arc::clone(&forges.folder);
        let (rules, public_url) = (&oncall.intake, &config.receiver.public_url);
        let slack = oncall.slack.clone().map(SlackClient::new).map(|client| {
            Arc::new(SlackContext {
                client,
                rules: rules.clone(),
                redactor: env.redactor(),
                public_url: public_url.clone(),
            })
        });
        let pagerduty = (rules.expects_incidents || oncall.pagerduty.is_some()).then(|| {
            let client = oncall.pagerduty.clone().map(PagerDutyClient::new);
            Arc::new(PagerDutyContext {
                client,
                rules: rules.clone(),
                redactor: env.redactor(),
                public_url: public_url.clone(),
            })
        });
        let registry = registry(Contexts {
            forges,
            repairs,
            runs,
            remediations,
            reports: ReportContext::new(
                oncall.addresses.clone(),
                slack.clone(),
                public_url.clone(),
                hookprobe::report::body,
            ),
            slack,
            pagerduty,
            alarms: AlarmContext::new(config.alarm_url.clone()),
            retention: config.retention,
        });
        let mut registry = registry.with::<SelftestJob>(selftests);
        registry.retain(takes);
        registry.refuse_while(&[REPAIR, RUN, CHECK], move || disk_space::shortage(folder.path()));
        if let Some(share) = oncall.concurrency.or(half) {
            registry.limit(RUN, share.into());
        }
        let options = WorkerOptions {
            name: own_name(),
            version: env!("CARGO_PKG_VERSION").into(),
            schema_version: pitcrew_store::known_version(),
            slots,
            lease: config.lease,
            grace: config.grace,
        };
        let redactor = env.redactor();
        let worker = Worker::new(db.clone(), registry, options).with_posture(Posture::of(env).digest());
        worker.cleaning(move |reason| redactor.redact(reason).into())
    }
}

fn remediation_context(env: &Env, config: &Config) -> RemediationContext {
    let own = |name: &str| Some((name.to_owned(), env.system(name)?.to_owned()));
    let proxies = PROXY_VARIABLES.iter().flat_map(|name| [own(name), own(&name.to_lowercase())]).flatten();
    let proxies: Vec<_> = proxies.collect();
    let passwords: Vec<_> = proxies.iter().flat_map(|(name, value)| secrets_in(name, value)).collect();
    let basics = ["PATH", "HOME", "LANG"].into_iter().filter_map(own);
    RemediationContext {
        rules: config.oncall.intake.remediations.clone(),
        environment: basics.chain(proxies).chain(config.access.remediation_environment.clone()).collect(),
        redactor: env.redactor().hiding(passwords.iter().map(String::as_str)).with_settings(),
        folder: config.work.data_dir.join("commands"),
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
        allowlists: config.oncall.intake.remediations.allowlists.clone(),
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

pub async fn fix_services(env: &Env, config: &WorkConfig, folder: &WorkFolder) -> Result<FixServices> {
    let sandbox = Sandbox::start(&config.sandbox, &folder.path().join("probe")).await?;
    let toolchains = config.toolchains.clone().map(Toolchains::new).transpose()?;
    Ok(FixServices {
        sandbox,
        toolchains,
        redactor: env.redactor(),
        limits: config.limits,
        registries: config.registries.clone(),
    })
}
