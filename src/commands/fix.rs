//! `pitcrew fix`: a repair of a local folder. The patch goes to standard output, and all else to standard error.

use std::{
    fs,
    io::{self, IsTerminal},
    path::{Path, PathBuf},
    process::ExitCode,
    time::Instant,
};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use pitcrew_forge::policy::{self, Policy};
use pitcrew_workers::local::{Finding, Fixed, LocalFix};

use super::{policy::read_policy, print_bytes, print_json, table};
use crate::{
    config::{ENV_FILES, Env, WorkConfig, max_policy_bytes, policy_files},
    crew,
};

#[derive(Args)]
pub struct Options {
    /// The project's root
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// Write the fix to the files there
    #[arg(long)]
    apply: bool,
    /// What to tell the model
    #[arg(long, short)]
    instruction: Option<String>,
    /// A policy file to use in place of the project's own
    #[arg(long)]
    policy: Option<PathBuf>,
    /// With no policy, use the one that `pitcrew init` would write without asking
    #[arg(long, short)]
    yes: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(env: &Env, options: Options) -> Result<ExitCode> {
    let dir = options.dir.canonicalize().ok().filter(|dir| dir.is_dir());
    let dir =
        dir.with_context(|| format!("{} is not a folder. Name the project's root", options.dir.display()))?;
    let (config, names, max_bytes) = (WorkConfig::read(env), policy_files(env), max_policy_bytes(env));
    env.check()?;
    let found =
        options.policy.clone().or_else(|| names.iter().map(|name| dir.join(name)).find(|file| file.exists()));
    let mut policy = match found {
        Some(file) => read_policy(&file, max_bytes)??,
        None => offer_draft(&dir, options.yes, max_bytes)?,
    };
    names.iter().for_each(|name| policy.protect(name));

    let (folder, models) = (crew::work_folder(&config)?, config.model.models()?);
    let (kit, started) = (crew::toolkit(env, &config, &folder).await?, Instant::now());
    let has_secret = |file: &PathBuf| fs::read(file).is_ok_and(|bytes| *kit.redactor.mask(&bytes) != bytes);
    let env_files = ENV_FILES.iter().map(PathBuf::from).filter(has_secret);
    let private: Vec<_> = env_files
        .chain(env.secret_files())
        .chain([config.data_dir.clone()])
        .filter_map(|path| path.canonicalize().ok())
        .collect();
    let fix = LocalFix {
        dir: &dir,
        private: &private,
        policy: &policy,
        kit: &kit,
        models: models.as_ref(),
        folder: &folder,
        instruction: options.instruction.as_deref().filter(|words| !words.trim().is_empty()),
        apply: options.apply,
        progress: &|step| eprintln!("{:6.1}s  {step}", started.elapsed().as_secs_f64()),
    };
    let finding = tokio::select! {
        finding = fix.run() => finding,
        _ = tokio::signal::ctrl_c() => return Ok(ExitCode::from(130)),
    };

    if options.json {
        let mut json = serde_json::to_value(&finding)?;
        if let Finding::Fixed(fixed) = &finding {
            json["patch"] = String::from_utf8_lossy(&fixed.patch.diff).into();
            json["applied"] = matches!(fixed.applied, Some(Ok(()))).into();
        }
        print_json(&json)?;
    }
    match finding {
        Finding::Green => eprintln!("\nThe checks pass, so there is nothing to fix."),
        Finding::Unfixed { reason } => bail!("no fix: {reason}"),
        Finding::Fixed(fixed) => show(&fixed, options.json)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn offer_draft(dir: &Path, yes: bool, max_bytes: usize) -> Result<Policy> {
    eprintln!(
        "{} has no policy. This is what `pitcrew init` would write:\n\n{}",
        dir.display(),
        policy::SHORTEST
    );
    if !yes && io::stdin().is_terminal() {
        eprint!("Use it for this run? [Y/n] ");
        let mut answer = String::new();
        io::stdin().read_line(&mut answer)?;
        let agrees = answer.ends_with('\n') && ["", "y", "yes"].contains(&&*answer.trim().to_lowercase());
        ensure!(agrees, "nothing was run. Write a policy with `pitcrew init`, and edit it");
    } else {
        eprintln!("It is used for this run, and not saved.\n");
    }
    Ok(Policy::parse(policy::FILE_NAMES[0], policy::SHORTEST.as_bytes(), max_bytes)?.policy)
}

fn show(fixed: &Fixed, json: bool) -> Result<()> {
    eprintln!();
    fixed
        .weakenings
        .iter()
        .for_each(|weakening| eprintln!("warning: this patch weakens the checks: {weakening}"));
    if !fixed.proven {
        eprintln!("warning: this patch is unproven, since no check exits with an error without it");
    }
    fixed.cause.iter().chain([&fixed.summary]).for_each(|words| eprintln!("{words}\n"));
    let rows = [&[["COMMAND", "BEFORE", "AFTER"].map(String::from)], &fixed.proof[..]].concat();
    eprintln!("{}\n\n{}\n", table(&rows), fixed.cost);
    if !json {
        print_bytes(&fixed.patch.diff)?;
    }
    match &fixed.applied {
        None => {
            eprintln!("\nNo file was changed. `git apply` takes this patch, and --apply writes it at once.")
        }
        Some(Ok(())) => eprintln!("\nThe patch is applied."),
        Some(Err(cause)) => bail!("the patch was not applied, and no file was changed: {cause}"),
    }
    Ok(())
}
