//! Verifying a patch over a large `node_modules`, beside `cp -a` of it.

use std::{path::Path, time::Instant};

use anyhow::{Result, ensure};
use clap::Args;
use pitcrew_sim::{
    fleet::{Fleet, Postgres},
    forge::{File, Kind},
    model::{FakeModel, Wire},
    shop,
};
use tokio::process::Command;

use crate::{
    figures::{Report, Target, median},
    latency::time_repair,
    scale::wait_for_sweep,
};

/// The whole of the tool call that verifies the patch. Opening the clean room is only its first part.
const VERIFICATION: &str =
    "SELECT extract(epoch FROM max(finished_at) - min(finished_at))::float8 FROM ops.steps
    WHERE job_id = (SELECT max(id) FROM ops.repairs) AND name IN ('turn 2', 'turn 2.1 publish_fix')";

#[derive(Args)]
pub struct Options {
    /// Files that the setup installs, fifty to a package
    #[arg(long, default_value_t = 50_000, value_parser = clap::value_parser!(u32).range(50..=1_000_000))]
    files: u32,
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,
}

pub async fn run(pitcrew: &Path, options: &Options) -> Result<Report> {
    let postgres = Postgres::start(pitcrew)?;
    let mut fleet = Fleet::new(pitcrew, &postgres, &[Kind::GitHub]).await?;
    let model = FakeModel::scripted(shop::good_model()).await?;
    fleet.set_all(model.env(Wire::Anthropic));
    let (server, packages) = (fleet.serve(1).await?, options.files / 50);
    let install = format!(
        "[ -d node_modules ] || for n in $(seq {packages}); do
           mkdir -p node_modules/$n; seq 10000 | split -l 200 - node_modules/$n/
         done"
    );
    let policy =
        shop::POLICY.replace("[sh test.sh]", &format!("['test -s node_modules/{packages}/aa', sh test.sh]"));
    let files = [
        File::text(".pitcrew.yaml", policy + "setupCommands: [sh install.sh]\n"),
        File::text(".gitignore", "node_modules/\n"),
        File::text("install.sh", &install),
    ];
    let time_in_folder = async |script: &str| {
        let started = Instant::now();
        let status =
            Command::new("sh").args(["-ec", script]).current_dir(fleet.dir()).kill_on_drop(true).status();
        ensure!(status.await?.success(), "{script} failed");
        Ok(started.elapsed().as_secs_f64())
    };
    time_in_folder(&install).await?;

    let (mut ours, mut copies, mut repairs) = (Vec::new(), Vec::new(), Vec::new());
    for round in 0..options.rounds {
        let repo = shop::stock(fleet.forge(), &format!("acme/shop-{round}")).await?;
        repo.commit("main", "Install packages", &files).await?;
        let run = shop::break_branch(&repo, "feature").await?;
        repairs.push(time_repair(&fleet, &repo, &server, &run).await?.as_secs_f64());
        ours.push(sqlx::query_scalar(VERIFICATION).fetch_one(&fleet.db).await?);
        wait_for_sweep(&fleet).await?;
        copies.push(time_in_folder(&format!("cp -a node_modules copy-{round}")).await?);
    }
    let mut report = Report::default();
    report.add("opening a clean room, and its instant checks", median(&ours), "s", None);
    report.add("cp -a of the installed files", median(&copies), "s", None);
    report.add(
        "the clean room against cp -a",
        median(&ours) / median(&copies),
        "times",
        Some(Target::AtMost(0.25)),
    );
    report.add("the whole repair, which installs twice and copies once", median(&repairs), "s", None);
    report.note(format!(
        "Medians of {} rounds over {} files, with a scripted model.",
        options.rounds,
        packages * 50
    ));
    Ok(report)
}
