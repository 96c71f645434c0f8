//! The queue beside its peers: the same Postgres, the same run, rounds interleaved, medians compared.

mod ours;
mod peers;
mod scenario;
mod webhooks;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use pitcrew_sim::fleet::Postgres;
use sqlx::{Connection, Executor, PgConnection};

use self::{
    ours::{Backlog, Bed, Spread},
    peers::Peers,
    scenario::{Measured, Scenario},
};
use crate::figures::{Report, Target, median};

const OURS: &str = "Pitcrew";
const SERVER_SETTINGS: [(&str, &str); 2] = [("shared_buffers", "1GB"), ("max_wal_size", "8GB")];

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Drain,
    Enqueue,
    Latency,
    Depth,
    Snapshot,
    Webhooks,
}

#[derive(Args)]
pub struct Options {
    /// Run only these parts, separated by commas
    #[arg(long, value_delimiter = ',')]
    only: Vec<Part>,
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,
    /// Jobs in a drain. A deep backlog is ten times as many
    #[arg(long, default_value_t = 200_000, value_parser = clap::value_parser!(u32).range(1000..=10_000_000))]
    jobs: u32,
    /// How long each queue runs under an old snapshot
    #[arg(long, default_value_t = 180, value_parser = clap::value_parser!(u32).range(6..=3600))]
    snapshot_seconds: u32,
    /// Leave out the peers, and so the targets that name them
    #[arg(long)]
    no_peers: bool,
    /// The peers' drivers
    #[arg(long, default_value = "benchmarks/peers")]
    peers: PathBuf,
}

struct Bench<'a> {
    postgres: &'a Postgres,
    peers: Peers,
    options: &'a Options,
    report: Report,
}

pub async fn run(pitcrew: &Path, options: &Options) -> Result<Report> {
    let peers = if options.no_peers {
        Peers::none()
    } else {
        Peers::install(&options.peers, &pitcrew.with_file_name("../peers")).await?
    };
    let postgres = Postgres::start(pitcrew)?;
    postgres.configure(&SERVER_SETTINGS).await?;
    let durable = "SELECT current_setting('fsync') = 'on' AND current_setting('synchronous_commit') = 'on', current_setting('server_version')";
    let (durable, version): (bool, String) =
        sqlx::query_as(durable).fetch_one(&mut PgConnection::connect(postgres.url()).await?).await?;
    ensure!(durable, "fsync and synchronous_commit must be on");

    let mut bench = Bench { postgres: &postgres, peers, options, report: Report::default() };
    for part in
        Part::value_variants().iter().filter(|part| options.only.is_empty() || options.only.contains(part))
    {
        match part {
            Part::Drain => bench.drain().await?,
            Part::Enqueue => bench.enqueue().await?,
            Part::Latency => bench.latency().await?,
            Part::Depth => bench.depth().await?,
            Part::Snapshot => bench.snapshot().await?,
            Part::Webhooks => webhooks::run(pitcrew, &postgres, options.rounds, &mut bench.report).await?,
        }
    }
    let cores = std::thread::available_parallelism()?;
    if options.only.is_empty() || options.only.iter().any(|part| *part != Part::Snapshot) {
        bench.report.note(format!("Medians of {} rounds.", options.rounds));
    }
    bench.report.note(format!("Postgres {version}, fsync and synchronous_commit on, {cores} cores."));
    Ok(bench.report)
}

/// Each contender's results, a round each.
type Rounds = BTreeMap<&'static str, Vec<Measured>>;

