//! How fast a long audit chain is verified and in how much memory, beside `COPY` piped to `sha256sum`.

use std::{
    path::Path,
    process::Stdio,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use clap::Args;
use pitcrew_sim::fleet::{Fleet, Postgres};
use serde_json::Value;
use tokio::process::Command;

use crate::figures::{Report, Target, median};

const ROUNDS: usize = 3;
/// Commands of 40 to 360 characters, twenty to a repair.
const APPEND: &str = "INSERT INTO pitcrew.audit_inbox (job_id, session, actor, kind, action, outcome, detail)
    SELECT n / 20, 'repair:' || n / 20, 'worker-1:4242', 'tool_call', 'bash', 'ok',
           'grep -r ' || repeat(md5(n::text), (1 + n % 11)::integer)
    FROM generate_series($1 + 1, $2) n";
const PEER: &str =
    r#"set -o pipefail; "$0" -X "$1" -c 'COPY (TABLE pitcrew.audit ORDER BY seq) TO STDOUT' | sha256sum"#;

#[derive(Args)]
pub struct Options {
    /// Entries in the chain
    #[arg(long, default_value_t = 1_000_000, value_parser = clap::value_parser!(i64).range(100..=100_000_000))]
    entries: i64,
}

pub async fn run(pitcrew: &Path, &Options { entries }: &Options) -> Result<Report> {
    let postgres = Postgres::start(pitcrew)?;
    let (fleet, mut report) = (Fleet::new(pitcrew, &postgres, &[]).await?, Report::default());
    ensure!(fleet.command(&["migrate"]).output()?.status.success(), "pitcrew migrate failed");

    let short = entries / 100;
    grow(&fleet, 0, short).await?;
    let (_, short_peak) = verify(&fleet, short).await?;
    let sealing = grow(&fleet, short, entries).await?;
    sqlx::raw_sql("VACUUM ANALYZE pitcrew.audit").execute(&fleet.db).await?;

    let (mut ours, mut peers, mut peak) = (Vec::new(), Vec::new(), 0.0_f64);
    for _ in 0..ROUNDS {
        let (seconds, bytes) = verify(&fleet, entries).await?;
        ours.push(seconds);
        peak = peak.max(bytes);
        let (mut peer, started) = (Command::new("bash"), Instant::now());
        peer.args(["-c", PEER]).arg(postgres.program("psql")?).arg(&fleet.database_url).kill_on_drop(true);
        ensure!(peer.output().await?.status.success(), "COPY piped to sha256sum failed");
        peers.push(started.elapsed().as_secs_f64());
    }
    let limit = (entries == 1_000_000).then_some(Target::AtMost(10.0));
    report.add(format!("verify {entries} entries"), median(&ours), "s", limit);
    report.add("COPY piped to sha256sum", median(&peers), "s", None);
    report.add("against it", median(&ours) / median(&peers), "times", None);
    report.add("peak memory", peak / 1e6, "MB", None);
    report.add(
        format!("more than for {short} entries"),
        (peak - short_peak) / 1e6,
        "MB",
        Some(Target::AtMost(2.0)),
    );
    report.add("sealing", (entries - short) as f64 / sealing, "per s", None);
    Ok(report)
}

/// Returns the seconds that sealing took.
async fn grow(fleet: &Fleet, from: i64, to: i64) -> Result<f64> {
    sqlx::query(APPEND).bind(from).bind(to).execute(&fleet.db).await?;
    let started = Instant::now();
    while sqlx::query_scalar::<_, i32>("SELECT pitcrew.seal_audit()").fetch_one(&fleet.db).await? > 0 {}
    Ok(started.elapsed().as_secs_f64())
}

/// Seconds, and the most bytes that were resident when the process was last seen.
async fn verify(fleet: &Fleet, entries: i64) -> Result<(f64, f64)> {
    let (mut command, started) =
        (Command::from(fleet.command(&["audit", "verify", "--json"])), Instant::now());
    let mut child = command.stdout(Stdio::piped()).kill_on_drop(true).spawn()?;
    let (status, mut peak) = (format!("/proc/{}/status", child.id().context("pitcrew ended early")?), 0.0);
    while child.try_wait()?.is_none() {
        let status = std::fs::read_to_string(&status).unwrap_or_default();
        let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
        peak = line.and_then(|line| line.split_whitespace().next()?.parse().ok()).unwrap_or(peak);
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
    let seconds = started.elapsed().as_secs_f64();
    let verdict: Value = serde_json::from_slice(&child.wait_with_output().await?.stdout)?;
    ensure!(
        verdict["intact"] == true && verdict["checked"] == entries,
        "the chain did not verify: {verdict}"
    );
    Ok((seconds, peak * 1024.0))
}
