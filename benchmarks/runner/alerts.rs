//! Alert to report, with an instant scripted model that runs one command; and repairs during a storm of alerts.
//! The peers are what no tool can skip, one bubblewrap sandbox, and the same repairs with no storm.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use chrono::Utc;
use clap::Args;
use futures_util::future::try_join_all;
use pitcrew_sim::{
    alerting::notification,
    fleet::{Fleet, Postgres, Replica, until},
    forge::Kind,
    inbox::Inbox,
    model::{Conversation, FakeModel, Turn, Wire},
    shop,
};
use tokio::{process::Command, time::sleep_until};

use crate::{
    figures::{Report, Target, median, percentile},
    latency::time_repair,
};

const STORM: Duration = Duration::from_secs(10);
const REPAIRS: usize = 10;

#[derive(Args)]
pub struct Options {
    /// Alerts to time, one after another
    #[arg(long, default_value_t = 50, value_parser = clap::value_parser!(u16).range(1..))]
    samples: u16,
    /// Different alerts to send in ten seconds
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u16).range(1..))]
    storm: u16,
}

fn script(conversation: &Conversation) -> Turn {
    match (conversation.tools.iter().any(|tool| tool == "publish_fix"), conversation.turn) {
        (true, 0) => shop::edit(),
        (true, _) => shop::publish(),
        (false, 0) => shop::bash("echo up"),
        (false, _) => Turn::text("## Summary\nIt is up.\n## Evidence\n`$ echo up`"),
    }
}

pub async fn run(pitcrew: &Path, options: &Options) -> Result<Report> {
    let (postgres, model, inbox) =
        (Postgres::start(pitcrew)?, FakeModel::start(script).await?, Inbox::start()?);
    let mut fleet = Fleet::new(pitcrew, &postgres, &[Kind::GitHub]).await?;
    fleet.set_all(model.env(Wire::Anthropic).into_iter().chain(inbox.env()));
    let (server, mut report) = (fleet.serve(4).await?, Report::default());
    let milliseconds = |since: Instant| since.elapsed().as_secs_f64() * 1e3;
    let send = async |name: String| {
        let started = Instant::now();
        let (status, _) =
            server.post("/webhooks/alertmanager", notification(&name, Utc::now(), true)).await?;
        anyhow::Ok((status, milliseconds(started)))
    };

    let (mut ours, mut bare) = (Vec::new(), Vec::new());
    for sample in 0..options.samples {
        let started = Instant::now();
        send(format!("Alone{sample}")).await?;
        inbox.report_with(&format!("Alone{sample} ")).await?;
        ours.push(milliseconds(started));

        let (started, mut sandbox) = (Instant::now(), Command::new("bwrap"));
        sandbox.args([
            "--unshare-all",
            "--ro-bind",
            "/",
            "/",
            "--proc",
            "/proc",
            "--dev",
            "/dev",
            "bash",
            "-c",
            ":",
        ]);
        ensure!(sandbox.status().await?.success(), "bubblewrap failed");
        bare.push(milliseconds(started));
    }
    report.add("alert to report, median", median(&ours), "ms", Some(Target::AtMost(300.0)));
    report.add("alert to report, p95", percentile(&ours, 0.95), "ms", None);
    report.add("one bare sandbox, median", median(&bare), "ms", None);
    report.add("a run against a bare sandbox", median(&ours) / median(&bare), "times", None);

    crate::slack::measure(pitcrew, &postgres, options.samples, &mut report).await?;

    let calm = time_repairs(&fleet, &server, "calm", Duration::ZERO).await?;
    let started = Instant::now();
    let storm = try_join_all((0..options.storm).map(async |n| {
        sleep_until((started + STORM * u32::from(n) / u32::from(options.storm)).into()).await;
        send(format!("Storm{n}")).await
    }));
    let (answers, stormy) =
        tokio::try_join!(storm, time_repairs(&fleet, &server, "stormy", STORM / REPAIRS as u32))?;
    let count = async |query: &'static str| sqlx::query_scalar::<_, i64>(query).fetch_one(&fleet.db).await;
    let (all, answer_times) =
        (Some(Target::AtLeast(options.storm.into())), answers.iter().map(|(_, ms)| *ms).collect::<Vec<_>>());
    report.add(
        "storm: alerts accepted",
        answers.iter().filter(|(status, _)| *status == 202).count() as f64,
        "",
        all,
    );
    report.add(
        "storm: runs stored",
        count("SELECT count(*) FROM ops.runs WHERE title LIKE 'Storm%'").await? as f64,
        "",
        all,
    );
    report.add("storm: the receiver's answer, p99", percentile(&answer_times, 0.99), "ms", None);
    report.add("repair with no storm, median", median(&calm), "ms", None);
    report.add("repair in the storm, median", median(&stormy), "ms", Some(Target::AtMost(1000.0)));
    report.add("repair in the storm, slowest", percentile(&stormy, 1.0), "ms", None);
    report.add("repair in the storm against none", median(&stormy) / median(&calm), "times", None);

    let open = "SELECT count(*) FROM ops.jobs WHERE kind IN ('run', 'report') AND finished_at IS NULL";
    // What is left, the next figure shows.
    let _ = until("the last report", async || count(open).await.ok().filter(|open| *open == 0)).await;
    report.add(
        "storm: reports delivered",
        (inbox.reports().len() - usize::from(options.samples)) as f64,
        "",
        all,
    );
    report.add("storm: first alert to last report", started.elapsed().as_secs_f64(), "s", None);
    report.note("The model is scripted: this measures Pitcrew's machinery, not how good a report is.");
    Ok(report)
}

/// Starts one every `pace`, or when the last has ended.
async fn time_repairs(fleet: &Fleet, server: &Replica, name: &str, pace: Duration) -> Result<Vec<f64>> {
    let (started, mut times) = (Instant::now(), Vec::new());
    for n in 0..REPAIRS {
        let repo = shop::stock(fleet.forge(), &format!("acme/{name}-{n}")).await?;
        let run = shop::break_branch(&repo, "feature").await?;
        sleep_until((started + pace * n as u32 + pace / 2).into()).await;
        times.push(time_repair(fleet, &repo, server, &run).await?.as_secs_f64() * 1e3);
    }
    Ok(times)
}
