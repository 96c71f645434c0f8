//! What an alert's labels say of what it is about: its rule, its place, and what it shares with its fellow pods.

use std::collections::BTreeSet;

use super::{Labels, hash};
use crate::text::among;

/// The labels that name a rule. Grafana calls every rule's alert for missing data the same, and adds the second.
const OF_RULE: [&str; 2] = ["alertname", "rulename"];
/// A label that ends in one of these words says in which installation an alert fires.
const PLACES: &str =
    "cluster env environment stage region datacenter dc site tenant account project subscription prometheus";
/// The words by which a namespace's name shows its environment.
const ENVIRONMENTS: &str =
    "prod production prd live staging stage stg preprod dev development test testing qa uat sandbox";
const POD: &str = "pod pod_name kubernetes_pod_name k8s_pod_name exported_pod";
/// The labels that differ among the copies of one thing, or between two firings of it.
const PASSING: &str =
    "severity uid pod_uid pod_ip container_id id replica pod_template_hash controller_revision_hash job_name";
/// These tell one machine from another, but of a pod they say only where it happens to run.
const MACHINE: &str = "instance node host hostname ip host_ip name kubernetes_node zone";

fn words(text: &str) -> Vec<String> {
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

/// Returns the whole name of the rule that raised an alert.
pub(super) fn rule(labels: &Labels) -> String {
    match OF_RULE.map(|name| labels.get(name).filter(|value| !value.trim().is_empty())) {
        [Some(name), Some(rule)] if name != rule => format!("{name}: {rule}"),
        [name, rule] => name.or(rule).map_or("Unnamed alert", String::as_str).to_owned(),
    }
}

/// Returns the labels, as `name=value`, that say where an alert fires. Those in `grouping` always do.
pub(crate) fn place(labels: &Labels, grouping: &BTreeSet<String>) -> Vec<String> {
    let part = |(name, value): (&String, &String)| {
        let mut name_words = words(name);
        name_words.pop_if(|last| among(last, "name id"));
        let last = name_words.last().map_or("", String::as_str);
        match () {
            () if value.is_empty() || OF_RULE.contains(&name.as_str()) => None,
            () if grouping.contains(name) || among(last, PLACES) => Some(format!("{name}={value}")),
            () if last == "namespace" => {
                let environment = words(value).into_iter().find(|word| among(word, ENVIRONMENTS))?;
                Some(format!(
                    "{name}={}",
                    if *value == environment { environment } else { format!("*{environment}*") }
                ))
            }
            () => None,
        }
    };
    labels.iter().filter_map(part).collect()
}

/// Returns a hash of the labels that stay the same from one pod of a fault to the next.
pub(super) fn variant(labels: &Labels) -> String {
    let is_of_pod = labels.keys().any(|name| among(name, POD));
    let is_lasting =
        |name: &str| !(among(name, POD) || among(name, PASSING) || (is_of_pod && among(name, MACHINE)));
    hash(&format!("{:?}", labels.iter().filter(|(name, _)| is_lasting(name)).collect::<Vec<_>>()))
}
