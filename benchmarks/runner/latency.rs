//! Webhook to pull request, with an instant scripted model and instant checks: Pitcrew's own machinery.
//! The peer is what no tool can skip: git's shallow clone, commit and push against the same forge.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use clap::Args;
use pitcrew_sim::{
    fleet::{Fleet, Postgres, Replica, until},
    forge::{FakeForge, Kind, Repo, Run, RunSpec},
    model::{FakeModel, Wire},
    shop,
};
use tokio::process::Command;

use crate::figures::{Report, Target, median, percentile};

#[derive(Args)]
pub struct Options {
    /// Repairs to time on each forge, one after another
    #[arg(long, default_value_t = 30, value_parser = clap::value_parser!(u16).range(1..))]
    samples: u16,
}

pub async fn run(pitcrew: &Path, options: &Options) -> Result<Report> {
    let postgres = Postgres::start(pitcrew)?;
    let mut fleet = Fleet::new(pitcrew, &postgres, &Kind::ALL).await?;
    let model = FakeModel::scripted(shop::good_model()).await?;
    fleet.set_all(model.env(Wire::Anthropic));
    let server = fleet.serve(4).await?;
    let (fresh, mut report) = (server.memory_bytes()?, Report::default());

    for forge in &fleet.forges {
        let [mut ours, mut gits, mut calls, mut later_calls] = [const { Vec::new() }; 4];
        for sample in 0..options.samples {
            let repo = shop::stock(forge, &format!("acme/shop-{sample}")).await?;
            let run = shop::break_branch(&repo, "feature").await?;
            // With an author to keep informed, which takes the most calls.
            repo.open_pull_request("feature", "main").await?;
            let before = forge.requests().len();
            ours.push(time_repair(&fleet, &repo, &server, &run).await?.as_secs_f64() * 1e3);
            let published = forge.requests().len();
            turn_green(&fleet, &server, &repo).await?;
            calls.push((published - before) as f64);
            later_calls.push((forge.requests().len() - published) as f64);

            let script = r#"git clone -q --depth 1 -b feature "$0" .; echo >> src/total.sh
                git -c user.name=git -c user.email=git@example.com commit -qam Fix; git push -q origin HEAD:refs/heads/by-git"#;
            gits.push(time_git(forge, &repo, script).await?.as_secs_f64() * 1e3);
        }
        let mut add = |name: &str, value, unit, target| {
            report.add(format!("{}: {name}", forge.kind().name()), value, unit, target)
        };
        add("webhook to pull request, median", median(&ours), "ms", Some(Target::AtMost(1000.0)));
        add("webhook to pull request, p95", percentile(&ours, 0.95), "ms", None);
        add("git clone, commit and push, median", median(&gits), "ms", None);
        add("Pitcrew against git alone", median(&ours) / median(&gits), "times", Some(Target::AtMost(4.0)));
        add("API calls of a repair, at most", percentile(&calls, 1.0), "", Some(Target::AtMost(15.0)));
        add("API calls when its CI turns green, at most", percentile(&later_calls, 1.0), "", None);
    }
    for (when, bytes) in [("just started", fresh), ("after the repairs", server.memory_bytes()?)] {
        report.add(format!("idle server, {when}"), bytes as f64 / 1e6, "MB", Some(Target::AtMost(40.0)));
    }
    report.note("The model is scripted: this measures Pitcrew's machinery, not how often a fix is found.");
    Ok(report)
}

/// From the webhook until the pull request exists.
pub async fn time_repair(fleet: &Fleet, repo: &Repo, server: &Replica, run: &Run) -> Result<Duration> {
    let (delivery, before, started) = (run.event(), repo.pull_requests().len(), Instant::now());
    let id = server.start_repair(&delivery).await?;
    // The repair's own ending says why, if no pull request comes.
    let _ = until("the pull request", async || (repo.pull_requests().len() > before).then_some(())).await;
    let took = started.elapsed();
    let repair = fleet.finished(id).await?;
    ensure!(repair.state == "published", "no pull request: {repair:?}");
    Ok(took)
}

async fn turn_green(fleet: &Fleet, server: &Replica, repo: &Repo) -> Result<()> {
    let branch = repo.pull_requests().pop().map(|fix| fix.head).unwrap_or_default();
    let event = repo.add_run(RunSpec::passed(&branch, repo.head(&branch).await.unwrap_or_default())).event();
    event.send(server.webhook_url(event.kind)).await?;
    let open = || sqlx::query("SELECT FROM ops.repairs WHERE state <> 'verified'").fetch_all(&fleet.db);
    until("the fix to be verified", async || open().await.ok().filter(Vec::is_empty).map(drop)).await
}

/// Runs a script in an empty folder, with the repository's address as `$0`.
pub async fn time_git(forge: &FakeForge, repo: &Repo, script: &str) -> Result<Duration> {
    let credentials = format!("://oauth2:{}@", forge.personal_token());
    let url = format!("{}/{}.git", forge.server_url().replace("://", &credentials), repo.full_name());
    let (dir, mut git) = (tempfile::tempdir()?, Command::new("sh"));
    git.args(["-ec", script, &url]).env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    let started = Instant::now();
    ensure!(git.current_dir(&dir).kill_on_drop(true).status().await?.success(), "git failed");
    Ok(started.elapsed())
}
