//! Webhook to pull request, with an instant scripted model and instant checks: Pitcrew's own machinery.
//! The peer is what no tool can skip: git's shallow clone, commit and push against the same forge.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use clap::Args;
use pitcrew_sim::{
    fleet::{Fleet, Postgres},
    github::{Repo, When},
    model::{FakeModel, Wire},
    shop,
};
use tokio::{process::Command, time::timeout};

use crate::figures::{Report, Target, median, percentile};

#[derive(Args)]
pub struct Options {
    /// Repairs to time, one after another
    #[arg(long, default_value_t = 30, value_parser = clap::value_parser!(u16).range(1..))]
    samples: u16,
}

pub async fn run(pitcrew: &Path, options: &Options) -> Result<Report> {
    let postgres = Postgres::start(pitcrew)?;
    let mut fleet = Fleet::new(pitcrew, &postgres).await?;
    let model = FakeModel::scripted(shop::good_model()).await?;
    fleet.set_all(model.env(Wire::Anthropic));
    let server = fleet.serve(4).await?;
    let fresh = server.memory_bytes()?;

    let (mut ours, mut gits) = (Vec::new(), Vec::new());
    for sample in 0..options.samples {
        let repo = shop::stock(&fleet.github, &format!("acme/shop-{sample}")).await?;
        let delivery = shop::break_branch(&repo, "feature").await?.workflow_run_event();
        let opened = fleet.github.hold("POST", "/pulls", When::After);
        let started = Instant::now();
        let id = server.start_repair(&delivery).await?;
        // The repair's own ending says why, if no pull request comes.
        let _ = timeout(Duration::from_secs(30), opened.reached()).await;
        ours.push(started.elapsed().as_secs_f64() * 1e3);
        drop(opened);
        let repair = fleet.finished(id).await?;
        ensure!(repair.state == "published", "no pull request: {repair:?}");

        let started = Instant::now();
        git_alone(&fleet, &repo).await?;
        gits.push(started.elapsed().as_secs_f64() * 1e3);
    }

    let megabytes = |bytes: u64| bytes as f64 / 1e6;
    let mut report = Report::default();
    report.add("webhook to pull request, median", median(&ours), "ms", Some(Target::AtMost(1000.0)));
    report.add("webhook to pull request, p95", percentile(&ours, 0.95), "ms", None);
    report.add("git clone, commit and push, median", median(&gits), "ms", None);
    report.add("Pitcrew against git alone", median(&ours) / median(&gits), "times", None);
    report.add("idle server, just started", megabytes(fresh), "MB", Some(Target::AtMost(30.0)));
    report.add(
        "idle server, after the repairs",
        megabytes(server.memory_bytes()?),
        "MB",
        Some(Target::AtMost(30.0)),
    );
    report.note("The model is scripted: this measures Pitcrew's machinery, not how often a fix is found.");
    Ok(report)
}

async fn git_alone(fleet: &Fleet, repo: &Repo) -> Result<()> {
    let credentials = format!("://x-access-token:{}@", fleet.github.personal_token());
    let url = format!("{}/{}.git", fleet.github.server_url().replace("://", &credentials), repo.full_name());
    let script = r#"git clone -q --depth 1 -b feature "$0" .; echo >> src/total.sh
        git -c user.name=git -c user.email=git@example.com commit -qam Fix; git push -q origin HEAD:refs/heads/by-git"#;
    let dir = tempfile::tempdir()?;
    let mut git = Command::new("sh");
    git.args(["-ec", script, &url]).env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    ensure!(git.current_dir(&dir).kill_on_drop(true).status().await?.success(), "git failed");
    Ok(())
}
