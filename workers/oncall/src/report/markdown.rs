//! Splits a model's Markdown into headings, lines and fences.

/// The section names that count as headings in the plain form `Name: text`.
const LABELS: &str = "summary,evidence,cause,root cause,likely cause,impact,unknowns,procedure,\
    proposed procedure,remediation,recommendation,recommendations,next checks,next steps,recommended fix,\
    proposed fix,suggested fix,fix,摘要,总结,证据,原因,建议";

pub enum Block<'a> {
    /// Levels 1 to 6 are `#` headings, 7 is a section's name as a label, and 8 any other bold label.
    Heading {
        level: usize,
        title: &'a str,
    },
    Line(&'a str),
    Fence {
        label: String,
        body: String,
    },
}

pub fn blocks(text: &str) -> Vec<Block<'_>> {
    let (mut blocks, mut lines) = (Vec::new(), text.lines());
    while let Some(line) = lines.next() {
        if let Some((marker, label)) = fence(unlisted(line)) {
            let closes = |line: &str| {
                fence(line.trim()).is_some_and(|(end, rest)| end.starts_with(marker) && rest.is_empty())
            };
            let indent = &line[..line.len() - line.trim_start().len()];
            let body = lines.by_ref().take_while(|line| !closes(line));
            let body: Vec<_> = body.map(|line| line.strip_prefix(indent).unwrap_or(line)).collect();
            let label = label.split_whitespace().next().unwrap_or_default().to_lowercase();
            blocks.push(Block::Fence { label, body: body.join("\n") });
        } else if let Some((level, title, rest)) = heading(line) {
            blocks.push(Block::Heading { level, title });
            blocks.extend((!rest.is_empty()).then_some(Block::Line(rest)));
        } else {
            blocks.push(Block::Line(line));
        }
    }
    blocks
}

/// The line without its bullet or number.
pub fn unlisted(line: &str) -> &str {
    let line = line.trim();
    let numbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let markers: &[&str] =
        if numbered.len() < line.len() { &[". ", ") "] } else { &["- ", "* ", "+ ", "> "] };
    markers.iter().find_map(|marker| numbered.strip_prefix(marker)).unwrap_or(line).trim_start()
}

fn fence(line: &str) -> Option<(&str, &str)> {
    let mark = line.chars().next().filter(|&c| c == '`' || c == '~')?;
    let (marker, label) = line.split_at(line.len() - line.trim_start_matches(mark).len());
    (marker.len() >= 3 && !label.contains('`')).then_some((marker, label))
}

fn heading(line: &str) -> Option<(usize, &str, &str)> {
    let is_label = |title: &str| LABELS.split(',').any(|label| label.eq_ignore_ascii_case(title));
    let trimmed = line.trim();
    let text = trimmed.trim_start_matches('#');
    let level = trimmed.len() - text.len();
    if (1..=6).contains(&level) && text.starts_with(' ') {
        let title = text.trim_matches([' ', '#', '*', ':']);
        let labelled = title.split_once(':').filter(|(name, _)| is_label(name));
        let (title, rest) = labelled.unwrap_or((title, ""));
        return Some((level, title, rest.trim()));
    }
    let text = unlisted(line);
    let bold = text.strip_prefix("**").and_then(|text| text.split_once("**"));
    let (title, rest) = bold.or_else(|| text.split_once([':', '：'])).unwrap_or((text, ""));
    let (title, rest) =
        (unlisted(title).trim_end_matches([':', '：', '.']), rest.trim_start_matches([':', '：', ' ']));
    // An item of a list belongs to the section that the list is in, unless it is set in bold.
    if is_label(title) && (bold.is_some() || text == trimmed) {
        return Some((7, title, rest));
    }
    (bold.is_some() && rest.is_empty() && text == trimmed && !title.contains('`')).then_some((8, title, rest))
}

/// The line in pieces, each with whether it is inline code.
pub fn spans(mut line: &str) -> Vec<(&str, bool)> {
    let mut spans = Vec::new();
    while let Some(start) = line.find('`') {
        let inside = line[start..].trim_start_matches('`');
        let Some((code, rest)) = inside.split_once(&line[start..line.len() - inside.len()]) else { break };
        spans.extend([(&line[..start], false), (code.trim(), true)]);
        line = rest;
    }
    spans.push((line, false));
    spans
}
