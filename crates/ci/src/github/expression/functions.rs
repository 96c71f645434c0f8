//! The functions that an expression can call.

use std::hash::{DefaultHasher, Hash, Hasher};

use github_actions_expressions::call::Function;

use super::{json, text::Text, value::Value};
use crate::{Files, glob::Glob};

/// The longest text that an expression may produce.
const MAX_TEXT_BYTES: usize = 256 * 1024;

/// Calls a function. The parser has already checked the number of its arguments.
pub(super) fn call(function: Function, arguments: &[Value], files: &Files) -> Result<Value, String> {
    let first = arguments.first().unwrap_or(&Value::Null);
    let second = arguments.get(1).unwrap_or(&Value::Null);
    let compare_texts = |test: fn(&str, &str) -> bool| {
        let are_scalars = first.is_scalar() && second.is_scalar();
        Value::Bool(are_scalars && test(&first.string().to_uppercase(), &second.string().to_uppercase()))
    };
    Ok(match (function, first) {
        (Function::Contains, Value::List(items)) => Value::Bool(items.iter().any(|item| item.equals(second))),
        (Function::Contains, _) => compare_texts(|whole, part| whole.contains(part)),
        (Function::StartsWith, _) => compare_texts(|whole, part| whole.starts_with(part)),
        (Function::EndsWith, _) => compare_texts(|whole, part| whole.ends_with(part)),
        (Function::Format, _) => Value::Text(format(&first.text(), arguments.get(1..).unwrap_or_default())?),
        (Function::Join, Value::List(items)) => Value::Text(join(items, arguments.get(1))?),
        (Function::Join, Value::Map(_)) => "".into(),
        (Function::Join, _) => Value::Text(first.text()),
        (Function::ToJSON, _) => {
            let mut text = Text::default();
            append(&mut text, &json::write(first))?;
            Value::Text(text)
        }
        (Function::FromJSON, _) => json::read(&first.text())?,
        (Function::HashFiles, _) => hash_paths(arguments, files).into(),
        (Function::Case, _) => case(arguments)?,
        // A replay goes on past a failure as if the step had passed.
        (Function::Success | Function::Always, _) => Value::Bool(true),
        (Function::Failure | Function::Cancelled, _) => Value::Bool(false),
    })
}

pub(super) fn append(text: &mut Text, more: &Text) -> Result<(), String> {
    if text.as_str().len() + more.as_str().len() > MAX_TEXT_BYTES {
        return Err(format!("an expression gives more than {MAX_TEXT_BYTES} bytes"));
    }
    text.push(more);
    Ok(())
}

fn format(template: &Text, arguments: &[Value]) -> Result<Text, String> {
    let invalid = || "the text given to format() is not valid".to_owned();
    let mut text = Text::default();
    let mut rest = template.as_str();
    while let Some(brace) = rest.find(['{', '}']) {
        text.push_str(&rest[..brace]);
        rest = &rest[brace..];
        if rest.starts_with("{{") || rest.starts_with("}}") {
            text.push_str(&rest[..1]);
            rest = &rest[2..];
            continue;
        }
        let (index, after) =
            rest.strip_prefix('{').and_then(|rest| rest.split_once('}')).ok_or_else(invalid)?;
        let argument =
            index.parse().ok().and_then(|index: usize| arguments.get(index)).ok_or_else(invalid)?;
        append(&mut text, &argument.text())?;
        rest = after;
    }
    text.push_str(rest);
    Ok(if template.has_untrusted_part() { Text::untrusted(text.as_str()) } else { text })
}

fn join(items: &[Value], separator: Option<&Value>) -> Result<Text, String> {
    let separator = separator.filter(|value| value.is_scalar()).map_or(",".into(), Value::text);
    let mut text = Text::default();
    for (index, item) in items.iter().enumerate() {
        if index > 0 {
            append(&mut text, &separator)?;
        }
        append(&mut text, &item.text())?;
    }
    Ok(text)
}

fn case(arguments: &[Value]) -> Result<Value, String> {
    let (branches, default) = arguments.as_chunks();
    for [condition, value] in branches {
        match condition {
            Value::Bool(true) => return Ok(value.clone()),
            Value::Bool(false) => {}
            _ => return Err("a condition of case() is not a boolean".to_owned()),
        }
    }
    Ok(default.first().cloned().unwrap_or_default())
}

/// Stands in for `hashFiles`. Caches are not replayed, so only whether a file matches is of use.
fn hash_paths(patterns: &[Value], files: &Files) -> String {
    let mut included = Vec::new();
    let mut excluded = Vec::new();
    for pattern in patterns.iter().map(Value::string) {
        let list = if pattern.starts_with('!') { &mut excluded } else { &mut included };
        let pattern = pattern.trim_start_matches('!').trim_start_matches("./").trim_end_matches('/');
        list.extend([Glob::new(pattern), Glob::new(&format!("{pattern}/**"))].into_iter().flatten());
    }
    let matches = |list: &[Glob], path| list.iter().any(|pattern| pattern.matches(path));
    let paths: Vec<_> =
        files.paths().filter(|path| matches(&included, path) && !matches(&excluded, path)).collect();
    let mut hasher = DefaultHasher::new();
    paths.hash(&mut hasher);
    if paths.is_empty() { String::new() } else { format!("{:016x}", hasher.finish()).repeat(4) }
}
