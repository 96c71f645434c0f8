//! The policy's globs, for branches and paths.
//!
//! They are not gitignore's or globset's: `**` crosses `/` even inside a name, `?` is a character
//! rather than a byte, and nothing but `*` and `?` is special.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Globs(Vec<String>);

impl Globs {
    pub fn new(patterns: Vec<String>) -> Self {
        Self(patterns)
    }

    pub fn patterns(&self) -> &[String] {
        &self.0
    }

    /// Whether any pattern matches the whole of `name`. A byte that is not UTF-8 is one character,
    /// which only wildcards match.
    pub fn matches(&self, name: &[u8]) -> bool {
        let name = characters(name);
        self.0.iter().any(|pattern| matched_lengths(pattern, &name)[name.len()])
    }
}

/// Splits a name into characters. `None` stands for a byte that is not UTF-8.
pub(super) fn characters(name: &[u8]) -> Vec<Option<char>> {
    name.utf8_chunks()
        .flat_map(|chunk| chunk.valid().chars().map(Some).chain(chunk.invalid().iter().map(|_| None)))
        .collect()
}

/// Says, for each length from 0 to that of `name`, whether `pattern` matches that much of it. Each piece of
/// the pattern is one pass over the lengths, so there is no backtracking to explode.
pub(super) fn matched_lengths(pattern: &str, name: &[Option<char>]) -> Vec<bool> {
    let mut reached = vec![false; name.len() + 1];
    reached[0] = true;
    let mut pattern = pattern.chars().peekable();
    while let Some(symbol) = pattern.next() {
        if symbol != '*' {
            for (at, &c) in name.iter().enumerate().rev() {
                let fits = if symbol == '?' { c != Some('/') } else { c == Some(symbol) };
                reached[at + 1] = reached[at] && fits;
            }
            reached[0] = false;
            if !reached.contains(&true) {
                break;
            }
        } else if pattern.next_if_eq(&'*').is_none() {
            for (at, &c) in name.iter().enumerate() {
                reached[at + 1] |= reached[at] && c != Some('/');
            }
        } else {
            // `**/` is nothing, or anything up to a slash; a bare `**` may end anywhere.
            let whole_folders = pattern.next_if_eq(&'/').is_some();
            let mut started = false;
            for (at, &c) in name.iter().enumerate() {
                started |= reached[at];
                reached[at + 1] |= started && (!whole_folders || c == Some('/'));
            }
        }
    }
    reached
}

/// What in a pattern suggests that it was written for other glob rules, and the cure.
pub(super) fn doubt(pattern: &str) -> Option<(&'static str, &'static str)> {
    Some(if pattern.starts_with('!') {
        (
            "starts with `!`, which is literal and excludes nothing",
            "Remove it; `protectedPaths` excludes files.",
        )
    } else if pattern.starts_with("./") || pattern.starts_with('/') {
        ("starts with `./` or `/`, so it matches nothing", "Remove that: patterns already start at the root.")
    } else if pattern.contains('\\') {
        ("has a backslash, which is literal", "Separate folders with `/`.")
    } else if pattern.contains('{') && pattern.contains('}') {
        ("has braces, which are literal", "Write one pattern for each alternative.")
    } else if pattern.ends_with('/') && !pattern.ends_with("**/") {
        ("ends with `/`, so it matches nothing", "Add `**` to match everything below it.")
    } else if pattern.ends_with('/') {
        ("ends with `/`, so it matches nothing below it", "Remove the last `/`.")
    } else {
        return None;
    })
}

pub(super) fn branch_doubt(pattern: &str) -> Option<(&'static str, &'static str)> {
    if pattern.starts_with("refs/heads/") {
        return Some(("is a ref, but branches are matched by name", "Remove `refs/heads/`."));
    }
    if pattern.starts_with('!') {
        return Some((
            "starts with `!`, which is literal and excludes nothing",
            "List only the branches to repair.",
        ));
    }
    doubt(pattern)
}
