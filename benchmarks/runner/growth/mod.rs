//! Whether time and memory grow faster than the input, and whether a refusal is quick and cheap.

mod inputs;

use std::{
    path::Path,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use clap::Args;
use pitcrew_sim::{
    fleet::{Fleet, Postgres, until},
    forge::{Kind, When},
    model::{FakeModel, Turn, Wire},
    shop,
};

use self::inputs::{INPUTS, notification, wear};
use crate::figures::{Report, Target};

/// An input that takes longer ends the benchmark.
const TIME_CAP: Duration = Duration::from_secs(120);
/// The memory of the receiver in the Kubernetes manifests.
const MEMORY_CAP_MIB: f64 = 512.0;
/// How much more time ten times the input may take. The rest is for noise.
const MOST_GROWTH: f64 = 15.0;
/// How long a server is left alone before its memory counts as that at rest.
const REST: Duration = Duration::from_secs(10);

#[derive(Args)]
pub struct Options {
    /// Only the inputs whose names hold this text
    #[arg(long, default_value = "", hide_default_value = true)]
    only: String,
}

pub async fn run(pitcrew: &Path, options: &Options) -> Result<Report> {
    let (postgres, mut report) = (Postgres::start(pitcrew)?, Report::default());
    let model = FakeModel::start(|it| match it.tools.iter().any(|tool| tool == "publish_fix") {
        true => shop::good_model()[it.turn.min(1)].clone(),
        false => Turn::text("It is up."),
    });
    let model = model.await?;
    let new_fleet = async || {
        let mut fleet = Fleet::new(pitcrew, &postgres, &[Kind::GitHub]).await?;
        fleet.set_all(model.env(Wire::Anthropic));
        fleet.set("PITCREW_SWEEP_SECONDS", "0");
        anyhow::Ok(fleet)
    };
    for (input, name, usual, past_limit) in
        INPUTS.into_iter().filter(|(_, name, ..)| name.contains(&options.only))
    {
        let mut usual_seconds = f64::NAN;
        for size in [usual, usual * 10].into_iter().chain(past_limit) {
            let (mut fleet, is_past, label) =
                (new_fleet().await?, Some(size) == past_limit, format!("{size} {name}"));
            let outcome = tokio::time::timeout(TIME_CAP, input.send(&mut fleet, size)).await;
            let outcome = outcome
                .with_context(|| format!("{label} took over two minutes"))?
                .with_context(|| label.clone())?;
            ensure!(
                outcome.was_refused == is_past,
                "{label} was {}",
                if is_past { "taken" } else { "refused" }
            );
            let (seconds, how) = (outcome.took.as_secs_f64(), if is_past { "refused in" } else { "time" });
            report.add(format!("{label}: {how}"), seconds, "s", is_past.then_some(Target::AtMost(1.0)));
            report.add(
                format!("{label}: peak memory"),
                outcome.peak_bytes as f64 / 1_048_576.0,
                "MiB",
                Some(Target::AtMost(MEMORY_CAP_MIB)),
            );
            if size == usual {
                usual_seconds = seconds;
            } else if !is_past {
                report.add(
                    format!("{label}: against a tenth"),
                    seconds / usual_seconds,
                    "times",
                    Some(Target::AtMost(MOST_GROWTH)),
                );
            }
        }
    }
    let name = "one server, after rounds of the largest inputs";
    if name.contains(&options.only) {
        let fleet = new_fleet().await?;
        let server = fleet.serve(0).await?;
        tokio::time::timeout(TIME_CAP, wear(&fleet, &server))
            .await
            .context("the rounds took over two minutes")??;
        let peak = server.peak_memory_bytes()? as f64 / 1_048_576.0;
        report.add(format!("{name}: peak memory"), peak, "MiB", Some(Target::AtMost(MEMORY_CAP_MIB)));
        tokio::time::sleep(REST).await;
        report.add(
            format!("{name}: memory at rest"),
            server.memory_bytes()? as f64 / 1_048_576.0,
            "MiB",
            None,
        );
    }
    let name = "an alert's report while four repairs hang on their forge";
    if name.contains(&options.only) {
        report.add(
            name,
            alert_beside_hanging_repairs(&new_fleet().await?).await?.as_secs_f64(),
            "s",
            Some(Target::AtMost(1.0)),
        );
    }
    Ok(report)
}

async fn alert_beside_hanging_repairs(fleet: &Fleet) -> Result<Duration> {
    let (server, mut gates) = (fleet.serve(4).await?, Vec::new());
    for n in 0..4 {
        let repo = shop::stock(fleet.forge(), &format!("acme/shop-{n}")).await?;
        gates.push(fleet.forge().hold("GET", "/contents/", When::Before));
        server.start_repair(&shop::break_branch(&repo, "feature").await?.event()).await?;
        gates[n].reached().await;
    }
    let began = Instant::now();
    server.post("/webhooks/alertmanager", notification(1, |_| ("DiskFull".into(), "shop".into()))).await?;
    let answered = || sqlx::query("SELECT FROM ops.runs WHERE state = 'completed'").fetch_optional(&fleet.db);
    until("the report", async || answered().await.ok()?).await?;
    Ok(began.elapsed())
}
