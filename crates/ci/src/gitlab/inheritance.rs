//! Completes a job from `extends`, `!reference` and `default`.

use std::collections::HashMap;

use super::context::{Context, quoted};
use crate::{
    Problem,
    yaml::{self, Entry, Node, Value},
};

/// GitLab's own limits.
const MAX_EXTENDS_LEVELS: usize = 11;
const MAX_REFERENCE_LEVELS: usize = 10;
const MAX_RESOLVED_BYTES: usize = 1024 * 1024;
/// The keys of `default` that matter to a replay.
const DEFAULT_KEYS: [&str; 7] =
    ["image", "services", "before_script", "after_script", "tags", "id_tokens", "artifacts"];
/// Those that older definitions set at the top level.
const TOP_LEVEL_DEFAULT_KEYS: [&str; 4] = ["image", "services", "before_script", "after_script"];

pub(super) struct Inheritance<'a> {
    context: &'a Context<'a>,
    top_level: HashMap<&'a str, &'a Node>,
    /// The includes that could not be read, which may define what is missing.
    foreign: &'a [String],
    extended: HashMap<String, Node>,
    referenced: HashMap<Vec<String>, Node>,
}

impl<'a> Inheritance<'a> {
    pub fn new(context: &'a Context<'a>, root: &'a Node, foreign: &'a [String]) -> Self {
        let top_level = root.entries().iter().map(|entry| (&*entry.key, &entry.node)).collect();
        Self { context, top_level, foreign, extended: HashMap::new(), referenced: HashMap::new() }
    }

    /// A top-level key's value with its references resolved, as a map that holds only that key.
    pub fn setting(&mut self, root: &Node, key: &str) -> Result<Node, Problem> {
        let alone = root.with_value(Value::Map(root.entry(key).cloned().into_iter().collect()));
        self.resolve(&alone, 0)
    }

    pub fn job(&mut self, entry: &Entry) -> Result<Node, Problem> {
        if !entry.node.is_map() {
            return Err(entry.node.problem(format!("the job {} must be a map", quoted(&entry.key))));
        }
        let job = self.extend(&entry.key, &entry.node, &mut Vec::new())?;
        let job = self.resolve(&job, 0)?;
        let mut entries = job.entries().to_vec();
        for key in
            DEFAULT_KEYS.into_iter().filter(|key| job.get(key).is_none() && inherits(&job, "default", key))
        {
            let top_level =
                self.top_level.get(key).copied().filter(|_| TOP_LEVEL_DEFAULT_KEYS.contains(&key));
            if let Some(node) =
                self.top_level.get("default").and_then(|default| default.get(key)).or(top_level)
            {
                entries.push(Entry { key: key.into(), line: node.line, node: self.resolve(node, 0)? });
            }
        }
        let mut job = job.with_value(Value::Map(yaml::merge_entries(entries, |_, later| later)));
        job.line = entry.line;
        Ok(job)
    }

    /// `chain` holds the names that led to this one.
    fn extend(&mut self, name: &str, node: &Node, chain: &mut Vec<String>) -> Result<Node, Problem> {
        let Some(parents) = node.get("extends") else { return Ok(node.clone()) };
        if let Some(extended) = self.extended.get(name) {
            return Ok(extended.clone());
        }
        if chain.iter().any(|link| link == name) {
            return Err(parents.problem(format!("{} extends itself", quoted(name))));
        }
        if chain.len() == MAX_EXTENDS_LEVELS {
            return Err(parents.problem(format!("`extends` is nested more than {MAX_EXTENDS_LEVELS} deep")));
        }
        chain.push(name.to_owned());
        let mut merged = node.with_value(Value::Null);
        for parent in flattened(parents) {
            let parent_name = parent.text().ok_or_else(|| parent.problem("`extends` takes names of jobs"))?;
            let base = self.top_level.get(parent_name).copied().filter(|base| base.is_map());
            let base = base.ok_or_else(|| self.missing(parent, parent_name))?;
            let base = self.extend(parent_name, base, chain)?;
            self.context.spend_on(&merged)?;
            self.context.spend_on(&base)?;
            merged = deep_merge(&merged, base);
        }
        chain.pop();
        let merged = deep_merge(&merged, node.clone());
        self.extended.insert(name.to_owned(), merged.clone());
        Ok(merged)
    }

