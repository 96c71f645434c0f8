//! Looks keys up in one map of the file, and reports those that are missing, mistyped or unknown.

use super::problem::{Problem, Report, quoted};
use super::spelling::{did_you_mean, nearest};
use super::value;
use super::yaml::{Entry, Node, Value};

/// The keys of one level of the file.
pub(super) struct Keys {
    /// What stands before a key's name in messages.
    pub prefix: &'static str,
    /// The keys that must be there, each with an example of its value.
    pub required: &'static [(&'static str, &'static str)],
    /// The keys that set a limit, each with an example of its value. Leaving one out allows the most, so one
    /// that is empty or misspelt is an error and does not quietly lift its limit.
    pub narrowing: &'static [(&'static str, &'static str)],
    pub optional: &'static [&'static str],
    /// The place to which people are told to move one of these keys, when they put it on another level.
    pub place: &'static str,
}

impl Keys {
    fn names(&self) -> impl Iterator<Item = &'static str> {
        self.with_examples().map(|(name, _)| *name).chain(self.optional.iter().copied())
    }

    fn with_examples(&self) -> impl Iterator<Item = &'static (&'static str, &'static str)> + use<> {
        self.required.iter().chain(self.narrowing)
    }

    fn example(&self, key: &str) -> Option<&'static str> {
        self.with_examples().find(|(name, _)| *name == key).map(|(_, example)| *example)
    }

    fn requires(&self, key: &str) -> bool {
        self.required.iter().any(|(name, _)| *name == key)
    }

    /// The problem of a key that must not be empty.
    fn empty(&self, Entry { key, line, .. }: &Entry, example: &str) -> Problem {
        let cure = format!("Give it a value, as in `{key}: {example}`");
        match self.requires(key) {
            true => Problem::new(*line, format!("the required key `{key}` is empty"), format!("{cure}.")),
            false => Problem::new(*line, format!("`{key}` is empty"), format!("{cure}, or remove the key.")),
        }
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
            .with_examples()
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
                        let key = if keys.requires(meant) { "the required key" } else { "the key" };
                        let cause = format!("{key} `{meant}` is missing, and {unknown} is unknown");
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
        for (name, example) in missing.into_iter().filter(|(name, _)| keys.requires(name)) {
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
            (Value::Null, Some(example)) => Err(self.keys.empty(entry, example)),
            (Value::List(items), Some(example)) if items.is_empty() => Err(self.keys.empty(entry, example)),
            _ => read(&subject, &entry.node),
        };
        outcome.map_err(|problem| self.report.errors.push(problem)).ok()
    }

    pub fn flag(&mut self, key: &str, default: bool) -> bool {
        self.get(key, value::flag).unwrap_or(default)
    }

    /// A list of strings, which is empty if the key is absent.
    pub fn list(&mut self, key: &str) -> Vec<String> {
        self.checked_list(key, |_| None::<(_, String)>).unwrap_or_default()
    }

    /// A list of strings, if the key has one. `doubt` may give the cause and cure of a warning about an item.
    pub fn checked_list<Cure: Into<String>>(
        &mut self,
        key: &str,
        doubt: impl Fn(&str) -> Option<(&'static str, Cure)>,
    ) -> Option<Vec<String>> {
        let items = self.get(key, |subject, node| match &node.value {
            Value::List(items) => Ok(&**items),
            _ => {
                Err(value::wrong_type(subject, "a list", node, "Put each item on its own line, after `- `."))
            }
        });
        let subject = format!("an item of `{key}`");
        let mut texts = Vec::new();
        for item in items? {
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
        Some(texts)
    }

    pub fn warn(&mut self, key: &str, cause: impl Into<String>, cure: &str) {
        let line = self.entries.iter().find(|entry| &*entry.key == key).map(|entry| entry.line);
        self.report.warnings.push(Problem::new(line, cause, cure));
    }
}
