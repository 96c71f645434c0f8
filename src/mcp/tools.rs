//! What each tool reads. `tools.json` describes them to the client.

use anyhow::{Context, Result, anyhow, ensure};
use pitcrew_logs::Redactor;
use pitcrew_oncall::queries::runs::{self, console};
use pitcrew_queue::{Db, JobId};
use pitcrew_runtime::transcript::Transcript;
use pitcrew_store::{
    RepairState,
    board::{Filter, Kind, State},
    events::{EventId, Reader},
    lists::Cursor,
    ops, scope, steps,
    tokens::Role,
};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use strum::VariantNames;

use super::answer::{MAX_BYTES, MAX_PAGE};
use crate::http::caller::Caller;

const MAX_EVENT_BYTES: usize = 8 * 1024;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Call {
    Board {
        state: Option<State>,
        kind: Option<Kind>,
        search: Option<String>,
        before: Option<i64>,
        limit: Option<u16>,
    },
    ListRepairs {
        state: Option<String>,
        repo: Option<String>,
        before: Option<i64>,
        limit: Option<u16>,
    },
    ShowRepair {
        id: JobId,
    },
    ListRuns {
        before: Option<i64>,
        limit: Option<u16>,
    },
    ShowRun {
        id: Name,
    },
    ReadLog {
        id: Name,
        after: Option<String>,
    },
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "it should be a number or a session key")]
pub enum Name {
    Number(i64),
    Key(String),
}

impl Name {
    fn text(self) -> String {
        match self {
            Self::Number(id) => id.to_string(),
            Self::Key(key) => key,
        }
    }
}

impl Call {
    pub fn read(tool: &str, arguments: Map<String, Value>) -> Result<Self> {
        Ok(serde_path_to_error::deserialize(json!({tool: arguments}))?)
    }

    async fn check_access(&self, db: &Db, caller: &Caller) -> Result<()> {
        let job = match self {
            _ if !caller.is_limited() => return Ok(()),
            Self::Board { .. } | Self::ListRepairs { .. } => return Ok(()),
            Self::ShowRepair { id: JobId(id) } | Self::ReadLog { id: Name::Number(id), .. } => Some(*id),
            Self::ReadLog { id: Name::Key(id), .. } => id.parse().ok(),
            Self::ListRuns { .. } | Self::ShowRun { .. } => None,
        };
        let owner = match job {
            Some(job) => scope::owner_of_job(db, job).await?,
            None => None,
        };
        let may_see =
            owner.is_some_and(|owner| caller.has_role_in(Role::Viewer, &owner.provider, &owner.repo));
        ensure!(may_see, "this token is limited to the repairs of some repositories");
        Ok(())
    }

    pub async fn answer(self, db: &Db, redactor: &Redactor, caller: &Caller) -> Result<Value> {
        self.check_access(db, caller).await?;
        let scope = caller.scope(db).await?;
        match self {
            Self::Board { state, kind, search, before, limit } => {
                let (cursor, filter) =
                    (cursor(before, limit)?, Filter { state, kind, search: search.as_deref(), before });
                let cards = scope.cards(db, &filter, cursor.limit.into()).await?;
                let next = cards.get(usize::from(cursor.limit) - 1).map(|card| card.id);
                Ok(json!({"figures": scope.figures(db).await?, "items": cards, "next": next}))
            }
            Self::ListRepairs { state, repo, before, limit } => {
                let unknown = || format!("state should be one of {}", RepairState::VARIANTS.join(", "));
                let state = state.map(|word| word.parse().ok().with_context(unknown)).transpose()?;
                Ok(json!(scope.repairs(db, cursor(before, limit)?, state, repo.as_deref()).await?))
            }
            Self::ShowRepair { id } => show_repair(db, id, redactor).await,
            Self::ListRuns { before, limit } => {
                let limit = cursor(before, limit)?.limit;
                let runs = runs::list(db, false, before, limit.into()).await?;
                let next = runs.get(usize::from(limit) - 1).map(|run| run.id);
                Ok(json!({"items": runs.iter().map(in_brief).collect::<Vec<_>>(), "next": next}))
            }
            Self::ShowRun { id } => show_run(db, &id.text()).await,
            Self::ReadLog { id, after } => read_log(db, &id.text(), after, redactor).await,
        }
    }
}

