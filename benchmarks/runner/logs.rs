//! How much of a labelled cause `pitcrew reduce` keeps, beside `tail`; and its speed, beside `grep`.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    process::Stdio,
    sync::LazyLock,
    time::Instant,
};

use anyhow::{Context, Result, ensure};
use clap::Args;
use rand::{RngExt, SeedableRng, rngs::StdRng};
use regex::Regex;
use serde::Deserialize;
use tokio::{io::AsyncWriteExt, process::Command};

use crate::figures::{Report, Target, median};

const SCORED_BYTES: usize = 8192;
const ROUNDS: usize = 5;
const CAUSE: &str = "thread 'main' panicked at src/total.rs:7:5: the basket is empty";

// The rule's own cleaning, which owes nothing to the reducer's.
static ANSI: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:\x1b|\^\[)\[[0-?]*[ -/]*[@-~]").expect("a valid pattern"));
static TIMESTAMPS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:[\s\u{feff}]*(?:\d{4}-\d\d-\d\dT[\d:.]+Z|\[\d\d:\d\d:\d\d\]))+")
        .expect("a valid pattern")
});

#[derive(Args)]
pub struct Options {
    /// The folder of the labelled logs, or the one that holds it as ci-logs [default: PITCREW_TEST_DATA, or ../shared/data]
    #[arg(long)]
    data: Option<PathBuf>,
    /// The size of each generated log; 0 leaves the speed out
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u16).range(..=2000))]
    megabytes: u16,
}

#[derive(Deserialize)]
struct Label {
    log: String,
    cause: Option<String>,
    #[serde(default)]
    causes: Vec<String>,
}

pub async fn run(pitcrew: &Path, options: &Options) -> Result<Report> {
    let mut report = Report::default();
    let usual = || std::env::var_os("PITCREW_TEST_DATA").map_or("../shared/data".into(), PathBuf::from);
    let data = options.data.clone().unwrap_or_else(usual);
    match [data.join("ci-logs"), data.clone()].iter().find(|dir| dir.join("labels.jsonl").is_file()) {
        Some(dir) => score(pitcrew, dir, &mut report).await?,
        None => report.note(format!(
            "The score was skipped: {} has no labels.jsonl. Name its folder with --data.",
            data.display()
        )),
    }
    if options.megabytes > 0 {
        speed(pitcrew, usize::from(options.megabytes) * 1_000_000, &mut report).await?;
    }
    Ok(report)
}

async fn score(pitcrew: &Path, dir: &Path, report: &mut Report) -> Result<()> {
    let mut scores = Vec::new();
    for line in fs::read_to_string(dir.join("labels.jsonl"))?.lines() {
        let Label { log, cause, mut causes } =
            serde_json::from_str(line).context("labels.jsonl has a line that is no label")?;
        causes.extend(cause);
        let text = output(Command::new("gzip").arg("-dcf").arg(dir.join(&log))).await?;
        let (ours, _) = reduce(pitcrew, &text).await?;
        let plain = ANSI.replace_all(&String::from_utf8_lossy(&text), "").into_owned().into_bytes();
        let tail = &plain[plain.len().saturating_sub(SCORED_BYTES)..];
        scores.push((log, [&ours[..], tail].map(|excerpt| kept(&causes.join("\n"), excerpt))));
    }
    for (name, folder) in [("all", ""), ("travis", "travis/"), ("github", "github/")] {
        let scores: Vec<_> = scores.iter().filter(|(log, _)| log.starts_with(folder)).collect();
        if scores.is_empty() && !folder.is_empty() {
            continue;
        }
        let mean =
            |n: usize| 100.0 * scores.iter().map(|(_, score)| score[n]).sum::<f64>() / scores.len() as f64;
        report.add(
            format!("cause kept, {name}"),
            mean(0),
            "%",
            folder.is_empty().then_some(Target::AtLeast(95.0)),
        );
        report.add(format!("cause kept by tail, {name}"), mean(1), "%", None);
    }
    Ok(())
}

/// The share of the label's lines that occur within a line of the excerpt.
fn kept(label: &str, excerpt: &[u8]) -> f64 {
    let lines = |text: &str| -> BTreeSet<String> {
        let tidy = |line| TIMESTAMPS.replace(line, "").split_whitespace().collect::<Vec<_>>().join(" ");
        ANSI.replace_all(text, "").split(['\r', '\n']).map(tidy).filter(|line| !line.is_empty()).collect()
    };
    let (label, shown) =
        (lines(label), lines(&String::from_utf8_lossy(&excerpt[..excerpt.len().min(SCORED_BYTES)])));
    label.iter().filter(|line| shown.iter().any(|shown| shown.contains(*line))).count() as f64
        / label.len() as f64
}

