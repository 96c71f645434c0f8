//! `pitcrew inspect`: one job, with its repair or run, steps and cost.

mod digest;

use anyhow::{Context, Result};
use chrono::{DateTime, SecondsFormat, Utc};
use clap::Args;
use pitcrew_oncall::queries::runs;
use pitcrew_queue::{Db, JobId};
use pitcrew_runtime::StepKey;
use pitcrew_store::{RunId, events::Reader, ops};
use serde_json::json;

use self::digest::Digest;
use super::{print, print_bytes, print_json, table};
use crate::{config::Env, database};

const MESSAGE_CHARS: usize = 1600;

#[derive(Args)]
pub struct Options {
    /// A job, a repair, a run or a session key. Without one, the recent jobs are listed
    #[arg(group = "subject")]
    id: Option<String>,
    /// The newest repair of a commit, as PROVIDER:REPO:SHA
    #[arg(long, group = "subject")]
    attempt_key: Option<String>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    /// Cut each failure and the last message at so many characters
    #[arg(long, default_value_t = MESSAGE_CHARS)]
    message_chars: usize,
    /// Print the patch that a repair made and did not publish
    #[arg(long, conflicts_with = "json", requires = "subject")]
    patch: bool,
}

impl Options {
    pub fn has_subject(&self) -> bool {
        self.id.is_some() || self.attempt_key.is_some()
    }
}

pub async fn run(env: &Env, options: Options) -> Result<()> {
    let db = database::open(env).await?;
    let id = match options.attempt_key {
        Some(key) => repair_of(&db, &key).await?.to_string(),
        None => options.id.unwrap_or_default(),
    };
    let reader = reader(&db, &id).await?;
    match options.patch {
        true => patch(env, &db, reader.job()).await,
        false => describe(&db, reader, options.json, options.message_chars).await,
    }
}

pub async fn reader(db: &Db, id: &str) -> Result<Reader> {
    Reader::open(db, id).await?.with_context(|| unknown(id))
}

fn unknown(id: impl std::fmt::Display) -> String {
    format!("there is no job or repair {id:.200}. `pitcrew jobs` lists them")
}

/// Finds the repair that a key names. Whatever follows the commit in the key is left out, since one repair answers
/// for all of a commit's pipelines.
async fn repair_of(db: &Db, key: &str) -> Result<JobId> {
    let found = match key.split(':').collect::<Vec<_>>()[..] {
        [provider, repo, sha, ..] => ops::repair_of(db, provider, repo, sha).await?,
        _ => None,
    };
    found.with_context(|| {
        format!("no repair has the key {key:.200}. Give PROVIDER:REPO:SHA, with the whole commit id")
    })
}

async fn patch(env: &Env, db: &Db, id: JobId) -> Result<()> {
    let patch = pitcrew_repair::kept_patch(db, id).await?;
    let patch = patch.with_context(|| {
        format!("repair {id} kept no patch: only one that made a patch and did not publish it does")
    })?;
    print_bytes(&env.redactor().mask(&patch.diff))
}

pub async fn find(db: &Db, id: JobId) -> Result<ops::Job> {
    ops::job(db, id).await?.with_context(|| unknown(id))
}

pub fn time(at: DateTime<Utc>) -> String {
    at.to_rfc3339_opts(SecondsFormat::Secs, true)
}

pub async fn show(db: &Db, id: JobId, json: bool) -> Result<()> {
    describe(db, reader(db, &id.to_string()).await?, json, MESSAGE_CHARS).await
}

