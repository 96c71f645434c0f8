//! A really broken commit, and the death of the worker that has its repair.
//! Then the same fault on another branch, which needs no model.

use std::{fs, path::Path, time::Duration};

use anyhow::{Context, Result, ensure};
use pitcrew_sim::{
    fleet::{Fleet, Replica},
    forge::{File, JobSpec, Kind, PullRequest, Repo, RunSpec},
    model::Turn,
};
use serde_json::json;
use tokio::{process::Command, time::Instant};

const PROJECT: [(&str, &str); 6] = [
    ("src/lib.rs", include_str!("../../demo/src/lib.rs")),
    ("tests/baskets.rs", include_str!("../../demo/tests/baskets.rs")),
    // Under another name here, so that Cargo does not take the folder for a package of its own.
    ("Cargo.toml", include_str!("../../demo/manifest.toml")),
    (".pitcrew.yaml", include_str!("../../demo/.pitcrew.yaml")),
    (".github/workflows/ci.yml", include_str!("../../demo/workflow.yml")),
    (".gitignore", "/target\n/Cargo.lock\n"),
];
const SOUND: &str = "line.quantity >= 10";
const BROKEN: &str = "line.quantity > 10";
/// The worker is killed once this step is stored: by then turns have been paid for, and must not be again.
const FATAL_STEP: &str = "turn 2.1 ";

pub fn script() -> Vec<Turn> {
    let account = json!({
        "title": "Give the bulk discount at exactly ten",
        "cause": "`line_total` gave the discount only above ten, so a line of exactly ten paid the full price.",
        "summary": "Compare with `>=`, as the function's documentation and its test both say.",
    });
    [
        Turn::call("read_file", json!({"path": "src/lib.rs"})),
        Turn::call("edit_file", json!({"path": "src/lib.rs", "old_string": BROKEN, "new_string": SOUND})),
        Turn::call("run_repo_checks", json!({})),
        Turn::call("publish_fix", account),
    ]
    .map(|turn| turn.after(Duration::from_millis(500)))
    .into()
}

/// Returns the worker that is left.
pub async fn show(
    fleet: &Fleet,
    server: &Replica,
    workers: Vec<(char, Replica)>,
) -> Result<Vec<(char, Replica)>> {
    let repo = fleet.forge().create_repo("acme/till").await?;
    repo.commit("main", "Add up baskets", &PROJECT.map(|(path, text)| File::text(path, text))).await?;
    let broken = PROJECT[0].1.replace(SOUND, BROKEN);
    let sha = repo.commit("main", "Tidy the discount", &[File::text(PROJECT[0].0, &broken)]).await?;
    let log = run_ci(&fleet.dir().join("ci"), &broken).await?;
    println!("Pushed {} to acme/till. CI ran `cargo test`:", &sha[..7]);
    println!("    {}\n", log.lines().find(|line| line.ends_with("FAILED")).unwrap_or("it failed"));

    let started = Instant::now();
    let id = server.start_repair(&repo.add_run(failed_run("main", &sha, &log)).event()).await?;
    println!("{:5.1}s  server    stored the signed webhook as repair {id}", started.elapsed().as_secs_f64());
    let survivor = follow(fleet, id, workers, started).await?;

    show_pull_request(fleet, id, &repo).await?;

    let sha = repo.commit("receipts", "Start on receipts", &[File::text("RECEIPTS.md", "To do.\n")]).await?;
    println!("\nPushed {} to the branch receipts, which has the same fault.\n", &sha[..7]);
    let started = Instant::now();
    let id = server.start_repair(&repo.add_run(failed_run("receipts", &sha, &log)).event()).await?;
    let survivor = follow(fleet, id, survivor, started).await?;
    let cost = sqlx::query_as("SELECT rung, model_turns FROM ops.repairs WHERE id = $1").bind(id);
    let (pull, (rung, turns)): (_, (String, i64)) =
        (pull_request(fleet, id, &repo).await?, cost.fetch_one(&fleet.db).await?);
    println!("\nPull request #{}: {}\nFixed by: {rung}, with {turns} model turns.", pull.number, pull.title);
    println!("At the forge: {} pushes, {} pull requests.", repo.pushes().len(), repo.pull_requests().len());
    Ok(survivor)
}

