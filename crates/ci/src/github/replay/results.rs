//! Reads what a step wrote to `GITHUB_ENV` and `GITHUB_OUTPUT`.

use crate::github::expression::{Text, Value};

/// The most that is read of one file, and the most assignments in it.
const MAX_RESULT_BYTES: usize = 256 * 1024;
const MAX_ASSIGNMENTS: usize = 1000;

/// The lines of a result file. One that is too large counts as empty.
pub(super) fn lines(content: &str) -> impl Iterator<Item = &str> {
    let content = if content.len() > MAX_RESULT_BYTES { "" } else { content };
    content.trim_start_matches('\u{feff}').lines()
}

/// Each `name=value` line and `name<<END` block. `event_texts` are the event's untrusted texts.
pub(super) fn assignments(content: &str, event_texts: &[String]) -> Vec<(String, Text)> {
    let mut assignments = Vec::new();
    let mut lines = lines(content);
    while let Some(line) = lines.next().filter(|_| assignments.len() < MAX_ASSIGNMENTS) {
        let (name, value) = match (line.split_once("<<"), line.split_once('=')) {
            (Some((name, end)), _) if !name.contains('=') => {
                (name, lines.by_ref().take_while(|line| *line != end).collect::<Vec<_>>().join("\n"))
            }
            (_, Some((name, value))) => (name, value.to_owned()),
            _ => continue,
        };
        let text = if may_come_from(&value, event_texts) { Text::untrusted(&value) } else { value.into() };
        assignments.push((name.to_owned(), text));
    }
    assignments
}

/// A step can pass on event text, whole or edited. What gives it away is a shell character that they share.
fn may_come_from(value: &str, event_texts: &[String]) -> bool {
    let shares = |text: &String, letter| value.contains(letter) && text.contains(letter);
    let is_source =
        |text: &String| value == text || "$`;&|<>()'\"\\\n".chars().any(|letter| shares(text, letter));
    event_texts.iter().any(is_source)
}

/// Every untrusted text in a context.
pub(super) fn event_texts(context: &Value) -> Vec<String> {
    match context {
        Value::Text(text) if text.has_untrusted_part() => vec![text.as_str().to_owned()],
        _ => context.children().into_iter().flat_map(event_texts).collect(),
    }
}