async fn describe(db: &Db, reader: Reader, json: bool, message_chars: usize) -> Result<()> {
    let id = reader.job();
    let digest = Digest::read(db, reader, message_chars).await?;
    let (job, repair) = (find(db, id).await?, ops::repairs(db, &[id]).await?.pop());
    let (steps, turns, deliveries) =
        (ops::steps(db, id).await?, ops::model_turns(db, id).await?, ops::deliveries(db, id).await?);
    let run = runs::by_id(db, RunId(id.0)).await?;
    if json {
        let run = run.map(|run| {
 json!({"session_key": run.session_key, "state": run.state, "reason": run.reason, "turns": run.turns, "cost_usd": run.cost_usd, "cost_is_estimate": run.cost_is_estimate})
});
        return print_json(&json!({
            "job": job,
            "repair": repair,
            "run": run,
            "deliveries": deliveries,
            "steps": steps,
            "model_turns": turns,
            "summary": digest,
        }));
    }

    let mut facts = vec![
        ("Job", Some(format!("{id}, {}, {}, attempt {}", job.kind, job.state, job.attempt))),
        ("Created", Some(time(job.created_at))),
        ("Due", (job.state.is_scheduled()).then(|| time(job.run_at))),
        ("Finished", job.finished_at.map(time)),
        ("Worker", job.worker),
    ];
    match repair {
        Some(repair) => facts.extend([
            ("Commit", Some(format!("{} {} {}", repair.repo, repair.branch, repair.sha))),
            ("State", Some(repair.state.to_string())),
            ("Reason", repair.reason),
            ("Mode", repair.mode),
            ("Continues", repair.parent_id.map(|parent| format!("repair {parent}"))),
            ("Fixed by", repair.rung),
            ("Refused hosts", repair.refused_hosts.map(|hosts| hosts.join(", "))),
            ("Pull request", repair.pull_request_url),
            ("Fix", repair.fix_branch.zip(repair.fix_sha).map(|(branch, sha)| format!("{branch} {sha}"))),
            (
                "Cost",
                Some(format!(
                    "{} for {} model turns{}",
                    dollars(repair.cost_usd),
                    repair.model_turns,
                    estimate_mark(repair.cost_is_estimate)
                )),
            ),
        ]),
        None => facts.push(("Reason", job.last_error.filter(|_| run.is_none()))),
    }
    if let Some(run) = run {
        facts.extend([
            ("Session", Some(run.session_key)),
            (
                "State",
                Some(format!("{:?} at turn {}, in job {}", run.state, run.turns, run.job_id).to_lowercase()),
            ),
            ("Reason", run.reason),
            ("Cost", Some(dollars(run.cost_usd) + estimate_mark(run.cost_is_estimate))),
        ]);
    }
    facts.extend(deliveries.iter().map(|it| {
        (
            "Delivery",
            Some(format!("{} {}, {}, received {}x", it.event, it.delivery_id, it.state, it.times_received)),
        )
    }));
    let facts: Vec<_> = facts
        .into_iter()
        .filter_map(|(name, value)| Some([name.to_owned(), value?]))
        .chain(digest.facts())
        .collect();
    print(table(&facts))?;

    let mut rows = vec![["STEP", "FINISHED", "TOOK", "WORKER", "TOKENS"].map(String::from)];
    for step in steps {
        let turn = turns
            .iter()
            .find(|turn| StepKey::from(step.name.as_str()) == StepKey::Turn(turn.turn.cast_unsigned()));
        let spend = turn.map(|turn| match (turn.input_tokens, turn.output_tokens) {
            (Some(input), Some(output)) => {
                let input =
                    input + turn.cache_read_tokens.unwrap_or(0) + turn.cache_write_tokens.unwrap_or(0);
                format!("{input} in, {output} out, {}", dollars(turn.cost_usd))
            }
            _ => "not reported".into(),
        });
        rows.push([
            step.name,
            time(step.finished_at),
            format!("{} ms", step.took_ms),
            step.worker,
            spend.unwrap_or_default(),
        ]);
    }
    if rows.len() > 1 { print(format_args!("\n{}", table(&rows))) } else { Ok(()) }
}

fn estimate_mark(is_estimate: bool) -> &'static str {
    if is_estimate { " (an estimate)" } else { "" }
}

fn dollars(cost: Option<f64>) -> String {
    cost.map_or("cost unknown".into(), |cost| format!("${cost:.4}"))
}
