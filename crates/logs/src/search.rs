//! Searching a whole log, in constant memory, for the lines that match a pattern.

use std::{collections::VecDeque, fmt::Write};

use regex::{Regex, RegexBuilder};

use crate::{Redacted, Redactor, lines::Lines};

const MAX_PATTERN_BYTES: usize = 1000;
const MAX_COMPILED_BYTES: usize = 1 << 20;
const MAX_CONTEXT_LINES: usize = 50;
const BATCH_BYTES: usize = 1 << 20;
/// Room for the last line, which counts what was left out.
const FOOTER_BYTES: usize = 80;

/// Shows the first matches, as `grep -n` does. The pattern sees only redacted text, so it cannot probe a secret.
pub struct Search {
    pattern: Regex,
    context_lines: usize,
    budget: usize,
    redactor: Redactor,
    log: Lines,
    /// The latest lines that were not shown, and whether one before them was left out.
    before: VecDeque<String>,
    apart: bool,
    /// Lines still to show after a match.
    after: usize,
    shown: String,
    full: bool,
    left_out: u64,
}

impl Search {
    /// Prepares a search. The error is written for whoever wrote the pattern.
    pub fn new(
        pattern: &str,
        context_lines: usize,
        budget: usize,
        redactor: &Redactor,
    ) -> Result<Self, String> {
        if pattern.len() > MAX_PATTERN_BYTES {
            return Err(format!(
                "The pattern is longer than {MAX_PATTERN_BYTES} bytes. Search for a part of it."
            ));
        }
        let pattern = RegexBuilder::new(pattern).size_limit(MAX_COMPILED_BYTES).build().map_err(|error| match error {
            regex::Error::CompiledTooBig(_) => "The pattern is too complex. Use fewer or smaller repetitions.".into(),
            error => format!("{error}\nUse Rust's regex syntax, and put a backslash before a literal ( [ {{ * + ? or |."),
        })?;
        Ok(Self {
            pattern,
            context_lines: context_lines.min(MAX_CONTEXT_LINES),
            budget,
            redactor: redactor.clone(),
            log: Lines::new(),
            before: VecDeque::new(),
            apart: false,
            after: 0,
            shown: String::new(),
            full: false,
            left_out: 0,
        })
    }

    pub fn push(&mut self, mut chunk: &[u8]) {
        while self.log.read_block(&mut chunk) {
            if self.log.memory() >= BATCH_BYTES {
                self.look(self.log.settled());
                self.log.retain(|_, _| false);
            }
        }
    }

    /// Returns what was found, in at most the budget in bytes.
    pub fn finish(mut self) -> Redacted {
        self.log.finish();
        self.look(self.log.lines.len());
        match self.left_out {
            0 if self.shown.is_empty() => self.shown = format!("No match in {} lines.", self.log.count),
            0 => {}
            count => _ = write!(self.shown, "[... matches left out: {count}. Narrow the pattern ...]"),
        }
        self.redactor.redact(self.shown.trim_end()).truncated(self.budget)
    }

    fn look(&mut self, count: usize) {
        let (lines, secrets) = (&self.log.lines, self.redactor.secrets_in(self.log.text()));
        for (n, line) in lines.iter().enumerate().take(count) {
            let mut text = if line.begins { String::new() } else { "[...]".into() };
            let from = text.len();
            text += &line.show(&secrets);
            // A match may run on into a long line's next piece.
            let own = text.len();
            if let Some(next) = lines.get(n + 1).filter(|_| !line.ends) {
                text += &next.show(&secrets);
            }
            let found = self.pattern.find_at(&text, from).filter(|found| line.ends || found.start() < own);
            let matches = if found.is_some() { u64::from(line.copies) + 1 } else { 0 };
            if self.full {
                self.left_out += matches;
                continue;
            }
            text.truncate(found.map_or(own, |found| found.end().max(own)));
            let joint = if matches > 0 { ':' } else { '-' };
            let mut row = format!("{}{joint}{text}{}\n", line.number, if line.ends { "" } else { "[...]" });
            if line.copies > 0 {
                _ = writeln!(row, "[... the same up to line {} ...]", line.number + u64::from(line.copies));
            }
            if matches == 0 && self.after == 0 {
                self.before.push_back(row);
                self.apart |= self.before.len() > self.context_lines && self.before.pop_front().is_some();
                continue;
            }
            // Context gives way to a match, the furthest line first.
            let room = self.budget.saturating_sub(self.shown.len() + FOOTER_BYTES);
            while row.len() + self.before.iter().map(String::len).sum::<usize>() > room
                && self.before.pop_front().is_some()
            {
                self.apart = true;
            }
            if row.len() > room {
                (self.full, self.after) = (matches > 0, 0);
                (self.left_out, self.apart) = (matches, true);
                continue;
            }
            if std::mem::take(&mut self.apart) && self.context_lines > 0 && !self.shown.is_empty() {
                self.shown += "--\n";
            }
            self.shown.extend(self.before.drain(..).chain([row]));
            self.after = if matches > 0 { self.context_lines } else { self.after - 1 };
        }
    }
}
