//! Markdown in Slack's own formatting. All text is escaped, so none of it can mention anybody.

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use serde_json::Value;
use url::Url;

use crate::{report::is_marked, text::line};

/// Slack refuses a section of over 3,000 characters. Counting bytes is safe however it counts those.
const SECTION_BYTES: usize = 2900;
const MAX_LINK_BYTES: usize = 1000;
const FENCE: &str = "```";

/// Whether a report's procedure, code fix and memory lines are shown, or have messages of their own.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Proposals {
    Shown,
    Left,
}

pub(super) fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// Escapes text for one line of at most so many bytes.
pub(super) fn one_line(text: &str, max_bytes: usize) -> String {
    let escaped = escape(&line(text, max_bytes));
    match escaped.len() > max_bytes {
        true => format!("{}…", pieces(&escaped, max_bytes)[0]),
        false => escaped,
    }
}

/// Renders Markdown as the texts of sections.
pub(super) fn sections(markdown: &str, proposals: Proposals) -> Vec<String> {
    let mut writer = Writer {
        proposals,
        paragraphs: Vec::new(),
        text: String::new(),
        lists: Vec::new(),
        starts: Vec::new(),
        headers: Vec::new(),
        cells: Vec::new(),
    };
    if let Ok(json @ Value::Object(_)) = serde_json::from_str(markdown) {
        writer.text = escape(json["summary"].as_str().unwrap_or_default());
        writer.code("", &format!("{json:#}"));
    } else {
        let lines = markdown.lines().filter(|line| proposals == Proposals::Shown || !is_marked(line));
        let kept = lines.collect::<Vec<_>>().join("\n");
        let mut events = Parser::new_ext(&kept, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH);
        while let Some(event) = events.next() {
            let Event::Start(Tag::CodeBlock(kind)) = event else {
                writer.write(event);
                continue;
            };
            let texts = events.by_ref().map_while(|event| {
                if let Event::Text(text) = event { Some(text.into_string()) } else { None }
            });
            writer.code(
                if let CodeBlockKind::Fenced(label) = &kind { label } else { "" },
                &texts.collect::<String>(),
            );
        }
    }
    writer.end_paragraph();
    let mut sections = Vec::<String>::new();
    for paragraph in writer.paragraphs {
        match sections.last_mut().filter(|last| last.len() + paragraph.len() < SECTION_BYTES) {
            Some(last) => *last += &format!("\n\n{paragraph}"),
            None => sections.push(paragraph),
        }
    }
    sections
}

/// Renders text as code, in as many pieces as it takes.
pub(super) fn code(text: &str) -> Vec<String> {
    let escaped = escape(&text.trim_end().replace(FENCE, "'''"));
    pieces(&escaped, SECTION_BYTES).into_iter().map(|piece| format!("{FENCE}\n{piece}\n{FENCE}")).collect()
}

struct Writer {
    proposals: Proposals,
    paragraphs: Vec<String>,
    /// The paragraph so far.
    text: String,
    /// The next number of each open list. One of bullets has none.
    lists: Vec<Option<u64>>,
    /// Where in the text each open link, heading or cell began, with a link's address.
    starts: Vec<(usize, String)>,
    headers: Vec<String>,
    cells: Vec<String>,
}

