//! Expands a job's matrix into legs, and names each as GitHub does.

use std::sync::LazyLock;

use regex::Regex;

use super::expression::{self, Scope, Value};
use crate::{Problem, yaml::Node};

/// GitHub's own limit on the legs of one matrix. It also bounds `include` and `exclude`.
const MAX_LEGS: usize = 256;
/// The most combinations that are tried against `exclude`.
const MAX_COMBINATIONS: usize = 4096;
const MAX_NAME_CHARS: usize = 100;

static UNUSUAL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?i)nightly|beta|pypy|graal|jruby|truffle|head|\btip\b|-dev\b|\d(?:t|rc\d*|a\d+)\b|minus|oldstable|clang|libc\+\+|mingw|musl|cross|wasm|miri|san\b|sanitiz",
    )
    .expect("a valid pattern")
});

/// Whether a leg's name or values show a toolchain that is unreleased, or not the usual one of its language.
pub fn is_unusual_leg(text: &str) -> bool {
    UNUSUAL.is_match(text)
}

#[derive(Default)]
pub(super) struct Leg {
    /// The `matrix` context.
    pub values: Value,
    /// The values that GitHub appends to the job's name.
    shown: Vec<String>,
}

impl Leg {
    /// The displayed name. Expressions that a replay cannot work out stay in it as they were written.
    pub fn name(&self, id: &str, job: &Node, scope: &Scope) -> String {
        let Some(node) = job.get("name") else { return self.with_values(id) };
        let reads = |context| expression::reads_context(node, context);
        let is_unknown = reads("needs") || reads("vars") || (reads("matrix") && self.values.is_scalar());
        match scope.value(node).ok().filter(|_| !is_unknown).map(|name| name.string()) {
            None => node.text().unwrap_or(id).to_owned(),
            Some(name) if name.trim().is_empty() => self.with_values(id),
            Some(name) if reads("matrix") || reads("strategy") => shortened(name.trim()),
            Some(name) => self.with_values(name.trim()),
        }
    }

    /// A key that sorts the leg with the newest usual toolchain last.
    pub fn rank(&self) -> (bool, Vec<u32>) {
        let values = self.values.leaves();
        let versions = values.iter().filter(|value| value.starts_with(|c: char| c.is_ascii_digit()));
        let numbers = versions.flat_map(|version| version.split('.').map_while(|number| number.parse().ok()));
        (!is_unusual_leg(&values.join(" ")), numbers.collect())
    }

    fn with_values(&self, name: &str) -> String {
        match self.shown.as_slice() {
            [] => shortened(name),
            shown => shortened(&format!("{name} ({})", shown.join(", "))),
        }
    }
}

fn shortened(name: &str) -> String {
    if name.chars().count() <= MAX_NAME_CHARS {
        return name.to_owned();
    }
    name.chars().take(MAX_NAME_CHARS - 3).chain("...".chars()).collect()
}

/// The job's matrix, if that rests on the outputs of another job.
pub(super) fn computed(job: &Node) -> Option<&Node> {
    let strategy = job.get("strategy")?;
    Some(strategy.get("matrix").unwrap_or(strategy)).filter(|node| expression::reads_context(node, "needs"))
}

/// A job's legs in GitHub's order. A job with no matrix has one.
pub(super) fn legs(job: &Node, scope: &Scope) -> Result<Vec<Leg>, Problem> {
    let Some(strategy) = job.get("strategy") else { return Ok(vec![Leg::default()]) };
    let node = strategy.get("matrix").unwrap_or(strategy);
    let matrix = match strategy.get("matrix") {
        Some(matrix) => Some(scope.value(matrix)?),
        None => scope.value(strategy)?.get("matrix").cloned(),
    };
    matrix.map_or(Ok(vec![Leg::default()]), |matrix| expand(&matrix).map_err(|cause| node.problem(cause)))
}

fn expand(matrix: &Value) -> Result<Vec<Leg>, String> {
    let too_many = || format!("its matrix has more than {MAX_LEGS} legs");
    let is_axis = |key: &str| !matches!(key, "include" | "exclude") && matrix.get(key).is_some();
    let mut combinations: Vec<Vec<(&str, Value)>> = Vec::new();
    for (key, axis) in matrix.entries().iter().filter(|(key, _)| is_axis(key)) {
        let values = match axis {
            Value::List(values) if !values.is_empty() => values,
            _ => return Err(format!("`{key}` in its matrix is not a list of values")),
        };
        if combinations.is_empty() {
            combinations.push(Vec::new());
        }
        if combinations.len() * values.len() > MAX_COMBINATIONS {
            return Err(too_many());
        }
        let mut longer = Vec::new();
        for combination in &combinations {
            longer.extend(
                values.iter().map(|value| [combination, &[(key.as_str(), value.clone())][..]].concat()),
            );
        }
        combinations = longer;
    }

    let excluded = rules(matrix, "exclude")?;
    let combinations = combinations.into_iter().map(Value::map);
    let kept = combinations.filter(|values| !excluded.iter().any(|rule| matches(values, rule)));
    let mut legs: Vec<_> = kept.map(|values| Leg { shown: values.leaves(), values }).collect();
    let mut added = Vec::new();
    for rule in rules(matrix, "include")? {
        let entries = rule.entries().iter().map(|(key, value)| (key.as_str(), value.clone()));
        let (filter, extra): (Vec<_>, Vec<_>) = entries.partition(|(key, _)| is_axis(key));
        let wanted = Value::map(filter.clone());
        let mut is_matched = false;
        for leg in legs.iter_mut().filter(|leg| matches(&leg.values, &wanted)) {
            leg.values = leg.values.with(extra.clone());
            is_matched = true;
        }
        if !is_matched {
            let values = Value::map(filter.into_iter().chain(extra));
            added.push(Leg { shown: values.leaves(), values });
        }
    }
    legs.extend(added);
    match legs.len() {
        0 => Err("its matrix has no legs".to_owned()),
        1..=MAX_LEGS => Ok(legs),
        _ => Err(too_many()),
    }
}

fn rules<'a>(matrix: &'a Value, key: &str) -> Result<&'a [Value], String> {
    match matrix.get(key) {
        None | Some(Value::Null) => Ok(&[]),
        Some(Value::List(rules)) if rules.len() > MAX_LEGS => {
            Err(format!("`{key}` in its matrix has more than {MAX_LEGS} entries"))
        }
        Some(Value::List(rules)) if rules.iter().all(|rule| matches!(rule, Value::Map(_))) => Ok(rules),
        Some(_) => Err(format!("`{key}` in its matrix is not a list of maps")),
    }
}

/// Whether every scalar of the rule equals what stands at the same place in the value.
fn matches(value: &Value, rule: &Value) -> bool {
    match rule {
        Value::Map(entries) => {
            entries.iter().all(|(key, rule)| matches(value.get(key).unwrap_or(&Value::Null), rule))
        }
        Value::List(rules) => {
            let items = value.children();
            rules
                .iter()
                .enumerate()
                .all(|(index, rule)| matches(items.get(index).unwrap_or(&&Value::Null), rule))
        }
        _ => value.equals(rule),
    }
}
