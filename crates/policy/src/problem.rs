//! What is wrong with a policy file, where, and what to do about it.

use std::fmt;

use serde::Serialize;

/// Problems are stored and sent to a forge, so a hostile file must not yield them without end.
const MOST_KEPT: usize = 100;
const MOST_SHOWN: usize = 10;
const MOST_QUOTED_CHARS: usize = 60;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Problem {
    pub line: Option<u64>,
    pub cause: String,
    pub cure: String,
}

impl Problem {
    pub(super) fn new(
        line: impl Into<Option<u64>>,
        cause: impl Into<String>,
        cure: impl Into<String>,
    ) -> Self {
        Self { line: line.into(), cause: cause.into(), cure: cure.into() }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(line) = self.line {
            write!(f, "line {line}: ")?;
        }
        write!(f, "{}. {}", self.cause, self.cure)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
pub struct PolicyError {
    pub file: String,
    pub problems: Vec<Problem>,
}

impl fmt::Display for PolicyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, Problem { line, cause, cure }) in self.problems.iter().take(MOST_SHOWN).enumerate() {
            if index > 0 {
                writeln!(f)?;
            }
            match line {
                Some(line) => write!(f, "{}:{line}: {cause}. {cure}", self.file)?,
                None => write!(f, "{}: {cause}. {cure}", self.file)?,
            }
        }
        match self.problems.len().saturating_sub(MOST_SHOWN) {
            0 => Ok(()),
            more if self.problems.len() >= MOST_KEPT => write!(f, " (and at least {more} more)"),
            more => write!(f, " (and {more} more)"),
        }
    }
}

/// Collects problems, so that one reading of a file reports them all.
#[derive(Default)]
pub(super) struct Problems(Vec<Problem>);

impl Problems {
    pub fn push(&mut self, problem: Problem) {
        if self.0.len() < MOST_KEPT {
            self.0.push(problem);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn in_file_order(mut self) -> Vec<Problem> {
        self.0.sort_by_key(|problem| problem.line.unwrap_or(u64::MAX));
        self.0
    }
}

#[derive(Default)]
pub(super) struct Report {
    pub errors: Problems,
    pub warnings: Problems,
}

/// Text from the file as it appears in a message: short, on one line, in backticks.
pub(super) fn quoted(text: &str) -> String {
    let head: String = text.chars().take(MOST_QUOTED_CHARS).collect();
    let cut = if head.len() < text.len() { "…" } else { "" };
    format!("`{}{cut}`", printable(&head))
}

/// Escapes what would break a line, drive a terminal or not be seen at all.
pub(super) fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\\' | '\'' | '"' => shown.push(c),
            _ => shown.extend(c.escape_debug()),
        }
    }
    shown
}
