//! Webhooks stream in while processes, the database, the forge and the model fail. The seed fixes which
//! faults come and in what order; where each one lands is up to the scheduler.

mod faults;
mod verdict;

use std::{
    path::Path,
    time::{Duration, Instant},
};

use anyhow::Result;
use clap::Args;
use pitcrew_sim::{
    fleet::{Fleet, Postgres, until},
    github::{Delivery, Repo},
    model::{Conversation, FakeModel, Turn, Wire},
    shop,
};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::json;
use tokio::{sync::watch, task::JoinSet};

use self::faults::Site;
use crate::figures::Report;

const OWNERS: u32 = 5;
/// Consecutive failures go to one repository, so that its concurrency limit binds.
const BURST: u32 = 5;
const IN_FLIGHT: usize = 24;
/// The model answers a branch whose name ends so with a comment, the other effect that could double.
const HOPELESS: &str = "-hopeless";

#[derive(Args)]
pub struct Options {
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    repairs: u32,
    /// Faults of processes, the database and the network. Those of the forge and the model come on top
    #[arg(long, default_value_t = 200)]
    faults: u32,
    /// Take the lease checks out of the throwaway database, to see the checker fail
    #[arg(long)]
    without_lease_check: bool,
}

/// One broken branch.
struct Case {
    repo: Repo,
    branch: String,
}

fn script(conversation: &Conversation) -> Turn {
    let turn = match conversation.turn {
        0 => shop::edit(),
        _ if conversation.first_message.contains(HOPELESS) => {
            Turn::call("post_provider_comment", json!({"body": "No fix."}))
        }
        _ => shop::publish(),
    };
    turn.after(Duration::from_millis(50))
}

pub async fn run(pitcrew: &Path, options: &Options) -> Result<Report> {
    let (postgres, model) = (Postgres::start(pitcrew)?, FakeModel::start(script).await?);
    let mut fleet = Fleet::new(pitcrew, &postgres).await?;
    fleet.set_all(model.env(Wire::Anthropic));
    fleet.set("PITCREW_PROVIDER_ERROR_RETRY_BASE_MS", "100");
    fleet.set("PITCREW_REPO_CONCURRENCY", "2");
    let mut site = Site::open(&mut fleet, &postgres).await?;
    sqlx::raw_sql(include_str!("witness.sql")).execute(&site.fleet.db).await?;
    if options.without_lease_check {
        sqlx::raw_sql(include_str!("no_lease_check.sql")).execute(&site.fleet.db).await?;
    }

    let (github, mut repos) = (site.fleet.github.clone(), Vec::new());
    for n in 0..options.repairs.div_ceil(20).max(2) {
        repos.push(shop::stock(&github, &format!("owner-{}/shop-{n}", n % OWNERS)).await?);
    }
    github.set_random_faults(options.seed, 0.02);
    model.set_random_faults(options.seed, 0.05);

    let (mut rng, started) = (StdRng::seed_from_u64(options.seed), Instant::now());
    let (mut cases, mut senders) = (Vec::new(), JoinSet::new());
    let effects =
        || repos.iter().map(|repo| repo.pull_requests().len() + repo.comments().len()).sum::<usize>();
    for n in 0..options.repairs {
        // If the fleet has stopped for good, the verdict says what it left undone.
        if until("the fleet to catch up", async || (cases.len() < effects() + IN_FLIGHT).then_some(()))
            .await
            .is_err()
        {
            break;
        }
        let repo = repos[(n / BURST) as usize % repos.len()].clone();
        let branch = format!("case-{n}{}", if n % 10 == 9 { HOPELESS } else { "" });
        let run = shop::break_branch(&repo, &branch).await?;
        let delivery = run.workflow_run_event();
        let repeats = [(1.0, delivery.clone()), (0.3, delivery), (0.5, run.check_suite_event())];
        for (_, delivery) in
            repeats.into_iter().filter(|(chance, _)| rng.random_bool(*chance)).collect::<Vec<_>>()
        {
            senders.spawn(deliver(delivery, site.addresses(), rng.random::<u16>().into()));
        }
        cases.push(Case { repo, branch });
        while site.faults() * u64::from(options.repairs) < u64::from(n + 1) * u64::from(options.faults) {
            site.strike(&mut rng).await?;
        }
        if (n + 1) % 100 == 0 {
            eprintln!("{} failures sent, {} faults, {} s", n + 1, site.faults(), started.elapsed().as_secs());
        }
    }

    let acknowledged = senders.join_all().await.into_iter().collect::<Result<Vec<_>>>()?;
    let mut report = Report::default();
    site.settle(&mut report).await?;
    report.add("faults of the forge", github.faults_served() as f64, "", None);
    report.add("faults of the model", model.faults_served() as f64, "", None);
    verdict::check(site.fleet, &model, &cases, &acknowledged, &mut report).await?;
    report.note(format!(
        "Seed {}, {} repositories, {} s. The model is scripted: this measures the machinery, not a repair rate.",
        options.seed,
        repos.len(),
        started.elapsed().as_secs()
    ));
    Ok(report)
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
        match delivery.send(url).await {
            Ok((200..300, _)) => return Ok(delivery.id),
            Ok((503, _)) | Err(_) => tokio::time::sleep(Duration::from_millis(200)).await,
            Ok((status, answer)) => anyhow::bail!("a receiver answered {status}: {answer}"),
        }
    }
    anyhow::bail!("no receiver acknowledged a delivery")
}
