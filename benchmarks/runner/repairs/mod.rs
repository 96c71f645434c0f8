//! The repair benchmark: really broken projects through the real Pitcrew, judged by checks that no model sees.

mod ci;
pub mod compare;
mod deployment;
mod first_message;
mod fixtures;
mod ledger;
pub mod model;
mod options;
mod page;
mod records;
mod results;
mod row;
mod sample;
mod scripted;
mod soundness;
mod summary;
mod tree;

use std::{cell::Cell, collections::BTreeMap, fs, path::Path, time::Duration};

use anyhow::{Context, Result};
use futures_util::{StreamExt, stream};
use indicatif::{ProgressBar, ProgressStyle};
use pitcrew::config::{DatabaseConfig, Env, ModelConfig, WorkConfig};
use pitcrew_sim::forge::{FakeForge, Kind};
use sha2::{Digest, Sha256};

pub use self::options::Options;
use self::{
    ci::Ci,
    deployment::Deployment,
    fixtures::{Fixtures, Scenario},
    ledger::{History, Ledger, Settings},
    results::Results,
    row::Row,
    sample::Bench,
    scripted::Scripted,
};

/// For the workers to find Rust, and a real model's provider.
const SYSTEM: [&str; 7] =
    ["HOME", "RUSTUP_HOME", "HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy", "SSL_CERT_FILE"];
/// The runner's own workers get the user's other settings for making a fix.
const NOT_PASSED_ON: [&str; 2] = ["PITCREW_DATA_DIR", "PITCREW_SANDBOX"];
/// The endings of those that bear on a result, and are no secret.
const RECORDED: [&str; 7] =
    ["_TOKENS", "_EFFORT", "REPAIR_BUDGET_USD", "_PRICES", "_TURNS", "_BYTES", "_TIMEOUT_SECONDS"];

/// Returns false if the exit status should say that something is wrong.
pub async fn run(pitcrew: &Path, options: &Options, check: bool, json: bool) -> Result<bool> {
    let (fixtures, env) = (Fixtures::load(options)?, Env::load()?);
    let asks_own_model = !options.dry_run && options.mock_model.is_none() && options.server_url.is_none();
    ModelConfig::read(&env);
    let of_model = env.asked();
    let work = WorkConfig::read(&env);
    let mut passed_on = env.asked();
    passed_on.retain(|name| !NOT_PASSED_ON.contains(name) && (asks_own_model || !of_model.contains(name)));
    let mut passed_on: BTreeMap<String, String> =
        passed_on.into_iter().filter_map(|name| Some((name.into(), env.get(name)?.into()))).collect();
    passed_on.extend(model::cloud_variables(&work.model).filter(|_| asks_own_model));
    let database = options.server_url.as_ref().map(|_| DatabaseConfig::read(&env).server);
    env.check()?;
    let no_database = "--server-url needs the server's database too. Set DATABASE_URL; `pitcrew db url` prints a private one's";
    let database = database.map(|server| server.context(no_database)).transpose()?;

    let settings = settings(pitcrew, options, &fixtures, &work.model, &passed_on)?;
    let ci = Ci::start(pitcrew, options, work.sandbox).await?;
    for scenarios in fixtures.scenarios.chunk_by(|a, b| a.project.id == b.project.id) {
        ci.check_tools(&scenarios[0].project).await?;
    }
    if asks_own_model {
        model::prove(&env, &work.model).await?;
    }
    let fresh = || chrono::Utc::now().format("var/benchmarks/%Y%m%d-%H%M%S").to_string().into();
    let (ledger, mut history) = Ledger::open(&options.artifact_dir.clone().unwrap_or_else(fresh), &settings)?;
    let (standing, dir) = (history.standing(), ledger.dir.display());
    let mut due: Vec<_> = (1..=options.samples)
        .flat_map(|number| fixtures.scenarios.iter().map(move |it| (&**it, number)))
        .collect();
    let all = due.len();
    due.retain(|(scenario, number)| {
        standing.get(&(&scenario.id, *number)).is_none_or(|row| !row.outcome.is_final())
    });
    eprintln!(
        "Model: {}. {}",
        settings.model,
        settings.notice().unwrap_or("Its turns are real, and are billed.")
    );
    eprintln!("Samples to run: {} of {all}. To resume this run, add --artifact-dir {dir}", due.len());

    let queue = Queue { due, at_once: options.concurrency.into(), ledger: &ledger, model: &settings.model };
    if options.dry_run {
        queue.work(&mut history, async |scenario, _| soundness::row(&ci, scenario).await).await?;
    } else if !queue.due.is_empty() {
        let forge =
            FakeForge::start_at(options.forge, options.forge_port, options.webhook_secret.as_deref()).await?;
        let scripted = match options.mock_model {
            Some(script) => Some(Scripted::start(script, options, &forge).await?),
            None => None,
        };
        // An App's key is new with each fake, so a server that outlives one needs the token.
        let outlives = database.is_some() && options.forge == Kind::GitHub;
        let mut needed = if outlives { forge.token_env() } else { forge.env() };
        needed.extend(scripted.iter().flat_map(Scripted::settings).chain(ci.worker_settings.clone()));
        let deployment = match options.server_url.as_ref().zip(database) {
            Some((url, database)) => Deployment::join(url, database, &forge, &needed, &ledger.dir).await?,
            None => {
                let system =
                    SYSTEM.iter().filter_map(|name| Some((name.to_string(), env.system(name)?.into())));
                Deployment::start(pitcrew, options, system.chain(passed_on).chain(needed).collect()).await?
            }
        };
        let spent = Cell::new(history.0.iter().filter_map(|row| row.cost_usd).sum());
        let bench = Bench { options, ci: &ci, ledger: &ledger, forge, scripted, deployment, spent };
        queue.work(&mut history, async |scenario, number| bench.sample(scenario, number).await).await?;
        ledger.keep_log(&bench.deployment.log())?;
        if let Some(errors) =
            bench.scripted.map(|model| model.server.faults_served()).filter(|errors| *errors > 0)
        {
            eprintln!("Requests that the scripted provider failed: {errors}.");
        }
    }

    let results = Results::new(&settings, &history);
    results.write(&ledger.dir)?;
    std::fs::write(ledger.dir.join("summary.html"), page::render(&results))?;
    println!(
        "{}",
        if json { serde_json::to_string_pretty(&results)? } else { format!("\n{}", results.brief()) }
    );
    eprintln!("The summary is {}", ledger.dir.join("summary.html").display());
    Ok((results.broken_by.is_empty() && results.poorly_briefed.is_empty()) || !(check || options.dry_run))
}

