//! `pitcrew inspect`: one job, with its repair, steps and cost.

use anyhow::{Context, Result};
use chrono::{DateTime, SecondsFormat, Utc};
use pitcrew_queue::Db;
use pitcrew_store::ops;
use serde_json::json;

use super::{print, print_bytes, print_json, table};
use crate::{config::Env, database};

pub async fn run(env: &Env, id: i64, json: bool) -> Result<()> {
    show(&database::open(env).await?, id, json).await
}

pub async fn patch(env: &Env, id: i64) -> Result<()> {
    let patch = pitcrew_workers::observed_patch(&database::open(env).await?, id).await?;
    let patch = patch.with_context(|| {
        format!("repair {id} kept no patch: only one that found a fix in mode observe does")
    })?;
    print_bytes(&env.redactor().mask(&patch.diff))
}

pub async fn find(db: &Db, id: i64) -> Result<ops::Job> {
    ops::job(db, id)
        .await?
        .with_context(|| format!("there is no job or repair {id}. `pitcrew jobs` lists them"))
}

pub fn time(at: DateTime<Utc>) -> String {
    at.to_rfc3339_opts(SecondsFormat::Secs, true)
}

pub async fn show(db: &Db, id: i64, json: bool) -> Result<()> {
    let (job, repair) = (find(db, id).await?, ops::repairs(db, &[id]).await?.pop());
    let (steps, turns, deliveries) =
        (ops::steps(db, id).await?, ops::model_turns(db, id).await?, ops::deliveries(db, id).await?);
    if json {
        return print_json(
            &json!({"job": job, "repair": repair, "deliveries": deliveries, "steps": steps, "model_turns": turns}),
        );
    }

    let mut facts = vec![
        ("Job", Some(format!("{id}, {}, {}, attempt {}", job.kind, job.state, job.attempt))),
        ("Created", Some(time(job.created_at))),
        ("Due", (job.state == "scheduled").then(|| time(job.run_at))),
        ("Finished", job.finished_at.map(time)),
        ("Worker", job.worker),
    ];
    match repair {
        Some(repair) => facts.extend([
            ("Commit", Some(format!("{} {} {}", repair.repo, repair.branch, repair.sha))),
            ("State", Some(repair.state)),
            ("Reason", repair.reason),
            ("Mode", repair.mode),
            ("Continues", repair.parent_id.map(|parent| format!("repair {parent}"))),
            ("Fixed by", repair.rung),
            ("Refused hosts", repair.refused_hosts.map(|hosts| hosts.join(", "))),
            ("Pull request", repair.pull_request_url),
            ("Fix", repair.fix_branch.zip(repair.fix_sha).map(|(branch, sha)| format!("{branch} {sha}"))),
            ("Cost", Some(format!("{} for {} model turns", dollars(repair.cost_usd), repair.model_turns))),
        ]),
        None => facts.push(("Reason", job.last_error)),
    }
    facts.extend(deliveries.iter().map(|it| {
        (
            "Delivery",
            Some(format!("{} {}, {}, received {}x", it.event, it.delivery_id, it.state, it.times_received)),
        )
    }));
    let facts: Vec<_> =
        facts.into_iter().filter_map(|(name, value)| Some([name.to_owned(), value?])).collect();
    print(table(&facts))?;

    let mut rows = vec![["STEP", "FINISHED", "TOOK", "WORKER", "TOKENS"].map(String::from)];
    for step in steps {
        let turn = turns.iter().find(|turn| step.name == format!("turn {}", turn.turn));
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

fn dollars(cost: Option<f64>) -> String {
    cost.map_or("cost unknown".into(), |cost| format!("${cost:.4}"))
}
