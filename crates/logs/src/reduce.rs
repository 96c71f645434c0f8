//! Reducing a CI log of any size, in constant memory, to the lines that tell why it failed.

use std::{collections::VecDeque, sync::LazyLock};

use regex::Regex;

use crate::{MARKER, Redacted, Redactor, clean};

/// A line is read this far, so that a secret across the shown part's end is still recognised.
const READ_LINE_BYTES: usize = 4096;
const SHOWN_LINE_BYTES: usize = 600;
const LINES_BEFORE: usize = 3;
const LINES_AFTER: usize = 6;
/// Room for the marks between passages.
const MARK_BYTES: usize = 32;

static TIMESTAMP: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\u{feff}?[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:.]+Z ?").expect("a valid pattern")
});
static TROUBLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)\b(?:error|fail(?:ed|ure|ures)?|panic(?:ked)?|fatal|traceback|not ok)\b|(?-i)[a-z](?:Error|Exception)\b")
        .expect("a valid pattern")
});

/// Where the latest line stands in a private key.
#[derive(Clone, Copy)]
enum Key {
    Outside,
    Header,
    Body,
    LastLine,
}

#[derive(Clone)]
struct Line {
    number: u64,
    text: String,
}

impl Line {
    fn cost(&self) -> usize {
        self.text.len().min(SHOWN_LINE_BYTES) + 4
    }
}

/// The newest lines that fit a budget.
#[derive(Default)]
struct Window {
    lines: VecDeque<Line>,
    bytes: usize,
}

impl Window {
    fn push(&mut self, line: Line, budget: usize) {
        self.bytes += line.cost();
        self.lines.push_back(line);
        while self.bytes > budget {
            self.bytes -= self.lines.pop_front().map_or(0, |line| line.cost());
        }
    }
}

/// Keeps the first troubled passages, the last ones, and the end of the failed step.
pub struct Reducer {
    budget: usize,
    partial: Vec<u8>,
    count: u64,
    key: Key,
    first: Window,
    last: Window,
    tail: Window,
    /// The tail as it was when the runner last reported an error: what follows is clean-up.
    failed_step: Vec<Line>,
    /// The passages in `first` and `last` reach up to this line.
    passage_end: u64,
    kept_until: u64,
}

impl Reducer {
    pub fn new(budget: usize) -> Self {
        Self {
            budget,
            partial: Vec::new(),
            count: 0,
            key: Key::Outside,
            first: Window::default(),
            last: Window::default(),
            tail: Window::default(),
            failed_step: Vec::new(),
            passage_end: 0,
            kept_until: 0,
        }
    }

    pub fn push(&mut self, mut chunk: &[u8]) {
        loop {
            let end = memchr::memchr2(b'\n', b'\r', chunk);
            let piece = &chunk[..end.unwrap_or(chunk.len())];
            self.partial.extend_from_slice(&piece[..piece.len().min(READ_LINE_BYTES - self.partial.len())]);
            let Some(end) = end else { return };
            self.end_line();
            chunk = &chunk[end + 1..];
        }
    }

    fn end_line(&mut self) {
        let cleaned = clean(&self.partial);
        self.partial.clear();
        let mut text = TIMESTAMP.replace(&cleaned, "").trim_end().to_owned();
        // Reducing could part a key's body from the header by which it is known.
        let last_word = text
            .rsplit(|c: char| !c.is_ascii_alphanumeric() && !"+/=".contains(c))
            .next()
            .unwrap_or_default();
        self.key = match self.key {
            key if text.is_empty() => key,
            Key::Header | Key::Body if last_word.len() >= 20 => Key::Body,
            Key::Body if !last_word.is_empty() => Key::LastLine,
            _ if text.contains("-----BEGIN") && text.contains("PRIVATE KEY") => Key::Header,
            _ => Key::Outside,
        };
        if matches!(self.key, Key::Body | Key::LastLine) {
            text = MARKER.into();
        }
        if text.is_empty()
            || text == "##[endgroup]"
            || self.tail.lines.back().is_some_and(|last| last.text == text)
        {
            return;
        }
        self.count += 1;
        let ends_step = text.starts_with("##[error]");
        if TROUBLE.is_match(&text) {
            self.passage_end = self.count + LINES_AFTER as u64;
        }
        self.tail.push(Line { number: self.count, text }, self.budget);
        if self.count <= self.passage_end {
            self.keep_passage();
        }
        if ends_step {
            let known = self.failed_step.last().map_or(0, |line| line.number);
            let oldest = self.tail.lines.front().map_or(0, |line| line.number);
            self.failed_step.retain(|line| line.number >= oldest);
            self.failed_step.extend(self.tail.lines.iter().filter(|line| line.number > known).cloned());
        }
    }

