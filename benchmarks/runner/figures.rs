//! What a benchmark measured, against its targets.

use anyhow::Result;
use serde::Serialize;

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    AtLeast(f64),
    AtMost(f64),
}

#[derive(Serialize)]
struct Figure {
    name: String,
    value: f64,
    unit: &'static str,
    target: Option<Target>,
    met: Option<bool>,
}

#[derive(Default, Serialize)]
pub struct Report {
    figures: Vec<Figure>,
    notes: Vec<String>,
}

impl Report {
    pub fn add(&mut self, name: impl Into<String>, value: f64, unit: &'static str, target: Option<Target>) {
        let met = target.map(|target| match target {
            Target::AtLeast(floor) => value >= floor,
            Target::AtMost(ceiling) => value <= ceiling,
        });
        self.figures.push(Figure { name: name.into(), value, unit, target, met });
    }

    pub fn note(&mut self, note: impl Into<String>) {
        self.notes.push(note.into());
    }

    pub fn meets_targets(&self) -> bool {
        self.figures.iter().all(|figure| figure.met != Some(false))
    }

    pub fn print(&self, json: bool) -> Result<()> {
        if json {
            println!("{}", serde_json::to_string_pretty(self)?);
            return Ok(());
        }
        let width = self.figures.iter().map(|figure| figure.name.len()).max().unwrap_or(0);
        for Figure { name, value, unit, target, met } in &self.figures {
            let verdict = if *met == Some(true) { "met" } else { "MISSED" };
            let target = match target {
                Some(Target::AtLeast(floor)) => format!("{verdict}: at least {floor}"),
                Some(Target::AtMost(ceiling)) => format!("{verdict}: at most {ceiling}"),
                None => String::new(),
            };
            let decimals = if value.abs() >= 100.0 || value.fract() == 0.0 { 0 } else { 2 };
            println!("{}", format!("{name:width$}  {value:>10.decimals$} {unit:7} {target}").trim_end());
        }
        self.notes.iter().for_each(|note| println!("{note}"));
        Ok(())
    }
}

/// By nearest rank. Not a number for no samples, which meets no target.
pub fn percentile(samples: &[f64], share: f64) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    let rank = (share * sorted.len() as f64).ceil() as usize;
    sorted.get(rank.saturating_sub(1)).copied().unwrap_or(f64::NAN)
}

pub fn median(samples: &[f64]) -> f64 {
    percentile(samples, 0.5)
}
