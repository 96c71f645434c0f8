//! Which runbook is for which alert, and the draft of one from a run.

use std::fmt::Write;

use pitcrew_queue::Db;
use serde_json::json;

use crate::{
    alerts::hash,
    knowledge::MAX_NAME,
    queries::{
        knowledge::{self, Entry, Kind, Saving, Text},
        remediations::{self, Outcome},
        runs::{self, Cause, Run},
    },
    report,
    rules::{Subject, turns::appended_notes},
    steps_of,
    text::clip,
};

/// The most characters of a report that go into a draft.
const REPORT_CHARS: usize = 20_000;

fn words(text: &str) -> Vec<String> {
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

/// Says whether a runbook is for the alert with this whole name. One that lists no alerts goes by its own name.
pub fn is_for(runbook: &Entry, alert: &str) -> bool {
    runbook.kind == Kind::Runbook
        && match runbook.alerts.is_empty() {
            true => words(&runbook.name).concat() == words(alert).concat(),
            false => runbook.alerts.iter().any(|listed| listed.to_lowercase() == alert.to_lowercase()),
        }
}

/// Lists the names of a run's alerts, each once.
pub fn alert_names(subjects: &[Subject]) -> Vec<&str> {
    let mut seen = std::collections::HashSet::new();
    subjects.iter().map(|subject| subject.name.as_str()).filter(|name| seen.insert(*name)).collect()
}

/// Lists the runbooks, drafts included, that are for a run's alerts or were drafted from its question.
pub async fn of_run(db: &Db, run: &Run) -> sqlx::Result<Vec<Entry>> {
    let (mut known, names) = (knowledge::list(db).await?, names_of(run));
    known.retain(|entry| names.iter().any(|name| is_for(entry, name)));
    Ok(known)
}

fn names_of(run: &Run) -> Vec<&str> {
    Some(alert_names(&run.subjects)).filter(|names| !names.is_empty()).unwrap_or(vec![&run.title])
}

/// Names a draft after its first alert. It takes the place of that alert's runbook, and of no other's.
fn name_for(alert: &str, known: &[Entry]) -> String {
    if let Some(own) = known.iter().find(|entry| is_for(entry, alert)) {
        return own.name.clone();
    }
    let plain = words(alert).join("-");
    let is_taken = known.iter().any(|entry| entry.kind == Kind::Runbook && entry.name == plain);
    if !plain.is_empty() && plain.chars().count() <= MAX_NAME && !is_taken {
        return plain;
    }
    let start: String = plain.chars().take(MAX_NAME - 9).collect();
    format!("{start}-{}", &hash(alert)[..8]).trim_start_matches('-').into()
}

/// Saves the draft of a runbook, and returns its name. Code puts it together from the report and from what ran, so
/// it costs no model turn and invents nothing.
pub(crate) async fn draft(db: &Db, run: &Run, by: &str) -> sqlx::Result<Option<String>> {
    let mut turns = runs::turns(db, run.id).await?;
    turns.retain(|turn| turn.model.is_some());
    let is_report = |cause: Cause| cause.is_of_alert() || cause.is_retry();
    let Some(turn) = turns.iter().rfind(|turn| is_report(turn.cause)).or(turns.last()) else {
        return Ok(None);
    };
    let text = turn.text.as_deref().unwrap_or_default();
    let text = text.strip_suffix(&appended_notes(turn.notes.as_deref().unwrap_or_default())).unwrap_or(text);

    let alerts = names_of(run);
    let name = name_for(alerts[0], &knowledge::list(db).await?);
    let description = format!("What to check for: {}", alerts.join(", "));
    let mut content = format!(
        "---\nname: {}\ndescription: {}\nalerts: {}\n---\n\n# What run {} found\n\n{}\n",
        json!(name),
        json!(description),
        json!(alerts),
        run.id,
        clip(&report::findings(text), REPORT_CHARS)
    );
    let proposals = remediations::of_run(db, run.id).await?;
    if let Some(held) = proposals.iter().rfind(|it| it.outcome == Some(Outcome::Held)) {
        let commands: Vec<_> = steps_of(held).into_iter().flatten().map(|step| step.command).collect();
        let _ = write!(content, "\n# A procedure that held\n\n    {}\n", commands.join("\n    "));
    }
    let alerts = alerts.into_iter().map(String::from).collect();
    let draft = Text { kind: Kind::Runbook, name, description: clip(&description, 1024), alerts, content };
    Ok(knowledge::save(db, &draft, Saving::AsDraft, by).await?.map(|_| draft.name))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn runbook(name: &str, alerts: &[&str]) -> Entry {
        Entry {
            kind: Kind::Runbook,
            name: name.into(),
            description: String::new(),
            content: String::new(),
            alerts: alerts.iter().map(ToString::to_string).collect(),
            is_draft: false,
            version: 1,
            updated_by: String::new(),
            updated_at: chrono::Utc::now(),
        }
    }

    #[test]
    fn a_runbook_is_tied_to_the_whole_name() {
        for (name, alerts, alert, fits) in [
            ("disk-full", &[][..], "DiskFull", true),
            ("high", &[], "High CPU usage", false),
            ("cpu", &["High CPU usage"], "high cpu usage", true),
            ("high-cpu-usage", &["Other"], "High CPU usage", false),
        ] {
            assert_eq!(is_for(&runbook(name, alerts), alert), fits, "{name} for {alert}");
        }
    }

    #[test]
    fn every_alert_gets_a_valid_name_of_its_own() {
        let (known, long) = ([runbook("cpu-90", &["CPU > 90"])], "Very long ".repeat(20));
        assert_eq!(name_for("CPU > 90", &known), "cpu-90");
        for (alert, name) in
            [("High CPU usage", "high-cpu-usage"), ("disk-full", "disk-full"), ("磁盘已满", "磁盘已满")]
        {
            assert_eq!(name_for(alert, &known), name);
        }
        for alert in ["CPU < 90", "!!!", &long] {
            let name = name_for(alert, &known);
            assert!(name != "cpu-90" && crate::knowledge::check_name(&name).is_ok(), "{name}");
        }
    }
}
