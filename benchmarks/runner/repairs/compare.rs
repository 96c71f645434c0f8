//! `pitcrew-bench compare`: two runs side by side, over the scenarios that ran in both.

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::{Result, ensure};
use clap::Args;
use serde_json::json;

use super::{
    ledger::History,
    results::table,
    row::{Outcome, Row},
    summary::{Summary, Tally},
};

#[derive(Args)]
pub struct Options {
    /// A run's --artifact-dir
    a: PathBuf,
    /// Another's
    b: PathBuf,
}

pub fn run(options: &Options, json: bool) -> Result<()> {
    let ((a_settings, a), (b_settings, b)) = (History::read(&options.a)?, History::read(&options.b)?);
    ensure!(!a_settings.dry_run && !b_settings.dry_run, "a dry run has no repairs to compare");
    let (mut a, mut b) = (by_scenario(&a), by_scenario(&b));
    let (in_a, in_b) = (a.len(), b.len());
    let ran = |rows: Option<&Vec<&Row>>| {
        rows.is_some_and(|rows| rows.iter().any(|row| row.outcome != Outcome::NotRun))
    };
    a.retain(|id, rows| ran(Some(rows)) && ran(b.get(id)));
    b.retain(|id, _| a.contains_key(id));
    ensure!(!a.is_empty(), "no scenario ran in both. Run them with the same --scenarios");

    let share = |rows: &[&Row]| Tally::of(rows.iter().copied()).rate.map_or(0.0, |rate| rate.share);
    let pairs = || a.iter().map(|(id, rows)| (*id, rows, &b[id]));
    let a_better = pairs().filter(|(_, a, b)| share(a) > share(b)).count();
    let b_better = pairs().filter(|(_, a, b)| share(a) < share(b)).count();
    let chance = sign_test(a_better, b_better);
    let changed: Vec<_> =
        pairs().map(|(id, a, b)| [id.into(), outcomes(a), outcomes(b)]).filter(|[_, a, b]| a != b).collect();
    let [a_summary, b_summary] =
        [&a, &b].map(|run| Summary::of(&run.values().flatten().copied().collect::<Vec<_>>()));
    let differences = a_settings.differences(&b_settings)?;

    if json {
        let comparison = json!({
            "a": {"notice": a_settings.notice(), "settings": a_settings, "summary": a_summary, "betterIn": a_better},
            "b": {"notice": b_settings.notice(), "settings": b_settings, "summary": b_summary, "betterIn": b_better},
            "sharedScenarios": a.len(),
            "signTest": chance,
            "changed": changed.iter().map(|[id, a, b]| json!({"scenarioId": id, "a": a, "b": b})).collect::<Vec<_>>(),
        });
        println!("{comparison:#}");
        return Ok(());
    }
    let runs =
        [("A", &options.a, &a_settings), ("B", &options.b, &b_settings)].map(|(letter, path, settings)| {
            let notice = settings.notice().map(|notice| format!(" **{notice}**")).unwrap_or_default();
            format!("- {letter}: {}, model {}.{notice}\n", path.display(), settings.model)
        });
    let differences: String = differences.iter().map(|it| format!("- They differ in {it}.\n")).collect();
    let figure =
        |((name, a, a_remark), (_, b, b_remark)): ((&str, String, String), (&str, String, String))| {
            match a_remark == b_remark && !a.ends_with('%') {
                true => vec![name.into(), a, b],
                false => vec![name.into(), format!("{a} ({a_remark})"), format!("{b} ({b_remark})")],
            }
        };
    let time = |it: &Summary| format!("{}, {} and {} ms", it.model_ms, it.checks_ms, it.pitcrew_ms);
    let times = vec!["Mean time in model, checks, Pitcrew".into(), time(&a_summary), time(&b_summary)];
    let figures = a_summary.headlines().into_iter().zip(b_summary.headlines()).map(figure).chain([times]);
    let scenarios = (!changed.is_empty())
        .then(|| format!("\n{}", table(&["Scenario", "A", "B"], changed.into_iter().map(Vec::from))));
    print!(
        include_str!("templates/compare.md"),
        runs = runs.concat() + &differences,
        shared = a.len(),
        in_a = in_a,
        in_b = in_b,
        figures = table(&["Measure", "A", "B"], figures),
        a_better = a_better,
        b_better = b_better,
        chance = chance,
        scenarios = scenarios.unwrap_or_default(),
    );
    Ok(())
}

fn by_scenario(history: &History) -> BTreeMap<&str, Vec<&Row>> {
    let mut scenarios = BTreeMap::<_, Vec<_>>::new();
    history.standing().into_iter().for_each(|((id, _), row)| scenarios.entry(id).or_default().push(row));
    scenarios
}

fn outcomes(rows: &[&Row]) -> String {
    let mut counts = BTreeMap::<_, usize>::new();
    rows.iter().for_each(|row| *counts.entry(row.outcome).or_default() += 1);
    let describe = |(outcome, count): (&Outcome, &usize)| match counts.len() {
        1 => outcome.words().to_owned(),
        _ => format!("{} × {count}", outcome.words()),
    };
    counts.iter().map(describe).collect::<Vec<_>>().join(", ")
}

/// Exact and two-sided. In logarithms, since 2 to the power of a thousand scenarios is no float.
fn sign_test(wins: usize, losses: usize) -> f64 {
    let n = (wins + losses) as f64;
    let (mut term, mut tail) = (-n * 2f64.ln(), 0.0);
    for k in 0..=wins.min(losses) {
        tail += term.exp();
        term += ((n - k as f64) / (k as f64 + 1.0)).ln();
    }
    (2.0 * tail).min(1.0)
}
