//! Replay on real repositories: how many green heads pass, how many red commits show their failure, and what
//! the tools' own fixers cure.

mod checkout;
mod faults;
mod flaky;
mod repair;
mod webhook;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use futures_util::{StreamExt, stream};

use self::{
    checkout::{Checkout, OUT_OF_REACH, Outcome, Replayer, TRUE_FIX},
    faults::Fault,
    webhook::Deployment,
};
use crate::figures::{Report, Target, median};

#[derive(Args)]
pub struct Options {
    /// A folder of git checkouts. One with a branch `true-fix` is red at its HEAD; the others are green.
    /// `git config pitcrew.job` names a checkout's job, which is otherwise guessed
    dir: PathBuf,
    /// The measures to take [default: all]
    #[arg(long, value_delimiter = ',')]
    only: Vec<Measure>,
    /// Have the configured model repair the red checkouts, in place of the measures. Its turns are billed
    #[arg(long, conflicts_with = "only")]
    repair: bool,
    /// Checkouts replayed at once. Fixers are always timed alone
    #[arg(long, default_value_t = 1)]
    concurrency: usize,
    /// Where toolchains and downloads are kept from run to run [default: a temporary folder]
    #[arg(long)]
    data_dir: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Measure {
    Green,
    Red,
    Fixers,
    Flaky,
}

pub async fn run(pitcrew: &Path, options: &Options) -> Result<Report> {
    let scratch = tempfile::Builder::new().prefix("pitcrew-real-").tempdir()?;
    let data_dir =
        std::path::absolute(options.data_dir.clone().unwrap_or_else(|| scratch.path().join("data")))?;
    let replayer = Replayer { pitcrew, data_dir: &data_dir, scratch: scratch.path() };
    let checkouts = Checkout::find_all(&options.dir)
        .await
        .with_context(|| format!("cannot read {}", options.dir.display()))?;
    ensure!(!checkouts.is_empty(), "{} holds no git checkout", options.dir.display());
    let (red, green): (Vec<_>, Vec<_>) = checkouts.iter().partition(|checkout| checkout.is_red);
    if options.repair {
        return repair::measure(&replayer, &red, options.concurrency).await;
    }
    let wants = |measure| options.only.is_empty() || options.only.contains(&measure);

    let (mut report, mut false_proofs) = (Report::default(), Vec::new());
    if wants(Measure::Green) && !green.is_empty() {
        let results = each(&green, options.concurrency, async |checkout| {
            let copy = replayer.copy(checkout).await?;
            let job = replayer.main_job(checkout, &copy).await?;
            let run = replayer.run(&copy, &job).await?;
            let outcome = run.expect("passed");
            if outcome.is_ok() && !run.reason.is_empty() {
                eprintln!("{}: note: {}", checkout.name, run.reason);
            }
            // Only a job that fails here can lead to a patch.
            let is_proven = run.state == "failed" && replayer.proves_a_fix(&copy, &job).await?;
            Ok(outcome.map_err(|reason| if is_proven { format!("{FALSE_PROOF} {reason}") } else { reason }))
        });
        let results = results.await;
        let is_false =
            |outcome: &Outcome| outcome.as_ref().is_err_and(|reason| reason.starts_with(FALSE_PROOF));
        false_proofs
            .extend(results.iter().filter(|(_, outcome)| is_false(outcome)).map(|(name, _)| name.clone()));
        add_share(&mut report, "green heads whose main job passes", &results, 85.0);
    }
    if wants(Measure::Red) && !red.is_empty() {
        let results = each(&red, options.concurrency, async |checkout| {
            let copy = replayer.copy(checkout).await?;
            let job = replayer.main_job(checkout, &copy).await?;
            if let Err(reason) = replayer.run(&copy, &job).await?.expect("failed") {
                return Ok(Err(format!("the red commit: {reason}")));
            }
            copy.reset(TRUE_FIX).await?;
            let fixed = replayer.run(&copy, &job).await?;
            Ok(fixed.expect("passed").map_err(|reason| format!("the true fix: {reason}")))
        });
        add_share(&mut report, "red commits that are red, and green with the true fix", &results.await, 70.0);
    }
    if wants(Measure::Fixers) && !green.is_empty() {
        measure_fixers(&replayer, &green, &mut report, &mut false_proofs).await?;
    }
    if wants(Measure::Green) || wants(Measure::Fixers) {
        report.add(
            "patches proven for another failure or a green commit",
            false_proofs.len() as f64,
            "",
            Some(Target::AtMost(0.0)),
        );
        false_proofs.iter().for_each(|name| report.note(format!("False proof: {name}")));
    }
    if wants(Measure::Flaky) {
        flaky::measure(pitcrew, &mut report).await?;
    }
    Ok(report)
}

const FALSE_PROOF: &str = "a patch was called proven, since";

/// A checkout that cannot be measured at all counts as a miss.
async fn each(
    checkouts: &[&Checkout],
    concurrency: usize,
    measure: impl AsyncFn(&Checkout) -> Result<Outcome>,
) -> Vec<(String, Outcome)> {
    let one = async |checkout: &&Checkout| {
        let outcome = measure(checkout).await.unwrap_or_else(|error| Err(format!("{error:#}")));
        tell(&checkout.name, &outcome);
        (checkout.name.clone(), outcome)
    };
    stream::iter(checkouts).map(&one).buffer_unordered(concurrency.max(1)).collect().await
}

fn tell(name: &str, outcome: &Outcome) {
    eprintln!("{name}: {}", outcome.as_ref().err().map_or("ok", String::as_str));
}

fn add_share(report: &mut Report, name: &str, results: &[(String, Outcome)], target: f64) {
    let met = results.iter().filter(|(_, outcome)| outcome.is_ok()).count();
    let share = 100.0 * met as f64 / results.len() as f64;
    report.add(format!("{name} ({met} of {})", results.len()), share, "%", Some(Target::AtLeast(target)));
    let reasons = results.iter().filter_map(|(_, outcome)| outcome.as_ref().err());
    let unreached = reasons.filter(|reason| reason.contains(&format!("{OUT_OF_REACH}: "))).count();
    if unreached > 0 {
        report.note(format!(
            "Of the {} misses among {name}, {unreached} were {OUT_OF_REACH}.",
            results.len() - met
        ));
    }
    for (checkout, outcome) in results {
        if let Err(reason) = outcome {
            report.note(format!("Missed: {checkout}: {reason}"));
        }
    }
}

/// Puts each kind of fault into each green checkout, and has a webhook repair those that its CI notices.
async fn measure_fixers(
    replayer: &Replayer<'_>,
    green: &[&Checkout],
    report: &mut Report,
    false_proofs: &mut Vec<String>,
) -> Result<()> {
    let deployment = Deployment::start(replayer).await?;
    let (mut results, mut ratios, mut uncounted) = (Vec::new(), Vec::new(), Vec::new());
    for checkout in green {
        let sound = replayer.copy(checkout).await?;
        let mut repo = None;
        for fault in Fault::all_for(&sound).await? {
            let name = format!("{} ({})", checkout.name, fault.kind);
            let failure = match fault.find_failure(replayer, checkout, &sound).await? {
                Ok(failure) => failure,
                Err(reason) => {
                    eprintln!("{name}: not counted: {reason}");
                    uncounted.push(format!("Not counted: {name}: {reason}"));
                    continue;
                }
            };
            let bare = replayer.run(&sound, &failure.name).await?;
            if let Err(reason) = bare.expect("passed") {
                let outcome = Err(format!("the job is not green without the fault: {reason}"));
                tell(&name, &outcome);
                results.push((name, outcome));
                continue;
            }
            let repo = match &mut repo {
                Some(repo) => repo,
                // The first repair also fills the default branch's cache.
                empty => {
                    let repo = empty.insert(deployment.import(&sound).await?);
                    if deployment.proves_with_another_log(repo, &fault, &failure).await? {
                        false_proofs.push(name.clone());
                    }
                    repo
                }
            };
            let (outcome, seconds) = deployment.repair(repo, &fault, &failure).await?;
            ratios.extend(outcome.is_ok().then(|| seconds / bare.seconds));
            tell(&format!("{name}, {seconds:.1} s against {:.1} s", bare.seconds), &outcome);
            results.push((name, outcome));
        }
    }
    if !results.is_empty() {
        add_share(report, "planted faults with a proven fix and no model", &results, 90.0);
        report.add(
            "a fixer's repair against one run of the job, median",
            median(&ratios),
            "times",
            Some(Target::AtMost(3.0)),
        );
        report.add("the same, worst", ratios.iter().copied().fold(f64::NAN, f64::max), "times", None);
        report.note("A planted fault's CI log is that of a replay, served by the fake forge.");
    }
    uncounted.into_iter().for_each(|note| report.note(note));
    Ok(())
}