impl Bench<'_> {
    /// One round: each contender in turn, in a database of its own.
    async fn round(&self, scenario: Scenario, rounds: &mut Rounds) -> Result<()> {
        for name in [OURS].into_iter().chain(self.peers.names()) {
            let url = self.postgres.create_database().await?;
            let mut holder = PgConnection::connect(&url).await?;
            if matches!(scenario, Scenario::Steady { .. }) {
                holder
                    .execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM pg_class")
                    .await?;
            }
            let measured = match name {
                OURS => Bed::new(&url).await?.run(scenario).await?,
                peer => self.peers.run(peer, scenario, self.postgres, &url).await?,
            };
            eprintln!(
                "{:22} {name:16} {:8.0}/s {:6.2} ms",
                scenario.arguments().join(" "),
                measured.rate,
                measured.p50_ms
            );
            rounds.entry(name).or_default().push(measured);
            self.postgres.drop_database(&url).await?;
        }
        Ok(())
    }

    async fn rounds(&self, scenario: Scenario) -> Result<Rounds> {
        let mut rounds = Rounds::new();
        for _ in 0..self.options.rounds {
            self.round(scenario, &mut rounds).await?;
        }
        Ok(rounds)
    }

    /// Reports each contender's median, and ours against the best peer's.
    fn compare(
        &mut self,
        title: &str,
        rounds: &Rounds,
        unit: &'static str,
        value: fn(&Measured) -> f64,
        target: Target,
    ) {
        let medians =
            rounds.iter().map(|(name, all)| (*name, median(&all.iter().map(value).collect::<Vec<_>>())));
        let medians: BTreeMap<_, _> = medians.collect();
        medians
            .iter()
            .for_each(|(name, median)| self.report.add(format!("{title}: {name}"), *median, unit, None));
        let better = if matches!(target, Target::AtLeast(_)) { f64::max } else { f64::min };
        if let Some(best) = self.peers.names().map(|peer| medians[peer]).reduce(better) {
            self.report.add(
                format!("{title}: against the best peer"),
                medians[OURS] / best,
                "times",
                Some(target),
            );
        }
    }

    async fn drain_ours(&self, spread: Spread) -> Result<f64> {
        let url = self.postgres.create_database().await?;
        let rate = Bed::new(&url).await?.drain(self.options.jobs, spread).await?;
        self.postgres.drop_database(&url).await?;
        Ok(rate)
    }

    async fn drain(&mut self) -> Result<()> {
        let (mut rounds, mut four, mut one) = (Rounds::new(), Vec::new(), Vec::new());
        for _ in 0..self.options.rounds {
            self.round(Scenario::Drain(self.options.jobs), &mut rounds).await?;
            four.push(self.drain_ours(Spread::DEFAULT_LIMIT).await?);
            one.push(self.drain_ours(Spread::Keys { limit: 1 }).await?);
        }
        self.compare("drain", &rounds, "jobs/s", |it| it.rate, Target::AtLeast(3.0));
        let rate_of = |peer| median(&rounds[peer].iter().map(|it| it.rate).collect::<Vec<_>>());
        let best = self.peers.names().map(rate_of).reduce(f64::max);
        for (limit, rates, target) in [(4, four, 2.0), (1, one, 1.2)] {
            let title = format!("drain, 1,000 keys of limit {limit}");
            self.report.add(&title, median(&rates), "jobs/s", None);
            if let Some(best) = best {
                let (title, target) =
                    (format!("{title}: against the best peer's plain drain"), Target::AtLeast(target));
                self.report.add(title, median(&rates) / best, "times", Some(target));
            }
        }
        Ok(())
    }

    async fn enqueue(&mut self) -> Result<()> {
        let jobs = self.options.jobs;
        for (title, scenario) in [
            ("enqueue singly", Scenario::EnqueueSingle(jobs / 10)),
            ("enqueue in batches", Scenario::EnqueueBatch(jobs / 2)),
        ] {
            let rounds = self.rounds(scenario).await?;
            self.compare(title, &rounds, "jobs/s", |it| it.rate, Target::AtLeast(1.0));
        }
        Ok(())
    }

    async fn latency(&mut self) -> Result<()> {
        let rounds = self.rounds(Scenario::Latency(200)).await?;
        self.compare("enqueue to start, p50", &rounds, "ms", |it| it.p50_ms, Target::AtMost(1.0));
        self.compare("enqueue to start, p99", &rounds, "ms", |it| it.p99_ms, Target::AtMost(1.0));
        Ok(())
    }

    /// Each backlog is loaded once. Its rounds alternate with drains of a queue that has none.
    async fn depth(&mut self) -> Result<()> {
        let jobs = self.options.jobs;
        for (title, backlog, spread) in [
            ("ready", Backlog::Ready, Spread::NoKeys),
            ("scheduled", Backlog::Scheduled, Spread::NoKeys),
            ("held by a full key", Backlog::Held, Spread::DEFAULT_LIMIT),
        ] {
            let url = self.postgres.create_database().await?;
            let (bed, mut deep, mut shallow) = (Bed::new(&url).await?, Vec::new(), Vec::new());
            bed.pile_up(backlog, if backlog == Backlog::Ready { jobs * 9 } else { jobs * 10 }).await?;
            for _ in 0..self.options.rounds {
                deep.push(bed.drain(jobs, spread).await?);
                shallow.push(self.drain_ours(spread).await?);
            }
            self.postgres.drop_database(&url).await?;
            let title = format!("drain beside {} {title}", jobs * 10);
            self.report.add(&title, median(&deep), "jobs/s", None);
            self.report.add(
                format!("{title}: against none"),
                median(&deep) / median(&shallow),
                "times",
                Some(Target::AtLeast(0.8)),
            );
        }
        Ok(())
    }

    async fn snapshot(&mut self) -> Result<()> {
        const RATE: u32 = 20_000;
        let (seconds, mut rounds) = (self.options.snapshot_seconds, Rounds::new());
        self.round(Scenario::Steady { rate: RATE, seconds }, &mut rounds).await?;
        self.report.note("The figures under an old snapshot are of one round.".to_owned());
        let span = seconds as usize / 6;
        for (name, measured) in &rounds {
            let mean =
                |from: usize| measured[0].per_second.iter().skip(from).take(span).sum::<f64>() / span as f64;
            let (first, last, ours) = (mean(0), mean(seconds as usize - span), *name == OURS);
            let keeps_up = ours.then_some(Target::AtLeast(f64::from(RATE) * 0.95));
            self.report.add(format!("old snapshot, first {span} s: {name}"), first, "jobs/s", keeps_up);
            self.report.add(format!("old snapshot, last {span} s: {name}"), last, "jobs/s", None);
            self.report.add(
                format!("old snapshot, last against first: {name}"),
                last / first,
                "times",
                ours.then_some(Target::AtLeast(0.9)),
            );
        }
        Ok(())
    }
}