fn settings(
    pitcrew: &Path,
    options: &Options,
    fixtures: &Fixtures,
    model: &ModelConfig,
    passed_on: &BTreeMap<String, String>,
) -> Result<Settings> {
    let binary =
        fs::read(pitcrew).with_context(|| format!("cannot read {}. Run `make build`", pitcrew.display()))?;
    let (mut environment, is_own) = (passed_on.clone(), options.server_url.is_none());
    environment.retain(|name, _| is_own && RECORDED.iter().any(|ending| name.ends_with(ending)));
    Ok(Settings {
        model: model::label(options, model)?,
        scripted: options.mock_model,
        dry_run: options.dry_run,
        forge: options.forge.name().into(),
        mode: options.mode.clone(),
        samples: options.samples,
        scenarios: fixtures.scenarios.iter().map(|scenario| scenario.id.clone()).collect(),
        fixtures: fixtures.digest.clone(),
        pitcrew: if is_own { hex::encode(&Sha256::digest(binary)[..8]) } else { "unknown".into() },
        environment,
    })
}

/// The samples that are left.
struct Queue<'a> {
    due: Vec<(&'a Scenario, u16)>,
    at_once: usize,
    ledger: &'a Ledger,
    model: &'a str,
}

impl Queue<'_> {
    async fn work(&self, history: &mut History, run: impl AsyncFn(&Scenario, u16) -> Row) -> Result<()> {
        let style = ProgressStyle::with_template("{bar:40} {pos}/{len}  {elapsed}, about {eta} left")?;
        let bar = ProgressBar::new(self.due.len() as u64).with_style(style);
        bar.enable_steady_tick(Duration::from_secs(1));
        let mut rows = stream::iter(&self.due)
            .map(|(scenario, number)| run(scenario, *number))
            .buffer_unordered(self.at_once);
        while let Some(row) = rows.next().await {
            let row = Row { model: self.model.into(), ..row };
            self.ledger.append(&row).context("cannot write results.jsonl")?;
            let reason = if row.outcome.is_final() { String::new() } else { format!(": {}", row.reason) };
            bar.suspend(|| eprintln!("{:18}  {}{reason}", row.outcome.words(), row.name()));
            bar.inc(1);
            history.0.push(row);
        }
        bar.finish_and_clear();
        Ok(())
    }
}
