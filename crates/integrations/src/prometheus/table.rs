//! Prometheus's answer as a few lines of text.

use std::collections::BTreeMap;

use chrono::{DateTime, SecondsFormat};
use serde::Deserialize;
use serde_json::value::RawValue;

const MAX_BYTES: usize = 16 * 1024;
/// The most points that are shown of one series.
const MAX_POINTS: usize = 120;

#[derive(Deserialize)]
pub(crate) struct QueryResponse {
    status: String,
    data: Option<Data>,
    #[serde(default)]
    error: String,
    #[serde(default)]
    warnings: Vec<String>,
}

#[derive(Deserialize)]
struct Data {
    result: Box<RawValue>,
}

/// Unix seconds, and the value.
type Point = (f64, String);

#[derive(Deserialize)]
struct Series {
    metric: BTreeMap<String, String>,
    value: Option<Point>,
    #[serde(default)]
    values: Vec<Point>,
}

impl QueryResponse {
    pub fn render(self, step: Option<i64>) -> Result<String, String> {
        let Some(data) = self.data.filter(|_| self.status == "success") else {
            return Err(format!("Prometheus refused the query: {:.1000}", self.error));
        };
        let mut text: String =
            self.warnings.iter().take(3).map(|it| format!("Warning: {it:.300}\n")).collect();
        if let Ok((_, scalar)) = serde_json::from_str::<Point>(data.result.get()) {
            return Ok(format!("{text}{scalar:.1000}"));
        }
        let all: Vec<Series> = serde_json::from_str(data.result.get())
            .map_err(|error| format!("Prometheus's answer cannot be read: {error}"))?;
        text += &match (all.first().map(|series| &series.value), step) {
            (None, _) => "No series matches.".into(),
            (Some(Some((time, _))), _) => format!("{} series at {}", all.len(), clock(*time)),
            (_, Some(step)) => format!("{} series, a point every {step}s", all.len()),
            (_, None) => format!("{} series", all.len()),
        };
        for (shown, series) in all.iter().enumerate() {
            let line = format!("\n{:.1000} {:.8000}", series.name(), series.points(step));
            if text.len() + line.len() > MAX_BYTES {
                let rest = all.len() - shown;
                return Ok(format!("{text}\n[{rest} more left out. Narrow it with labels, sum by or topk.]"));
            }
            text += &line;
        }
        Ok(text)
    }
}

impl Series {
    fn name(&self) -> String {
        let labels = self.metric.iter().filter(|(name, _)| *name != "__name__");
        let labels: Vec<_> = labels.map(|(name, value)| format!("{name}={value:?}")).collect();
        format!("{}{{{}}}", self.metric.get("__name__").map_or("", String::as_str), labels.join(","))
    }

    fn points(&self, step: Option<i64>) -> String {
        if let Some((_, value)) = &self.value {
            return short(value);
        }
        let (Some(first), Some(last)) = (self.values.first(), self.values.last()) else {
            return "is a native histogram: use histogram_quantile or histogram_count".into();
        };
        let numbers = self.values.iter().filter_map(|point| Some((point.1.parse::<f64>().ok()?, point)));
        let numbers = numbers.filter(|(number, _)| !number.is_nan());
        let least = numbers.clone().min_by(|a, b| a.0.total_cmp(&b.0)).map_or(first, |it| it.1);
        let most = numbers.max_by(|a, b| a.0.total_cmp(&b.0)).map_or(first, |it| it.1);
        let at = |(time, value): &Point| format!("{} at {}", short(value), clock(*time));
        let mut text = format!("min {}, max {}, last {}", at(least), at(most), at(last));

        let stride = self.values.len().div_ceil(MAX_POINTS);
        if stride > 1 {
            text += &format!("; one point in {stride} is shown");
        }
        let mut before = f64::NEG_INFINITY;
        for (time, value) in self.values.iter().step_by(stride) {
            // A gap in a series is evidence too, so the time is given anew after each.
            if step.is_none_or(|step| time - before > step as f64 * stride as f64 + 0.5) {
                text += &format!("\n  from {}:", clock(*time));
            }
            text += &format!(" {}", short(value));
            before = *time;
        }
        text
    }
}

fn clock(unix: f64) -> String {
    let time = DateTime::from_timestamp(unix as i64, 0).unwrap_or_default();
    time.to_rfc3339_opts(SecondsFormat::Secs, true)
}

/// The whole part, and of the fraction what brings it to six significant digits.
fn short(value: &str) -> String {
    let Some(number) = value.parse::<f64>().ok().filter(|it| it.is_finite() && it.fract() != 0.0) else {
        return value.into();
    };
    let decimals = (5.0 - number.abs().log10().floor()).max(1.0) as usize;
    format!("{number:.decimals$}").trim_end_matches('0').trim_end_matches('.').into()
}
