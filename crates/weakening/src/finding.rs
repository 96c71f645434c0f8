//! One way in which a patch weakens the checks, in words.

use serde::{Deserialize, Serialize};

/// The length of the longest path or description.
pub(crate) const MAX_CHARS: usize = 200;

/// One way in which a patch weakens the checks.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Weakening {
    pub path: String,
    /// Completes a sentence that starts with the path.
    pub what: String,
}

impl Weakening {
    pub(crate) fn new(path: &str, what: impl AsRef<str>) -> Self {
        Self { path: one_line(path, MAX_CHARS), what: one_line(what.as_ref(), MAX_CHARS) }
    }
}

pub(crate) fn one_line(text: &str, limit: usize) -> String {
    let mut chars = text.chars().map(|c| if c.is_control() { ' ' } else { c });
    let mut line: String = chars.by_ref().take(limit).collect();
    if chars.next().is_some() {
        line.pop();
        line.push('…');
    }
    line
}

/// Shows text from the repository as a code span that it cannot break out of.
pub(crate) fn quoted(text: &str) -> String {
    format!("`{}`", one_line(text, 80).replace('`', "'"))
}
