//! Looks keys up in one map of the file, and reports those that are missing, mistyped or unknown.

use super::problem::{Problem, Report, quoted};
use super::spelling::{did_you_mean, nearest};
use super::value;
use super::yaml::{Entry, Node, Value};

/// The keys of one level of the file.
pub(super) struct Keys {
    /// What stands before a key's name in messages.
    pub prefix: &'static str,
    /// Each with an example of its value.
    pub required: &'static [(&'static str, &'static str)],
    pub optional: &'static [&'static str],
    /// Where to tell people to move one of these keys that they put on another level.
    pub place: &'static str,
}

impl Keys {
    fn names(&self) -> impl Iterator<Item = &'static str> {
        self.required.iter().map(|(name, _)| *name).chain(self.optional.iter().copied())
    }

    fn example(&self, key: &str) -> Option<&'static str> {
        self.required.iter().find(|(name, _)| *name == key).map(|(_, example)| *example)
    }
}

pub(super) struct Section<'a> {
    entries: &'a [Entry],
    keys: &'static Keys,
    pub report: &'a mut Report,
}

impl<'a> Section<'a> {
    /// Reports missing and unknown keys. `other` is the level that a stray key may belong to.
    pub fn open(entries: &'a [Entry], keys: &'static Keys, other: &Keys, report: &'a mut Report) -> Self {
        let mut missing: Vec<_> = keys
            .required
            .iter()
            .filter(|(name, _)| entries.iter().all(|entry| &*entry.key != *name))
            .collect();
        for Entry { key, line, .. } in entries {
            if keys.names().any(|name| name == &**key) {
                continue;
            }
            let unknown = quoted(&format!("{}{key}", keys.prefix));
            let elsewhere = nearest(key.strip_prefix(other.prefix).unwrap_or(key), other.names());
            let cure = match (nearest(key, keys.names()), elsewhere) {
                (Some(meant), _) => {
                    if let Some(at) = missing.iter().position(|(name, _)| *name == meant) {
                        missing.remove(at);
                        let cause =
                            format!("the required key `{meant}` is missing, and {unknown} is unknown");
                        report.errors.push(Problem::new(*line, cause, did_you_mean(meant)));
                        continue;
                    }
                    did_you_mean(meant)
                }
                (None, Some(meant)) => format!("Check its place: did you mean `{meant}` {}?", other.place),
                (None, None) => "Remove it, unless another tool reads it.".into(),
            };
            report.warnings.push(Problem::new(*line, format!("the unknown key {unknown} is ignored"), cure));
        }
        for (name, example) in missing {
            let cause = format!("the required key `{name}` is missing");
            report.errors.push(Problem::new(None, cause, format!("Add it, as in `{name}: {example}`.")));
        }
        Self { entries, keys, report }
    }

    /// The value of `key` as `read` understands it; `None` if it is absent, empty or was reported.
    pub fn get<T>(
        &mut self,
        key: &str,
        read: impl FnOnce(&str, &'a Node) -> Result<T, Problem>,
    ) -> Option<T> {
        let entry = self.entries.iter().find(|entry| &*entry.key == key)?;
        let subject = format!("`{}{key}`", self.keys.prefix);
        let outcome = match (&entry.node.value, self.keys.example(key)) {
            (Value::Null, None) => return None,
            (Value::Null, Some(example)) => Err(empty(entry, example)),
            (Value::List(items), Some(example)) if items.is_empty() => Err(empty(entry, example)),
            _ => read(&subject, &entry.node),
        };
        outcome.map_err(|problem| self.report.errors.push(problem)).ok()
    }

    pub fn flag(&mut self, key: &str, default: bool) -> bool {
        self.get(key, value::flag).unwrap_or(default)
    }

    /// A list of strings. `doubt` may give the cause and cure of a warning about an item.
    pub fn list(
        &mut self,
        key: &str,
        doubt: impl Fn(&str) -> Option<(&'static str, &'static str)>,
    ) -> Vec<String> {
        let items = self.get(key, |subject, node| match &node.value {
            Value::List(items) => Ok(&**items),
            _ => {
                Err(value::wrong_type(subject, "a list", node, "Put each item on its own line, after `- `."))
            }
        });
        let subject = format!("an item of `{key}`");
        let mut texts = Vec::new();
        for item in items.unwrap_or_default() {
            match value::text(&subject, item) {
                Ok(text) => {
                    if let Some((fault, cure)) = doubt(&text) {
                        let cause = format!("{} in `{key}` {fault}", quoted(&text));
                        self.report.warnings.push(Problem::new(item.line, cause, cure));
                    }
                    texts.push(text);
                }
                Err(problem) => self.report.errors.push(problem),
            }
        }
        texts
    }

    pub fn warn(&mut self, key: &str, cause: impl Into<String>, cure: &str) {
        let line = self.entries.iter().find(|entry| &*entry.key == key).map(|entry| entry.line);
        self.report.warnings.push(Problem::new(line, cause, cure));
    }
}

fn empty(Entry { key, line, .. }: &Entry, example: &str) -> Problem {
    let cause = format!("the required key `{key}` is empty");
    Problem::new(*line, cause, format!("Give it a value, as in `{key}: {example}`."))
}
