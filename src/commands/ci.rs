//! `pitcrew ci`: the jobs of a local folder's CI definitions, and a replay of them.

use std::{path::PathBuf, process::ExitCode, time::Instant};

use anyhow::Result;
use clap::{Args, Subcommand};
use pitcrew_ci::{Job, Listing, Problem};
use pitcrew_fix::{FixError, JobRun, Reproduction, Role};
use serde::Serialize;

use super::{
    local::{LocalProject, NO_JOBS, PolicySource, legs_left_out, pick_jobs},
    print, table,
};
use crate::config::Env;

#[derive(Subcommand)]
pub enum Command {
    /// List the jobs that a push or a pull request starts, and say which can be replayed
    List(Folder),
    /// Replay jobs in the sandbox; exits with 0 if all that ran passed, 1 if one failed, 2 if none could run
    Run {
        #[command(flatten)]
        folder: Folder,
        /// A job's id, which picks one Linux leg, or a leg's name [default: every job]
        #[arg(long)]
        job: Option<String>,
    },
}

#[derive(Args)]
pub struct Folder {
    /// The project's root
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// Print a line of JSON for each job
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum State {
    Replayable,
    Passed,
    Failed,
    CannotRun,
}

#[derive(Serialize)]
pub struct Row {
    workflow: String,
    /// The job's id. It is `None` for a definition that cannot be read, and so is the name.
    job: Option<String>,
    name: Option<String>,
    state: State,
    reason: Option<String>,
}

impl Row {
    fn of(job: &Job, state: State, reason: Option<String>) -> Self {
        Self {
            workflow: job.workflow.clone(),
            job: Some(job.id.clone()),
            name: Some(job.name.clone()),
            state,
            reason,
        }
    }

    fn planned(job: &Job) -> Self {
        match &job.plan {
            Ok(_) => Self::of(job, State::Replayable, None),
            Err(problem) => Self::of(job, State::CannotRun, Some(problem.to_string())),
        }
    }

    fn unread(problem: &Problem) -> Self {
        let (workflow, reason) = (problem.path.clone(), Some(problem.to_string()));
        Self { workflow, job: None, name: None, state: State::CannotRun, reason }
    }

    fn cells(&self) -> [String; 5] {
        let state = match self.state {
            State::Replayable => "replayable",
            State::Passed => "passed",
            State::Failed => "failed",
            State::CannotRun => "cannot run",
        };
        let file = self.workflow.rsplit('/').next();
        let cells = [file, self.job.as_deref(), self.name.as_deref(), Some(state), self.reason.as_deref()];
        cells.map(|cell| {
            pitcrew_forge::markdown::one_line(&pitcrew_logs::clean(cell.unwrap_or_default().as_bytes()))
        })
    }
}

pub async fn run(env: &Env, command: Command) -> Result<ExitCode> {
    match command {
        Command::List(Folder { dir, json }) => {
            let rows = listed(&LocalProject::find(env, &dir, PolicySource::Project)?.jobs().await?);
            if rows.is_empty() {
                eprintln!("{NO_JOBS}");
            } else if json {
                rows.iter().try_for_each(print_line)?;
            } else {
                print(as_table(&rows))?;
            }
            Ok(ExitCode::SUCCESS)
        }
        Command::Run { folder, job } => tokio::select! {
            code = replay(env, &folder, job.as_deref()) => code,
            _ = tokio::signal::ctrl_c() => Ok(ExitCode::from(130)),
        },
    }
}

/// A row for each leg that a push or a pull request starts, and for each definition that cannot be read.
pub fn listed(listing: &Listing) -> Vec<Row> {
    let jobs = listing.jobs.iter().filter(|job| job.is_started_by_commits).map(Row::planned);
    jobs.chain(listing.problems.iter().map(Row::unread)).collect()
}

pub fn as_table(rows: &[Row]) -> String {
    let head = ["WORKFLOW", "JOB", "NAME", "STATE", "REASON"].map(String::from);
    table(&[head].into_iter().chain(rows.iter().map(Row::cells)).collect::<Vec<_>>())
}

fn print_line(row: &Row) -> Result<()> {
    print(serde_json::to_string(row)?)
}

async fn replay(env: &Env, Folder { dir, json }: &Folder, wanted: Option<&str>) -> Result<ExitCode> {
    let mut project = LocalProject::find(env, dir, PolicySource::Project)?;
    project.prefer_replay();
    let (services, started) = (project.services().await?, Instant::now());
    let progress = |step: &str| eprintln!("{:6.1}s  {step}", started.elapsed().as_secs_f64());
    let checkout = project.check_out(None, None, &progress).await?;
    let (listing, mut rows) = (checkout.jobs().await?, Vec::new());
    let mut add = |row: Row| {
        let printed = if *json { print_line(&row) } else { Ok(()) };
        rows.push(row);
        printed
    };
    let jobs = pick_jobs(&listing, wanted, &services).await?;
    let left_out = legs_left_out(&listing, &jobs);
    for job in jobs {
        if job.plan.is_err() {
            add(Row::planned(&job))?;
            continue;
        }
        progress(&pitcrew_logs::clean(job.name.as_bytes()));
        add(match checkout.replay(&services, &job).await {
            Ok(run) => replayed(&job, &run),
            Err(FixError::CannotRun(cause)) => Row::of(&job, State::CannotRun, Some(cause)),
            Err(error) => return Err(error.into()),
        })?;
    }
    listing.problems.iter().filter(|_| wanted.is_none()).map(Row::unread).try_for_each(add)?;
    if !json {
        print(format_args!("\n{}", as_table(&rows)))?;
    }
    left_out.iter().for_each(|sentence| eprintln!("\n{sentence}"));
    let any = |state| rows.iter().any(|row| row.state == state);
    Ok(ExitCode::from(if any(State::Failed) {
        1
    } else if any(State::Passed) {
        0
    } else {
        2
    }))
}

/// Makes the row of a replayed job, and shows what the first step that failed printed.
fn replayed(job: &Job, run: &Reproduction) -> Row {
    if let Some(failed) = run.checks.0.iter().find(|check| check.failed() && !check.is_excused) {
        failed.output.lines().for_each(|line| eprintln!("  | {line}"));
    }
    let left_out = run.checks.0.iter().filter(|check| check.role == Role::Aside && check.exit.is_none());
    let left_out =
        left_out.filter_map(|check| Some(format!("`{}` was {}.", check.command, check.note.as_ref()?)));
    let (state, cause) = match run.job_run() {
        JobRun::Passed => (State::Passed, None),
        JobRun::Failed(check) | JobRun::Flaky(check) => {
            (State::Failed, Some(format!("`{}` failed ({}).", check.command, check.verdict())))
        }
        JobRun::CannotRun(cause) => (State::CannotRun, Some(format!("{cause}."))),
    };
    let sentences: Vec<_> =
        cause.into_iter().chain(run.substitutions.iter().cloned()).chain(left_out).collect();
    Row::of(job, state, Some(sentences.join(" ")).filter(|reason| !reason.is_empty()))
}
