//! Reads runbooks (`SKILL.md`) and roles: Markdown after optional YAML front matter.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::report::markdown::{Block, blocks, unlisted};
use crate::text::{among, line};

const MAX_BYTES: usize = 256 * 1024;
pub(crate) const MAX_NAME: usize = 64;

/// A runbook or a role.
#[derive(Clone, Debug, PartialEq)]
pub struct Document {
    pub name: Option<String>,
    pub description: String,
    pub body: String,
    /// The tools that the document allows, or `None` if it does not limit them.
    pub tools: Option<Vec<String>>,
    pub model: Option<String>,
    pub required_tools: Vec<String>,
    /// The whole names of the alerts that a runbook is for.
    pub alerts: Vec<String>,
    /// The runbooks that a role is given.
    pub skills: Vec<String>,
}

type Fields = BTreeMap<String, Value>;

impl Document {
    pub fn parse(content: &str) -> Result<Self, String> {
        if content.len() > MAX_BYTES {
            return Err("the content is over 256 KiB; shorten it".to_owned());
        }
        if content.contains('\0') {
            return Err("the content is not text; save it as UTF-8".to_owned());
        }
        let content = content.trim_start_matches('\u{feff}').trim().replace("\r\n", "\n").replace('\r', "\n");
        let (fields, body) = split(&content)?;
        let description = text(&fields, "description")?.or_else(|| first_line(&body));
        Ok(Self {
            name: text(&fields, "name")?,
            description: description
                .ok_or("the content is empty; write a description or some instructions")?,
            tools: list(&fields, &["tools"])?,
            model: text(&fields, "model")?,
            required_tools: list(&fields, &["required-tools", "required_tools", "requires"])?
                .unwrap_or_default(),
            alerts: names(&fields, "alerts")?,
            skills: list(&fields, &["skills"])?.unwrap_or_default(),
            body,
        })
    }
}

/// A name is part of a URL and may be a folder's.
pub fn check_name(name: &str) -> Result<(), String> {
    let is_plain = name.starts_with(|c: char| c.is_alphanumeric())
        && name.chars().all(|c| c.is_alphanumeric() || "._-".contains(c));
    if is_plain && name.chars().count() <= MAX_NAME {
        return Ok(());
    }
    Err(format!(
        "{:?} is not a valid name; use up to {MAX_NAME} letters, digits, `.`, `_` and `-`, starting with a \
         letter or digit",
        crate::text::clip(name, 80)
    ))
}

fn split(content: &str) -> Result<(Fields, String), String> {
    let lines: Vec<_> = content.lines().collect();
    if lines.first().is_none_or(|first| first.trim_end() != "---") {
        return Ok((Fields::new(), content.to_owned()));
    }
    let end = lines.iter().skip(1).position(|line| line.trim_end() == "---");
    let end = 1 + end.ok_or("the front matter is not closed; end it with a line of `---`")?;
    // With the opening line, so that an error's line number is the file's.
    let front = &lines[..end];
    let parse =
        |yaml: String| serde_saphyr::from_str::<Option<Fields>>(&yaml).map_err(|error| error.to_string());
    let fields = parse(front.join("\n")).or_else(|error| {
        parse(front.iter().map(|line| quoted(line)).collect::<Vec<_>>().join("\n")).map_err(|_| {
            let error = line(error.lines().next().unwrap_or_default(), 200);
            format!("the front matter is not valid YAML ({error}); write one `key: value` a line")
        })
    })?;
    Ok((fields.unwrap_or_default(), lines[end + 1..].join("\n").trim().to_owned()))
}

/// Quotes a value that was written as prose, in which a colon is no YAML.
fn quoted(line: &str) -> String {
    match line.split_once(": ") {
        Some((key, value))
            if among(key, "description argument-hint when_to_use")
                && !value.trim().starts_with(['|', '>']) =>
        {
            format!("{key}: {}", Value::from(value.trim()))
        }
        _ => line.to_owned(),
    }
}

fn text(fields: &Fields, key: &str) -> Result<Option<String>, String> {
    match fields.get(key) {
        None | Some(Value::Null) => Ok(None),
        Some(Value::String(text)) => Ok(Some(line(text, 1024)).filter(|text| !text.is_empty())),
        Some(Value::Number(number)) => Ok(Some(number.to_string())),
        Some(_) => Err(format!("`{key}` in the front matter must be text; put it in quotes")),
    }
}

fn list(fields: &Fields, keys: &[&str]) -> Result<Option<Vec<String>>, String> {
    let Some((key, value)) = keys.iter().find_map(|&key| fields.get_key_value(key)) else { return Ok(None) };
    let names: Option<Vec<&str>> = match value {
        Value::Null => return Ok(None),
        Value::String(names) => Some(names.split(',').collect()),
        Value::Array(names) => names.iter().map(Value::as_str).collect(),
        _ => None,
    };
    let names =
        names.ok_or_else(|| format!("`{key}` must be a list of names, such as [bash, prometheus]"))?;
    Ok(Some(names.into_iter().map(|name| line(name, 200)).filter(|name| !name.is_empty()).collect()))
}

/// Reads a name or a list of names, in which a comma is a part of the name.
fn names(fields: &Fields, key: &str) -> Result<Vec<String>, String> {
    let items = match fields.get(key) {
        None | Some(Value::Null) => &[],
        Some(Value::Array(items)) => items.as_slice(),
        Some(one) => std::slice::from_ref(one),
    };
    let names: Option<_> = items.iter().map(|item| Some(line(item.as_str()?, 300))).collect();
    names.ok_or_else(|| format!("`{key}` must be a list of names, such as [DiskFull]"))
}

fn first_line(body: &str) -> Option<String> {
    let prose = blocks(body).into_iter().find_map(|block| match block {
        Block::Line(text) if text.contains(char::is_alphanumeric) => Some(unlisted(text)),
        _ => None,
    });
    prose.or_else(|| body.lines().next()).map(|text| line(text.trim_start_matches('#'), 300))
}