    fn keep_passage(&mut self) {
        let start = self.tail.lines.len().saturating_sub(LINES_BEFORE + 1);
        for line in self.tail.lines.range(start..).filter(|line| line.number > self.kept_until) {
            if self.last.lines.is_empty() && self.first.bytes + line.cost() <= self.budget / 4 {
                self.first.push(line.clone(), self.budget);
            } else {
                self.last.push(line.clone(), self.budget);
            }
        }
        self.kept_until = self.count;
    }

    /// At most the budget in bytes, in the log's own order, with each cut marked.
    pub fn finish(mut self, redactor: &Redactor) -> Redacted {
        self.end_line();
        let tail = Vec::from(self.tail.lines);
        let ending = if self.failed_step.is_empty() { &tail } else { &self.failed_step };
        let mut chosen = std::collections::BTreeMap::new();
        let mut spent = MARK_BYTES;
        let mut take = |lines: &mut dyn Iterator<Item = &Line>, limit: usize| {
            for line in lines {
                let beside =
                    chosen.contains_key(&(line.number + 1)) || chosen.contains_key(&(line.number - 1));
                let cost = line.cost() + if beside { 0 } else { MARK_BYTES };
                if chosen.contains_key(&line.number) {
                    continue;
                } else if spent + cost > limit {
                    break;
                }
                spent += cost;
                chosen.insert(line.number, redactor.redact(&line.text));
            }
        };
        take(&mut ending.iter().rev(), self.budget * 2 / 5);
        take(&mut self.last.lines.iter().rev(), self.budget * 3 / 4);
        take(&mut self.first.lines.iter(), self.budget);
        take(&mut ending.iter().rev(), self.budget);
        take(&mut tail.iter().rev(), self.budget);

        let (mut text, mut next) = (String::new(), 1);
        let end = (self.count + 1, Redacted::default());
        for (number, line) in chosen.into_iter().chain([end]) {
            if number > next {
                text += &format!("[... {} lines cut ...]\n", number - next);
            }
            let shown = line.floor_char_boundary(SHOWN_LINE_BYTES);
            text += &line[..shown];
            text += if shown < line.len() { "...\n" } else { "\n" };
            next = number + 1;
        }
        // Once more, for a secret that spans lines.
        redactor.redact(text.trim_end()).cut(self.budget, 0)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn reduce(log: &[u8], budget: usize, chunk: usize) -> String {
        let mut reducer = Reducer::new(budget);
        log.chunks(chunk).for_each(|chunk| reducer.push(chunk));
        reducer.finish(&Redactor::new([])).into()
    }

    #[test]
    fn a_short_log_loses_only_its_noise() {
        let log =
            "\u{feff}2026-07-08T08:48:20.9216603Z \x1b[31mone\x1b[0m\r\n\r\ntwo\ntwo\n##[endgroup]\nthree";
        assert_eq!(reduce(log.as_bytes(), 1000, 3), "one\ntwo\nthree");
    }

    #[test]
    fn keeps_a_cause_in_the_middle_and_the_end_of_the_failed_step() {
        let filler = |name: &str| (0..5000).map(|n| format!("{name} {n}\n")).collect::<String>();
        let log = format!(
            "{}error[E0308]: mismatched types\n --> src/lib.rs:4\n{}last words\n##[error]exit code 1\n{}",
            filler("compiling"),
            filler("linking"),
            filler("cleaning")
        );
        let reduced = reduce(log.as_bytes(), 2000, 4096);
        assert!(reduced.contains("error[E0308]: mismatched types\n --> src/lib.rs:4"), "{reduced}");
        assert!(reduced.contains("last words\n##[error]exit code 1"));
        assert!(reduced.starts_with("[... 4997 lines cut ...]\ncompiling 4997"));
    }

    #[test]
    fn hides_a_key_whose_header_was_cut() {
        let body: String = (0..200)
            .map(|n| format!("2026-07-08T08:48:20Z web-1 | MIIEvQIBADANBgkqhkiG9w0BAQ{n}\n"))
            .collect();
        let log = format!("-----BEGIN {}-----\n{body}error: bad key\n", "PRIVATE KEY");
        assert!(!reduce(log.as_bytes(), 500, 64).contains("MIIE"));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn fits_and_ignores_how_the_log_was_chunked(
            log in "((error|##\\[error\\]|\\PC{0,40}|x{700}) ?(\n|\r\n)?){0,60}", budget in 100usize..3000, chunk in 1usize..50,
        ) {
            let reduced = reduce(log.as_bytes(), budget, chunk);
            prop_assert!(reduced.len() <= budget);
            prop_assert_eq!(reduced, reduce(log.as_bytes(), budget, usize::MAX));
        }
    }
}
