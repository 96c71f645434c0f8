//! Signed 20 KB webhooks into the real server, beside pgbench's bare `INSERT` of the same bytes.

use std::{
    fs,
    path::Path,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use pitcrew_sim::{
    fleet::{Fleet, Postgres, Replica},
    forge::{Delivery, Kind},
    shop,
};
use serde_json::Value;
use sha2::{Digest, Sha256};
use sqlx::Executor;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    process::Command,
};

use crate::figures::{Report, Target, median, percentile};

const CLIENTS: usize = 32;
/// Webhooks that each client sends in a round, and how long pgbench runs.
const EACH: usize = 300;
const SPAN: Duration = Duration::from_secs(3);
const BODY_BYTES: usize = 20_000;

pub async fn run(pitcrew: &Path, postgres: &Postgres, rounds: u8, report: &mut Report) -> Result<()> {
    let fleet = Fleet::new(pitcrew, postgres, &[Kind::GitHub]).await?;

    let server = fleet.serve(0).await?;
    fleet.db.execute("CREATE TABLE bare (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, body bytea COMPRESSION lz4)").await?;
    let repo = shop::stock(fleet.forge(), "acme/shop").await?;
    let mut payload: Value =
        serde_json::from_slice(&shop::break_branch(&repo, "feature").await?.event().body)?;
    let failed = pad(&mut payload);
    payload["workflow_run"]["conclusion"] = "success".into();
    let (passed, sha) = (payload.to_string(), repo.head("feature").await.unwrap_or_default());

    let mut results = [const { (Vec::new(), Vec::new()) }; 3];
    for _ in 0..rounds {
        for (contender, (rates, tails)) in results.iter_mut().enumerate() {
            let (times, rate) = match contender {
                0 => pgbench(&fleet, postgres, &failed).await?,
                1 => flood(&fleet, &server, &failed, &sha, 202).await?,
                _ => flood(&fleet, &server, &passed, &sha, 200).await?,
            };
            rates.push(rate);
            tails.push(percentile(&times, 0.99));
        }
    }
    for (index, name) in ["pgbench INSERT", "webhooks that each start a repair", "webhooks that need no work"]
        .iter()
        .enumerate()
    {
        let (rates, tails) = &results[index];
        report.add(*name, median(rates), "/s", None);
        report.add(format!("{name}: p99"), median(tails), "ms", None);
        if index > 0 {
            report.add(
                format!("{name}: against pgbench"),
                median(rates) / median(&results[0].0),
                "times",
                Some(Target::AtLeast(0.6)),
            );
        }
    }
    Ok(())
}

/// Grows a payload to GitHub's usual size as GitHub does: with addresses, and an id now and then.
fn pad(payload: &mut Value) -> String {
    for field in 0u32.. {
        if payload.to_string().len() >= BODY_BYTES {
            break;
        }
        let word = hex::encode(&Sha256::digest(field.to_le_bytes())[..6]);
        payload["repository"][format!("{word}_url")] =
            format!("https://api.example.com/repos/acme/shop/{word}{{/number}}").into();
    }
    payload.to_string()
}

/// Each answer's time in milliseconds, and the rate. Every delivery names a commit of its own. The sender
/// shares the server's cores, so like pgbench it does little while the clock runs: its requests are ready-made.
async fn flood(
    fleet: &Fleet,
    server: &Replica,
    body: &str,
    sha: &str,
    expected: u16,
) -> Result<(Vec<f64>, f64)> {
    let request = |_| {
        let body = body.replace(sha, &hex::encode(rand::random::<[u8; 20]>()));
        let Delivery { headers, body, .. } = fleet.forge().delivery("workflow_run", body);
        let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let head = format!(
            "POST /webhooks/github HTTP/1.1\r\nhost: localhost\r\ncontent-length: {}\r\n{headers}\r\n",
            body.len()
        );
        [head.as_bytes(), &body].concat()
    };
    let requests: Vec<_> = (0..CLIENTS * EACH).map(request).collect();
    let (address, status) = (server.url("").replace("http://", ""), format!("HTTP/1.1 {expected}"));
    let client = async |requests: &[Vec<u8>]| {
        let (mut stream, mut times) = (TcpStream::connect(&address).await?, Vec::new());
        stream.set_nodelay(true)?;
        for request in requests {
            let (started, mut answer) = (Instant::now(), Vec::with_capacity(512));
            stream.write_all(request).await?;
            // The answer is one flat JSON object.
            while !answer.ends_with(b"}") {
                ensure!(stream.read_buf(&mut answer).await? > 0, "the server closed the connection");
            }
            ensure!(answer.starts_with(status.as_bytes()), "{}", String::from_utf8_lossy(&answer));
            times.push(started.elapsed().as_secs_f64() * 1e3);
        }
        Ok(times)
    };
    let started = Instant::now();
    let times = try_join_all(requests.chunks(EACH).map(client)).await?.concat();
    Ok((times, requests.len() as f64 / started.elapsed().as_secs_f64()))
}

async fn pgbench(fleet: &Fleet, postgres: &Postgres, body: &str) -> Result<(Vec<f64>, f64)> {
    let dir = tempfile::tempdir()?;
    fs::write(dir.path().join("insert.sql"), "INSERT INTO bare (body) VALUES (convert_to(:body, 'UTF8'))")?;
    let mut pgbench = Command::new(postgres.program("pgbench")?);
    pgbench.args([
        "-n",
        "-M",
        "prepared",
        "-f",
        "insert.sql",
        "--log",
        "-c",
        &CLIENTS.to_string(),
        "-T",
        &SPAN.as_secs().to_string(),
    ]);
    let output = pgbench
        .args(["-D", &format!("body={body}"), &fleet.database_url])
        .current_dir(&dir)
        .kill_on_drop(true)
        .output()
        .await?;
    ensure!(output.status.success(), "pgbench failed: {}", String::from_utf8_lossy(&output.stderr));
    let mut times = Vec::new();
    for file in fs::read_dir(&dir)?.flatten().filter(|file| file.file_name() != "insert.sql") {
        // The third field is the transaction's time in microseconds.
        let log = fs::read_to_string(file.path())?;
        times.extend(
            log.lines()
                .filter_map(|line| line.split(' ').nth(2)?.parse::<f64>().ok())
                .map(|micros| micros / 1e3),
        );
    }
    let rate = times.len() as f64 / SPAN.as_secs_f64();
    Ok((times, rate))
}
