//! A repair of a large repository, beside git's own shallow clones of it: one to work in, one to verify in.

use std::{fmt::Write, path::Path, process::Stdio};

use anyhow::{Context, Result, ensure};
use clap::Args;
use pitcrew_sim::{
    fleet::{Fleet, Postgres, until},
    forge::{Kind, Repo},
    model::{FakeModel, Wire},
    shop,
};
use tokio::{io::AsyncWriteExt, process::Command};

use crate::{
    figures::{Report, Target, median},
    latency::{time_git, time_repair},
};

const TWO_CLONES: &str = r#"for name in work clean; do git clone -q --depth 1 -b feature "$0" $name; done"#;

#[derive(Args)]
pub struct Options {
    /// Files in the large repository. The small one has a tenth
    #[arg(long, default_value_t = 50_000, value_parser = clap::value_parser!(u32).range(10..=1_000_000))]
    files: u32,
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,
}

pub async fn run(pitcrew: &Path, options: &Options) -> Result<Report> {
    let postgres = Postgres::start(pitcrew)?;
    let mut fleet = Fleet::new(pitcrew, &postgres, &[Kind::GitHub]).await?;
    let model = FakeModel::scripted(shop::good_model()).await?;
    fleet.set_all(model.env(Wire::Anthropic));
    let (server, forge, mut report) = (fleet.serve(1).await?, fleet.forge(), Report::default());

    let mut medians = Vec::new();
    for files in [options.files / 10, options.files] {
        let (mut ours, mut gits) = (Vec::new(), Vec::new());
        for round in 0..options.rounds {
            let repo = shop::stock(forge, &format!("acme/shop-{files}-{round}")).await?;
            fill(&repo, files).await?;
            let run = shop::break_branch(&repo, "feature").await?;
            ours.push(time_repair(&fleet, &repo, &server, &run).await?.as_secs_f64());
            wait_for_sweep(&fleet).await?;
            gits.push(time_git(forge, &repo, TWO_CLONES).await?.as_secs_f64());
        }
        let target = (files == options.files).then_some(Target::AtMost(2.0));
        report.add(format!("{files} files: webhook to pull request"), median(&ours), "s", None);
        report.add(format!("{files} files: two shallow clones"), median(&gits), "s", None);
        report.add(
            format!("{files} files: Pitcrew against git"),
            median(&ours) / median(&gits),
            "times",
            target,
        );
        medians.push(median(&ours));
    }
    report.add("ten times the files", medians[1] / medians[0], "times", Some(Target::AtMost(12.0)));
    report.note(format!("Medians of {} rounds, with a scripted model and instant checks.", options.rounds));
    Ok(report)
}

/// Waits until the folders of the repairs that have ended are removed, which must not slow the peer's turn.
pub async fn wait_for_sweep(fleet: &Fleet) -> Result<()> {
    let is_swept =
        |worker: std::fs::DirEntry| worker.path().read_dir().is_ok_and(|mut left| left.next().is_none());
    let work = fleet.dir().join("data/work");
    until("the folders to go", async || work.read_dir().ok()?.flatten().all(is_swept).then_some(())).await
}

/// Adds files of about 1 KB to `main`, fifty to a folder.
async fn fill(repo: &Repo, files: u32) -> Result<()> {
    let mut stream = String::from(
        "commit refs/heads/main\ncommitter git <git@example.com> 0 +0000\ndata 4\nGrow\nfrom refs/heads/main^0\n",
    );
    for file in 0..files {
        let text: String = (0..25)
            .map(|line| format!("let value_{line} = compute({file}, {});\n", file.wrapping_mul(line + 7919)))
            .collect();
        write!(
            stream,
            "M 100644 inline lib/{}/{}/{file}.txt\ndata {}\n{text}\n",
            file / 2500,
            file / 50,
            text.len()
        )?;
    }
    let mut git = Command::new("git")
        .args(["fast-import", "--quiet"])
        .env("GIT_DIR", repo.git_dir())
        .stdin(Stdio::piped())
        .kill_on_drop(true)
        .spawn()?;
    git.stdin.take().context("git has no input")?.write_all(stream.as_bytes()).await?;
    ensure!(git.wait().await?.success(), "git fast-import failed");
    Ok(())
}
