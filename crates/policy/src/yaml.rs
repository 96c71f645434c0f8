//! Reads one YAML document into a bounded tree whose nodes know their lines.
//!
//! The tree is built from parser events, not through serde, which stops at the first mistake and
//! hides how a value was written. Good messages need both.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use serde_saphyr::granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, Tag};

use super::problem::{Problem, Problems, printable, quoted};

const MAX_DEPTH: usize = 32;
const MAX_ALIASED_BYTES: usize = 1024 * 1024;
/// What a node counts for beside its text, so that aliases of empty lists are not free.
const NODE_BYTES: usize = 16;

#[derive(Clone)]
pub(super) struct Node {
    pub line: u64,
    pub value: Value,
    /// Size and depth with every alias expanded.
    bytes: usize,
    depth: usize,
}

#[derive(Clone)]
pub(super) enum Value {
    Null,
    Bool(bool),
    Number {
        value: f64,
        written: Rc<str>,
    },
    Text {
        text: Rc<str>,
        plain: bool,
    },
    List(Rc<[Node]>),
    Map(Rc<[Entry]>),
    /// Began with `!`. Dropping the tag would turn the command `! grep x` into its opposite.
    Tagged,
}

#[derive(Clone)]
pub(super) struct Entry {
    pub key: Rc<str>,
    pub line: u64,
    pub node: Node,
}

/// A list or map whose end has not been seen yet.
struct Open {
    line: u64,
    anchor: usize,
    children: Vec<Node>,
}

/// Duplicate keys go to `errors`, since reading can go on after them.
pub(super) fn read(text: &str, errors: &mut Problems) -> Result<Node, Problem> {
    let mut open: Vec<Open> = Vec::new();
    let mut anchors: HashMap<usize, Node> = HashMap::new();
    let mut aliased_bytes = 0;
    let mut document_line = 1;
    let mut root = None;

    for event in Parser::new_from_str(text) {
        let (event, span) = event.map_err(|error| syntax_problem(text, &error))?;
        let line = span.start.line() as u64;
        let (node, anchor) = match event {
            Event::DocumentStart { .. } => {
                document_line = line;
                continue;
            }
            Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                if open.len() == MAX_DEPTH {
                    return Err(too_deep(line));
                }
                open.push(Open { line, anchor: anchor_id, children: Vec::new() });
                continue;
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let Some(Open { line, anchor, children }) = open.pop() else { continue };
                let bytes = NODE_BYTES + children.iter().map(|child| child.bytes).sum::<usize>();
                let depth = 1 + children.iter().map(|child| child.depth).max().unwrap_or(0);
                let value = match event {
                    Event::SequenceEnd { .. } => Value::List(children.into()),
                    _ => Value::Map(entries(&children, errors)),
                };
                (Node { line, value, bytes, depth }, anchor)
            }
            Event::Scalar { value: written, style, anchor_id, tag, .. } => {
                let value = scalar(&written, style, tag.as_deref());
                (Node { line, value, bytes: NODE_BYTES + written.len(), depth: 0 }, anchor_id)
            }
            Event::Alias { anchor_id, .. } => {
                let node = anchors.get(&anchor_id).ok_or_else(|| {
                    Problem::new(line, "an alias stands inside its own anchor", "Write the value out.")
                })?;
                aliased_bytes += node.bytes;
                if aliased_bytes > MAX_ALIASED_BYTES {
                    let cause = format!("aliases expand to more than {MAX_ALIASED_BYTES} bytes");
                    return Err(Problem::new(line, cause, "Use fewer aliases."));
                }
                if open.len() + node.depth > MAX_DEPTH {
                    return Err(too_deep(line));
                }
                (Node { line, ..node.clone() }, 0)
            }
            _ => continue,
        };
        if anchor != 0 {
            anchors.insert(anchor, node.clone());
        }
        match open.last_mut() {
            Some(parent) => parent.children.push(node),
            // A stray `---` makes an empty document, which hides nothing.
            None if matches!(node.value, Value::Null) => {}
            None if root.is_none() => root = Some(node),
            None => {
                let cure = "Remove the `---` between them, and keep each key once.";
                return Err(Problem::new(document_line, "the file holds several YAML documents", cure));
            }
        }
    }
    root.ok_or_else(|| {
        Problem::new(None, "the file is empty", "Write `version: 1` in it, which is a whole policy.")
    })
}

