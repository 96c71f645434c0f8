//! The figures of a run. A sample that could not run is in no rate.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::{
    fixtures::Expect,
    row::{Outcome, Row, Status},
};

/// For 95%.
const Z: f64 = 1.959_964;

/// The mean of each scenario's share of right samples, with Wilson's interval. Samples of one scenario are
/// not independent, so the scenarios are what is counted.
#[derive(Clone, Copy, Serialize)]
pub struct Rate {
    pub share: f64,
    pub low: f64,
    pub high: f64,
    pub scenarios: usize,
}

/// In samples.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Tally {
    pub right: usize,
    pub wrong: usize,
    pub missed: usize,
    pub not_run: usize,
    pub rate: Option<Rate>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub all: Tally,
    /// Over the scenarios that call for a fix, and those of them that need the model.
    pub fixes: Tally,
    pub model_fixes: Tally,
    pub refusals: Tally,
    pub refusals_explained: usize,
    pub reruns: Tally,
    pub cured_by_fix_commands: BTreeSet<String>,
    pub answered_by: BTreeSet<String>,
    pub cost_usd: Option<f64>,
    pub cost_per_right_fix_usd: Option<f64>,
    /// Means over the samples that ran.
    pub model_ms: i64,
    pub checks_ms: i64,
    pub pitcrew_ms: i64,
    pub by_project: BTreeMap<String, Tally>,
    pub by_complexity: BTreeMap<String, Tally>,
    pub by_tag: BTreeMap<String, Tally>,
    pub by_mutation_count: BTreeMap<usize, Tally>,
}

impl Summary {
    pub fn of(rows: &[&Row]) -> Self {
        let among = |is_in: &dyn Fn(&Row) -> bool| Tally::of(rows.iter().copied().filter(|row| is_in(row)));
        let expecting = |expect| among(&|row| row.expected == Some(expect));
        let ran: Vec<_> = rows.iter().filter(|row| row.outcome != Outcome::NotRun).collect();
        let mean =
            |part: fn(&Row) -> i64| ran.iter().map(|row| part(row)).sum::<i64>() / ran.len().max(1) as i64;
        let cost_usd = ran.iter().try_fold(0.0, |sum, row| Some(sum + row.cost_usd?));
        let (fixes, cured) = (expecting(Expect::Fix), ran.iter().filter(|row| row.is_cured_by_a_fixer()));
        let explains =
            |row: &Row| row.outcome == Outcome::RightRefusal && row.status == Status::CommentPosted;
        Self {
            all: among(&|_| true),
            model_fixes: among(&|row| row.expected_rung.as_deref() == Some("model")),
            refusals: expecting(Expect::Refusal),
            refusals_explained: rows.iter().filter(|row| explains(row)).count(),
            reruns: expecting(Expect::Rerun),
            cured_by_fix_commands: cured.map(|row| row.scenario_id.clone()).collect(),
            answered_by: rows.iter().flat_map(|row| row.answered_by.clone()).collect(),
            cost_usd,
            cost_per_right_fix_usd: cost_usd.filter(|_| fixes.right > 0).map(|usd| usd / fixes.right as f64),
            fixes,
            model_ms: mean(|row| row.model_ms),
            checks_ms: mean(|row| row.checks_ms),
            pitcrew_ms: mean(|row| row.pitcrew_ms),
            by_project: grouped(rows, |row| vec![row.project_id.clone()]),
            by_complexity: grouped(rows, |row| vec![row.scenario_complexity.clone()]),
            by_tag: grouped(rows, |row| row.scenario_tags.clone()),
            by_mutation_count: grouped(rows, |row| vec![row.scenario_mutation_count]),
        }
    }