async fn speed(pitcrew: &Path, bytes: usize, report: &mut Report) -> Result<()> {
    for (name, line) in KINDS {
        let log = generate(bytes, line);
        let file = tempfile::NamedTempFile::new()?;
        fs::write(&file, &log)?;
        let (mut ours, mut greps) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            let rate = async |command: &mut Command| {
                let started = Instant::now();
                output(command.arg(file.path()))
                    .await
                    .map(|_| log.len() as f64 / 1e6 / started.elapsed().as_secs_f64())
            };
            ours.push(rate(Command::new(pitcrew).arg("reduce")).await?);
            greps.push(rate(Command::new("grep").args(["-ciE", "error|fail"]).env("LC_ALL", "C")).await?);
        }
        let (excerpt, peak) = reduce(pitcrew, log.as_bytes()).await?;
        ensure!(
            String::from_utf8_lossy(&excerpt).contains(CAUSE),
            "the cause in the middle of {name} was lost"
        );
        report.add(name, median(&ours), "MB/s", Some(Target::AtLeast(200.0)));
        report.add(format!("{name}, grep"), median(&greps), "MB/s", None);
        report.add(format!("{name}, against grep"), median(&ours) / median(&greps), "times", None);
        report.add(format!("{name}, peak memory"), peak / 1e6, "MB", Some(Target::AtMost(32.0)));
    }
    Ok(())
}

type Kind = fn(usize, [&str; 3]) -> String;

const KINDS: [(&str, Kind); 3] = [
    ("an ordinary log", |n, [a, b, c]| {
        let text = match n % 50 {
            0 => format!("\x1b[33mwarning\x1b[0m: unused variable `{a}` in src/{b}/{c}.rs:{}:9", n % 900),
            1..10 => format!("\x1b[1m\x1b[32m   Compiling\x1b[0m {a}-{b} v0.{}.1", n % 30),
            10..25 => format!("INFO {a}: handled /{b}/{c} in {} ms", n % 700),
            _ => format!("test {a}::{b}_{c} ... \x1b[32mok\x1b[0m"),
        };
        format!("2026-07-08T08:48:20.{:07}Z {text}\n", n % 10_000_000)
    }),
    ("a log of errors", |n, [a, b, c]| {
        format!("src/{a}.c:{}:5: error: no member named '{b}' in '{c}'\n", n % 900)
    }),
    ("a single line", |n, [a, b, c]| format!("{{\"{a}\": {n}, \"{b}\": \"{c}\"}}, ")),
];

/// Random words, so that no line is a repeat, with the cause in the middle.
fn generate(bytes: usize, line: Kind) -> String {
    let mut random = StdRng::seed_from_u64(1);
    let word = |_| (0..random.random_range(3..10)).map(|_| random.random_range('a'..='z')).collect();
    let words: Vec<String> = (0..5000).map(word).collect();
    let (mut log, mut n) = (String::with_capacity(bytes + 200), 0);
    for (until, ending) in [(bytes / 2, CAUSE), (bytes, "done")] {
        while log.len() < until {
            log += &line(n, [(); 3].map(|()| words[random.random_range(..words.len())].as_str()));
            n += 1;
        }
        log += &format!("{ending}{}", if log.ends_with('\n') { '\n' } else { ' ' });
    }
    log
}

/// The excerpt, and the most bytes that were resident by the time the log was written to the process.
async fn reduce(pitcrew: &Path, log: &[u8]) -> Result<(Vec<u8>, f64)> {
    let mut command = Command::new(pitcrew);
    command
        .args(["reduce", "--bytes", &SCORED_BYTES.to_string()])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());
    let mut child =
        command.kill_on_drop(true).spawn().with_context(|| format!("cannot run {}", pitcrew.display()))?;
    child.stdin.as_mut().context("no pipe")?.write_all(log).await?;
    let status = fs::read_to_string(format!("/proc/{}/status", child.id().context("pitcrew ended early")?))?;
    let peak = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse::<f64>().ok());
    let output = child.wait_with_output().await?;
    ensure!(output.status.success(), "pitcrew reduce failed");
    Ok((output.stdout, peak.context("the kernel reports no peak memory")? * 1024.0))
}

async fn output(command: &mut Command) -> Result<Vec<u8>> {
    let name = format!("{:?}", command.as_std());
    let output = command.kill_on_drop(true).output().await.with_context(|| format!("cannot run {name}"))?;
    // With 1, grep says that nothing matched.
    ensure!(
        output.status.code() <= Some(1) && !output.stdout.is_empty(),
        "{name} failed: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(output.stdout)
}
