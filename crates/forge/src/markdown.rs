//! Putting untrusted text into a pull request, comment or commit message, where it must stay text:
//! no mention, closing keyword, link, image, HTML, quick action or CI directive. Code is shown exactly as it is.

mod code_parts;

use self::code_parts::{Part, Span, after_bullet, parts, spans};

/// An invisible character, which keeps a forge from recognising the word that it is put into.
const BREAK: char = '\u{200b}';
const NUMBERED_PAGES: [&str; 6] =
    ["/issues", "/incident", "/pull", "/merge_requests", "/work_items", "/epics"];
/// The ways to skip CI, after an opening bracket.
const SKIPS: [&str; 8] =
    ["skip ", "skip-", "skip_", "ci skip", "ci-skip", "ci_skip", "no ci", "actions skip"];
/// GitLab's long forms of a reference, after an opening bracket.
const LONG_REFERENCES: [&str; 3] = ["issue:", "work_item:", "epic:"];
/// The beginnings of the words that close the issue after them.
const CLOSING_WORDS: [&str; 4] = ["clos", "fix", "resolv", "implement"];

/// What a forge makes of a piece of text.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Action {
    Mention,
    Reference,
    /// An order to CI, or a commit's trailer.
    Directive,
    HiddenComment,
}

/// Makes text harmless that no Markdown parser reads, such as a title.
pub fn defuse(text: &str) -> String {
    let mut defused = String::with_capacity(text.len());
    // GitLab deletes a carriage return before it reads, which would join what stands round it.
    for line in line_feeds(text).split_inclusive('\n') {
        let content = line.trim_start();
        defused += &line[..line.len() - content.len()];
        if is_command(content) || is_quote_fence(content) {
            defused.push(BREAK);
        }
        defused += &break_actions(content, |_, _| true);
    }
    defused
}

/// Makes a model's prose harmless as the body of a commit message. A forge reads no code spans there, so code
/// stays exact except where it would close an issue, direct CI or mention a person.
pub fn commit_body(text: &str) -> String {
    let in_code = |code: &str| {
        let breaks_closing = closes_an_issue(code);
        break_actions(code, |at, action| match action {
            // A package's name has a slash, and a backtick before a name keeps it from being a mention.
            Action::Mention => {
                let is_in_name = |c: char| c.is_alphanumeric() || "_.-".contains(c);
                !code[..at].ends_with('`') && !code[at + 1..].trim_start_matches(is_in_name).starts_with('/')
            }
            Action::Reference => breaks_closing,
            Action::Directive => true,
            Action::HiddenComment => false,
        })
    };
    let in_line = |span| match span {
        Span::Text(text) => defuse(text),
        Span::Code { written, .. } => in_code(written),
    };
    let text = line_feeds(text);
    let render = |part| match part {
        Part::Line(line) => spans(line).into_iter().map(in_line).collect(),
        Part::Block { written, is_closed: true, .. } => in_code(&written.join("\n")),
        Part::Block { written, .. } => defuse(&written.join("\n")),
    };
    parts(&text).into_iter().map(render).collect::<Vec<_>>().join("\n")
}

/// Puts a break into each action for which `is_unwanted` holds, given its place.
fn break_actions(text: &str, is_unwanted: impl Fn(usize, Action) -> bool) -> String {
    let (mut broken, mut done) = (String::with_capacity(text.len()), 0);
    for (at, _) in actions(text).filter(|&(at, action)| is_unwanted(at, action)) {
        broken += &text[done..=at];
        broken.push(BREAK);
        done = at + 1;
    }
    broken + &text[done..]
}

pub(crate) fn line_feeds(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// Whether a line is a quick action, or a request to Pitcrew. A longer path is neither.
fn is_command(line: &str) -> bool {
    let word = line.strip_prefix('/').and_then(|rest| rest.split(char::is_whitespace).next());
    word.is_some_and(|word| !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "_-".contains(c)))
}

