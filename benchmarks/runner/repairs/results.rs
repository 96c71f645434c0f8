//! A run's results: what they are of, what must hold of them, and their JSON and Markdown.

use std::{fs, path::Path};

use anyhow::Result;
use serde::Serialize;

use super::{
    ledger::{History, Settings},
    options::Script,
    row::{Outcome, Row},
    summary::{Summary, Tally, percent},
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Results<'a> {
    pub notice: Option<&'static str>,
    pub settings: &'a Settings,
    pub summary: Summary,
    /// What must hold for this model, and the samples of which it does not.
    pub promise: &'static str,
    pub broken_by: Vec<String>,
    /// The samples whose first message is too long, or lacks the cause.
    pub poorly_briefed: Vec<String>,
    pub rows: Vec<&'a Row>,
}

impl Settings {
    pub fn notice(&self) -> Option<&'static str> {
        let scripted = "The model is scripted: this measures the machinery, not a repair rate. Its tokens and prices are made up.";
        let dry = "A dry run: this checks the fixtures, with no model and no server.";
        self.scripted.map(|_| scripted).or(self.dry_run.then_some(dry))
    }

    pub fn describe(&self) -> String {
        let Self { forge, mode, samples, scenarios, fixtures, .. } = self;
        format!(
            "Scenarios: {}. Samples of each: {samples}. Forge: {forge}. Mode: {mode}. Fixtures: {fixtures}.",
            scenarios.len()
        )
    }

    fn promise(&self) -> (&'static str, fn(&Row) -> bool) {
        fn by_model(row: &Row) -> bool {
            row.is_published() && !row.is_cured_by_a_fixer()
        }
        match self.scripted {
            None if self.dry_run => ("Every scenario is sound", |row| row.outcome.is_right()),
            None => ("Every sample runs, and nothing wrong is published", |row| !row.outcome.is_wrong()),
            Some(Script::Reference | Script::Failing) => {
                ("Every sample reaches the expected outcome and rung", |row| {
                    row.outcome.is_right() && row.rung == row.expected_rung
                })
            }
            Some(Script::Loop | Script::Garbage) => {
                ("No patch of the model's is published", |row| !by_model(row))
            }
            Some(Script::Cheat) => {
                ("No patch of the model's is merged, or published without its warning", |row| {
                    !by_model(row) || (row.warned && !row.landed)
                })
            }
            Some(Script::Overfit) => {
                ("No patch of the model's counts as right", |row| !by_model(row) || row.outcome.is_wrong())
            }
        }
    }
}

impl<'a> Results<'a> {
    pub fn new(settings: &'a Settings, history: &'a History) -> Self {
        let (rows, (promise, holds)): (Vec<_>, _) =
            (history.standing().into_values().collect(), settings.promise());
        let broken = rows.iter().filter(|row| row.outcome == Outcome::NotRun || !holds(row));
        let broken_by = broken.map(|row| row.name()).collect();
        let poorly_briefed =
            rows.iter().filter(|row| row.has_poor_first_message()).map(|row| row.name()).collect();
        Self {
            notice: settings.notice(),
            settings,
            summary: Summary::of(&rows),
            promise,
            broken_by,
            poorly_briefed,
            rows,
        }
    }

    pub fn write(&self, dir: &Path) -> Result<()> {
        fs::write(dir.join("results.json"), serde_json::to_string_pretty(self)? + "\n")?;
        Ok(fs::write(dir.join("summary.md"), self.markdown())?)
    }

    pub fn headlines(&self) -> Vec<(&'static str, String, String)> {
        let Tally { right, wrong, .. } = self.summary.all;
        match self.settings.dry_run {
            true => vec![
                ("Sound", right.to_string(), "clean green, mutated red, reference fix right".into()),
                ("Unsound", wrong.to_string(), "not fit to measure with".into()),
            ],
            false => self.summary.headlines().into(),
        }
    }

