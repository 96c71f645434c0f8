//! What a model asks of Prometheus or Loki, whose APIs are much alike.

use chrono::{DateTime, SecondsFormat, Utc};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::{time, web::Service};

const MAX_QUERY_BYTES: usize = 8192;
const MAX_LIST_BYTES: usize = 16 * 1024;
const USUAL_POINTS: i64 = 60;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Query {
    pub query: String,
    /// The names that are wanted in place of a result.
    #[serde(deserialize_with = "word")]
    pub list: Option<String>,
    /// The start of the range, if the query is over a range.
    #[serde(deserialize_with = "word")]
    pub start: Option<String>,
    #[serde(deserialize_with = "word")]
    pub end: Option<String>,
    #[serde(deserialize_with = "word")]
    pub step: Option<String>,
}

/// Models also send a number, or an empty string for none.
fn word<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    Ok(match Value::deserialize(deserializer)? {
        Value::Null => None,
        Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
        other => Some(other.to_string()),
    })
}

/// A query's times, as the APIs take them.
pub(crate) struct Period {
    pub start: Option<String>,
    pub end: String,
    pub step_seconds: i64,
}

#[derive(Deserialize)]
struct Names {
    #[serde(default)]
    data: Vec<String>,
    error: Option<String>,
}

impl Query {
    /// The JSON Schema of a query.
    pub fn schema() -> Value {
        serde_json::from_str(include_str!("query.json")).expect("the schema is JSON")
    }

    /// The query as a report cites it, after the tool's name.
    pub fn citation(&self) -> String {
        self.list.iter().map(|list| format!("list {list} ")).collect::<String>() + &self.query
    }

    /// Checks the query, which is in `language`, and reads its times.
    pub(crate) fn period(&self, language: &str, usual_start: Option<&str>) -> Result<Period, String> {
        if (self.query.trim().is_empty() && self.list.is_none()) || self.query.len() > MAX_QUERY_BYTES {
            return Err(format!("query should be {language} of 1 to {MAX_QUERY_BYTES} bytes."));
        }
        let moment = |name: &str, text: Option<&str>, now| {
            let wrong = || format!("{name} should be a time such as 2026-01-31T12:00:00Z, -1h or now.");
            text.map(|text| time::moment(text, now).ok_or_else(wrong)).transpose()
        };
        let now = Utc::now();
        let end = moment("end", self.end.as_deref(), now)?.unwrap_or(now);
        let start = moment("start", self.start.as_deref(), now)?.or(moment("start", usual_start, end)?);
        if start > Some(end) {
            return Err("start should be before end.".into());
        }
        let step_seconds = match &self.step {
            Some(step) => {
                time::seconds(step).filter(|it| *it > 0).ok_or("step should be such as 30s or 5m.")?
            }
            None => ((end - start.unwrap_or(end)).num_seconds() / USUAL_POINTS).max(1),
        };
        let text = |time: DateTime<Utc>| time.to_rfc3339_opts(SecondsFormat::Millis, true);
        Ok(Period { start: start.map(text), end: text(end), step_seconds })
    }

    /// Lists the names of labels, or the values of one. The API is at `root`, and takes a selector as `selector_name`.
    pub(crate) async fn names(
        &self,
        label: &str,
        service: &Service,
        root: &str,
        selector_name: &str,
        period: Period,
    ) -> Result<String, String> {
        if !label.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            return Err("list should be `labels`, or the name of a label.".into());
        }
        let path =
            if label == "labels" { format!("{root}/labels") } else { format!("{root}/label/{label}/values") };
        let mut query = vec![("end", period.end)];
        query.extend(period.start.map(|start| ("start", start)));
        query.extend((!self.query.trim().is_empty()).then(|| (selector_name, self.query.clone())));
        let narrow = "Narrow the list with a selector as the query.";
        let Names { data: names, error } = service.get(&path, &query, narrow).await?;
        if let Some(error) = error {
            return Err(format!("The query was refused: {error:.1000}"));
        }
        let mut bytes = 0;
        let shown: Vec<_> = names
            .iter()
            .map(String::as_str)
            .take_while(|name| {
                bytes += name.len() + 1;
                bytes <= MAX_LIST_BYTES
            })
            .collect();
        Ok(match names.len() - shown.len() {
            0 if shown.is_empty() => "There are none.".into(),
            0 => shown.join("\n"),
            more => format!("{}\n[{more} more. {narrow}]", shown.join("\n")),
        })
    }
}