/// Whether a line is GitLab's `>>>`, which opens or closes a quote of many lines.
pub(crate) fn is_quote_fence(line: &str) -> bool {
    line.trim().strip_prefix(">>>").is_some_and(|rest| rest.bytes().all(|byte| byte == b'>'))
}

/// Finds each mention, reference and directive, with the place of the ASCII character that makes it one.
fn actions(text: &str) -> impl Iterator<Item = (usize, Action)> {
    let marks = text.char_indices().filter(|(_, c)| c.is_ascii_punctuation());
    marks.filter_map(|(at, c)| Some((at, action_at(&text.as_bytes()[..at], c, &text[at + 1..])?)))
}

fn action_at(before: &[u8], c: char, after: &str) -> Option<Action> {
    let follows = |word: &str| {
        before.len() >= word.len()
            && before[before.len() - word.len()..].eq_ignore_ascii_case(word.as_bytes())
    };
    let precedes = |word: &str| after.get(..word.len()).is_some_and(|it| it.eq_ignore_ascii_case(word));
    let number_next = after.starts_with(|c: char| c.is_ascii_digit());
    Some(match c {
        '@' if after.starts_with(|c: char| c.is_alphanumeric() || "_.".contains(c)) => Action::Mention,
        '#' | '!' if number_next => Action::Reference,
        // An epic, unless it is the shell's `2>&1`.
        '&' if number_next && !follows(">") => Action::Reference,
        '-' if number_next && (follows("gh") || follows("gl")) => Action::Reference,
        '-' if (follows("skip") && precedes("checks")) || (follows("authored") && precedes("by")) => {
            Action::Directive
        }
        '/' if number_next && NUMBERED_PAGES.into_iter().any(follows) => Action::Reference,
        '[' if LONG_REFERENCES.into_iter().any(precedes) => Action::Reference,
        '[' if SKIPS.into_iter().any(precedes) => Action::Directive,
        '<' if precedes("!--") => Action::HiddenComment,
        _ => return None,
    })
}

/// Whether a closing word stands before a reference.
fn closes_an_issue(text: &str) -> bool {
    let (text, mut follows_closing_word) = (text.to_lowercase(), false);
    for word in text.split_whitespace().filter(|word| !["issue", "issues", ":"].contains(word)) {
        let has_closing_word = |text: &str| CLOSING_WORDS.iter().any(|start| text.contains(start));
        let is_closed = |(at, action): (usize, Action)| {
            action == Action::Reference && (follows_closing_word || has_closing_word(&word[..at]))
        };
        if actions(word).any(is_closed) {
            return true;
        }
        follows_closing_word = has_closing_word(word);
    }
    false
}

/// Whether text would act although it is between backticks. GitLab looks for closing words in a description's
/// source, a squash merge makes that source a commit message, and Pitcrew finds its own comments by a mark in it.
fn acts_as_source(code: &str) -> bool {
    closes_an_issue(code)
        || actions(code).any(|(at, action)| match action {
            Action::Directive => true,
            Action::HiddenComment => code[at + "<!--".len()..].trim_start().starts_with("pitcrew"),
            Action::Mention | Action::Reference => false,
        })
}

/// Writes text for an HTML element, which shows it exactly, while its source has no word that a forge acts on.
fn entities(text: &str) -> String {
    let entity = |c: char| match c.is_ascii_punctuation() {
        true => format!("&#x{:x};", u32::from(c)),
        false => c.to_string(),
    };
    text.chars().map(entity).collect()
}

/// Cuts text to at most `max_chars`, with a mark where it was cut.
pub fn shorten(text: &str, max_chars: usize) -> String {
    match text.char_indices().nth(max_chars) {
        Some(_) => text.chars().take(max_chars.saturating_sub(1)).chain(['…']).collect(),
        None => text.to_owned(),
    }
}

