//! Picks out of a Makefile, justfile or package.json the part that a command reaches.

use std::{
    collections::{BTreeSet, HashMap},
    sync::LazyLock,
};

use regex::{Captures, Regex};
use serde_json::Value;

/// The part of a file that a command runs.
#[derive(Default)]
pub struct Recipe {
    /// Differs between two versions of a file if what the command does may differ.
    pub definition: Vec<String>,
    /// Shell lines, each run on its own.
    pub runs: Vec<String>,
}

/// The named scripts with their `pre` and `post`. A name may end in `*`.
pub fn npm(manifest: &str, names: &[&str]) -> Recipe {
    let manifest: Value = serde_json::from_str(manifest.trim_start_matches('\u{feff}')).unwrap_or_default();
    let is_named = |script: &str| {
        names.iter().take(50).any(|name| {
            script == *name || name.ends_with('*') && script.starts_with(name.trim_end_matches('*'))
        })
    };
    let mut recipe = Recipe::default();
    for (script, line) in manifest["scripts"].as_object().into_iter().flatten() {
        if [Some(&**script), script.strip_prefix("pre"), script.strip_prefix("post")]
            .into_iter()
            .flatten()
            .any(is_named)
        {
            recipe.definition.push(format!("{script}: {line}"));
            recipe.runs.extend(line.as_str().map(str::to_owned));
        }
    }
    recipe.definition.sort();
    recipe
}

/// Names whose definitions bear on every recipe.
const GLOBAL: [&str; 12] = [
    "SHELL",
    ".SHELLFLAGS",
    "MAKEFLAGS",
    "PATH",
    ".IGNORE",
    ".ONESHELL",
    ".DEFAULT_GOAL",
    "include",
    "-include",
    "import",
    "set",
    "PYTEST_ADDOPTS",
];

static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:\$[({](?:call )?|\{\{ *)([\w.-]+) *(?:\}\}|[)}])?").expect("a valid pattern")
});

/// A rule, an assignment or a directive.
#[derive(Default)]
struct Block<'a> {
    prerequisites: Vec<&'a str>,
    value: Option<&'a str>,
    /// The head, and the conditions that it stands under.
    head: Vec<&'a str>,
    body: Vec<&'a str>,
}

/// The targets, by default the first, with their prerequisites and the variables that they use.
pub fn make(file: &str, targets: &[&str]) -> Recipe {
    let file = file.replace("\r\n", "\n").replace("\\\n", " ");
    let (mut blocks, mut named) = (Vec::<Block>::new(), HashMap::<&str, Vec<usize>>::new());
    let (mut conditions, mut first, mut in_define) = (Vec::new(), None, false);
    for line in file.lines().filter(|line| !line.trim_start().starts_with('#')) {
        let Some(word) = line.split_whitespace().next() else { continue };
        let condition = conditions.iter().rev().take(4).map(|line: &&str| line.get(..200).unwrap_or(line));
        match word {
            "endef" => in_define = false,
            "ifeq" | "ifneq" | "ifdef" | "ifndef" if !line.starts_with('\t') => conditions.push(line),
            "endif" => conditions.truncate(conditions.len().saturating_sub(1)),
            _ if in_define
                || line.starts_with([' ', '\t']) && (conditions.is_empty() || line.starts_with('\t')) =>
            {
                if let Some(block) = blocks.last_mut() {
                    block.head.extend(condition);
                    block.body.push(line.trim());
                }
            }
            "else" => {}
            _ => {
                let line = line.split('#').next().unwrap_or(line).trim();
                let mut block = Block { head: condition.chain([line]).collect(), ..Block::default() };
                let (left, right) = line.split_at(line.find([':', '=']).unwrap_or(line.len()));
                let names = left.split_whitespace().map(|name| name.trim_matches(['@', '?', '+']));
                if let Some(value) = right.trim_start_matches(':').strip_prefix('=') {
                    block.value = Some(value.trim());
                } else if let Some(rest) = right.strip_prefix(':') {
                    let (prerequisites, inline) = rest.split_once(';').unwrap_or((rest, ""));
                    block.prerequisites = prerequisites.split_whitespace().collect();
                    block.body.push(inline);
                    first = first.or(names.clone().next().filter(|name| !name.starts_with(['.', '%'])));
                }
                names.for_each(|name| named.entry(name).or_default().push(blocks.len()));
                blocks.push(block);
                in_define = word == "define";
            }
        }
    }

    let values: HashMap<_, _> = named
        .iter()
        .filter_map(|(name, indexes)| {
            Some((*name, blocks[*indexes.last()?].value.filter(|value| value.len() < 200)?))
        })
        .collect();
    let mut pending = [targets, &GLOBAL].concat();
    pending.extend(values.get(".DEFAULT_GOAL").copied().or(first).filter(|_| targets.is_empty()));
    let (mut reached, mut recipe) = (BTreeSet::new(), Recipe::default());
    while let Some(name) = pending.pop() {
        for index in named.remove(name).into_iter().flatten().filter(|index| reached.insert(*index)) {
            let block = &blocks[index];
            pending.extend(
                block.prerequisites.iter().copied().chain(block.value.unwrap_or_default().split_whitespace()),
            );
            for line in block.head.iter().chain(&block.body) {
                pending.extend(VARIABLE.captures_iter(line).filter_map(|found| Some(found.get(1)?.as_str())));
                recipe.definition.push(line.split_whitespace().collect::<Vec<_>>().join(" "));
            }
            let expand = |found: &Captures| match &found[1] {
                "MAKE" => "make",
                name => values.get(name).map_or("$UNKNOWN", |value| value.trim_matches('"')),
            };
            let lines = block.body.iter().map(|line| line.trim_start_matches(['@', '-', '+', ' ']));
            recipe.runs.extend(lines.map(|line| VARIABLE.replace_all(line, expand).into_owned()));
        }
    }
    recipe
}
