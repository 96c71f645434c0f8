//! `pitcrew-bench`: the demo and the benchmarks. All run the real `pitcrew`, found beside this binary,
//! over a throwaway Postgres, and stay on loopback.

mod alerts;
mod audit;
mod chaos;
mod clean_room;
mod demo;
mod figures;
mod fleet;
mod growth;
mod latency;
mod load;
mod logs;
mod pages;
mod queue;
mod real;
mod repairs;
mod scale;
mod slack;
mod takeover;

use std::{path::PathBuf, process::ExitCode};

use anyhow::{Context, Result};
use clap::{Parser, Subcommand};
use tokio::signal::unix::{SignalKind, signal};

/// Pitcrew's demo and benchmarks.
#[derive(Parser)]
#[command(name = "pitcrew-bench", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Exit with 1 if a target is missed
    #[arg(long, global = true)]
    check: bool,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Two repairs, one through a worker's death; an alert, from its report to its recovery; and the console
    Demo(demo::Options),
    /// Time from alert to report, and repairs during a storm of alerts
    Alerts(alerts::Options),
    /// Time and API calls from webhook to pull request on each forge, beside git alone, and an idle server's memory
    Latency(latency::Options),
    /// 200 repairs at once on 1, 2 and 4 workers, beside the time that they cannot beat
    Load(load::Options),
    /// 200 repositories under one default policy, a broken main under 50 pull requests, and a busy developer
    Fleet(fleet::Options),
    /// Time and memory for inputs of their usual size, of ten times that, and just past their limits
    Growth(growth::Options),
    /// A repair of 50,000 files, beside git's own clones
    Scale(scale::Options),
    /// Verifying a patch over 50,000 installed files, beside cp -a of them
    CleanRoom(clean_room::Options),
    /// How soon a killed or frozen worker's job runs again
    Takeover(takeover::Options),
    /// The queue beside graphile-worker, pg-boss and pgqueuer, and the receiver beside pgbench
    Queue(queue::Options),
    /// The console's pages, the API's lists and the documented queries, over 1,000,000 finished jobs
    Pages(pages::Options),
    /// Repairs, runs and remediations through faults of every kind, and then a check that nothing was lost or doubled
    Chaos(chaos::Options),
    /// How much of a failure's cause survives in 8 KiB of its log, and how fast a log is read
    Logs(logs::Options),
    /// How fast a million audit entries are verified, beside COPY piped to sha256sum
    Audit(audit::Options),
    /// How often a model's fix is right and what it costs, over really broken projects
    Repairs(Box<repairs::Options>),
    /// Replay on a folder of real checkouts: green heads, red commits, and faults for the tools' own fixers
    Real(real::Options),
    /// Two runs of `repairs`, side by side
    Compare(repairs::compare::Options),
}

#[tokio::main]
async fn main() -> Result<ExitCode> {
    let cli = Cli::parse();
    let pitcrew: PathBuf =
        std::env::current_exe().context("cannot find this binary's folder")?.with_file_name("pitcrew");
    let work = async {
        let report = match &cli.command {
            Command::Demo(options) => return demo::run(&pitcrew, options).await.map(|()| true),
            Command::Repairs(options) => return repairs::run(&pitcrew, options, cli.check, cli.json).await,
            Command::Compare(options) => return repairs::compare::run(options, cli.json).map(|()| true),
            Command::Latency(options) => latency::run(&pitcrew, options).await?,
            Command::Alerts(options) => alerts::run(&pitcrew, options).await?,
            Command::Load(options) => load::run(&pitcrew, options).await?,
            Command::Fleet(options) => fleet::run(&pitcrew, options).await?,
            Command::Growth(options) => growth::run(&pitcrew, options).await?,
            Command::Scale(options) => scale::run(&pitcrew, options).await?,
            Command::CleanRoom(options) => clean_room::run(&pitcrew, options).await?,
            Command::Takeover(options) => takeover::run(&pitcrew, options).await?,
            Command::Queue(options) => queue::run(&pitcrew, options).await?,
            Command::Pages(options) => pages::run(&pitcrew, options).await?,
            Command::Chaos(options) => chaos::run(&pitcrew, options).await?,
            Command::Audit(options) => audit::run(&pitcrew, options).await?,
            Command::Real(options) => real::run(&pitcrew, options).await?,
            Command::Logs(options) => logs::run(&pitcrew, options).await?,
        };
        report.print(cli.json)?;
        Ok(report.meets_targets() || !cli.check)
    };
    // Dropping the work stops every process that it started.
    let [mut interrupt, mut terminate, mut hang_up] =
        [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?, signal(SignalKind::hangup())?];
    tokio::select! {
        passed = work => Ok(if passed? { ExitCode::SUCCESS } else { ExitCode::FAILURE }),
        _ = interrupt.recv() => Ok(ExitCode::from(130)),
        _ = terminate.recv() => Ok(ExitCode::from(143)),
        _ = hang_up.recv() => Ok(ExitCode::from(129)),
    }
}
