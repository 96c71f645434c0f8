//! Looks for what shows that a job is not a plain check.

use super::{context::quoted, inheritance::flattened};
use crate::{omission, yaml::Node};

const KEYS: [(&str, &str); 7] = [
    ("environment", "it has an environment"),
    ("id_tokens", "it gets an identity token"),
    ("identity", "it gets a cloud identity"),
    ("secrets", "it gets secrets"),
    ("release", "it makes a release"),
    ("resource_group", "it has a resource group"),
    ("pages", "it publishes pages"),
];

pub(super) fn sign(id: &str, stage: &str, job: &Node) -> Option<String> {
    let has = |key: &str| job.get(key).is_some_and(|value| value.text() != Some("false"));
    if let Some((_, sign)) = KEYS.into_iter().find(|(key, _)| has(key) || (*key == "pages" && id == *key)) {
        return Some(sign.to_owned());
    }
    if omission::deployment_word(stage).is_some() || ["production", "staging"].contains(&stage) {
        return Some(format!("its stage is {}", quoted(stage)));
    }
    if let Some(word) = omission::deployment_word(id) {
        return Some(format!("its name says `{word}`"));
    }
    let scripts = ["before_script", "script", "after_script"].into_iter().filter_map(|key| job.get(key));
    scripts.flat_map(flattened).filter_map(Node::text).find_map(omission::deployment_sign)
}
