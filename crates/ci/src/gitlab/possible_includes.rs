//! Finds every path that a definition may include, whatever the event, the variables and the files of the day.

use std::{collections::BTreeSet, sync::LazyLock};

use regex::Regex;

use super::{context::Context, inheritance::flattened};
use crate::{Files, yaml::Node};

/// The most files that are looked into, and the most patterns that are kept.
const MAX_FILES: usize = 500;

/// A variable or an input, whose value may be anything.
static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\[\[.*?\]\]|\$\{\w+\}|\$\w+").expect("a valid pattern"));

/// Returns a pattern for each local `include`, also for those of child pipelines and those behind `rules`.
pub(super) fn patterns(files: &Files, root: &str) -> Vec<Regex> {
    let context = Context::new(files);
    let (mut found, mut pending) = (Vec::<Regex>::new(), vec![root]);
    let mut seen = BTreeSet::from([root]);
    while let Some(path) = pending.pop() {
        // A file that cannot be read is reported where a pipeline needs it.
        for document in context.read(path).unwrap_or_default() {
            for written in local_includes(&document) {
                let Some(pattern) = as_pattern(&context, written) else { continue };
                if found.len() == MAX_FILES || found.iter().any(|known| known.as_str() == pattern.as_str()) {
                    continue;
                }
                let named = files.paths().filter(|path| pattern.is_match(path));
                pending.extend(named.filter(|path| seen.len() < MAX_FILES && seen.insert(path)));
                found.push(pattern);
            }
        }
    }
    found
}

fn local_includes(document: &Node) -> impl Iterator<Item = &str> {
    let triggers = document.entries().iter().filter_map(|entry| entry.node.get("trigger"));
    let lists = [document].into_iter().chain(triggers).filter_map(|owner| owner.get("include"));
    let paths = lists.flat_map(flattened).filter_map(|item| item.text().or(item.text_of("local")));
    paths.filter(|path| !path.contains("://"))
}

fn as_pattern(context: &Context, written: &str) -> Option<Regex> {
    let glob = PLACEHOLDER.replace_all(written.trim_start_matches("./").trim_start_matches('/'), "*");
    // A path that is all one variable says nothing of where its file is.
    if glob == "*" {
        return None;
    }
    context.include_pattern(&glob).ok()
}
