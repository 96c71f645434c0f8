//! What a turn's model is told at the start. It is a step, so that a resume elsewhere is told the same.

use std::fmt::Write;

use chrono::{DateTime, Utc};
use pitcrew_agent::{Message, Prompt};
use pitcrew_logs::cut_middle;
use serde::{Deserialize, Serialize};

use super::{
    context::{TurnContext, TurnStop},
    linked_runbooks, procedures, sources, tool_list,
};
use crate::{
    knowledge::Document,
    queries::{
        knowledge::{self, Entry, Kind},
        runs::{Cause, turn},
    },
    runbooks,
};

/// The most runbooks that are loaded for one turn without being asked for.
const OWN_RUNBOOKS: usize = 5;
const EARLIER_REPORTS: i64 = 3;
const EARLIER_REPORT_BYTES: usize = 3000;

/// What the model is told at the start of a turn.
#[derive(Serialize, Deserialize)]
pub struct Brief {
    pub prompt: Prompt,
    pub opening: String,
    /// The tools that the alert's own runbook requires.
    pub requires: Vec<String>,
    pub written_at: DateTime<Utc>,
}

/// Writes the brief of a turn. `before` is the conversation so far.
pub(super) async fn write(scope: TurnContext<'_>, before: &[Message]) -> Result<Brief, TurnStop> {
    let (db, turn, written_at) = (scope.job.db(), scope.turn, Utc::now());
    let mut known = knowledge::list(db).await?;
    known.retain(|entry| !entry.is_draft);
    let has = |kind| known.iter().any(|entry| entry.kind == kind);
    let tools = tool_list::offer(scope, has(Kind::Runbook), has(Kind::Role)).await?;

    let mut opening = match turn.cause {
        Cause::Retry if !before.is_empty() => {
            "Your last answer did not get finished. Carry on from where you were, and answer the last request.".into()
        }
        _ => turn.message.clone(),
    };
    let mut requires = Vec::new();
    if before.is_empty() || turn.cause.is_new_alert() {
        let alerts = runbooks::alert_names(&turn.subjects);
        let own = known.iter().filter(|entry| alerts.iter().any(|alert| runbooks::is_for(entry, alert)));
        for entry in own.take(OWN_RUNBOOKS).collect::<Vec<_>>() {
            let Some(runbook) = document(scope, Kind::Runbook, &entry.name).await? else { continue };
            let _ = write!(opening, "\n\nThe operator's runbook for this alert:\n{}", runbook_text(&runbook));
            requires.extend(runbook.required_tools);
        }
        opening += &linked_runbooks::fetch(scope).await?;
    }
    if before.is_empty() {
        for report in turn::earlier_reports(db, turn.run_id, EARLIER_REPORTS).await? {
            let ruling =
                report.ruling.map_or("Nobody ruled on it.".into(), |it| format!("A person ruled it {it}."));
            let (at, text) =
                (report.answered_at.format("%F %R UTC"), cut_middle(&report.text, EARLIER_REPORT_BYTES, 0));
            let _ = write!(
                opening,
                "\n\nAn earlier report on this alert, of {at}. {ruling} It is a lead, not evidence:\n{}",
                quoted(&text)
            );
            opening += &procedures::earlier(scope, report.run_id).await?;
        }
    } else {
        opening += &procedures::earlier(scope, turn.run_id).await?;
    }
    opening += &procedures::cooling_now(scope).await?;
    let _ = write!(opening, "\n\n[It is now {}.]", written_at.format("%F %T UTC"));
    Ok(Brief { prompt: Prompt { system: system(scope, &known), tools }, opening, requires, written_at })
}

fn system(scope: TurnContext, known: &[Entry]) -> String {
    let mut text = include_str!("../../prompts/run-system.md").to_owned();
    let mut section = |title: &str, body: String| {
        if !body.trim().is_empty() {
            let _ = write!(text, "\n# {title}\n\n{}\n", body.trim());
        }
    };
    let of = |kind| known.iter().filter(move |entry| entry.kind == kind);
    let index = |kind| of(kind).map(|entry| format!("- {}: {}\n", entry.name, entry.description)).collect();
    let verdicts = &scope.context.rules.verdicts;
    section("What your sandbox has", scope.context.access.describe());
    section("Your limits", limits(scope));
    section("Which procedures can run", procedures::allowed(scope));
    let repos = Some(sources::repos_of(scope).join(", ")).filter(|repos| !repos.is_empty());
    section(
        "Repositories",
        repos
            .map(|repos| format!(include_str!("../../prompts/code-fix.md"), repos = repos))
            .unwrap_or_default(),
    );
    section(
        "Verdict",
        match verdicts.is_empty() {
            true => String::new(),
            false => {
                format!("End with a line `VERDICT: LABEL`, where LABEL is one of: {}.", verdicts.join(", "))
            }
        },
    );
    section("Runbooks: load one that fits with read_runbook", index(Kind::Runbook));
    section("Roles: hand them separate questions with delegate", index(Kind::Role));
    section(
        "Memory: what people have confirmed about these systems",
        of(Kind::Memory).map(|it| &*it.content).collect(),
    );
    section("From the operator", of(Kind::Prompt).map(|it| &*it.content).collect());
    text
}

fn limits(scope: TurnContext) -> String {
    let TurnContext { context, .. } = scope;
    format!(
        "You have {} replies and {} seconds for each message, the report included. A command is stopped after {} \
         seconds, and you see at most {} bytes of its output.",
        context.rules.turns,
        scope.time_limit().as_secs(),
        context.rules.command_timeout.as_secs_f64(),
        context.services.limits.shown_bytes
    )
}

/// A runbook or role that runs may use.
pub(super) async fn document(
    scope: TurnContext<'_>,
    kind: Kind,
    name: &str,
) -> Result<Option<Document>, TurnStop> {
    if name.contains('\0') {
        return Ok(None);
    }
    let entry = knowledge::get(scope.job.db(), kind, name).await?.filter(|entry| !entry.is_draft);
    Ok(entry.and_then(|entry| Document::parse(&entry.content).ok()))
}

/// Quotes outside text, so that no line of it can pass for one of Pitcrew's.
pub fn quoted(text: &str) -> String {
    text.split(['\n', '\r']).map(|line| format!("> {line}")).collect::<Vec<_>>().join("\n")
}

pub fn runbook_text(runbook: &Document) -> String {
    match runbook.required_tools.join(", ") {
        required if required.is_empty() => runbook.body.clone(),
        required => {
            format!("{}\n\n[Before you report, this runbook requires you to use: {required}.]", runbook.body)
        }
    }
}