/// Types a scalar by YAML 1.2's core schema, in which `yes` and `on` are text.
fn scalar(written: &str, style: ScalarStyle, tag: Option<&Tag>) -> Value {
    if tag.is_some_and(Tag::is_custom) {
        return Value::Tagged;
    }
    let plain = matches!(style, ScalarStyle::Plain { .. })
        && !tag.is_some_and(|tag| tag.is_yaml_core_schema_tag("str"));
    match written {
        "" | "~" | "null" | "Null" | "NULL" if plain => Value::Null,
        "true" | "True" | "TRUE" if plain => Value::Bool(true),
        "false" | "False" | "FALSE" if plain => Value::Bool(false),
        _ => match number(written) {
            Some(value) if plain => Value::Number { value, written: written.into() },
            _ => Value::Text { text: written.into(), plain },
        },
    }
}

fn number(written: &str) -> Option<f64> {
    for (prefix, radix) in [("0x", 16), ("0o", 8)] {
        if let Some(digits) = written.strip_prefix(prefix) {
            return u64::from_str_radix(digits, radix).ok().map(|value| value as f64);
        }
    }
    // Rust would also take `inf` and `nan`, which are ordinary words in YAML.
    written.parse().ok().filter(|_| written.contains(|c: char| c.is_ascii_digit()))
}

/// Pairs up a map's children and applies `<<` merges, in which the map's own keys win.
fn entries(children: &[Node], errors: &mut Problems) -> Rc<[Entry]> {
    let mut entries = Vec::new();
    let mut first_lines = HashMap::new();
    let mut merged = Vec::new();
    for [key, node] in children.as_chunks().0 {
        let line = key.line;
        let key: Rc<str> = match &key.value {
            Value::Text { text, plain: true } if &**text == "<<" => {
                match &node.value {
                    Value::List(sources) => merged.extend(sources.iter()),
                    _ => merged.push(node),
                }
                continue;
            }
            Value::Text { text, .. } | Value::Number { written: text, .. } => text.clone(),
            Value::Bool(flag) => flag.to_string().into(),
            // No setting has such a name, so it only has to stand for the key in a warning.
            _ => {
                entries.push(Entry { key: "?".into(), line, node: node.clone() });
                continue;
            }
        };
        if let Some(first) = first_lines.get(&key) {
            let cause = format!("duplicate key {}, first set on line {first}", quoted(&key));
            errors.push(Problem::new(line, cause, "Keep one of the two."));
        } else {
            first_lines.insert(key.clone(), line);
            entries.push(Entry { key, line, node: node.clone() });
        }
    }
    let mut taken: HashSet<_> = first_lines.into_keys().collect();
    for source in merged {
        match &source.value {
            Value::Map(more) => entries.extend(more.iter().filter(|e| taken.insert(e.key.clone())).cloned()),
            _ => {
                errors.push(Problem::new(source.line, "`<<` merges only maps", "Give it the alias of a map."))
            }
        }
    }
    entries.into()
}

fn too_deep(line: u64) -> Problem {
    let cause = format!("the YAML is nested more than {MAX_DEPTH} levels deep");
    Problem::new(line, cause, "Flatten it: a policy needs two levels.")
}

fn syntax_problem(text: &str, error: &ScanError) -> Problem {
    let marked = error.marker().line() as u64;
    // This error marks the start of the value before the tab, not the tab.
    let tab_is_further = matches!(error.kind(), ErrorKind::TabInPlainScalar);
    let (line, indentation) = (1..)
        .zip(text.lines().map(|source| source.strip_suffix(source.trim_start()).unwrap_or_default()))
        .find(|&(line, indentation)| line >= marked && (!tab_is_further || indentation.contains('\t')))
        .unwrap_or((marked, ""));
    match error.kind() {
        ErrorKind::RecursionLimitExceeded => too_deep(line),
        _ if indentation.contains('\t') => {
            Problem::new(line, "a tab is used for indentation", "Indent with spaces.")
        }
        _ if !indentation.is_ascii() => {
            Problem::new(line, "the indentation holds a non-ASCII space", "Retype it with ordinary spaces.")
        }
        ErrorKind::UnknownAnchor | ErrorKind::MissingAnchorOrAliasName => Problem::new(
            line,
            "a value that starts with `*` or `&` is read as a YAML alias or anchor",
            "If it is a glob, quote it, as in \"**/*.rs\"; an alias needs its anchor above it.",
        ),
        _ => Problem::new(
            line,
            format!("invalid YAML: {}", printable(&error.info())),
            "Check the indentation, and that a plain space follows each `:` here and on the line before. Quote any \
             value that holds `: `, ` #`, brackets or quotes.",
        ),
    }
}
