//! The hashes by which a group of alerts and the PagerDuty incident that Alertmanager makes of it know each other.

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::hash;
use crate::text::fold;

/// How Alertmanager's usual title of an incident begins. The number of alerts and a bracket follow.
pub(crate) const FIRING: &str = "[FIRING:";

pub(crate) fn of_incident_key(key: &str) -> String {
    hash(key)
}

pub(crate) fn without_count(title: &str) -> &str {
    title.strip_prefix(FIRING).and_then(|rest| rest.split_once(']')).map_or(title, |(_, rest)| rest.trim())
}

/// Returns the key of an incident that has Alertmanager's usual title.
pub(crate) fn of_title(title: &str) -> Option<String> {
    title.starts_with(FIRING).then(|| hash(&fold(without_count(title))))
}

/// Returns the keys of a notification. Its group's key is the same for PagerDuty only if one route leads to both, so
/// the usual title is a second one: the values of the group's labels, and then those of the other common ones.
pub(crate) fn of_notification(body: &Value) -> Vec<String> {
    let Some(group_key) = body["groupKey"].as_str() else { return Vec::new() };
    let values = |labels: &Value, is_wanted: &dyn Fn(&str) -> bool| {
        let mut pairs: Vec<_> =
            labels.as_object().into_iter().flatten().filter(|(name, _)| is_wanted(name)).collect();
        pairs.sort_by_key(|(name, _)| (*name != "alertname", *name));
        pairs.iter().filter_map(|(_, value)| value.as_str()).collect::<Vec<_>>().join(" ")
    };
    let (of_group, others) = (
        values(&body["groupLabels"], &|_| true),
        values(&body["commonLabels"], &|name| body["groupLabels"][name].is_null()),
    );
    let title = if others.is_empty() { of_group } else { format!("{of_group} ({others})") };
    vec![of_incident_key(&hex::encode(Sha256::digest(group_key))), hash(&fold(&title))]
}
