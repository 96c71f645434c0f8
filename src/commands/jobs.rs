//! `pitcrew jobs`: the `ops` schema from the shell.

use anyhow::{Result, bail};
use clap::{
    Args, Subcommand,
    builder::{PossibleValuesParser, TypedValueParser},
};
use pitcrew_forge::markdown::{one_line, shorten};
use pitcrew_queue::{Db, JobId};
use pitcrew_store::{JobState, ops};
use serde_json::json;
use strum::VariantNames;

use super::{inspect, print, print_json, table};
use crate::{config::Env, database, registry::KINDS};

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Options {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    filter: Filter,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Args)]
struct Filter {
    /// Only jobs in this state
    #[arg(long, value_parser = PossibleValuesParser::new(JobState::VARIANTS).try_map(|word| word.parse::<JobState>()))]
    state: Option<JobState>,
    /// Only jobs of this kind
    #[arg(long)]
    kind: Option<String>,
    /// At most this many
    #[arg(long, default_value_t = 50, value_parser = clap::value_parser!(i64).range(1..=10_000))]
    limit: i64,
}

#[derive(Subcommand)]
enum Command {
    /// List the newest jobs (the default)
    List(Filter),
    /// Show one job, as `pitcrew inspect` does
    Show { id: JobId },
    /// Run a dead, cancelled or scheduled job now, from its last finished step
    Retry { id: JobId },
    /// Cancel an unfinished job and kill its sandbox, or dismiss a dead one
    Cancel { id: JobId },
    /// Stop the fleet from starting jobs of a kind
    Pause {
        #[arg(value_parser = PossibleValuesParser::new(KINDS))]
        kind: String,
    },
    /// End the pause of a kind
    Resume { kind: String },
}

pub async fn run(env: &Env, options: Options) -> Result<()> {
    let (db, json) = (database::open(env).await?, options.json);
    let (changed, said) = match options.command.unwrap_or(Command::List(options.filter)) {
        Command::List(filter) => return list(&db, &filter, json).await,
        Command::Show { id } => return inspect::show(&db, id, json).await,
        Command::Retry { id } if ops::retry(&db, id, None).await? => (true, format!("Job {id} is ready.")),
        Command::Retry { id } => {
            return refuse(&db, id, "only a dead, cancelled or scheduled job can be retried").await;
        }
        Command::Cancel { id } if ops::cancel(&db, id, None).await? => {
            (true, format!("Job {id} is cancelled."))
        }
        Command::Cancel { id } => {
            return refuse(&db, id, "only an unfinished or dead job can be cancelled").await;
        }
        Command::Pause { kind } => {
            (ops::pause(&db, &kind, None).await?, format!("Kind {kind} is paused; running jobs go on."))
        }
        Command::Resume { kind } => match ops::resume(&db, &kind, None).await? {
            true => (true, format!("Kind {kind} is resumed.")),
            false => (false, format!("Kind {kind} was not paused.")),
        },
    };
    if json { print_json(&json!({"changed": changed, "message": said})) } else { print(said) }
}

async fn refuse(db: &Db, id: JobId, rule: &str) -> Result<()> {
    bail!("job {id} is {}, and {rule}", inspect::find(db, id).await?.state)
}

/// Lists the newest jobs, for a `pitcrew inspect` that names none.
pub async fn recent(env: &Env, json: bool) -> Result<()> {
    list(&database::open(env).await?, &Filter { state: None, kind: None, limit: 20 }, json).await
}

async fn list(db: &Db, filter: &Filter, json: bool) -> Result<()> {
    let jobs = ops::jobs(db, filter.state, filter.kind.as_deref(), filter.limit).await?;
    if json {
        return print_json(&jobs);
    } else if jobs.is_empty() {
        return match filter.kind.as_deref().filter(|kind| !KINDS.contains(kind)) {
            Some(kind) => print(format_args!("No jobs of kind {kind}. The kinds are {}.", KINDS.join(", "))),
            None => print("No jobs."),
        };
    }
    let gists = ops::gists(db, &jobs).await?;
    let mut rows = vec![["ID", "KIND", "STATE", "ATTEMPT", "CREATED", "FOR", "RESULT"].map(String::from)];
    for job in jobs {
        let gist = gists.iter().find(|gist| gist.job_id == job.id);
        let subject = gist.map(|gist| shorten(&one_line(&gist.title), 60));
        let result = gist.and_then(|gist| gist.result.clone());
        rows.push([
            job.id.to_string(),
            job.kind,
            job.state.to_string(),
            job.attempt.to_string(),
            inspect::time(job.created_at),
            subject.or(job.concurrency_key).unwrap_or_default(),
            shorten(&one_line(&result.or(job.last_error).unwrap_or_default()), 100),
        ]);
    }
    print(table(&rows))
}
