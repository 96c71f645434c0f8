//! `pitcrew fix`: a repair of a local folder. The patch goes to standard output, and all else to standard error.

use std::{
    io::{self, IsTerminal},
    path::PathBuf,
    process::ExitCode,
    time::Instant,
};

use anyhow::{Result, bail, ensure};
use clap::Args;
use pitcrew_ci::Job;
use pitcrew_fix::FixServices;
use pitcrew_repair::local::{FixOutcome, FixRequest, Fixed, LocalCheckout};

use super::{
    local::{LocalProject, PolicySource, legs_left_out, pick_jobs},
    print_bytes, print_json, table,
};
use crate::config::Env;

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
    /// The CI job to replay: an id, which picks one Linux leg, or a leg's name [default: every job]
    #[arg(long)]
    job: Option<String>,
    /// With no policy, replay the project's CI without asking
    #[arg(long, short)]
    yes: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(env: &Env, options: Options) -> Result<ExitCode> {
    let source = options.policy.as_deref().map_or(PolicySource::Project, PolicySource::File);
    let mut project = LocalProject::find(env, &options.dir, source)?;
    if options.job.is_some() {
        project.prefer_replay();
    }
    let (models, services, started) =
        (project.config.model.models()?, project.services().await?, Instant::now());
    let progress = |step: &str| eprintln!("{:6.1}s  {step}", started.elapsed().as_secs_f64());
    let instruction = options.instruction.as_deref().filter(|words| !words.trim().is_empty());
    let work = async {
        let checkout = project.check_out(models.as_ref(), instruction, &progress).await?;
        let (jobs, left_out) = match project.policy.verification_commands.is_empty() {
            true => jobs_to_replay(&checkout, options.job.as_deref(), &services).await?,
            false => (Vec::new(), None),
        };
        if !project.has_policy_file && !options.yes && options.job.is_none() {
            ask_to_replay(&jobs)?;
        }
        let request = FixRequest { services: &services, jobs: &jobs, apply: options.apply };
        anyhow::Ok((checkout.fix(&request).await, left_out))
    };
    let ((finding, usd), left_out) = tokio::select! {
        finding = work => finding?,
        _ = tokio::signal::ctrl_c() => return Ok(ExitCode::from(130)),
    };

    if options.json {
        let mut json = serde_json::to_value(&finding)?;
        json["cost_usd"] = usd.into();
        json["proven"] = matches!(&finding, FixOutcome::Fixed(fixed) if fixed.proven).into();
        match &finding {
            FixOutcome::Fixed(fixed) => {
                json["applied"] = matches!(fixed.applied, Some(Ok(()))).into();
            }
            FixOutcome::Unfixed { draft: Some(draft), .. } => {
                json["draft"] = String::from_utf8_lossy(&draft.diff).into()
            }
            _ => {}
        }
        print_json(&json)?;
    }
    match finding {
        FixOutcome::Green => match left_out {
            Some(sentence) => eprintln!("\nThe checks that ran pass. {sentence}"),
            None => eprintln!("\nThe checks pass, so there is nothing to fix."),
        },
        FixOutcome::Unfixed { reason, draft } => {
            if let Some(draft) = draft.filter(|_| !options.json) {
                eprintln!(
                    "\nThe last patch, which was not accepted:\n\n{}",
                    services.redactor.redact(draft.diff)
                );
            }
            bail!("no fix: {reason}")
        }
        FixOutcome::Fixed(fixed) => show(&fixed, options.json)?,
    }
    Ok(ExitCode::SUCCESS)
}

/// Returns the jobs, and a sentence about their other legs.
async fn jobs_to_replay(
    checkout: &LocalCheckout<'_>,
    wanted: Option<&str>,
    services: &FixServices,
) -> Result<(Vec<Job>, Option<String>)> {
    let listing = checkout.jobs().await?;
    let mut jobs = pick_jobs(&listing, wanted, services).await?;
    let problems = jobs.iter().filter_map(|job| job.plan.as_ref().err()).chain(&listing.problems);
    let problems: String = problems.map(|problem| format!("\n{problem}")).collect();
    jobs.retain(|job| job.plan.is_ok());
    ensure!(
        !jobs.is_empty(),
        "no job can be replayed:{problems}\nMend that, or give the policy verificationCommands."
    );
    let left_out = legs_left_out(&listing, &jobs);
    Ok((jobs, left_out))
}

/// A project's whole CI may take long, so a person at a terminal is asked first.
fn ask_to_replay(jobs: &[Job]) -> Result<()> {
    let names: Vec<_> = jobs.iter().map(|job| pitcrew_logs::clean(job.name.as_bytes())).collect();
    eprintln!("There is no policy, so these jobs of the project's CI are the checks: {}.", names.join(", "));
    if io::stdin().is_terminal() {
        eprint!("Replay them? [Y/n] ");
        let mut answer = String::new();
        io::stdin().read_line(&mut answer)?;
        let agrees = answer.ends_with('\n') && ["", "y", "yes"].contains(&&*answer.trim().to_lowercase());
        ensure!(agrees, "nothing was run. Name one job with --job");
    }
    Ok(())
}

fn show(fixed: &Fixed, json: bool) -> Result<()> {
    eprintln!();
    fixed
        .weakenings
        .iter()
        .for_each(|weakening| eprintln!("warning: this patch weakens the checks: {weakening}"));
    fixed.warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
    fixed.cause.iter().chain([&fixed.summary]).for_each(|words| eprintln!("{words}\n"));
    let rows = [&[["COMMAND", "BEFORE", "AFTER"].map(String::from)], &fixed.proof[..]].concat();
    let proven = if fixed.proven { "The patch is proven. " } else { "" };
    eprintln!("{}\n\n{proven}{}\n", table(&rows), fixed.cost);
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