/// Joins the words of a text with single spaces.
pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Shows text as inline code, on one line.
pub fn code(text: &str) -> String {
    let text = text.replace(['\r', '\n'], " ");
    if acts_as_source(&text) {
        return format!("<code>{}</code>", entities(&text));
    }
    let ticks = "`".repeat(longest_backtick_run(&text) + 1);
    let loses_spaces = text.starts_with(' ') && text.ends_with(' ');
    let pad = if ticks.len() > 1 || text.is_empty() || loses_spaces { " " } else { "" };
    format!("{ticks}{pad}{text}{pad}{ticks}")
}

/// Shows text as inline code in a table, where a bar ends the cell even inside backticks.
pub fn cell(text: &str) -> String {
    match text.contains("\\|") {
        true => format!("<code>{}</code>", entities(&text.replace(['\r', '\n'], " "))),
        false => code(text).replace('|', "\\|"),
    }
}

/// Returns a fence of backticks that nothing in `text` can close.
pub fn fence(text: &str) -> String {
    "`".repeat((longest_backtick_run(text) + 1).max(3))
}

/// Marks text as data for a model, in a fence that it cannot close.
pub fn quoted(text: &str) -> String {
    let fence = fence(text);
    format!("{fence}\n{}\n{fence}", text.trim_end())
}

/// Shows text as a block of code that nothing in it can close.
pub fn block(text: &str) -> String {
    let text = line_feeds(text);
    let (text, fence) = (text.trim_matches('\n'), fence(&text));
    if acts_as_source(text) {
        return html_block(text);
    }
    // Older GitLab versions end a block at such a line when they look for quick actions, which need the very
    // start of a line. A renderer takes the fence's indentation off every line.
    let may_end_early = |line: &str| line.contains('`') || line.starts_with("</") || line.starts_with(">>>");
    if text.lines().any(is_command) && text.lines().any(may_end_early) {
        return format!(" {fence}text\n {}\n {fence}", text.replace('\n', "\n "));
    }
    format!("{fence}text\n{text}\n{fence}")
}

fn html_block(text: &str) -> String {
    format!("<pre><code>{}</code></pre>", entities(text.trim_matches('\n')))
}

/// Shows a model's prose. Paragraphs, flat lists, bold, code spans and code blocks survive; all else is escaped.
pub fn prose(text: &str) -> String {
    let text = line_feeds(text);
    let render = |part| match part {
        Part::Line(line) => {
            let line = line.trim();
            let Some(item) = after_bullet(line) else { return inline(line) };
            let bullet = line[..line.len() - item.len()].trim_end().replace(['*', '+'], "-");
            format!("{bullet} {}", inline(item.trim_start()))
        }
        // After a fence that is never closed, prose may follow, so not even its source may read as an action.
        Part::Block { code, is_closed: false, .. } if actions(&code).next().is_some() => {
            format!("\n{}\n", html_block(&code))
        }
        Part::Block { code, .. } => format!("\n{}\n", block(&code)),
    };
    parts(text.trim()).into_iter().map(render).collect::<Vec<_>>().join("\n")
}

fn inline(line: &str) -> String {
    let render = |span| match span {
        Span::Text(text) => escape(text),
        Span::Code { content, .. } => code(content),
    };
    let mut rendered: String = spans(line).into_iter().map(render).collect();
    // A heading, a rule, a table's second row, an inner list and a slash command need the start of a line.
    if rendered.starts_with(['#', '-', '+', '=', ':', '/'])
        || rendered.starts_with("***")
        || after_bullet(&rendered).is_some()
    {
        rendered.insert(0, BREAK);
    }
    rendered
}

fn escape(text: &str) -> String {
    // A bare address would become a link.
    let text = defuse(text).replace("://", &format!(":{BREAK}//")).replace("www.", &format!("www{BREAK}."));
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '&' => escaped += "&amp;",
            // Even an escaped backtick can pair with one that belongs to code.
            '`' => escaped += "&#x60;",
            '\\' | '[' | ']' | '|' | '~' | '_' | '$' => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    escaped
}

fn longest_backtick_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

#[cfg(test)]
mod tests;
