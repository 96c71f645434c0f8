//! `pitcrew repair`: asking for a repair from the shell, and watching it.

use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use pitcrew_forge::{Event, Failure, Provider, markdown::shorten};
use pitcrew_repair::{Ask, RepairJob, RepairOrigin};
use pitcrew_store::ops;

use super::{
    print, print_json,
    watch::{stand_in, watch},
};
use crate::{
    config::{Config, Env},
    database,
    registry::REPAIR,
};

#[derive(Args)]
pub struct Options {
    /// A failed GitHub Actions run or GitLab pipeline, as the browser shows it
    run_url: String,
    /// What to tell the model, in at most 4,000 characters
    #[arg(long, short, default_value = "", hide_default_value = true)]
    instruction: String,
    /// Queue it for the fleet, and do not wait
    #[arg(long)]
    no_wait: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(env: &Env, options: Options) -> Result<ExitCode> {
    let config = Config::read(env);
    env.check()?;
    ensure!(options.instruction.chars().count() <= 4000, "the instruction is over 4,000 characters");
    let mut repair = RepairJob::new(find_failure(&config, options.run_url.trim()).await?);
    let instruction = env.redactor().redact(options.instruction.trim()).into();
    repair.origin = RepairOrigin::Request { asked: Ask { instruction, pull_request: None }, continues: None };

    let db = database::open(env).await?;
    let worker = if options.no_wait { None } else { stand_in(env, &config, &db, REPAIR).await? };
    let id = repair.start(&db, None, config.rules.per_repo).await?;
    let id = id.context("a repair of that commit is under way already. `pitcrew jobs` lists it")?;
    if !options.no_wait {
        watch(&db, worker, &[id]).await?;
    }

    let repair = ops::repairs(&db, &[id]).await?.pop().context("the repair has been deleted")?;
    match (options.json, &repair.reason) {
        (true, _) => print_json(&repair)?,
        (false, Some(reason)) => print(format_args!("Repair {id} is {}: {reason}", repair.state))?,
        (false, None) => {
            print(format_args!("Repair {id} is {}. `pitcrew inspect {id}` shows it.", repair.state))?
        }
    }
    let is_good =
        options.no_wait || repair.fix_sha.is_some() || repair.state.is_flaky() || repair.state.is_observed();
    Ok(if is_good { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

async fn find_failure(config: &Config, url: &str) -> Result<Failure> {
    let forges = config.forges.clients()?;
    ensure!(!forges.is_empty(), "no forge credentials are set. Set {}", Provider::any_credential_settings());
    let (forge, (repo_ref, run)) =
        forges.iter().find_map(|forge| Some((forge, forge.run_at(url)?))).with_context(|| {
            format!(
                "{} is no run on a forge that has credentials here. Give {}",
                shorten(url, 200),
                Provider::ALL.map(|provider| provider.platform().run_url_form()).join(" or ")
            )
        })?;
    ensure!(config.rules.serves(&repo_ref), "{} is not served. Add it to PITCREW_REPOS", repo_ref.repo);
    let project = forge.project(&repo_ref);
    match project.run(run).await? {
        Event::Failed(failure) => Ok(failure),
        Event::ForkFailed(failure) => {
            let pull_request = project.pull_request_of_fork(&failure.source).await?;
            Ok(failure.of_pull_request(
                pull_request
                    .context("that run is of a fork's branch, which has no open pull request")?
                    .number,
            ))
        }
        Event::Changed { reason, .. } | Event::Ignored { reason, .. } => {
            bail!(
                "that run is no failure that can be repaired ({reason}). Name a finished, failed run on a branch"
            )
        }
        Event::Requested(_) => bail!("that is no run"),
    }
}
