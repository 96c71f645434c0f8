//! Turns a report into the body of a Slack incoming webhook.
//!
//! Report text is escaped, and every text object is `verbatim`, so that Slack makes no mention or link of it.

use serde_json::{Value, json};

use crate::report::markdown::{Block, blocks, spans};
use crate::text::line;

/// Slack refuses a section of over 3,000 characters. Counting bytes is safe however it counts those.
const SECTION_BYTES: usize = 2900;
const MAX_SECTIONS: usize = 12;
const FENCE: &str = "```";

pub fn message(title: &str, text: &str, link: Option<&str>) -> Value {
    let title = if title.trim().is_empty() { "Report" } else { title };
    let header =
        [150, 75].map(|limit| line(title, limit)).into_iter().find(|text| text.encode_utf16().count() <= 150);
    let mut parts = vec![json!({"type": "header", "text": {"type": "plain_text", "text": header}})];
    let sections = sections(text);
    parts.extend(sections.iter().take(MAX_SECTIONS).map(|text| section(text)));
    if sections.len() > MAX_SECTIONS {
        parts.push(section("_The rest is too long for Slack._"));
    }
    let link = link.map(|link| escape(link).replace('|', "%7C")).filter(|link| link.len() < SECTION_BYTES);
    parts.extend(link.map(|link| section(&format!("<{link}|Open the full report>"))));
    json!({
        "text": escape(&line(title, 300)),
        "mrkdwn": false,
        "blocks": parts,
        "unfurl_links": false,
        "unfurl_media": false,
    })
}

/// Small print at the end of a message, which no cut of the report takes away.
pub fn add_footnote(message: &mut Value, text: &str) {
    if let Some(blocks) = message["blocks"].as_array_mut() {
        blocks.push(
            json!({"type": "context", "elements": [{"type": "plain_text", "text": text, "emoji": false}]}),
        );
    }
}

fn section(text: &str) -> Value {
    json!({"type": "section", "text": {"type": "mrkdwn", "text": text, "verbatim": true}})
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

fn sections(text: &str) -> Vec<String> {
    let mut sections = Vec::<String>::new();
    for block in blocks(text) {
        let (text, fence) = match block {
            Block::Heading { title, .. } => (format!("*{title}*"), ""),
            Block::Line(text) => (prose(text), ""),
            Block::Fence { body, .. } => (format!("\n{}\n", body.replace(FENCE, "'''")), FENCE),
        };
        for piece in pieces(&escape(&text)) {
            let piece = format!("{fence}{piece}{fence}\n");
            match sections.last_mut().filter(|last| last.len() + piece.len() <= SECTION_BYTES) {
                Some(last) => last.push_str(&piece),
                None => sections.push(piece),
            }
        }
    }
    sections.retain(|section| !section.trim().is_empty());
    sections
}

fn prose(text: &str) -> String {
    let span =
        |(text, is_code): (&str, bool)| if is_code { format!("`{text}`") } else { text.replace("**", "*") };
    spans(text).into_iter().map(span).collect()
}

/// Cuts escaped text to fit sections: at a line's end or a space if there is one, and never inside `&…;`.
fn pieces(mut text: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    while text.len() > SECTION_BYTES {
        let head = &text[..text.floor_char_boundary(SECTION_BYTES)];
        let cut = ['\n', ' ', '&'].into_iter().find_map(|c| head.rfind(c).filter(|&at| at > head.len() / 2));
        let (piece, rest) = text.split_at(cut.unwrap_or(head.len()));
        pieces.push(piece);
        text = rest;
    }
    pieces.push(text);
    pieces
}
