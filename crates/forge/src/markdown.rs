//! Putting untrusted text into a pull request, comment or commit message, where it must stay text:
//! no mention, closing keyword, link, image, HTML, quick action or CI directive.

/// Invisible, and enough to keep a forge from recognising what it stands in.
const BREAK: char = '\u{200b}';
const NUMBERED_PAGES: [&str; 6] =
    ["/issues", "/incident", "/pull", "/merge_requests", "/work_items", "/epics"];
/// Ways to skip CI, then GitLab's long form of a reference.
const BRACKETED: [&str; 11] = [
    "skip ",
    "skip-",
    "skip_",
    "ci skip",
    "ci-skip",
    "ci_skip",
    "no ci",
    "actions skip",
    "issue:",
    "work_item:",
    "epic:",
];

/// Makes text harmless that no Markdown parser reads, or that is already quoted. Code spans are no
/// protection, since a squash merge turns a body into a commit message.
pub fn defuse(text: &str) -> String {
    let mut defused = String::with_capacity(text.len());
    // GitLab deletes a carriage return before it reads, which would join what stands round it.
    for line in line_feeds(text).split_inclusive('\n') {
        let content = line.trim_start();
        defused += &line[..line.len() - content.len()];
        if is_command(content) || is_quote_fence(content) {
            defused.push(BREAK);
        }
        for (at, c) in content.char_indices() {
            defused.push(c);
            if acts(&content.as_bytes()[..at], c, &content[at + c.len_utf8()..]) {
                defused.push(BREAK);
            }
        }
    }
    defused
}

pub(crate) fn line_feeds(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// A quick action, or a request to us. It is broken in a code block too, since GitLab's search for quick
/// actions does not read fences as its renderer does. A longer path is left fit to be copied.
fn is_command(line: &str) -> bool {
    let word = line.strip_prefix('/').and_then(|rest| rest.split(char::is_whitespace).next());
    word.is_some_and(|word| !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "_-".contains(c)))
}

/// GitLab's `>>>`, which opens or closes a quote of many lines.
pub(crate) fn is_quote_fence(line: &str) -> bool {
    line.trim().strip_prefix(">>>").is_some_and(|rest| rest.bytes().all(|byte| byte == b'>'))
}

/// Whether a forge would see a mention, reference or directive that runs through `c`.
fn acts(before: &[u8], c: char, after: &str) -> bool {
    let follows = |word: &str| {
        before.len() >= word.len()
            && before[before.len() - word.len()..].eq_ignore_ascii_case(word.as_bytes())
    };
    let precedes = |word: &str| after.get(..word.len()).is_some_and(|it| it.eq_ignore_ascii_case(word));
    let number_next = after.starts_with(|c: char| c.is_ascii_digit());
    match c {
        '@' => after.starts_with(|c: char| c.is_alphanumeric() || "_.".contains(c)),
        '#' | '!' => number_next,
        // An epic, unless it is the shell's `2>&1`.
        '&' => number_next && !follows(">"),
        '-' => {
            (number_next && (follows("gh") || follows("gl")))
                || (follows("skip") && precedes("checks"))
                || (follows("authored") && precedes("by"))
        }
        '/' => number_next && NUMBERED_PAGES.into_iter().any(follows),
        '[' => BRACKETED.into_iter().any(precedes),
        '<' => precedes("!--"),
        _ => false,
    }
}

/// Cuts text to at most `max_chars`, with a mark where it was cut.
pub fn shorten(text: &str, max_chars: usize) -> String {
    match text.char_indices().nth(max_chars) {
        Some(_) => text.chars().take(max_chars.saturating_sub(1)).chain(['…']).collect(),
        None => text.to_owned(),
    }
}

pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// An inline code span, on one line.
pub fn code(text: &str) -> String {
    let text = defuse(&text.replace(['\r', '\n'], " "));
    let ticks = "`".repeat(longest_backtick_run(&text) + 1);
    let pad = if ticks.len() > 1 || text.trim().is_empty() { " " } else { "" };
    format!("{ticks}{pad}{text}{pad}{ticks}")
}

/// A code span for a table, where a bar ends the cell even inside code.
pub fn cell(text: &str) -> String {
    code(&text.replace("\\|", &format!("\\{BREAK}|"))).replace('|', "\\|")
}

/// Backticks that nothing in `text` can close.
pub fn fence(text: &str) -> String {
    "`".repeat((longest_backtick_run(text) + 1).max(3))
}

/// Marks text as data for a model, in a fence that it cannot close.
pub fn quoted(text: &str) -> String {
    let fence = fence(text);
    format!("{fence}\n{}\n{fence}", text.trim_end())
}

/// A fenced block that nothing in `text` can close.
pub fn block(text: &str) -> String {
    let fence = fence(text);
    format!("{fence}text\n{}\n{fence}", defuse(text.trim_matches(['\r', '\n'])))
}

