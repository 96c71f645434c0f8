//! Many repairs at once, beside what no orchestration could beat: one repair alone, and the processor time
//! of all that is not Pitcrew.

use std::{
    fs,
    path::Path,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use clap::Args;
use futures_util::future::try_join_all;
use pitcrew_sim::{
    fleet::{Fleet, Postgres, Replica},
    forge::{Delivery, Kind},
    model::{FakeModel, Wire},
    shop,
};

use crate::figures::{Report, Target};

const TURN: Duration = Duration::from_secs(2);

#[derive(Args)]
pub struct Options {
    /// Repairs at once, each in a repository of its own
    #[arg(long, default_value_t = 200, value_parser = clap::value_parser!(u16).range(4..=2000))]
    repairs: u16,
}

pub async fn run(pitcrew: &Path, options: &Options) -> Result<Report> {
    let (postgres, mut report) = (Postgres::start(pitcrew)?, Report::default());
    let cores = std::thread::available_parallelism()?.get() as f64;
    let model =
        FakeModel::scripted(shop::good_model().into_iter().map(|turn| turn.after(TURN)).collect()).await?;
    for count in [1, 2, 4] {
        let mut fleet = Fleet::new(pitcrew, &postgres, &[Kind::GitHub]).await?;
        fleet.set_all(model.env(Wire::Anthropic));
        let (server, slots) = (fleet.serve(0).await?, options.repairs.div_ceil(count));
        let workers = try_join_all((0..count).map(|_| fleet.worker(slots))).await?;
        let mut deliveries = Vec::new();
        for n in 0..=options.repairs {
            let repo = shop::stock(fleet.forge(), &format!("acme/shop-{n}")).await?;
            deliveries.push(shop::break_branch(&repo, "feature").await?.event());
        }

        let alone = repair_all(&fleet, &server, &deliveries[..1]).await?;
        let idle = workers.iter().map(Replica::memory_bytes).collect::<Result<Vec<_>>>()?;
        let own = || workers.iter().chain([&server]).map(|it| process_seconds(it.pid())).sum::<Result<f64>>();
        let (machine_before, own_before) = (machine_seconds()?, own()?);
        let together = repair_all(&fleet, &server, &deliveries[1..]).await?;
        let own = own()? - own_before;
        let outside = (machine_seconds()? - machine_before - own) / cores;
        let mut each: f64 = 0.0;
        for (worker, idle) in workers.iter().zip(idle) {
            each = each.max(peak_bytes(worker.pid())?.saturating_sub(idle) as f64 / f64::from(slots) / 1e6);
        }

        let mut add = |name: &str, value, unit, target| {
            report.add(format!("workers {count}: {name}"), value, unit, target)
        };
        add(&format!("{} repairs at once", options.repairs), together, "s", None);
        add("one repair alone", alone, "s", None);
        add("processor time outside Pitcrew, for each core", outside, "s", None);
        add("processor time in Pitcrew, for each core", own / cores, "s", None);
        add(
            "against the longer floor",
            together / alone.max(outside),
            "times",
            (count == 4).then_some(Target::AtMost(1.5)),
        );
        add("memory for each repair in flight", each, "MB", Some(Target::AtMost(5.0)));
    }
    report.note(format!(
        "A scripted model of two turns of 2 s, instant checks, {cores} cores. Run it on an idle machine."
    ));
    Ok(report)
}

/// The seconds from the first webhook until all are published.
async fn repair_all(fleet: &Fleet, server: &Replica, deliveries: &[Delivery]) -> Result<f64> {
    let started = Instant::now();
    let ids = try_join_all(deliveries.iter().map(|delivery| server.start_repair(delivery))).await?;
    let unfinished = || {
        sqlx::query_scalar::<_, i64>(
            "SELECT count(*) FROM ops.jobs WHERE id = ANY ($1) AND finished_at IS NULL",
        )
    };
    while unfinished().bind(&ids).fetch_one(&fleet.db).await? > 0 {
        ensure!(started.elapsed() < Duration::from_secs(1800), "the repairs did not end");
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    let took = started.elapsed().as_secs_f64();
    let odd = sqlx::query_scalar::<_, String>(
        "SELECT concat_ws(' ', state, reason) FROM ops.repairs WHERE state <> 'published'",
    );
    let odd = odd.fetch_optional(&fleet.db).await?;
    ensure!(odd.is_none(), "a repair ended as {}", odd.unwrap_or_default());
    Ok(took)
}

/// The whole machine's: user, nice, system, and both kinds of interrupt.
fn machine_seconds() -> Result<f64> {
    ticks(&fs::read_to_string("/proc/stat")?, &[1, 2, 3, 6, 7])
}

/// User and system time, without its children's.
fn process_seconds(pid: u32) -> Result<f64> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat"))?;
    ticks(stat.rsplit(')').next().unwrap_or_default(), &[11, 12])
}

fn ticks(text: &str, fields: &[usize]) -> Result<f64> {
    let field = |n: &usize| text.split_whitespace().nth(*n)?.parse::<f64>().ok();
    let sum = fields.iter().map(field).sum::<Option<f64>>().context("/proc has an unknown format")?;
    Ok(sum / rustix::param::clock_ticks_per_second() as f64)
}

fn peak_bytes(pid: u32) -> Result<u64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status"))?;
    let peak = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse::<u64>().ok());
    Ok(peak.context("/proc gives no peak memory")? * 1024)
}
