//! Reads YAML into a bounded, ordered tree whose nodes know their file and line.

mod node;

use std::{collections::HashMap, sync::Arc};

use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle, Tag};

pub(crate) use self::node::{Entry, Node, Value, merge_entries};
use crate::Problem;

pub(crate) const MAX_FILE_BYTES: usize = 1024 * 1024;
pub(crate) const MAX_DEPTH: usize = 64;
/// The most that a file's aliases may stand for, all together.
const MAX_ALIASED_BYTES: usize = 8 * 1024 * 1024;

/// Reads a file that holds one document.
pub(crate) fn read(path: &str, content: &[u8]) -> Result<Node, Problem> {
    match read_documents(path, content)?.as_slice() {
        [] => Err(Problem { path: path.to_owned(), line: None, cause: "the file is empty".into() }),
        [document] => Ok(document.clone()),
        [_, second, ..] => Err(second.problem("the file holds several YAML documents")),
    }
}

/// Reads every document of a file that is not empty.
pub(crate) fn read_documents(path: &str, content: &[u8]) -> Result<Vec<Node>, Problem> {
    let problem = |line, cause: String| Problem { path: path.to_owned(), line, cause };
    if content.len() > MAX_FILE_BYTES {
        return Err(problem(None, format!("the file is larger than {MAX_FILE_BYTES} bytes")));
    }
    let too_deep =
        |line| problem(Some(line), format!("the YAML is nested more than {MAX_DEPTH} levels deep"));
    let (text, ..) = encoding_rs::UTF_8.decode(content);
    let shared_path: Arc<str> = path.into();
    // Each list or map whose end has not been seen yet: its start, its anchor and its children.
    let mut open: Vec<(Node, usize, Vec<Node>)> = Vec::new();
    let mut anchors: HashMap<usize, Node> = HashMap::new();
    let mut aliased_bytes = 0;
    let mut documents = Vec::new();

    for event in Parser::new_from_str(&text) {
        let (event, span) = event.map_err(|error| {
            let info = error.info().replace(char::is_control, " ");
            problem(Some(error.marker().line() as u64), format!("the YAML is not valid: {info}"))
        })?;
        let line = span.start.line() as u64;
        let tagged = |value, tag: Option<&Tag>| Node {
            tag: tag.filter(|tag| tag.is_custom()).map(|tag| tag.suffix().into()),
            ..Node::new(shared_path.clone(), line, value)
        };
        let (node, anchor) = match event {
            Event::SequenceStart { anchor_id, tag, .. } | Event::MappingStart { anchor_id, tag, .. } => {
                if open.len() == MAX_DEPTH {
                    return Err(too_deep(line));
                }
                open.push((tagged(Value::Null, tag.as_deref()), anchor_id, Vec::new()));
                continue;
            }
            Event::SequenceEnd { .. } => {
                let Some((start, anchor, children)) = open.pop() else { continue };
                (start.with_value(Value::List(children.into())), anchor)
            }
            Event::MappingEnd { .. } => {
                let Some((start, anchor, children)) = open.pop() else { continue };
                (start.with_value(Value::Map(entries(&children)?)), anchor)
            }
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let is_plain = matches!(style, ScalarStyle::Plain { .. })
                    && !tag.as_deref().is_some_and(|tag| tag.is_yaml_core_schema_tag("str"));
                (tagged(scalar(&value, is_plain), tag.as_deref()), anchor_id)
            }
            Event::Alias { anchor_id, .. } => {
                let node = anchors
                    .get(&anchor_id)
                    .ok_or_else(|| problem(Some(line), "an alias stands inside its own anchor".into()))?;
                aliased_bytes += node.bytes;
                if aliased_bytes > MAX_ALIASED_BYTES {
                    let cause = format!("aliases expand to more than {MAX_ALIASED_BYTES} bytes");
                    return Err(problem(Some(line), cause));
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
            Some((.., siblings)) => siblings.push(node),
            None if node.is_null() => {}
            None => documents.push(node),
        }
    }
    Ok(documents)
}

/// Types a scalar by YAML 1.2's core schema, in which `yes` and `on` are text.
fn scalar(written: &str, is_plain: bool) -> Value {
    match written {
        "" | "~" | "null" | "Null" | "NULL" if is_plain => Value::Null,
        "true" | "True" | "TRUE" if is_plain => Value::Bool(true),
        "false" | "False" | "FALSE" if is_plain => Value::Bool(false),
        _ => match number(written) {
            Some(value) if is_plain => Value::Number { value, written: written.into() },
            _ => Value::Text(written.into()),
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

/// Pairs up a map's children. As in GitLab, a later key or `<<` merge replaces what stands before it.
fn entries(children: &[Node]) -> Result<Arc<[Entry]>, Problem> {
    let mut entries = Vec::new();
    for [key, node] in children.as_chunks().0 {
        match key.text() {
            Some("<<") => {
                if let Some(source) = node.items().iter().find(|source| !source.is_map()) {
                    return Err(source.problem("`<<` merges only maps"));
                }
                entries.extend(node.items().iter().rev().flat_map(Node::entries).cloned());
            }
            // An unquoted `{{ name }}` has a map for its key. Whatever reads that value will refuse it.
            text => {
                entries.push(Entry { key: text.unwrap_or("?").into(), line: key.line, node: node.clone() })
            }
        }
    }
    Ok(merge_entries(entries, |_, later| later))
}