fn cursor(before: Option<i64>, limit: Option<u16>) -> Result<Cursor> {
    let limit = limit.unwrap_or(20);
    ensure!((1..=MAX_PAGE).contains(&limit), "limit should be from 1 to {MAX_PAGE}");
    Ok(Cursor { before: before.unwrap_or(i64::MAX), limit })
}

async fn show_repair(db: &Db, id: JobId, redactor: &Redactor) -> Result<Value> {
    let repair = ops::repairs(db, &[id]).await?.pop();
    let repair = repair.with_context(|| format!("there is no repair {id}, or retention has deleted it"))?;
    let Transcript { logs, proof, account, diff, findings, .. } =
        Transcript::of(&steps::of_job(db, id).await?, redactor);
    let diff = diff.map(|diff| {
        let mut text = String::new();
        for file in &diff.files {
            text += &format!("=== {}\n", file.path);
            for line in &file.lines {
                let sign = match line.kind {
                    "added" => "+",
                    "removed" => "-",
                    "same" => " ",
                    _ => "",
                };
                text += &format!("{sign}{}\n", line.text);
            }
        }
        text + if diff.is_cut { "[the rest is left out]" } else { "" }
    });
    Ok(
        json!({"repair": repair, "failure": logs, "account": account, "findings": findings, "proof": proof, "diff": diff}),
    )
}

fn in_brief(run: &runs::Run) -> Value {
    json!({
        "id": run.id, "session_key": run.session_key, "state": run.state, "reason": run.reason, "title": run.title,
        "source": run.source, "level": run.level, "summary": run.summary, "verified": run.verified,
        "ruling": run.ruling, "cost_usd": run.cost_usd, "cost_is_estimate": run.cost_is_estimate,
        "created_at": run.created_at, "recovered_at": run.recovered_at,
    })
}

async fn show_run(db: &Db, name: &str) -> Result<Value> {
    let run = console::run(db, name).await?.context("no run has this id or session key")?;
    let id = run.id;
    let turns = console::turns(db, id).await?.into_iter().map(|turn| {
        json!({
            "job_id": turn.job_id, "message": turn.message, "state": turn.state, "report": turn.text,
            "error": turn.error, "verified": turn.verified, "evidence": turn.evidence,
        })
    });
    let remediations = console::procedures(db, Some(id), 0, MAX_PAGE.into()).await?.into_iter().map(|it| {
        json!({
            "id": it.id, "state": it.state, "reason": it.reason, "steps": it.steps, "results": it.results,
            "approved_by": it.approved_by, "outcome": it.outcome,
        })
    });
    Ok(json!({
        "run": in_brief(&run),
        "turns": turns.collect::<Vec<_>>(),
        "gaps": runs::gaps_of(db, id).await?,
        "remediations": remediations.collect::<Vec<_>>(),
    }))
}

async fn read_log(db: &Db, id: &str, after: Option<String>, redactor: &Redactor) -> Result<Value> {
    let mut reader =
        Reader::open(db, id).await?.context("no job, repair or run has this id or session key")?;
    let mut last = after
        .map(|id| id.parse::<EventId>())
        .transpose()
        .map_err(|what| anyhow!("after should be {what}"))?;
    if let Some(last) = last {
        ensure!(reader.resume(last).await?, "after is not the id of an event in this log");
    }
    let (mut log, mut size) = (String::new(), 0);
    while let Some(events) = reader.next(false).await? {
        for event in events {
            let text = redactor.redact(event.to_string()).cut(MAX_EVENT_BYTES, 0);
            // With its escapes, so that the answer is never cut again.
            size += json!(text).to_string().len();
            if size > MAX_BYTES - 1024 {
                return Ok(json!({"log": log, "last": last, "has_more": true}));
            }
            log += &text;
            last = Some(event.id);
        }
    }
    Ok(json!({"log": log, "last": last, "has_more": false}))
}
