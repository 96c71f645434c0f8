//! `pitcrew repos`: the repositories that Pitcrew can see, and checking them before their first failure.

use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, ensure};
use clap::{Args, Subcommand};
use pitcrew_forge::{Provider, locate, markdown::one_line};
use pitcrew_policy::RepoGlobs;
use pitcrew_queue::{Db, NewJob, enqueue};
use pitcrew_repair::SurveyJob;
use pitcrew_store::{
    repositories::{self, CiJob, Repository},
    steps,
};

use super::{
    inspect::time,
    print, print_json, table,
    watch::{stand_in, watch},
};
use crate::{
    config::{Config, Env},
    database,
    registry::{CHECK, SURVEY},
};

#[derive(Args)]
pub struct Options {
    #[command(subcommand)]
    command: Option<Command>,
    /// Ask the forges first, and not only at the next survey
    #[arg(long)]
    refresh: bool,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Replay each one's default branch, and say what stands in the way; exits with 1 unless all are ready
    Check {
        /// Names or globs, such as acme/shop, 'acme/*' or 'gitlab:group/**'
        #[arg(required = true)]
        repos: Vec<String>,
    },
}

pub async fn run(env: &Env, Options { command, refresh, json }: Options) -> Result<ExitCode> {
    let config = Config::read(env);
    env.check()?;
    let db = database::open(env).await?;
    let is_unknown = repositories::named(&db, &repositories::names(&db).await?)
        .await?
        .iter()
        .all(|it| it.surveyed_at.is_none());
    if refresh || command.is_some() || is_unknown {
        ensure!(
            config.forges.has_credentials(),
            "no forge credentials are set. Set {}",
            Provider::any_credential_settings()
        );
    }
    // A glob must also find the repositories that are newer than the last survey.
    let has_glob = matches!(&command, Some(Command::Check { repos }) if repos.iter().any(|it| is_glob(it)));
    let is_whole = !(refresh || is_unknown || has_glob) || survey(env, &config, &db).await?;
    let names = match &command {
        Some(Command::Check { repos }) => check(env, &config, &db, repos).await?,
        None => repositories::names(&db).await?,
    };
    let found = repositories::named(&db, &names).await?;
    match (json, &command) {
        (true, _) => print_json(&found)?,
        (false, Some(_)) => print(found.iter().map(findings).collect::<Vec<_>>().join("\n"))?,
        (false, None) if found.is_empty() => print(
            "Pitcrew sees no repository. Install its App on some, or give its token access. `pitcrew doctor` checks both.",
        )?,
        (false, None) => print(overview(&found))?,
    }
    let is_ready = |it: &Repository| it.check_state.as_deref() == Some("ready");
    let is_well = match command {
        Some(_) => found.iter().all(is_ready) && (is_whole || !(has_glob || refresh)),
        None => is_whole,
    };
    Ok(if is_well { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn is_glob(name: &str) -> bool {
    name.contains(['*', '?'])
}

/// Has the list refreshed, and returns whether every forge answered.
async fn survey(env: &Env, config: &Config, db: &Db) -> Result<bool> {
    let worker = stand_in(env, config, db, SURVEY).await?;
    let job = enqueue(db, &NewJob::of(&SurveyJob {})).await?.context("the survey was not queued")?;
    watch(db, worker, &[job]).await?;
    let mut is_whole = true;
    for step in steps::of_job(db, job).await? {
        if let Some(forge) = step.name.strip_prefix(SurveyJob::REFUSAL) {
            let cause: String = serde_json::from_str(&step.result.unwrap_or_default())?;
            eprintln!("The list of repositories on {forge} was not refreshed: {}", plain(&cause));
            is_whole = false;
        }
    }
    Ok(is_whole)
}

/// Checks the repositories that are named, and returns their full names.
async fn check(env: &Env, config: &Config, db: &Db, wanted: &[String]) -> Result<Vec<String>> {
    let (known, forges, mut names) = (repositories::names(db).await?, config.forges.clients()?, Vec::new());
    for glob in wanted {
        let globs: RepoGlobs =
            glob.parse().map_err(|expected| anyhow!("{glob:.200?} should be {expected}"))?;
        let before = names.len();
        names.extend(
            known
                .iter()
                .filter(|name| name.split_once(':').is_some_and(|(forge, repo)| globs.matches(forge, repo)))
                .cloned(),
        );
        if names.len() == before {
            ensure!(!is_glob(glob), "no repository matches {glob}. `pitcrew repos` lists them");
            let (_, new) = locate(&forges, glob).map_err(|fault| anyhow!(fault))?;
            names.push(format!("{}:{}", new.provider, new.repo));
        }
    }
    names.sort();
    names.dedup();
    let (worker, mut jobs) = (stand_in(env, config, db, CHECK).await?, Vec::new());
    for (provider, repo) in names.iter().filter_map(|name| name.split_once(':')) {
        jobs.push(repositories::check(db, provider, repo).await?);
    }
    watch(db, worker, &jobs).await?;
    Ok(names)
}

fn plain(text: &str) -> String {
    pitcrew_logs::clean(text.as_bytes()).to_string()
}

fn overview(all: &[Repository]) -> String {
    let mut rows = vec![
        ["REPOSITORY", "POLICY", "MODE", "LAST WEBHOOK", "REPLAYABLE", "CHECK", "PROBLEM"].map(String::from),
    ];
    let or_dash = |text: Option<&String>| text.map_or("-".into(), |text| text.replace('_', " "));
    rows.extend(all.iter().map(|it| {
        [
            it.full_name(),
            it.policy_file.clone().unwrap_or_else(|| or_dash(it.policy_source.as_ref())),
            it.mode.clone().unwrap_or("-".into()),
            it.last_webhook_at.map_or("never".into(), time),
            it.replayable().map_or("-".into(), |(replayable, all)| format!("{replayable} of {all}")),
            or_dash(it.check_state.as_ref()),
            one_line(&plain(&first_problem(it).unwrap_or_default())),
        ]
    }));
    table(&rows)
}

fn first_problem(repository: &Repository) -> Option<String> {
    let of_job = |job: &CiJob| Some(format!("{}: {}", job.name, job.reason.as_ref()?.lines().next()?));
    let of_jobs = || repository.checked_jobs.iter().chain(&repository.jobs).flatten().find_map(of_job);
    repository.problem.clone().or_else(|| repository.check_error.clone()).or_else(of_jobs)
}

fn findings(repository: &Repository) -> String {
    let state = repository.check_state.as_deref().unwrap_or("not checked").replace('_', " ");
    let mut lines = vec![format!("{}: {state}", repository.full_name())];
    lines.extend(
        repository.problem.iter().chain(&repository.check_error).map(|problem| format!("  {problem}")),
    );
    match repository.checked_jobs.as_deref().filter(|_| repository.check_error.is_none()) {
        Some([]) if repository.problem.is_none() => lines
            .push(format!("  {}", super::local::NO_JOBS.replace("Name the project's root, or give", "Give"))),
        jobs => lines.extend(jobs.into_iter().flatten().map(|job| {
            let reason = job
                .reason
                .as_ref()
                .map(|reason| format!(": {}", reason.trim_end().replace('\n', "\n      ")));
            format!(
                "  {}, {}{}",
                format!("{} {}", job.workflow, job.name).trim(),
                job.state.replace('_', " "),
                reason.unwrap_or_default()
            )
        })),
    }
    plain(&lines.join("\n"))
}
