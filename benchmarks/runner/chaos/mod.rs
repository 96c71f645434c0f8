//! Webhooks stream in while processes, disks, the database and every other service fail. The seed fixes which
//! faults come and in what order; where each one lands is up to the scheduler.

mod alerts;
mod cases;
mod faults;
mod slack;
mod verdict;

use std::{
    collections::HashSet,
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Result;
use clap::Args;
use futures_util::{FutureExt, future::try_join_all};
use pitcrew_sim::{
    conda::FakeChannel,
    fleet::{Fleet, Postgres, until},
    forge::{Delivery, Kind},
    model::{FakeModel, Wire},
    slack::FakeSlack,
};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use tokio::{
    sync::{Semaphore, watch},
    task::JoinSet,
};

use self::{
    cases::{Case, Shop},
    faults::Installation,
};
use crate::figures::{Report, Target, median};

/// Consecutive failures go to one repository, so that its concurrency limit binds.
const BURST: u32 = 5;
/// The most repairs, and the most alerts, that are under way. A longer line would outlast the checker's patience.
const IN_FLIGHT: u8 = 40;

#[derive(Args)]
pub struct Options {
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[arg(long, default_value_t = 10_000, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    repairs: u32,
    /// [default: a fifth of the repairs]
    #[arg(long, value_parser = clap::value_parser!(u32).range(0..=100_000))]
    alerts: Option<u32>,
    /// Faults of processes, disks, the database and the network. Those of the other services come on top
    #[arg(long, default_value_t = 2000)]
    faults: u32,
    /// Take the lease checks out of the throwaway database, to see the checker fail
    #[arg(long)]
    without_lease_check: bool,
}

pub async fn run(pitcrew: &Path, options: &Options) -> Result<Report> {
    let (postgres, model) = (Postgres::start(pitcrew)?, FakeModel::start(cases::script).await?);
    let mut fleet = Fleet::new(pitcrew, &postgres, &Kind::ALL).await?;
    fleet.set_all(model.env(Wire::Anthropic));
    // At any price, so many repairs would spend the day's budget.
    fleet.set("PITCREW_MODEL_PRICES", "0,0");
    fleet.set("PITCREW_PROVIDER_ERROR_RETRY_BASE_MS", "100");
    fleet.set("PITCREW_REPO_CONCURRENCY", "2");
    let (inbox, monitor) = (alerts::prepare(&mut fleet)?, fleet.token("monitor", "sender").await?);
    let slack = Arc::new(FakeSlack::start().await?);
    fleet.set_all(slack.env());
    let channel = FakeChannel::start()?;
    fleet.set("PITCREW_TOOLCHAIN_MIRROR", &channel.url);
    let mut installation = Installation::open(&mut fleet, &postgres).await?;
    sqlx::raw_sql(include_str!("witness.sql")).execute(&installation.fleet.db).await?;
    if options.without_lease_check {
        sqlx::raw_sql(include_str!("no_lease_check.sql")).execute(&installation.fleet.db).await?;
    }

    let (fleet, mut shops) = (installation.fleet, Vec::new());
    for n in 0..options.repairs.div_ceil(20).max(6) {
        shops.push(Shop::open(&fleet.forges, &channel, n as usize).await?);
    }
    fleet.forges.iter().for_each(|forge| forge.set_random_faults(options.seed, 0.02));
    model.set_random_faults(options.seed, 0.05);
    slack.set_random_faults(options.seed, 0.02);
    channel.set_random_faults(options.seed, 0.05);
    let mut ci = JoinSet::new();
    ci.spawn(run_ci(shops.clone(), installation.addresses()));

    let (mut rng, started) = (StdRng::seed_from_u64(options.seed), Instant::now());
    let (mut cases, mut senders, mut incidents) = (Vec::new(), JoinSet::new(), JoinSet::new());
    let ended = || {
        sqlx::query_scalar::<_, i64>(
            "SELECT count(*) FROM pitcrew.repairs WHERE parent_id IS NULL AND finished_at IS NOT NULL",
        )
    };
    let mut memory = Vec::new();
    let room_for_alerts = Arc::new(Semaphore::new(IN_FLIGHT.into()));
    for n in 0..options.repairs {
        let has_room = async || {
            ended()
                .fetch_one(&fleet.db)
                .await
                .ok()
                .filter(|ended| i64::from(n) < ended + i64::from(IN_FLIGHT))
        };
        // If the fleet has stopped for good, the verdict says what it left undone.
        if until("the fleet to catch up", has_room).await.is_err() {
            break;
        }
        let case = Case::break_in(&shops[(n / BURST) as usize % shops.len()], n).await?;
        for (chance, event) in [(1.0, 0), (0.3, 0), (0.5, 1)] {
            if rng.random_bool(chance) {
                senders.spawn(deliver(
                    case.events[event].clone(),
                    installation.addresses(),
                    rng.random::<u16>().into(),
                ));
            }
        }
        cases.push(case);
        memory.push(installation.memory_bytes()?);
        let share = |total: u32| (u64::from(n + 1) * u64::from(total)).div_ceil(options.repairs.into());
        for number in incidents.len() as u64..share(options.alerts.unwrap_or(options.repairs / 5)) {
            let place = Arc::clone(&room_for_alerts).acquire_owned().await?;
            let incident = alerts::live_through(
                number,
                inbox.clone(),
                number.is_multiple_of(2).then(|| slack.clone()),
                monitor.clone(),
                installation.addresses(),
            );
            incidents.spawn(incident.inspect(|_| drop(place)));
        }
        while installation.faults() < share(options.faults) {
            installation.strike(&mut rng).await?;
        }
        if (n + 1) % 100 == 0 {
            eprintln!(
                "{} failures sent, {} faults, {} s, the lasting worker holds {} MB",
                n + 1,
                installation.faults(),
                started.elapsed().as_secs(),
                memory[n as usize][0] / 1_000_000
            );
        }
    }

    let acknowledged = senders.join_all().await.into_iter().collect::<Result<Vec<_>>>()?;
    let (incidents, mut report) = (incidents.join_all().await, Report::default());
    incidents
        .iter()
        .filter_map(|it| it.as_ref().err())
        .take(5)
        .for_each(|error| report.note(error.to_string()));
    installation.settle(&mut report).await?;
    if let Some(stopped) = ci.try_join_next() {
        stopped??;
    }
    report.add(
        "faults of the forges",
        fleet.forges.iter().map(|forge| forge.faults_served()).sum::<usize>() as f64,
        "",
        None,
    );
    report.add("faults of the model", model.faults_served() as f64, "", None);
    report.add("faults of the toolchains' channel", channel.served().faults as f64, "", None);
    let downloads = channel.served().requests.iter().filter(|file| file.ends_with(".conda")).count();
    report.add("downloads of toolchains", downloads as f64, "", None);
    report_memory(&memory, &mut report);
    verdict::check(&installation, &model, &cases, &acknowledged, &mut report).await?;
    alerts::check(installation.fleet, &inbox, incidents.len(), &mut report).await?;
    slack::check(installation.fleet, &slack, incidents.len().div_ceil(2), &mut report).await?;
    report.note(format!(
        "Seed {}, {} repositories, {} s. The model is scripted: this measures the machinery, not a repair rate.",
        options.seed,
        shops.len(),
        started.elapsed().as_secs()
    ));
    Ok(report)
}

/// Compares the last tenth of the run with the first. There is a sample for each failure.
fn report_memory(samples: &[[u64; 2]], report: &mut Report) {
    let tenth = samples.len().div_ceil(10);
    for (index, process) in ["worker", "receiver"].into_iter().enumerate() {
        let [first, last] = [&samples[..tenth], &samples[samples.len() - tenth..]]
            .map(|part| median(&part.iter().map(|it| it[index] as f64 / 1e6).collect::<Vec<_>>()));
        // In a shorter run, the first tenth is still warming up.
        let target = (tenth >= 1000).then_some(Target::AtMost(1.2));
        report.add(format!("own memory of a lasting {process}, first {tenth} failures"), first, "MB", None);
        report.add(
            format!("own memory of a lasting {process}, last against first"),
            last / first,
            "times",
            target,
        );
    }
}

/// The forges' CI: every commit that Pitcrew pushes gets a run, and its webhook.
async fn run_ci(shops: Vec<Shop>, addresses: watch::Receiver<Vec<String>>) -> Result<()> {
    let mut seen = HashSet::new();
    loop {
        let events: Vec<_> = shops.iter().flat_map(|shop| shop.run_ci(&mut seen)).collect();
        try_join_all(events.into_iter().map(|event| deliver(event, addresses.clone(), seen.len()))).await?;
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}

/// Sends until some receiver acknowledges, as a person would redeliver. Returns the delivery's id.
async fn deliver(
    delivery: Delivery,
    addresses: watch::Receiver<Vec<String>>,
    mut turn: usize,
) -> Result<String> {
    for _ in 0..300 {
        turn += 1;
        let url = addresses.borrow().iter().cycle().nth(turn % 8).cloned().unwrap_or_default();
        match delivery.send(format!("{url}/webhooks/{}", delivery.kind.name())).await {
            Ok((200..300, _)) => return Ok(delivery.id),
            Ok((503, _)) | Err(_) => tokio::time::sleep(Duration::from_millis(200)).await,
            Ok((status, answer)) => anyhow::bail!("a receiver answered {status}: {answer}"),
        }
    }
    anyhow::bail!("no receiver acknowledged a delivery")
}
