//! Reads a YAML node as the type that a key needs, or says how to rewrite it.
//! In each function, `subject` names the node in messages.

use super::problem::{Problem, quoted};
use super::yaml::{Entry, Node, Value};

const SMART_QUOTES: [char; 7] = ['“', '”', '„', '‘', '’', '«', '»'];

/// The largest whole number that survives every JSON reader.
pub(super) const MAX_EXACT: u64 = (1 << 53) - 1;

pub(super) fn text(subject: &str, node: &Node) -> Result<String, Problem> {
    let refuse = |fault: &str, cure| Err(Problem::new(node.line, format!("{subject} {fault}"), cure));
    let cure = match &node.value {
        Value::Text { text, .. } if text.trim().is_empty() => {
            return refuse("is an empty string", "Give it a value, or remove it.");
        }
        Value::Text { text, plain: true } if text.starts_with(SMART_QUOTES) => {
            let fault = format!("has smart quotes around it: {}", quoted(text));
            return refuse(&fault, "Replace them with straight quotes (\").");
        }
        Value::Text { text, .. } if text.contains('\0') => {
            return refuse(
                "holds a NUL character",
                "Remove it, or use single quotes to keep `\\0` as written.",
            );
        }
        Value::Text { text, .. } => return Ok(text.to_string()),
        Value::Null => return refuse("is empty", "Give it a value, or remove it."),
        Value::Bool(flag) => format!("To use it as text, quote it: \"{flag}\"."),
        Value::Number { .. } => "To use it as text, quote it.".into(),
        Value::Map(_) => "YAML reads `: ` or a leading `{` as a map, so quote it whole.".into(),
        Value::List(_) => "Give one value; if it starts with `[`, quote it whole.".into(),
        Value::Tagged => "YAML reads a leading `!` as a tag, so quote it whole.".into(),
    };
    Err(wrong_type(subject, "a string", node, cure))
}

pub(super) fn flag(subject: &str, node: &Node) -> Result<bool, Problem> {
    match node.value {
        Value::Bool(flag) => Ok(flag),
        _ => Err(wrong_type(subject, "a boolean", node, "Write `true` or `false`, without quotes.")),
    }
}

pub(super) fn count(subject: &str, node: &Node, max: u64) -> Result<u64, Problem> {
    match node.value {
        Value::Number { value, .. } if value.fract() == 0.0 && (1.0..=max as f64).contains(&value) => {
            Ok(value as u64)
        }
        _ => {
            let cure = format!("Write a whole number from 1 to {max}, without quotes or units.");
            Err(wrong_type(subject, "a positive integer", node, cure))
        }
    }
}

pub(super) fn wrong_type(subject: &str, wanted: &str, node: &Node, cure: impl Into<String>) -> Problem {
    let found = match &node.value {
        Value::Null => "empty".into(),
        Value::Bool(flag) => format!("the boolean `{flag}`"),
        Value::Number { written, .. } => format!("the number {}", quoted(written)),
        Value::Text { text, plain: true } if text.starts_with(SMART_QUOTES) => {
            format!("{}, in smart quotes", quoted(text))
        }
        Value::Text { text, .. } => format!("the string {}", quoted(text)),
        Value::List(_) => "a list".into(),
        Value::Map(_) => "a map".into(),
        Value::Tagged => "a YAML tag".into(),
    };
    Problem::new(node.line, format!("{subject} must be {wanted}, but is {found}"), cure)
}

pub(super) fn map<'a>(subject: &str, node: &'a Node) -> Result<&'a [Entry], Problem> {
    match &node.value {
        Value::Map(entries) => Ok(entries),
        _ => Err(wrong_type(subject, "a map", node, "Write one `key: value` on each line.")),
    }
}
