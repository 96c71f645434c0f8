//! Waiting for jobs from the shell, as their worker if the fleet has none.

use std::time::Duration;

use anyhow::Result;
use pitcrew_queue::{Db, JobId, Worker};
use pitcrew_store::{ops, worker_requests};

use super::serve::stop_on_signal;
use crate::{
    config::{Config, Env},
    registry::SURVEY,
    worker_builder::WorkerBuilder,
};

/// Builds a worker for a kind of job, unless one is running.
pub(super) async fn stand_in(env: &Env, config: &Config, db: &Db, kind: &str) -> Result<Option<Worker>> {
    if worker_requests::has_worker(db, kind).await? {
        return Ok(None);
    }
    eprintln!("No worker is running, so this command is one until the {kind} ends.");
    let mut builder = WorkerBuilder::new(env, config)?;
    if kind != SURVEY {
        builder.start_sandbox().await?;
    }
    Ok(Some(builder.worker(db, config.workers.max(1), |other| other == kind)))
}

/// Returns when the jobs are over, or at a signal.
pub(super) async fn watch(db: &Db, worker: Option<Worker>, jobs: &[JobId]) -> Result<()> {
    let stop = stop_on_signal()?;
    let working = worker.map(|worker| tokio::spawn(worker.run(stop.clone())));
    let all = async {
        for job in jobs {
            print_steps(db, *job).await?;
        }
        Ok(())
    };
    let watched = stop.run_until_cancelled(all).await;
    stop.cancel();
    if let Some(working) = working {
        working.await??;
    }
    watched.unwrap_or(Ok(()))
}

/// Prints each step as it is stored, until the job is over.
async fn print_steps(db: &Db, id: JobId) -> Result<()> {
    let (mut shown, mut waits_for) = (0, None);
    while let Some(job) = ops::job(db, id).await? {
        for step in ops::steps(db, id).await?.iter().skip(shown) {
            eprintln!("{} {id}: {}", job.kind, step.name);
            shown += 1;
        }
        if job.finished_at.is_some() {
            break;
        } else if job.state.is_scheduled() && job.last_error != waits_for {
            eprintln!("{} {id}: {}", job.kind, job.last_error.as_deref().unwrap_or_default());
            waits_for = job.last_error;
        }
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
    Ok(())
}