/// A model's prose. Paragraphs, flat lists, bold, code spans and code blocks survive; all else is escaped.
pub fn prose(text: &str) -> String {
    let text = line_feeds(text);
    let (mut lines, mut rendered) = (text.trim().lines(), Vec::new());
    let is_fence = |line: &str| {
        line.trim_start().strip_prefix("```").is_some_and(|rest| !rest.trim_start_matches('`').contains('`'))
    };
    while let Some(line) = lines.next() {
        if is_fence(line) {
            let body: Vec<_> = lines.by_ref().take_while(|line| !is_fence(line)).collect();
            rendered.push(format!("\n{}\n", block(&body.join("\n"))));
        } else {
            let line = line.trim();
            let item = line.strip_prefix("- ").or(line.strip_prefix("* "));
            rendered
                .push(item.map_or_else(|| inline(line), |item| format!("- {}", inline(item.trim_start()))));
        }
    }
    rendered.join("\n")
}

fn inline(line: &str) -> String {
    let parts: Vec<_> = line.split('`').collect();
    let closed = parts.len() % 2 == 1 && parts[1..].iter().rev().skip(1).all(|part| !part.trim().is_empty());
    let mut rendered = match closed {
        true => parts
            .iter()
            .enumerate()
            .map(|(n, part)| if n % 2 == 1 { code(part) } else { escape(part) })
            .collect(),
        false => escape(line),
    };
    // A heading, rule or slash command needs the start of a line.
    if rendered.starts_with(['#', '-', '+', '=', '/']) || rendered.starts_with("***") {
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
            '\\' | '`' | '[' | ']' | '|' | '~' | '_' | '$' => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    escaped
}

fn longest_backtick_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn shown(text: String) -> String {
        text.replace(BREAK, "¦")
    }

    #[test]
    fn mentions_references_and_directives_are_broken() {
        assert_eq!(
            shown(defuse("@team fixes #12, GH-3, example.com/o/r/issues/4 [skip ci] a @ b #x")),
            "@¦team fixes #¦12, GH-¦3, example.com/o/r/issues/¦4 [¦skip ci] a @ b #x"
        );
    }

    #[test]
    fn gitlabs_references_and_quick_actions_are_broken() {
        assert_eq!(
            shown(defuse(
                "Closes !12, &3, GL-4, g/p/-/merge_requests/5, /work_items/6 [CI-skip] [issue:7] @_a"
            )),
            "Closes !¦12, &¦3, GL-¦4, g/p/-/merge_requests/¦5, /work_items/¦6 [¦CI-skip] [¦issue:7] @¦_a"
        );
        assert_eq!(
            shown(defuse("/merge\r  /Label ~a\r\n>>>\n/\rclose")),
            "¦/merge\n  ¦/Label ~a\n¦>>>\n/\nclose"
        );
        let harmless = "/usr/bin/make test 2>&1\n>>> 1 / 2\n// a /close";
        assert_eq!(defuse(harmless), harmless);
    }

    #[test]
    fn prose_keeps_what_reads_well_and_nothing_that_acts() {
        let text = "Use `a < b`, **not** <b>&#64;x</b>.\r\n* ![i](http://example.com)\n/close\n# Proof\n```rust\nlet a = 1;\n```";
        assert_eq!(
            shown(prose(text)),
            "Use `a < b`, **not** &lt;b&gt;&amp;#¦64;x&lt;/b&gt;.\n- !\\[i\\](http:¦//example.com)\n¦/close\n¦# Proof\n\n```text\nlet a = 1;\n```\n"
        );
        assert_eq!(prose("a `b ``c <i>`"), "a \\`b \\`\\`c &lt;i&gt;\\`");
    }

    #[test]
    fn code_cannot_be_closed_from_inside() {
        assert_eq!(code("a `b`\nc"), "`` a `b` c ``");
        assert_eq!(cell("a | b"), "`a \\| b`");
        assert_eq!(block("```\nx"), "````text\n```\nx\n````");
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_mention_reference_or_comment_survives(text in "(@|#|1|a|`|```|\\\\|\n|\r| |<!--|- |é){0,40}") {
            for rendered in [prose(&text), code(&text), cell(&text), block(&text), defuse(&text)] {
                for live in ["@a", "@1", "#1", "<!--"] {
                    prop_assert!(!rendered.contains(live), "{:?}", rendered);
                }
            }
        }

        #[test]
        fn nothing_survives_that_gitlab_or_we_would_act_on(
            text in "(/|/close|close|/pitcrew|>>>|!|1|/merge_requests/|/work_items/|\\[|skip_ci|`|```|~~~|\n|\r| |- ){0,30}"
        ) {
            for rendered in [prose(&text), code(&text), cell(&text), block(&text), defuse(&text)] {
                let read = rendered.replace('\r', "");
                for live in ["!1", "/merge_requests/1", "/work_items/1", "[skip_ci"] {
                    prop_assert!(!read.contains(live), "{:?}", rendered);
                }
                for line in read.lines().map(str::trim) {
                    let first = line.split(' ').next().unwrap();
                    prop_assert!(line != ">>>" && first != "/close" && first != "/pitcrew", "{:?}", rendered);
                }
                prop_assert_eq!(crate::request::instruction(&rendered), None);
            }
        }
    }
}