impl Writer {
    fn write(&mut self, event: Event) {
        match event {
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => self.text += &escape(&text),
            Event::Code(code) => self.text += &format!("`{}`", escape(&code)),
            Event::SoftBreak | Event::HardBreak => self.text.push('\n'),
            Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) => self.text.push('*'),
            Event::Start(Tag::Emphasis) | Event::End(TagEnd::Emphasis) => self.text.push('_'),
            Event::Start(Tag::Strikethrough) | Event::End(TagEnd::Strikethrough) => self.text.push('~'),
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                self.starts.push((self.text.len(), dest_url.into_string()))
            }
            Event::End(TagEnd::Link | TagEnd::Image) => {
                let (words, url) = self.take_since_start();
                self.text += &link(&url, &words);
            }
            Event::Start(Tag::Heading { .. } | Tag::TableCell) => {
                self.starts.push((self.text.len(), String::new()))
            }
            Event::End(TagEnd::Heading(_)) => {
                let (title, _) = self.take_since_start();
                self.text += &format!("*{}*\n", title.trim_matches('*'));
            }
            Event::Start(Tag::List(first)) => self.lists.push(first),
            Event::Start(Tag::Item) => {
                let number =
                    self.lists.last_mut().and_then(|next| next.replace(next.as_ref()?.saturating_add(1)));
                let indent = "    ".repeat(self.lists.len().clamp(1, 4) - 1);
                self.begin_line(&format!(
                    "{indent}{} ",
                    number.map_or("•".into(), |number| format!("{number}."))
                ));
            }
            Event::End(TagEnd::List(_)) => {
                self.lists.pop();
                self.end_block();
            }
            Event::End(TagEnd::TableCell) => {
                let (cell, _) = self.take_since_start();
                self.cells.push(cell);
            }
            Event::End(TagEnd::TableHead) => self.headers = std::mem::take(&mut self.cells),
            Event::End(TagEnd::TableRow) => self.write_row(),
            Event::End(TagEnd::Paragraph | TagEnd::Table | TagEnd::HtmlBlock) => self.end_block(),
            _ => {}
        }
    }

    /// Writes a table's row as one item, since columns do not fit a phone.
    fn write_row(&mut self) {
        let mut cells = std::mem::take(&mut self.cells).into_iter();
        let first = cells.next().unwrap_or_default();
        let named = self.headers.iter().skip(1).zip(cells).filter(|(_, cell)| !cell.is_empty());
        let rest = named
            .map(|(header, cell)| format!("{}: {cell}", pieces(header, 100)[0]))
            .collect::<Vec<_>>()
            .join(" · ");
        self.begin_line(&format!("• *{}*  {rest}", first.trim_matches('*')));
    }

    fn code(&mut self, label: &str, body: &str) {
        let listed = match serde_json::from_str(body) {
            Ok(Value::Array(items)) => items,
            Ok(item @ Value::Object(_)) => vec![item],
            _ => Vec::new(),
        };
        let field = |item: &Value, name: &str| escape(item[name].as_str().unwrap_or_default());
        match (label.trim(), listed.is_empty()) {
            ("remediation" | "code-fix", false) if self.proposals == Proposals::Left => {
                self.text += "It follows below."
            }
            ("remediation", false) => {
                for step in &listed {
                    self.begin_line(&field(step, "action"));
                    self.code("", step["command"].as_str().unwrap_or_default());
                }
            }
            ("code-fix", false) => {
                self.begin_line(&format!("In {}: {}", field(&listed[0], "repo"), field(&listed[0], "change")))
            }
            ("blocked", false) => {
                listed.iter().for_each(|gap| {
                    self.begin_line(&format!("• Missing: {}. {}", field(gap, "name"), field(gap, "answers")))
                });
            }
            _ => {
                self.end_paragraph();
                self.paragraphs.extend(code(body));
            }
        }
        self.end_block();
    }

    fn take_since_start(&mut self) -> (String, String) {
        let (start, url) = self.starts.pop().unwrap_or_default();
        (self.text.split_off(self.text.floor_char_boundary(start)), url)
    }

    fn begin_line(&mut self, text: &str) {
        self.text.extend((!self.text.is_empty() && !self.text.ends_with('\n')).then_some('\n'));
        self.text += text;
    }

    fn end_block(&mut self) {
        if self.lists.is_empty() { self.end_paragraph() } else { self.begin_line("") }
    }

    fn end_paragraph(&mut self) {
        let text = std::mem::take(&mut self.text);
        self.paragraphs.extend(
            pieces(text.trim_end(), SECTION_BYTES)
                .into_iter()
                .filter(|it| !it.trim().is_empty())
                .map(String::from),
        );
    }
}

/// Writes a link whose host is always shown, since a model has chosen its words. Those are escaped already.
fn link(url: &str, words: &str) -> String {
    let is_fit = |url: &Url| {
        ["http", "https"].contains(&url.scheme()) && url.as_str().len() + words.len() <= MAX_LINK_BYTES
    };
    let Some(url) = Url::parse(url).ok().filter(is_fit).filter(|_| !words.contains('<')) else {
        return words.into();
    };
    let (address, host) =
        (escape(url.as_str()).replace('|', "%7C"), escape(url.host_str().unwrap_or_default()));
    // A space that cannot break keeps the link in one section.
    match words.trim().replace([' ', '\n'], "\u{a0}") {
        words if words.is_empty() || words.starts_with("http") => format!("<{address}|{host}/…>"),
        words => format!("<{address}|{words}> ({host})"),
    }
}

/// Cuts escaped text to a size: at a line's end or a space if there is one, and never inside `&…;`.
fn pieces(mut text: &str, max_bytes: usize) -> Vec<&str> {
    let mut pieces = Vec::new();
    while text.len() > max_bytes {
        let head = &text[..text.floor_char_boundary(max_bytes)];
        let cut =
            ['\n', ' ', '<', '&'].into_iter().find_map(|c| head.rfind(c).filter(|&at| at > head.len() / 2));
        let (piece, rest) = text.split_at(cut.unwrap_or(head.len()));
        pieces.push(piece);
        text = rest;
    }
    pieces.push(text);
    pieces
}
