//! Reads Alertmanager's and Grafana's webhooks, and splits their alerts into incidents.

mod description;
pub(crate) mod group_keys;
pub(crate) mod identity;

use std::collections::BTreeMap;

use chrono::{DateTime, Datelike, Timelike, Utc};
use serde::{Deserialize, Deserializer, Serialize, de::Error};
use serde_json::Value;
use sha2::{Digest, Sha256};

pub use self::description::describe;
use crate::text::{clip, line};

const MAX_TITLE: usize = 300;
const MAX_FINGERPRINT: usize = 64;
const MAX_PAIRS: usize = 64;
const MAX_ALERTS: usize = 10_000;
/// What a sender is told to cap a notification at. It leaves room for alerts with many labels.
pub const ADVISED_MAX_ALERTS: usize = MAX_ALERTS / 2;

type Labels = BTreeMap<String, String>;

/// One webhook of Alertmanager or Grafana.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Notification {
    #[serde(deserialize_with = "not_too_many")]
    alerts: Vec<Received>,
    status: Option<Status>,
    group_labels: Option<Labels>,
    #[serde(rename = "externalURL")]
    external_url: Option<String>,
    truncated_alerts: Option<u64>,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Status {
    Firing,
    Resolved,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Received {
    status: Option<Status>,
    labels: Labels,
    annotations: Option<Labels>,
    #[serde(deserialize_with = "storable_time")]
    starts_at: DateTime<Utc>,
    ends_at: Option<DateTime<Utc>>,
    fingerprint: Option<String>,
    values: Option<BTreeMap<String, Value>>,
    value_string: Option<String>,
    #[serde(rename = "generatorURL")]
    source: Option<String>,
    #[serde(rename = "dashboardURL")]
    dashboard: Option<String>,
    #[serde(rename = "panelURL")]
    panel: Option<String>,
}

fn storable_time<'de, D: Deserializer<'de>>(from: D) -> Result<DateTime<Utc>, D::Error> {
    let time = DateTime::<Utc>::deserialize(from)?;
    let is_plain = (1..=9999).contains(&time.year()) && time.nanosecond() < 1_000_000_000;
    is_plain
        .then_some(time)
        .ok_or_else(|| D::Error::custom("expected a time in the years 1 to 9999, with no leap second"))
}

fn not_too_many<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Received>, D::Error> {
    let cure = || {
        D::Error::custom(format!(
            "over the limit of {MAX_ALERTS}. Set max_alerts to {ADVISED_MAX_ALERTS} in the sender's webhook"
        ))
    };
    Some(Vec::deserialize(from)?).filter(|alerts| alerts.len() <= MAX_ALERTS).ok_or_else(cure)
}

/// The alerts of a notification that one rule has raised in one place.
#[derive(Clone, Debug)]
pub struct Incident {
    pub title: String,
    /// The rule's whole name.
    pub name: String,
    /// The labels that say where, each as `name=value`.
    pub place: Vec<String>,
    pub alerts: Vec<Alert>,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Alert {
    pub fingerprint: String,
    /// A hash of what it is about, which the pods of one fault share.
    pub variant: String,
    pub starts_at: DateTime<Utc>,
    /// The time at which the alert ended, or `None` while it fires.
    pub ends_at: Option<DateTime<Utc>>,
    pub is_firing: bool,
    pub level: Option<String>,
    pub labels: Labels,
    pub annotations: Labels,
    /// What Grafana measured.
    pub values: Option<String>,
    pub links: Labels,
}

impl Notification {
    /// A hash of the address by which the sender knows itself.
    pub fn sender(&self) -> String {
        hash(self.external_url.as_deref().unwrap_or_default())
    }

    /// Whether the sender has left alerts out.
    pub fn is_truncated(&self) -> bool {
        self.truncated_alerts.is_some_and(|count| count > 0)
    }

    /// Incidents come in the order of their names, and alerts in that of their fingerprints and starts.
    pub fn incidents(self, group_by: Option<&[String]>) -> Vec<Incident> {
        let of_sender = || self.group_labels.unwrap_or_default().into_keys().collect();
        let grouping = group_by.map_or_else(of_sender, <[String]>::to_vec).into_iter().collect();
        let mut groups = BTreeMap::<_, Vec<Alert>>::new();
        for received in self.alerts {
            let key = (identity::rule(&received.labels), identity::place(&received.labels, &grouping));
            groups.entry(key).or_default().push(received.into_alert(self.status));
        }
        let incident = |((name, place), mut alerts): ((String, Vec<String>), Vec<Alert>)| {
            alerts.sort_by(|a, b| (&a.fingerprint, a.starts_at).cmp(&(&b.fingerprint, b.starts_at)));
            alerts.dedup_by(|a, b| a.fingerprint == b.fingerprint && a.starts_at == b.starts_at);
            Incident { title: title(&name, &place), name: title(&name, &[]), place, alerts }
        };
        groups.into_iter().map(incident).collect()
    }
}

/// Writes the title of an alert with this name in this place.
pub(crate) fn title(name: &str, place: &[String]) -> String {
    let whole = if place.is_empty() { name.to_owned() } else { format!("{name} ({})", place.join(", ")) };
    if whole.chars().count() <= MAX_TITLE {
        return line(&whole, MAX_TITLE);
    }
    // Titles that differ only in what is cut off must stay different.
    format!("{} {}", line(&whole, MAX_TITLE - 17), hash(&whole))
}

pub(crate) fn hash(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..8])
}

impl Received {
    fn into_alert(self, group: Option<Status>) -> Alert {
        // Go writes "no time" as the year 1.
        let ends_at = self.ends_at.filter(|time| time.timestamp() > 0);
        let is_firing = match self.status {
            Some(status) => status == Status::Firing,
            None => group != Some(Status::Resolved) && ends_at.is_none(),
        };
        let fingerprint = match self.fingerprint.filter(|given| !given.is_empty()) {
            Some(given) if given.len() <= MAX_FINGERPRINT && given.bytes().all(|b| b.is_ascii_graphic()) => {
                given
            }
            Some(given) => hash(&given),
            None => hash(&Value::from_iter(self.labels.clone()).to_string()),
        };
        let values = self.value_string.filter(|text| !text.is_empty()).or_else(|| {
            self.values.filter(|values| !values.is_empty()).map(|values| Value::from_iter(values).to_string())
        });
        let links = [("source", self.source), ("dashboard", self.dashboard), ("panel", self.panel)]
            .into_iter()
            .filter_map(|(name, url)| {
                Some((name.to_owned(), line(&url.filter(|url| !url.is_empty())?, 2000)))
            });
        let level = self.labels.get("severity").map(|level| line(&level.to_lowercase(), 40));
        Alert {
            fingerprint,
            variant: identity::variant(&self.labels),
            starts_at: self.starts_at,
            ends_at: ends_at.filter(|_| !is_firing),
            is_firing,
            level: level.filter(|level| !level.is_empty()),
            labels: bounded(&self.labels),
            annotations: bounded(&self.annotations.unwrap_or_default()),
            values: values.map(|values| line(&values, 1000)),
            links: links.collect(),
        }
    }
}

fn bounded(pairs: &Labels) -> Labels {
    pairs.iter().take(MAX_PAIRS).map(|(name, value)| (clip(name, 200), clip(value, 4000))).collect()
}