fn failed_run(branch: &str, sha: &str, output: &str) -> RunSpec {
    RunSpec::of_jobs(
        branch,
        sha,
        vec![JobSpec::ran(Kind::GitHub, "test", &[("cargo test --offline", output, 101)])],
    )
}

/// Really runs the project's tests on the broken source, and returns what they print.
async fn run_ci(dir: &Path, broken: &str) -> Result<String> {
    for (path, text) in PROJECT.into_iter().chain([(PROJECT[0].0, broken)]) {
        fs::create_dir_all(dir.join(path).parent().unwrap_or(dir))?;
        fs::write(dir.join(path), text)?;
    }
    let mut cargo = Command::new("sh");
    cargo
        .args(["-c", "exec cargo test --offline 2>&1"])
        .env("CARGO_TARGET_DIR", dir.join("target"))
        .env("RUST_BACKTRACE", "0");
    let output = cargo.env("CARGO_TERM_COLOR", "never").current_dir(dir).kill_on_drop(true).output().await?;
    let log = String::from_utf8_lossy(&output.stdout);
    ensure!(output.status.code() == Some(101), "the broken commit's tests should have failed:\n{log}");
    Ok(log.into_owned())
}

/// Prints each step as it is stored, and kills the first worker. Returns the other.
async fn follow(
    fleet: &Fleet,
    id: i64,
    mut workers: Vec<(char, Replica)>,
    started: Instant,
) -> Result<Vec<(char, Replica)>> {
    let names: Vec<_> =
        workers.iter().map(|(letter, worker)| (*letter, format!(":{}", worker.pid()))).collect();
    let (mut shown, mut waiting_for) = (0, String::new());
    loop {
        let repair = fleet.repair(id).await?;
        let steps = sqlx::query_as(
            "SELECT name, worker FROM ops.steps WHERE job_id = $1 ORDER BY finished_at OFFSET $2",
        );
        let steps: Vec<(String, String)> = steps.bind(id).bind(shown).fetch_all(&fleet.db).await?;
        let now = format!("{:5.1}s", started.elapsed().as_secs_f64());
        for (step, worker) in &steps {
            let letter =
                names.iter().find(|(_, pid)| worker.ends_with(pid)).map_or('?', |(letter, _)| *letter);
            println!("{now}  worker {letter}  {step}");
            shown += 1;
            if step.starts_with(FATAL_STEP) && workers.len() == 2 {
                workers.retain(|(other, _)| *other != letter);
                println!("{now}  worker {letter}  KILLED with SIGKILL");
            }
        }
        match repair.state.as_str() {
            "queued" | "running" => {}
            "waiting" if repair.reason == waiting_for => {}
            "waiting" => {
                println!("{now}  waiting: {}", repair.reason);
                waiting_for = repair.reason;
            }
            _ => return Ok(workers),
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

async fn pull_request(fleet: &Fleet, id: i64, repo: &Repo) -> Result<PullRequest> {
    let repair = fleet.repair(id).await?;
    ensure!(repair.state == "published", "the repair ended as {}: {}", repair.state, repair.reason);
    repo.pull_requests().pop().context("the forge has no pull request")
}

async fn show_pull_request(fleet: &Fleet, id: i64, repo: &Repo) -> Result<()> {
    let pull = pull_request(fleet, id, repo).await?;
    println!(
        "\nPull request #{}: {}\n{} -> {}\n\n{}",
        pull.number, pull.title, pull.head, pull.base, pull.body
    );
    println!("{}", String::from_utf8_lossy(&repo.git(&["diff", "-U2", &pull.base, &pull.head]).await?));
    Ok(())
}
