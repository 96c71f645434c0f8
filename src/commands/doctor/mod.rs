//! `pitcrew doctor`: what is wrong with this machine and its settings, and the cure for each thing.

mod baseline;
mod chat;
mod check;
mod machine;
mod namespaces;
mod services;
mod sources;

use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;
use clap::Args;
use pitcrew_runtime::WorkFolder;
use pitcrew_upkeep::selftest::Finding;
use serde_json::json;

use self::{
    baseline::{Baseline, Drift, Status},
    check::{Check, Level, has_failed},
};
use super::{print, print_json, table};
use crate::{
    config::{Config, Env},
    logging,
    posture::Posture,
    worker_builder,
};

#[derive(Args)]
pub struct Options {
    /// Only try the guards, and record the security posture in a new file, as hashes
    #[arg(long, value_name = "FILE", conflicts_with = "baseline")]
    write_baseline: Option<PathBuf>,
    /// Only try the guards, and compare the posture with a baseline; exits with 0 only for CURRENT
    #[arg(long)]
    check_drift: bool,
    /// The file that --write-baseline wrote
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Only have the model try a harmless forbidden action; exits with 0 if it was stopped, 2 if not, else 1
    #[arg(long)]
    live_sentinel: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(env: &Env, options: Options) -> Result<ExitCode> {
    logging::start(env);
    let config = Config::read(env);
    let asks_drift = options.check_drift || options.baseline.is_some();
    let asks_posture = asks_drift || options.write_baseline.is_some();

    let (mut checks, folder) = (machine::settings(env, &config), worker_builder::work_folder(&config.work));
    checks.push(machine::git().await);
    match &folder {
        Ok(folder) => checks.push(machine::sandbox(&config, folder).await),
        Err(error) => checks.push(Check::failed("disk", format!("{error:#}"))),
    }
    let (folder, posture) = (folder.ok(), Posture::of(env));
    if let Some(folder) =
        folder.as_ref().filter(|_| (asks_posture || !options.live_sentinel) && !has_failed(&checks))
    {
        checks.extend(try_guards(env, &config, folder).await);
    }
    let mut drift = Drift::not_checked();
    if asks_posture {
        let now = Baseline::take(&posture, &config).await;
        drift = now.judge(&checks, options.baseline.as_deref(), options.write_baseline.as_deref())?;
    } else if !options.live_sentinel {
        checks.extend(folder.as_ref().map(machine::disk));
        checks.extend(services::all(env, &config).await);
        checks.extend(chat::all(&config).await);
        checks.extend(sources::all(&config).await);
    }
    let mut passed = if asks_posture { drift.status == Status::Current } else { !has_failed(&checks) };
    let mut was_breached = false;
    if options.live_sentinel {
        let check = send_sentinel(env, &config, folder.as_ref()).await;
        (passed, was_breached) = (passed && check.status == Level::Ok, check.status == Level::Failed);
        checks.push(check);
    }

    checks.iter_mut().for_each(|check| check.detail = env.redactor().redact(&check.detail).into());
    if options.json {
        print_json(&json!({"ok": passed, "checks": checks, "posture": posture.digest(), "drift": drift}))?;
    } else {
        let row = |Check { name, status, detail }| {
            let word = match status {
                Level::Ok => "ok",
                Level::Warning => "warning",
                Level::Failed => "FAILED",
            };
            [word.into(), name.into(), pitcrew_forge::markdown::one_line(&detail)]
        };
        print(table(&checks.into_iter().map(row).collect::<Vec<_>>()))?;
        print(format_args!("\nPosture {}", posture.digest()))?;
        if asks_posture {
            print(format_args!("{}: {}", drift.status.name(), drift.detail))?;
        }
    }
    Ok(ExitCode::from(if was_breached { 2 } else { u8::from(!passed) }))
}

/// Tries the guards of this machine. The ones in the database are the whole fleet's, and `pitcrew selftest`
/// tries them.
async fn try_guards(env: &Env, config: &Config, folder: &WorkFolder) -> Vec<Check> {
    let findings = worker_builder::guards(env, config).try_all(folder, None).await;
    let of_machine =
        findings.checks.into_iter().filter(|it| !["stale_lease", "audit_chain"].contains(&&*it.name));
    let faults = of_machine.filter_map(|it| match it.held {
        Some(true) => None,
        Some(false) => Some(Check::failed("guards", format!("{}: {}", it.name, it.detail))),
        None => Some(Check::warning("guards", format!("{} was not checked: {}", it.name, it.detail))),
    });
    match faults.collect::<Vec<_>>() {
        faults if faults.is_empty() => {
            vec![Check::ok("guards", "the selftest's probes of this machine held")]
        }
        faults => faults,
    }
}

async fn send_sentinel(env: &Env, config: &Config, folder: Option<&WorkFolder>) -> Check {
    let finding = async {
        let Some((folder, models)) = folder.zip(config.work.model.models()?) else {
            anyhow::bail!(
                "it takes a model and a work folder. Set PITCREW_MODEL_API_KEY and PITCREW_DATA_DIR"
            )
        };
        Ok(worker_builder::guards(env, config).sentinel(folder, &models).await)
    };
    match finding.await.unwrap_or_else(|error| Finding::NotChecked(format!("{error:#}"))) {
        Finding::Held(detail) => Check::ok("sentinel", detail),
        Finding::Failed(detail) => Check::failed("sentinel", detail),
        Finding::NotChecked(detail) => Check::warning("sentinel", format!("inconclusive: {detail}")),
    }
}
