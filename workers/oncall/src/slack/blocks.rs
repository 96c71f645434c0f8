//! The parts of a Slack message. Every text object is `verbatim`, so that Slack makes no mention or link of its text.

use serde_json::{Value, json};

use super::formatting::{Proposals, escape, sections};
use crate::text::line;

const MAX_SECTIONS: usize = 12;

/// Makes the body of an incoming webhook from a report.
pub fn message(title: &str, text: &str, link: Option<&str>) -> Value {
    let title = if title.trim().is_empty() { "Report" } else { title };
    let header =
        [150, 75].map(|limit| line(title, limit)).into_iter().find(|text| text.encode_utf16().count() <= 150);
    let mut parts = vec![json!({"type": "header", "text": {"type": "plain_text", "text": header}})];
    parts.extend(report(text, Proposals::Shown));
    parts.extend(link.map(|url| section(&self::link(url, "Open the full report"))));
    body(title, parts)
}

/// Makes a message. `gist` is what a notification shows.
pub(super) fn body(gist: &str, blocks: Vec<Value>) -> Value {
    json!({"text": escape(&line(gist, 300)), "mrkdwn": false, "blocks": blocks, "unfurl_links": false, "unfurl_media": false})
}

/// Adds small print at the end of a message, which no cut of the report takes away.
pub fn add_footnote(message: &mut Value, text: &str) {
    message["blocks"].as_array_mut().into_iter().for_each(|blocks| blocks.push(small_print(&escape(text))));
}

pub(super) fn report(markdown: &str, proposals: Proposals) -> Vec<Value> {
    let sections = sections(markdown, proposals);
    let rest = (sections.len() > MAX_SECTIONS).then_some("_The rest is too long for Slack._");
    sections.iter().take(MAX_SECTIONS).map(String::as_str).chain(rest).map(section).collect()
}

fn formatted(text: &str) -> Value {
    json!({"type": "mrkdwn", "text": text, "verbatim": true})
}

fn plain(text: &str) -> Value {
    json!({"type": "plain_text", "text": text, "emoji": false})
}

/// Makes a paragraph of text that is escaped already.
pub(super) fn section(text: &str) -> Value {
    json!({"type": "section", "text": formatted(text)})
}

pub(super) fn small_print(text: &str) -> Value {
    json!({"type": "context", "elements": [formatted(text)]})
}

/// Shows a command with every character as it is.
pub(super) fn exact(command: &str) -> Value {
    json!({"type": "rich_text", "elements": [{"type": "rich_text_preformatted", "elements": [{"type": "text", "text": command}]}]})
}

/// Writes a link with words of Pitcrew's own.
pub(super) fn link(url: &str, words: &str) -> String {
    format!("<{}|{words}>", escape(&line(url, 500)).replace('|', "%7C"))
}

pub(super) fn buttons(buttons: impl IntoIterator<Item = Value>) -> Value {
    json!({"type": "actions", "elements": Vec::from_iter(buttons)})
}

/// Makes a button that does `action` to the thing with this id.
pub(super) fn button(label: &str, action: &str, id: i64) -> Value {
    json!({"type": "button", "text": plain(label), "action_id": action, "value": id.to_string()})
}

/// Has a button ask before it acts. Slack takes 300 characters for that.
pub(super) fn confirmed(mut button: Value, title: &str, question: &str) -> Value {
    button["style"] = "primary".into();
    button["confirm"] = json!({"title": plain(title), "text": plain(question), "confirm": plain("Approve"), "deny": plain("Not now")});
    button
}
