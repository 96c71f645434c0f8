//! Finding the code blocks and the code spans in a model's Markdown.

/// A line of prose or a block of code.
pub enum Part<'a> {
    Line(&'a str),
    Block {
        /// The code, without the fences and the marks of the list or quote around it.
        code: String,
        /// The block's lines as they were written.
        written: Vec<&'a str>,
        /// False if a fence opened it and none closed it.
        is_closed: bool,
    },
}

/// A piece of a line of prose.
pub enum Span<'a> {
    Text(&'a str),
    Code { content: &'a str, written: &'a str },
}

/// Splits a text, whose lines end with line feeds, into its parts.
pub fn parts(text: &str) -> Vec<Part<'_>> {
    let (lines, mut parts, mut at, mut is_in_list) = (text.lines().collect::<Vec<_>>(), Vec::new(), 0, false);
    while let Some(&line) = lines.get(at) {
        let follows_blank = at > 0 && lines[at - 1].trim().is_empty();
        let block =
            fenced(&lines[at..]).or_else(|| indented(&lines[at..]).filter(|_| follows_blank && !is_in_list));
        if line.starts_with(|c: char| !c.is_whitespace()) {
            is_in_list = after_bullet(line).is_some();
        }
        let part = block.unwrap_or(Part::Line(line));
        at += if let Part::Block { written, .. } = &part { written.len() } else { 1 };
        parts.push(part);
    }
    parts
}

/// Reads the block that the first line opens with a fence, also inside lists and quotes.
fn fenced<'a>(lines: &[&'a str]) -> Option<Part<'a>> {
    let mut opening = lines[0].trim_start();
    while let Some(rest) = opening.strip_prefix('>').or_else(|| after_bullet(opening)) {
        opening = rest.trim_start();
    }
    let (marks, info) = fence(opening).filter(|_| lines.len() > 1)?;
    if marks.starts_with('`') && info.contains('`') {
        return None;
    }
    let prefix = &lines[0][..lines[0].len() - opening.len()];
    let (mut code, mut is_closed) = (Vec::new(), false);
    for line in lines[1..].iter().map_while(|line| without_prefix(line, prefix)) {
        let is_near_margin = !line.starts_with("    ");
        is_closed = is_near_margin && matches!(fence(line.trim()), Some((end, "")) if end.starts_with(marks));
        if is_closed {
            break;
        }
        code.push(line);
    }
    let written = lines[..=code.len() + usize::from(is_closed)].to_vec();
    Some(Part::Block { code: code.join("\n"), written, is_closed })
}

/// Reads the block of lines that are indented by four spaces.
fn indented<'a>(lines: &[&'a str]) -> Option<Part<'a>> {
    let is_blank = |line: &str| line.trim().is_empty();
    let count = lines.iter().take_while(|line| line.starts_with("    ") || is_blank(line)).count();
    let last = lines[..count].iter().rposition(|line| !is_blank(line)).filter(|_| !is_blank(lines[0]))?;
    let code: Vec<_> = lines[..=last].iter().map(|line| line.strip_prefix("    ").unwrap_or("")).collect();
    Some(Part::Block { code: code.join("\n"), written: lines[..=last].to_vec(), is_closed: true })
}

/// Returns the marks of the fence that a line begins with, and what follows them.
fn fence(line: &str) -> Option<(&str, &str)> {
    let mark = line.chars().next().filter(|c| "`~".contains(*c))?;
    Some(line.split_at(line.len() - line.trim_start_matches(mark).len()))
        .filter(|(marks, _)| marks.len() >= 3)
}

/// Returns what follows the bullet or the number of a list's item.
pub fn after_bullet(line: &str) -> Option<&str> {
    let after_digits = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let marks = if after_digits.len() < line.len() { &['.', ')'][..] } else { &['-', '*', '+'] };
    after_digits.strip_prefix(marks)?.strip_prefix([' ', '\t'])
}

/// Takes off a line the quote marks and the indentation of its block's first line. `None` if the quote has ended.
fn without_prefix<'a>(mut line: &'a str, prefix: &str) -> Option<&'a str> {
    for c in prefix.chars() {
        line = match c {
            '>' => line.trim_start().strip_prefix('>')?,
            '\t' => line.strip_prefix('\t').unwrap_or(line),
            _ => line.strip_prefix(' ').unwrap_or(line),
        };
    }
    Some(line)
}

/// Splits a line into text and code. A run of backticks is closed by the next run of the same length.
pub fn spans(line: &str) -> Vec<Span<'_>> {
    let mut runs: Vec<(usize, usize)> = Vec::new();
    for (at, _) in line.match_indices('`') {
        match runs.last_mut() {
            Some((start, length)) if *start + *length == at => *length += 1,
            _ => runs.push((at, 1)),
        }
    }
    let (mut spans, mut done) = (Vec::new(), 0);
    for (number, &(start, length)) in runs.iter().enumerate() {
        if start < done || line[done..start].ends_with('\\') {
            continue;
        }
        let Some(&(end, _)) = runs[number + 1..].iter().find(|(_, other)| *other == length) else { continue };
        let inner = &line[start + length..end];
        let unpadded = inner.strip_prefix(' ').and_then(|rest| rest.strip_suffix(' '));
        let content = unpadded.filter(|_| !inner.trim().is_empty()).unwrap_or(inner);
        spans.extend([
            Span::Text(&line[done..start]),
            Span::Code { content, written: &line[start..end + length] },
        ]);
        done = end + length;
    }
    spans.push(Span::Text(&line[done..]));
    spans
}
