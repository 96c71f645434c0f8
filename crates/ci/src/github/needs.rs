//! Works out from `needs` and `if` which events start each job of a workflow.

use std::collections::HashMap;

use super::{
    event::{Event, Events},
    expression::{self, Scope, Value},
};
use crate::{Problem, yaml::Node};

pub(super) fn names(job: &Node) -> impl Iterator<Item = &str> {
    job.get("needs").into_iter().flat_map(Node::texts)
}

/// The `needs` context: every job passed, and left no outputs.
pub(super) fn context(job: &Node) -> Value {
    let passed = Value::map([("result", "success".into()), ("outputs", Value::map::<&str>([]))]);
    Value::map(names(job).map(|name| (name, passed.clone())))
}

/// The names under `needs` whose outputs the job's matrix, variables or steps read.
pub(super) fn sources(job: &Node) -> impl Iterator<Item = &str> {
    let parts = ["strategy", "env", "steps"].into_iter().filter_map(|key| job.get(key));
    let paths: Vec<_> = parts.flat_map(|node| expression::reads(node).unwrap_or_default()).collect();
    names(job).filter(move |name| {
        let outputs = format!("needs.{}.outputs", name.to_lowercase());
        paths.iter().any(|path| path.starts_with(&outputs))
    })
}

/// The events of each job, by its lowercase id. A job is skipped with one that it needs.
pub(super) fn events_by_job(
    jobs: &Node,
    events: &Events,
    scope: &Scope,
) -> Result<HashMap<String, Events>, Problem> {
    let mut scope = scope.clone();
    scope.unknown.push("needs".to_owned());
    let mut settled: HashMap<String, Events> = HashMap::new();
    let mut waiting: Vec<_> = jobs.entries().iter().collect();
    while let Some(&first) = waiting.first() {
        let is_settled = |name: &str| settled.contains_key(&name.to_lowercase());
        let Some(index) = waiting.iter().position(|job| names(&job.node).all(is_settled)) else {
            return Err(unmet_need(jobs, &first.node));
        };
        let job = waiting.remove(index);
        let starts = |event: &Event| {
            let needed = names(&job.node).filter_map(|name| settled.get(&name.to_lowercase()));
            let mut needed = needed.map(|events| &events.starting);
            let follows = needed.all(|starting| starting.iter().any(|other| other.name == event.name));
            let allows = scope.with([("github", event.context.clone())]).allows(&job.node);
            (follows || runs_regardless(&job.node)) && allows.unwrap_or(true)
        };
        let mut own = events.clone();
        own.starting.retain(starts);
        settled.insert(job.key.to_lowercase(), own);
    }
    Ok(settled)
}

fn runs_regardless(job: &Node) -> bool {
    let condition = job.text_of("if").unwrap_or_default().to_lowercase();
    ["always()", "cancelled()", "failure()"].iter().any(|function| condition.contains(function))
}

fn unmet_need(jobs: &Node, stuck: &Node) -> Problem {
    let exists = |name: &str| jobs.entries().iter().any(|job| job.key.eq_ignore_ascii_case(name));
    let mut needs = jobs.entries().iter().filter_map(|job| job.node.get("needs"));
    let unknown = needs.find_map(|node| Some((node, node.texts().find(|name| !exists(name))?)));
    match unknown {
        Some((node, name)) => node.problem(format!("`needs` names `{name}`, which is not a job")),
        None => stuck.get("needs").unwrap_or(stuck).problem("its jobs need each other in a cycle"),
    }
}
