//! Fills a file's `$[[ inputs.name ]]` blocks from its `spec` and from what its includer gives.

use std::{collections::HashMap, sync::LazyLock};

use regex::Regex;

use super::{
    context::{Context, quoted},
    variables::Variables,
};
use crate::{
    Problem,
    yaml::{self, Entry, Node, Value},
};

static BLOCK: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\[\[\s*inputs\.(.*?)\s*\]\]").expect("a valid pattern"));

/// `variables` are those that `expand_vars` can see.
pub(super) fn fill(
    context: &Context,
    spec: &Node,
    given: Option<&Node>,
    body: &Node,
    variables: &Variables,
) -> Result<Node, Problem> {
    let given: HashMap<_, _> =
        given.map_or(&[][..], Node::entries).iter().map(|entry| (&entry.key, &entry.node)).collect();
    let mut values = HashMap::new();
    for Entry { key, line, node } in spec.get("inputs").map_or(&[][..], Node::entries) {
        let value = given.get(key).copied().or(node.entry("default").map(|entry| &entry.node));
        let cause = || format!("the input {} has no value and no default", quoted(key));
        values.insert(&**key, value.ok_or_else(|| Problem { line: Some(*line), ..node.problem(cause()) })?);
    }
    let filled = Inputs { context, values, variables }.fill(body)?;
    if filled.depth() > yaml::MAX_DEPTH {
        return Err(body.problem(format!("its inputs nest it more than {} levels deep", yaml::MAX_DEPTH)));
    }
    Ok(filled)
}

struct Inputs<'a> {
    context: &'a Context<'a>,
    values: HashMap<&'a str, &'a Node>,
    variables: &'a Variables,
}

impl Inputs<'_> {
    fn fill(&self, node: &Node) -> Result<Node, Problem> {
        self.context.spend(size_of::<Node>()).map_err(|cause| node.problem(cause))?;
        let fill_text = |text: &str| self.fill_text(text).map_err(|cause| node.problem(cause));
        let value = match &node.value {
            Value::Text(text) => {
                // A block that stands alone keeps its input's type.
                let alone = BLOCK.captures(text).filter(|block| block[0].len() == text.len());
                if let Some(&value) = alone.and_then(|block| self.values.get(&block[1])) {
                    self.context.spend_on(value)?;
                    return Ok(value.clone());
                }
                Value::Text(fill_text(text)?.into())
            }
            Value::List(items) => {
                Value::List(items.iter().map(|item| self.fill(item)).collect::<Result<_, _>>()?)
            }
            Value::Map(entries) => {
                let fill_entry = |Entry { key, line, node }: &Entry| {
                    Ok(Entry { key: fill_text(key)?.into(), line: *line, node: self.fill(node)? })
                };
                let entries = entries.iter().map(fill_entry).collect::<Result<Vec<_>, Problem>>()?;
                Value::Map(yaml::merge_entries(entries, |_, later| later))
            }
            _ => return Ok(node.clone()),
        };
        Ok(node.with_value(value))
    }

    fn fill_text(&self, text: &str) -> Result<String, String> {
        let mut filled = String::new();
        let mut end = 0;
        for block in BLOCK.captures_iter(text) {
            filled += &text[end..block.get_match().start()];
            end = block.get_match().end();
            let mut parts = block[1].split('|').map(str::trim);
            let name = parts.next().unwrap_or_default();
            let value =
                self.values.get(name).ok_or_else(|| format!("`spec` has no input {}", quoted(name)))?;
            self.context.spend(value.bytes())?;
            let written = if value.is_list() {
                serde_json::Value::from_iter(value.texts()).to_string()
            } else {
                value.text().unwrap_or_default().to_owned()
            };
            filled += &parts.try_fold(written, |value, function| self.apply(function, &value))?;
        }
        Ok(filled + &text[end..])
    }

    fn apply(&self, function: &str, value: &str) -> Result<String, String> {
        let is_plain = |c: char| c.is_alphanumeric() || "_-./:@+".contains(c);
        let escaped = |c: char| match c {
            '\n' => "'\n'".to_owned(),
            c if is_plain(c) => c.to_string(),
            c => format!("\\{c}"),
        };
        let truncation = || {
            let (start, length) = function.strip_prefix("truncate(")?.strip_suffix(')')?.split_once(',')?;
            Some(value.chars().skip(start.trim().parse().ok()?).take(length.trim().parse().ok()?).collect())
        };
        let result = match function {
            // A value that a shell could take for code stays a `$NAME`, which the shell expands as text.
            "expand_vars" => self.variables.substitute(value, |value| value.chars().all(is_plain)),
            "posix_escape" => value.chars().map(escaped).collect(),
            _ => truncation().ok_or_else(|| format!("the function {} is not known", quoted(function)))?,
        };
        self.context.spend(result.len())?;
        Ok(result)
    }
}
