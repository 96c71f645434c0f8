//! The tree that YAML is read into.

use std::{collections::HashMap, sync::Arc};

use crate::Problem;

/// What a node counts for beside its text, so that aliases of empty lists are not free.
const NODE_BYTES: usize = 16;

/// A value and where it was written. A clone shares its children.
#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub path: Arc<str>,
    pub line: u64,
    pub value: Value,
    /// A custom tag without its `!`, such as `reference`.
    pub tag: Option<Arc<str>>,
    /// Size and depth with every alias expanded.
    pub(super) bytes: usize,
    pub(super) depth: usize,
}

#[derive(Clone, Debug)]
pub(crate) enum Value {
    Null,
    Bool(bool),
    Number { value: f64, written: Arc<str> },
    Text(Arc<str>),
    List(Arc<[Node]>),
    Map(Arc<[Entry]>),
}

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub key: Arc<str>,
    /// The line of the key.
    pub line: u64,
    pub node: Node,
}

impl Node {
    pub(super) fn new(path: Arc<str>, line: u64, value: Value) -> Self {
        let (bytes, depth) = match &value {
            Value::Null | Value::Bool(_) => (0, 0),
            Value::Number { written: text, .. } | Value::Text(text) => (text.len(), 0),
            Value::List(items) => measure(items.iter().map(|item| (0, item))),
            Value::Map(entries) => measure(entries.iter().map(|entry| (entry.key.len(), &entry.node))),
        };
        Self { path, line, value, tag: None, bytes: bytes.saturating_add(NODE_BYTES), depth }
    }

    /// Another value in this node's place.
    pub fn with_value(&self, value: Value) -> Self {
        Self { tag: self.tag.clone(), ..Self::new(self.path.clone(), self.line, value) }
    }

    /// Its size with every alias expanded.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// How many levels of lists and maps it has.
    pub fn depth(&self) -> usize {
        self.depth
    }

    pub fn problem(&self, cause: impl Into<String>) -> Problem {
        Problem { path: self.path.to_string(), line: Some(self.line), cause: cause.into() }
    }

    /// The value of a map's key, unless it is null.
    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entry(key).map(|entry| &entry.node).filter(|node| !node.is_null())
    }

    /// A map's entry, even if its value is null.
    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.entries().iter().find(|entry| &*entry.key == key)
    }

    /// A map's entries in the order written. Any other value has none.
    pub fn entries(&self) -> &[Entry] {
        match &self.value {
            Value::Map(entries) => entries,
            _ => &[],
        }
    }

    /// A list's items. Null has none, and any other value counts as a list of itself.
    pub fn items(&self) -> &[Node] {
        match &self.value {
            Value::List(items) => items,
            Value::Null => &[],
            _ => std::slice::from_ref(self),
        }
    }

    /// A text, a number or a boolean, as it was written.
    pub fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Text(text) | Value::Number { written: text, .. } => Some(text),
            Value::Bool(flag) => Some(if *flag { "true" } else { "false" }),
            _ => None,
        }
    }

    /// The [`Self::text`] of a map's key.
    pub fn text_of(&self, key: &str) -> Option<&str> {
        self.get(key)?.text()
    }

    /// The [`Self::text`] of each of [`Self::items`] that has one.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.items().iter().filter_map(Node::text)
    }

    pub fn is_null(&self) -> bool {
        matches!(self.value, Value::Null)
    }

    pub fn is_list(&self) -> bool {
        matches!(self.value, Value::List(_))
    }

    pub fn is_map(&self) -> bool {
        matches!(self.value, Value::Map(_))
    }
}

fn measure<'a>(children: impl Iterator<Item = (usize, &'a Node)>) -> (usize, usize) {
    children.fold((0, 1), |(bytes, depth), (key_bytes, child)| {
        (bytes.saturating_add(key_bytes).saturating_add(child.bytes), depth.max(child.depth + 1))
    })
}

/// Keeps one entry for each key, in the place of the first. `combine` gets the earlier and the later value.
pub(crate) fn merge_entries(
    entries: impl IntoIterator<Item = Entry>,
    combine: impl Fn(&Node, Node) -> Node,
) -> Arc<[Entry]> {
    let mut merged: Vec<Entry> = Vec::new();
    let mut places = HashMap::new();
    for entry in entries {
        let place = *places.entry(entry.key.clone()).or_insert(merged.len());
        match merged.get_mut(place) {
            Some(earlier) => *earlier = Entry { node: combine(&earlier.node, entry.node), ..entry },
            None => merged.push(entry),
        }
    }
    merged.into()
}
