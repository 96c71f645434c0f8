//! A person's decisions: on a procedure, and on a report.

use std::fmt::Write;

use pitcrew_store::RemediationId;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{AlertIntake, checked_text};
use crate::{
    queries::{
        knowledge::{self, Kind, Saving},
        remediations::{self, Decision, Refusal, State},
        runs::{self, Origin, Ruling, Run},
    },
    steps_of,
};

/// What a person chooses when ruling on a report.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RulingChoice {
    Useful,
    Useless,
    /// Takes the last one back.
    Clear,
}

impl AlertIntake<'_> {
    /// Approves or rejects a proposal, or says why it cannot.
    pub async fn decide(
        self,
        id: RemediationId,
        approve: bool,
        by: &str,
        note: Option<&str>,
    ) -> sqlx::Result<Option<(Refusal, String)>> {
        let rules = &self.rules.remediations;
        let proposal =
            remediations::get(self.db, id).await?.filter(|it| approve && it.state == State::Proposed);
        let denial = match proposal.as_ref().map(steps_of).transpose() {
            Ok(steps) => rules.denial(steps.unwrap_or_default()).await,
            Err(fault) => Some(fault),
        };
        let (by, note) = (self.line(by, 200), note.map(|note| self.line(note, 2000)));
        let (cooldown, watch) = (rules.cooldown, rules.watch);
        let decision =
            Decision { approve, by: &by, note: note.as_deref(), denial: denial.as_deref(), cooldown, watch };
        remediations::decide(self.db, id, &decision).await
    }

    /// Records a ruling on a run, and returns what follows from it.
    pub async fn rule(self, run: &Run, choice: RulingChoice, by: &str) -> sqlx::Result<String> {
        let ruling = match choice {
            RulingChoice::Useful => Some(Ruling::Useful),
            RulingChoice::Useless => Some(Ruling::Useless),
            RulingChoice::Clear => None,
        };
        let by = self.line(by, 200);
        runs::rule(self.db, run.id, ruling, &by).await?;
        let draft = if ruling == Some(Ruling::Useful) { self.draft_runbook(run, &by).await? } else { None };
        Ok(match (draft, ruling) {
            (Some(name), _) => {
                format!("the runbook {name} was drafted from this run; runs see it once a person saves it")
            }
            (None, Some(word)) => format!("later runs on this alert are told that this report was {word}"),
            (None, None) => "the run awaits a ruling again".into(),
        })
    }

    /// Saves the draft of a runbook, and returns its name. Code puts it together from what ran, so it costs no
    /// model turn and invents nothing.
    async fn draft_runbook(self, run: &Run, by: &str) -> sqlx::Result<Option<String>> {
        let turns = runs::turns(self.db, run.id).await?;
        let Some(summary) = runs::answer(&turns).and_then(|turn| turn.summary.as_ref()) else {
            return Ok(None);
        };
        let words: Vec<_> = run
            .title
            .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
            .filter(|it| !it.is_empty())
            .collect();
        // Named as the alert is, it is loaded for that alert without being asked for.
        let kept = if matches!(run.origin, Origin::Alertmanager | Origin::Grafana) { 1 } else { 6 };
        let name = words[..kept.min(words.len())].join("-").to_lowercase();
        let name = if crate::knowledge::check_name(&name).is_ok() { name } else { format!("run-{}", run.id) };

        let description = json!(format!("What to check for: {}", run.title));
        let mut text = format!(
            "---\nname: {name}\ndescription: {description}\n---\n\n## What run {} found\n\n{summary}\n",
            run.id
        );
        let mut section = |title: &str, mut commands: Vec<String>| {
            let mut seen = std::collections::HashSet::new();
            commands.retain(|command| seen.insert(command.clone()));
            if !commands.is_empty() {
                let _ = write!(text, "\n## {title}\n\n    {}\n", commands.join("\n").replace('\n', "\n    "));
            }
        };
        section(
            "Commands that showed it",
            turns.iter().flat_map(|turn| turn.evidence.clone()).flatten().take(40).collect(),
        );
        let proposals = remediations::of_run(self.db, run.id).await?;
        let held = proposals
            .iter()
            .filter(|it| it.outcome == Some(remediations::Outcome::Held))
            .flat_map(steps_of)
            .flatten();
        section("A procedure that held", held.map(|step| step.command).collect());

        let Ok(draft) = checked_text(self.redactor, Kind::Runbook, &name, &text) else { return Ok(None) };
        Ok(knowledge::save(self.db, &draft, Saving::AsDraft, by).await?.then_some(name))
    }
}