    /// Replaces each `!reference` by what it names.
    fn resolve(&mut self, node: &Node, level: usize) -> Result<Node, Problem> {
        if level == 0 {
            self.context.spend_on(node)?;
        }
        let resolved = match &node.value {
            _ if node.bytes() > MAX_RESOLVED_BYTES || !has_reference(node) => node.clone(),
            _ if is_reference(node) => self.follow(node, level)?,
            Value::List(items) => {
                let items = items.iter().map(|item| self.resolve(item, level));
                node.with_value(Value::List(items.collect::<Result<_, _>>()?))
            }
            _ => {
                let entries = node.entries().iter();
                let entries = entries
                    .map(|entry| Ok(Entry { node: self.resolve(&entry.node, level)?, ..entry.clone() }));
                node.with_value(Value::Map(entries.collect::<Result<_, Problem>>()?))
            }
        };
        if resolved.bytes() > MAX_RESOLVED_BYTES || resolved.depth() > yaml::MAX_DEPTH {
            let limits = format!("{MAX_RESOLVED_BYTES} bytes or {} levels", yaml::MAX_DEPTH);
            return Err(node.problem(format!("this value expands to more than {limits}")));
        }
        Ok(resolved)
    }

    fn follow(&mut self, reference: &Node, level: usize) -> Result<Node, Problem> {
        let keys: Vec<String> = reference.texts().map(str::to_owned).collect();
        if let Some(target) = self.referenced.get(&keys) {
            return Ok(target.clone());
        }
        if level == MAX_REFERENCE_LEVELS {
            let cause =
                format!("`!reference` is in a cycle, or nested more than {MAX_REFERENCE_LEVELS} deep");
            return Err(reference.problem(cause));
        }
        let (name, path) =
            keys.split_first().ok_or_else(|| reference.problem("`!reference` names nothing"))?;
        let owner =
            self.top_level.get(name.as_str()).copied().ok_or_else(|| self.missing(reference, name))?;
        let mut target = self.extend(name, owner, &mut Vec::new())?;
        for key in path {
            if is_reference(&target) {
                target = self.follow(&target, level + 1)?;
            }
            let entry = target.entry(key).ok_or_else(|| self.missing(reference, &keys.join(":")))?;
            target = entry.node.clone();
        }
        self.context.spend_on(&target)?;
        let target = self.resolve(&target, level + 1)?;
        self.referenced.insert(keys, target.clone());
        Ok(target)
    }

    fn missing(&self, user: &Node, name: &str) -> Problem {
        user.problem(match self.foreign {
            [] => format!("{} is not defined", quoted(name)),
            _ => format!("it needs {} from an include that is not in the repository", quoted(name)),
        })
    }
}

/// Whether a job's `inherit` lets it have this key of `default` or of `variables`.
pub(super) fn inherits(job: &Node, section: &str, key: &str) -> bool {
    match job.get("inherit").and_then(|inherit| inherit.get(section)) {
        Some(names) if names.is_list() => names.texts().any(|name| name == key),
        Some(flag) => flag.text() != Some("false"),
        None => true,
    }
}

/// Maps are merged key by key. Any other value replaces the earlier one.
pub(super) fn deep_merge(earlier: &Node, later: Node) -> Node {
    if !earlier.is_map() || !later.is_map() {
        return later;
    }
    let entries = earlier.entries().iter().chain(later.entries()).cloned();
    later.with_value(Value::Map(yaml::merge_entries(entries, deep_merge)))
}

/// A list's items, with the lists that anchors and references put among them spliced in.
pub(super) fn flattened(list: &Node) -> Vec<&Node> {
    if list.is_list() {
        list.items().iter().flat_map(flattened).collect()
    } else {
        list.items().iter().collect()
    }
}

fn is_reference(node: &Node) -> bool {
    node.tag.as_deref() == Some("reference")
}

fn has_reference(node: &Node) -> bool {
    match &node.value {
        _ if is_reference(node) => true,
        Value::List(items) => items.iter().any(has_reference),
        _ => node.entries().iter().any(|entry| has_reference(&entry.node)),
    }
}
