//! Looks through a job's definition for anything that shows it is more than a plain check.

use std::collections::HashSet;

use super::{
    action::{self, LocalActions},
    secrets,
};
use crate::{Files, omission, shell, yaml::Node};

/// Parts of an action's name that suggest a deployment, beside the words that suggest one anywhere.
const ACTION_WORDS: &[&str] = &[
    "migrat",
    "pages",
    "push",
    "login",
    "credentials",
    "/auth",
    "ssh",
    "terraform",
    "wrangler",
    "vercel",
    "netlify",
    "releaser",
    "changesets",
];

/// The sign in a job's own keys. `permissions` are those in force for it.
pub(super) fn sign_of_settings(job: &Node, workflow: &Node, permissions: Option<&Node>) -> Option<String> {
    if job.get("environment").is_some() {
        return Some("it has an environment".to_owned());
    }
    if permissions.and_then(Node::text) == Some("write-all") {
        return Some("it has every write permission".to_owned());
    }
    let mut permissions = permissions.map(Node::entries).unwrap_or_default().iter();
    if let Some(permission) = permissions.find(|entry| entry.node.text() == Some("write")) {
        return Some(format!("it has the permission `{}: write`", permission.key));
    }
    if job.text_of("secrets") == Some("inherit") {
        return Some("it inherits every secret".to_owned());
    }
    let secret = secrets::credential(job).or_else(|| secrets::credential(workflow.get("env")?))?;
    Some(format!("it uses the secret {secret}"))
}

/// The sign in a job's steps or in the local actions that they use, whatever their conditions say.
pub(super) fn sign_of_steps(job: &Node, actions: &mut LocalActions, files: &Files) -> Option<String> {
    let mut owners = vec![job.clone()];
    let mut seen = HashSet::new();
    while let Some(owner) = owners.pop() {
        for step in action::steps(&owner) {
            if let Some(sign) = step.text_of("run").and_then(omission::deployment_sign) {
                return Some(sign);
            }
            let Some(uses) = step.text_of("uses") else { continue };
            let name = uses.split('@').next().unwrap_or(uses);
            if is_deploying_action(name) {
                return Some(format!("it uses {name}"));
            }
            let Some(path) = action::local_path(uses) else { continue };
            match shell::resolve("", path).and_then(|folder| actions.get(&folder, files)) {
                Some(Ok(local)) if action::is_composite(&local) => {
                    owners.extend(seen.insert(local.path.clone()).then_some(local));
                }
                _ => return Some(format!("it uses {name}, whose steps cannot be read")),
            }
        }
    }
    None
}

fn is_deploying_action(name: &str) -> bool {
    let lowercase = name.to_ascii_lowercase();
    omission::deployment_word(name).is_some() || ACTION_WORDS.iter().any(|word| lowercase.contains(word))
}