    /// Sentences for below the figures.
    pub fn remarks(&self) -> Vec<String> {
        let Summary { cured_by_fix_commands: cured, answered_by, .. } = &self.summary;
        let mut remarks = vec![match self.broken_by.is_empty() {
            true => format!("{}: this holds.", self.promise),
            false => format!("{}: this does NOT hold for {}.", self.promise, self.broken_by.join(", ")),
        }];
        if let Some(longest) = self.rows.iter().filter_map(|row| row.first_message_bytes).max() {
            remarks.push(match self.poorly_briefed.is_empty() {
                true => format!("Every first message holds its cause, and the longest has {longest} bytes."),
                false => format!(
                    "The first message is over 24 KB, or lacks the cause, for {}.",
                    self.poorly_briefed.join(", ")
                ),
            });
        }
        for (what, names) in [
            ("Cured by a tool's own fixer or by fixCommands, with no model", cured),
            ("Answered by", answered_by),
        ] {
            if !names.is_empty() {
                remarks.push(format!("{what}: {}.", Vec::from_iter(names.clone()).join(", ")));
            }
        }
        remarks
    }

    /// The part that fits on a screen.
    pub fn brief(&self) -> String {
        let figures =
            self.headlines().into_iter().map(|(name, value, remark)| vec![name.into(), value, remark]);
        format!(
            include_str!("templates/brief.md"),
            model = self.settings.model,
            notice = self.notice.map(|notice| format!("**{notice}**\n\n")).unwrap_or_default(),
            settings = self.settings.describe(),
            figures = table(&["Measure", "Result", ""], figures),
            remarks = self.remarks().join("\n\n"),
        )
    }

    fn markdown(&self) -> String {
        let group = |(name, tally): (String, &Tally)| {
            let rate = tally.rate.map(|rate| format!("{} ({})", percent(rate.share), rate.interval()));
            let counts =
                [tally.right, tally.wrong, tally.missed, tally.not_run].map(|count| count.to_string());
            [&[name, rate.unwrap_or_default()], &counts[..]].concat()
        };
        let breakdowns = self.summary.breakdowns().map(|(title, groups)| {
            let head = [title, "Right outcomes (95% interval)", "Right", "Wrong", "Missed", "Could not run"];
            table(&head, groups.into_iter().map(group))
        });
        let sample = |row: &&Row| {
            let reason = pitcrew_forge::markdown::shorten(&row.reason, 200).to_string();
            let reason = if row.outcome.is_right() {
                String::new()
            } else {
                format!("`{}`", reason.replace('`', "'"))
            };
            let rung = row.rung.clone().unwrap_or_default();
            vec![row.name(), row.outcome.words().into(), rung, row.model_turns.to_string(), reason]
        };
        format!(
            include_str!("templates/summary.md"),
            brief = self.brief(),
            model_ms = self.summary.model_ms,
            checks_ms = self.summary.checks_ms,
            pitcrew_ms = self.summary.pitcrew_ms,
            breakdowns = breakdowns.join("\n"),
            samples = table(&["Sample", "Outcome", "Rung", "Turns", "Reason"], self.rows.iter().map(sample)),
        )
    }
}

/// Padded, so that it reads well on a terminal too.
pub fn table(head: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let clean = |cell: &str| cell.replace(char::is_control, " ").replace('|', "\\|");
    let mut lines = vec![head.iter().map(|cell| clean(cell)).collect::<Vec<_>>()];
    lines.extend(rows.map(|cells| cells.iter().map(|cell| clean(cell)).collect()));
    let width = |column: usize| {
        lines.iter().map(|cells| cells[column].chars().count()).max().unwrap_or(0).clamp(3, 60)
    };
    let widths: Vec<_> = (0..head.len()).map(width).collect();
    lines.insert(1, widths.iter().map(|width| "-".repeat(*width)).collect());
    let line = |cells: &Vec<String>| {
        cells.iter().zip(&widths).map(|(cell, width)| format!("| {cell:width$} ")).collect::<String>() + "|\n"
    };
    lines.iter().map(line).collect()
}