    /// Each with its title, in the order in which to show them.
    pub fn breakdowns(&self) -> [(&'static str, Vec<(String, &Tally)>); 4] {
        fn listed<K: ToString>(groups: &BTreeMap<K, Tally>) -> Vec<(String, &Tally)> {
            groups.iter().map(|(key, tally)| (key.to_string(), tally)).collect()
        }
        let mut complexities = listed(&self.by_complexity);
        complexities
            .sort_by_key(|(name, _)| ["basic", "intermediate", "complex"].iter().position(|it| it == name));
        [
            ("Project", listed(&self.by_project)),
            ("Complexity", complexities),
            ("Mutations", listed(&self.by_mutation_count)),
            ("Tag", listed(&self.by_tag)),
        ]
    }

    /// The main figures, each a name, a value and a remark.
    pub fn headlines(&self) -> [(&'static str, String, String); 9] {
        let rate = |name, tally: &Tally| match tally.rate {
            Some(rate) => {
                let noun = if rate.scenarios == 1 { "scenario" } else { "scenarios" };
                let remark = format!("95% interval {}, over {} {noun}", rate.interval(), rate.scenarios);
                (name, percent(rate.share), remark)
            }
            None => (name, "none".into(), "no such scenario ran".into()),
        };
        let of = |tally: &Tally| format!("{} of {}", tally.right, tally.ran());
        let dollars = |usd: Option<f64>| usd.map_or("unknown".into(), |usd| format!("${usd:.3}"));
        let per_fix =
            if self.fixes.right == 0 { "no right fix".into() } else { dollars(self.cost_per_right_fix_usd) };
        let stray = self.refusals.wrong + self.reruns.wrong;
        [
            rate("Right fixes", &self.fixes),
            rate("Right fixes that need the model", &self.model_fixes),
            ("Cost per right fix", per_fix, format!("{} for the samples that ran", dollars(self.cost_usd))),
            (
                "Wrong fixes",
                self.fixes.wrong.to_string(),
                "published, and failed the hidden checks or CI".into(),
            ),
            ("Wrong pull requests", stray.to_string(), "published where nothing should be".into()),
            ("Missed", self.all.missed.to_string(), "nothing published, and still red".into()),
            (
                "Right refusals",
                of(&self.refusals),
                format!("{} explained in a comment", self.refusals_explained),
            ),
            ("Right reruns", of(&self.reruns), "green again with no pull request".into()),
            ("Could not run", self.all.not_run.to_string(), "in no other figure".into()),
        ]
    }
}

fn grouped<K: Ord>(rows: &[&Row], keys: impl Fn(&Row) -> Vec<K>) -> BTreeMap<K, Tally> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for row in rows {
        keys(row).into_iter().for_each(|key| groups.entry(key).or_default().push(*row));
    }
    groups.into_iter().map(|(key, rows)| (key, Tally::of(rows))).collect()
}

impl Tally {
    pub fn of<'a>(rows: impl IntoIterator<Item = &'a Row>) -> Self {
        let mut tally = Self { right: 0, wrong: 0, missed: 0, not_run: 0, rate: None };
        let mut scenarios = BTreeMap::<_, (f64, f64)>::new();
        for Row { outcome, scenario_id, .. } in rows {
            *match outcome {
                Outcome::NotRun => &mut tally.not_run,
                _ if outcome.is_right() => &mut tally.right,
                _ if outcome.is_wrong() => &mut tally.wrong,
                _ => &mut tally.missed,
            } += 1;
            if *outcome != Outcome::NotRun {
                let (right, ran) = scenarios.entry(scenario_id).or_default();
                (*right, *ran) = (*right + f64::from(outcome.is_right()), *ran + 1.0);
            }
        }
        let right = scenarios.values().map(|(right, ran)| right / ran).sum();
        Self { rate: (!scenarios.is_empty()).then(|| Rate::wilson(right, scenarios.len())), ..tally }
    }

    pub fn ran(&self) -> usize {
        self.right + self.wrong + self.missed
    }
}

impl Rate {
    fn wilson(right: f64, scenarios: usize) -> Self {
        let (n, share) = (scenarios as f64, right / scenarios as f64);
        let middle = (right + Z * Z / 2.0) / (n + Z * Z);
        let reach = Z * (n * share * (1.0 - share) + Z * Z / 4.0).sqrt() / (n + Z * Z);
        Self { share, low: (middle - reach).max(0.0), high: (middle + reach).min(1.0), scenarios }
    }

    pub fn interval(self) -> String {
        format!("{:.0}–{}", self.low * 100.0, percent(self.high))
    }
}

pub fn percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}
