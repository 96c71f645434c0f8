//! Asking Alertmanager what fires.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use secrecy::SecretString;
use serde::Deserialize;
use url::Url;

use crate::web::Service;

const MAX_RULES: usize = 60;
/// How many alerts of one rule are shown.
const EXAMPLES: usize = 3;

#[derive(Clone)]
pub struct Alertmanager(Service);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Alert {
    labels: BTreeMap<String, String>,
    starts_at: DateTime<Utc>,
    status: Status,
}

#[derive(Deserialize)]
struct Status {
    state: String,
}

impl Alertmanager {
    /// Makes a client for one server. `url` is what comes before `/api/v2`.
    pub fn new(url: Url, token: Option<SecretString>) -> Self {
        Self(Service::new("Alertmanager", url, token))
    }

    /// Lists the alerts that match all of these matchers, by rule, with the rule that began last first.
    pub async fn firing(&self, matchers: &[String]) -> Result<String, String> {
        let query: Vec<_> = matchers.iter().map(|matcher| ("filter", matcher.clone())).collect();
        let mut rules = BTreeMap::<_, Vec<Alert>>::new();
        for mut alert in self.0.get::<Vec<Alert>>("api/v2/alerts", &query, "Add a matcher.").await? {
            rules.entry(alert.labels.remove("alertname").unwrap_or_default()).or_default().push(alert);
        }
        let mut rules: Vec<_> = rules.into_iter().collect();
        rules.iter_mut().for_each(|(_, alerts)| alerts.sort_by_key(|alert| alert.starts_at));
        rules.sort_by_key(|(_, alerts)| std::cmp::Reverse(alerts[0].starts_at));
        let mut lines = vec![format!("Rules that fire: {}.", rules.len())];
        for (name, alerts) in rules.iter().take(MAX_RULES) {
            lines.push(format!("{name}: {} firing", alerts.len()));
            lines.extend(alerts.iter().take(EXAMPLES).map(|Alert { labels, starts_at, status }| {
                let muted = if status.state == "suppressed" { ", silenced or inhibited" } else { "" };
                format!("  since {}{muted}: {labels:?}", starts_at.format("%FT%TZ"))
            }));
        }
        Ok(lines.join("\n"))
    }
}
