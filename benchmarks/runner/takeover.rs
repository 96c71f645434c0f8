//! The time from a worker's death, or its freezing, until another worker has its job.

use std::{path::Path, time::Instant};

use anyhow::Result;
use clap::Args;
use pitcrew_sim::{
    fleet::{Fleet, Postgres, until},
    forge::Kind,
    model::{FakeModel, Wire},
    shop,
};
use rustix::process::Signal;

use crate::figures::{Report, Target, median, percentile};

#[derive(Args)]
pub struct Options {
    /// Workers to kill. One more is frozen
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u8).range(1..))]
    samples: u8,
    #[arg(long, default_value_t = 30, value_parser = clap::value_parser!(u8).range(1..=60))]
    lease_seconds: u8,
}

pub async fn run(pitcrew: &Path, options: &Options) -> Result<Report> {
    let postgres = Postgres::start(pitcrew)?;
    let mut fleet = Fleet::new(pitcrew, &postgres, &[Kind::GitHub]).await?;
    let model = FakeModel::scripted(shop::good_model()).await?;
    fleet.set_all(model.env(Wire::Anthropic));
    fleet.set("PITCREW_LEASE_SECONDS", options.lease_seconds.to_string());
    let server = fleet.serve(0).await?;

    let (mut worker, mut times) = (fleet.worker(1).await?, Vec::new());
    for sample in 0..=options.samples {
        // In a repository of its own, where no known patch spares it the model.
        let repo = shop::stock(fleet.forge(), &format!("acme/shop-{sample}")).await?;
        let gate = model.hold(0);
        let id = server.start_repair(&shop::break_branch(&repo, "feature").await?.event()).await?;
        gate.reached().await;
        let next = fleet.worker(1).await?;
        worker.signal(if sample < options.samples { Signal::KILL } else { Signal::STOP })?;
        let struck = Instant::now();
        let again = async || {
            sqlx::query("SELECT FROM ops.jobs WHERE id = $1 AND attempt = 2")
                .bind(id)
                .fetch_optional(&fleet.db)
                .await
                .ok()?
        };
        until("the job to run again", again).await?;
        times.push(struck.elapsed().as_secs_f64());
        fleet.finished(id).await?;
        worker = next;
    }

    let (mut report, frozen) = (Report::default(), times.pop().unwrap_or(f64::NAN));
    report.add("killed worker, median", median(&times), "s", None);
    report.add("killed worker, slowest", percentile(&times, 1.0), "s", Some(Target::AtMost(5.0)));
    report.add("frozen worker", frozen, "s", Some(Target::AtMost(options.lease_seconds.into())));
    Ok(report)
}
