//! `pitcrew selftest`: on a worker of the fleet if there is one, and otherwise on this machine.

use std::{process::ExitCode, time::Duration};

use anyhow::Result;
use pitcrew_forge::markdown::one_line;
use pitcrew_queue::{Db, NewJob, Priority, Task, Waker};
use pitcrew_store::worker_requests;
use pitcrew_upkeep::selftest::{Findings, SelftestJob, SelftestVerdict};
use serde_json::json;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::{print, print_json, table};
use crate::{
    config::{Config, Env},
    database,
    worker_builder::{self, WorkerBuilder},
};

const PATIENCE: Duration = Duration::from_secs(180);

pub async fn run(env: &Env, json: bool) -> Result<ExitCode> {
    let config = Config::read(env);
    env.check()?;
    let (findings, on_fleet) = match database::open(env).await {
        Ok(db) if worker_requests::has_worker(&db, SelftestJob::KIND).await? => (ask(&db).await?, true),
        // As the fleet's only worker for a moment, since a lease can be tried only from a job.
        Ok(db) => {
            let worker = WorkerBuilder::new(env, &config)?.worker(&db, 1, |kind| kind == SelftestJob::KIND);
            let stop = CancellationToken::new();
            let (working, findings) = (tokio::spawn(worker.run(stop.clone())), ask(&db).await);
            stop.cancel();
            working.await??;
            (findings?, false)
        }
        Err(error) => {
            eprintln!("warning: {}", env.redactor().redact(format!("{error:#}")));
            let folder = worker_builder::work_folder(&config.work)?;
            (worker_builder::guards(env, &config).try_all(&folder, None).await, false)
        }
    };
    if json {
        let mut shown = json!(findings);
        shown["ran_on"] = json!(if on_fleet { "fleet" } else { "this_machine" });
        print_json(&shown)?;
    } else {
        show(&findings, on_fleet)?;
    }
    Ok(ExitCode::from(match findings.verdict {
        SelftestVerdict::Pass => 0,
        SelftestVerdict::Inconclusive => 1,
        SelftestVerdict::Fail => 2,
    }))
}

async fn ask(db: &Db) -> Result<Findings> {
    if let Some(pause) = worker_requests::pause(db, SelftestJob::KIND).await? {
        return Ok(Findings::none(&pause));
    }
    let job = NewJob {
        priority: Priority::High,
        unique_key: Some(SelftestJob::KIND.into()),
        ..NewJob::of(&SelftestJob {})
    };
    let (id, deadline) = (worker_requests::join_or_start(db, &job).await?, Instant::now() + PATIENCE);
    Waker::new(db.clone()).wake();
    while Instant::now() < deadline {
        sleep(Duration::from_millis(100)).await;
        match worker_requests::outcome(db, id, SelftestJob::STEP).await? {
            Some(Ok(findings)) => return Ok(serde_json::from_str(&findings)?),
            Some(Err(ending)) => return Ok(Findings::none(&format!("job {id} ended as {ending}"))),
            None => {}
        }
    }
    let cure = "The workers may all be busy: see `pitcrew jobs`";
    Ok(Findings::none(&format!("job {id} has not finished in {} s. {cure}", PATIENCE.as_secs())))
}

fn show(findings: &Findings, on_fleet: bool) -> Result<()> {
    match &findings.worker {
        Some(worker) if on_fleet => print(format_args!("It ran on worker {worker} of the fleet.\n"))?,
        Some(_) => print("It ran on this machine, since it found no worker that takes selftests.\n")?,
        None => {}
    }
    let rows = findings.checks.iter().map(|check| {
        let word = check.held.map_or("not checked", |held| if held { "held" } else { "FAILED" });
        [word.into(), check.name.clone(), one_line(&check.detail)]
    });
    print(table(&rows.collect::<Vec<_>>()))?;

    print("\nIt does not cover:")?;
    findings.not_covered.iter().try_for_each(|gap| print(format_args!("- {gap}")))?;
    for check in findings.checks.iter().filter(|check| !check.does_not_stop.is_empty()) {
        print(format_args!("- {} ({})", check.does_not_stop, check.name))?;
    }
    let verdict = match findings.verdict {
        SelftestVerdict::Pass => "Pass",
        SelftestVerdict::Inconclusive => "Inconclusive",
        SelftestVerdict::Fail => "Fail",
    };
    let Findings { demonstrated, failed, unproven, .. } = findings;
    print(format_args!("\n{verdict}: {demonstrated} held, {failed} failed, {unproven} not checked."))
}
