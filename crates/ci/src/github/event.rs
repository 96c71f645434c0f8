//! Reads a workflow's `on`, and builds the `github` context of each event that starts it.

use super::expression::{Text, Value};
use crate::{Trigger, TriggerKind, yaml::Node};

/// Event text is cut here, because every step's program carries it.
const MAX_EVENT_TEXT_CHARS: usize = 4096;
const PUSH: &str = "push";
const PULL_REQUEST: &str = "pull_request";

#[derive(Clone, Debug)]
pub(super) struct Event {
    pub name: String,
    /// The `github` context, without what depends on the job or the step.
    pub context: Value,
}

/// The events under which a workflow or a job is looked at.
#[derive(Clone, Debug)]
pub(super) struct Events {
    /// The push and the pull request, as far as they start it.
    pub starting: Vec<Event>,
    otherwise: Event,
    /// Whether the forge named `otherwise` as the event that ran it.
    is_named: bool,
}

impl Events {
    pub fn new(workflow: &Node, on: &Node, trigger: &Trigger) -> Self {
        let event = |name: &str| Event { name: name.to_owned(), context: context(name, workflow, trigger) };
        let named = match &trigger.kind {
            TriggerKind::Any => None,
            TriggerKind::Push => Some(PUSH),
            TriggerKind::PullRequest => Some(PULL_REQUEST),
            TriggerKind::Other(name) => Some(name.as_str()),
        };
        let mut starting: Vec<_> =
            [PUSH, PULL_REQUEST].into_iter().filter(|name| follows_commits(on, name)).collect();
        if let Some(named) = named.filter(|named| starting.contains(named)) {
            starting = vec![named];
        }
        let otherwise = named.or(starting.first().copied()).or(names(on).first().copied());
        Self {
            starting: starting.into_iter().map(event).collect(),
            otherwise: event(otherwise.unwrap_or(PUSH)),
            is_named: matches!(trigger.kind, TriggerKind::Other(_)),
        }
    }

    /// The event that a replay imitates.
    pub fn replayed(&self) -> &Event {
        self.starting.first().filter(|_| !self.is_named).unwrap_or(&self.otherwise)
    }
}

/// The names of the events in an `on`.
pub(super) fn names(on: &Node) -> Vec<&str> {
    on.texts().chain(on.entries().iter().map(|entry| &*entry.key)).collect()
}

pub(super) fn follows_commits(on: &Node, name: &str) -> bool {
    let Some(filters) = on.get(name) else { return names(on).contains(&name) };
    let has = |keys: [&str; 2]| keys.iter().any(|key| filters.get(key).is_some());
    let is_for_tags_only = has(["tags", "tags-ignore"]) && !has(["branches", "branches-ignore"]);
    let is_for_commits = |kind| matches!(kind, "opened" | "synchronize" | "reopened");
    !is_for_tags_only && filters.get("types").is_none_or(|types| types.texts().any(is_for_commits))
}

fn untrusted(text: &str) -> Value {
    let text: String = text.chars().filter(|letter| *letter != '\0').take(MAX_EVENT_TEXT_CHARS).collect();
    Value::Text(Text::untrusted(&text))
}

fn owner(trigger: &Trigger) -> Value {
    untrusted(trigger.repository.split('/').next().unwrap_or_default())
}

fn base_branch(trigger: &Trigger) -> Value {
    untrusted(trigger.base_branch.as_ref().unwrap_or(&trigger.default_branch))
}

fn context(event: &str, workflow: &Node, trigger: &Trigger) -> Value {
    let number = trigger.pull_request.unwrap_or(1);
    let (reference, short_reference, head, base) = match event {
        PULL_REQUEST => {
            let merge = format!("{number}/merge");
            (format!("refs/pull/{merge}"), merge, untrusted(&trigger.branch), base_branch(trigger))
        }
        _ => (format!("refs/heads/{}", trigger.branch), trigger.branch.clone(), "".into(), "".into()),
    };
    let server = &trigger.server_url;
    let api = match server.as_str() {
        "https://github.com" => "https://api.github.com".to_owned(),
        _ => format!("{server}/api/v3"),
    };
    Value::map([
        ("event_name", untrusted(event)),
        ("event", payload(event, untrusted(&reference), number, trigger)),
        ("ref", untrusted(&reference)),
        ("ref_name", untrusted(&short_reference)),
        ("ref_type", "branch".into()),
        ("ref_protected", Value::Bool(false)),
        ("head_ref", head),
        ("base_ref", base),
        ("sha", untrusted(&trigger.sha)),
        ("repository", untrusted(&trigger.repository)),
        ("repository_owner", owner(trigger)),
        ("actor", owner(trigger)),
        ("triggering_actor", owner(trigger)),
        ("server_url", server.as_str().into()),
        ("api_url", api.into()),
        ("workflow", workflow.text_of("name").unwrap_or(&workflow.path).into()),
        ("run_id", "1".into()),
        ("run_number", "1".into()),
        ("run_attempt", "1".into()),
    ])
}

/// The parts of the webhook's payload that a trigger can supply.
fn payload(event: &str, reference: Value, number: u64, trigger: &Trigger) -> Value {
    let user = Value::map([("login", owner(trigger))]);
    let repository = Value::map([
        ("full_name", untrusted(&trigger.repository)),
        ("name", untrusted(trigger.repository.rsplit('/').next().unwrap_or_default())),
        ("owner", user.clone()),
        ("default_branch", untrusted(&trigger.default_branch)),
        ("fork", Value::Bool(false)),
    ]);
    let sha = untrusted(&trigger.sha);
    let base_sha = untrusted(trigger.base_sha.as_ref().unwrap_or(&trigger.sha));
    let shared = Value::map([("repository", repository.clone()), ("sender", user.clone())]);
    match event {
        PUSH => {
            let commit = Value::map([("id", sha.clone()), ("message", untrusted(&trigger.commit_message))]);
            shared.with([("ref", reference), ("before", base_sha), ("after", sha), ("head_commit", commit)])
        }
        PULL_REQUEST => {
            let side =
                |branch, sha| Value::map([("ref", branch), ("sha", sha), ("repo", repository.clone())]);
            let number = Value::Number(number as f64);
            let pull_request = Value::map([
                ("number", number.clone()),
                ("title", untrusted(trigger.commit_message.lines().next().unwrap_or_default())),
                ("draft", Value::Bool(false)),
                ("labels", Value::List([].into())),
                ("user", user),
                ("head", side(untrusted(&trigger.branch), sha)),
                ("base", side(base_branch(trigger), base_sha)),
            ]);
            shared.with([
                ("action", "synchronize".into()),
                ("number", number),
                ("pull_request", pull_request),
            ])
        }
        _ => shared,
    }
}
