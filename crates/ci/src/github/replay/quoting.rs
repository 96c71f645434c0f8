//! Puts event text into a shell script as references to variables, so that it stays text.
//!
//! The text itself never enters the script. Misjudging a quote can garble an argument, but cannot run it.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

use crate::github::expression::Text;

/// Marks the place of an untrusted part. No script can hold this character.
const PLACEHOLDER: char = '\0';
const HEREDOC_END: &str = "PITCREW_END_OF_TEXT";

/// A command that reads its argument or its input as code.
static INTERPRETER: LazyLock<Regex> = LazyLock::new(|| {
    let program = r"(?:(?:ba|da|z)?sh|python[\d.]*|node|ruby|perl)";
    let given_code = format!(r"eval\s|{program}(?:\s+-[\w-]*)*(?:\s+-[a-z]*[cep]\s|\s*<<)");
    Regex::new(&format!(r"(?:^|[\s;|&(/`])(?:{given_code})|\|\s*{program}(?:\s+-\w?)?\s*$"))
        .expect("a valid pattern")
});
static HEREDOC: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^<<(-?)[ \t]*((?:'[^'\n\x00]*'|"[^"\n\x00]*"|[^\s;&|<>()'"\x00])+)"#)
        .expect("a valid pattern")
});

/// The script, and the variables that it refers to. It is `None` if a command would run the text as code.
pub(super) fn protect(script: &Text) -> Option<(String, Vec<(String, String)>)> {
    let mut source = String::new();
    let mut variables = Vec::new();
    for (part, is_untrusted) in script.parts() {
        if is_untrusted {
            source.push(PLACEHOLDER);
            variables.push((variable(variables.len() + 1), part.to_owned()));
        } else {
            source.extend(part.chars().filter(|letter| *letter != PLACEHOLDER));
        }
    }
    if variables.is_empty() {
        return Some((source, variables));
    }
    Some((Rewriter { rest: &source, ..Rewriter::default() }.rewrite()?, variables))
}

fn variable(number: usize) -> String {
    format!("PITCREW_EVENT_TEXT_{number}")
}

#[derive(Clone, Copy, PartialEq)]
enum Within {
    Parentheses,
    Backticks,
    Arithmetic,
    DoubleQuotes,
    SingleQuotes,
    /// The quotes of `$'…'`, in which a backslash escapes.
    EscapingQuotes,
}

struct Heredoc {
    /// Where its delimiter stands in the output.
    word: Range<usize>,
    strips_tabs: bool,
}

#[derive(Default)]
struct Rewriter<'a> {
    rest: &'a str,
    output: String,
    nesting: Vec<Within>,
    /// The heredocs whose bodies start after this line.
    heredocs: Vec<Heredoc>,
    references: usize,
}

impl Rewriter<'_> {
    fn rewrite(mut self) -> Option<String> {
        while !self.rest.is_empty() {
            let (start, references) = (self.output.len(), self.references);
            let mut is_interpreted = false;
            loop {
                if self.rest.is_empty() || (self.rest.starts_with('\n') && self.is_in_command()) {
                    let is_over = self.nesting.is_empty() || self.rest.is_empty();
                    is_interpreted |= is_over && INTERPRETER.is_match(&self.output[start..]);
                    self.copy("\n");
                    self.copy_heredocs();
                    if is_over {
                        break;
                    }
                } else {
                    self.advance()?;
                }
            }
            if is_interpreted && self.references > references {
                return None;
            }
        }
        Some(self.output)
    }

    fn is_in_command(&self) -> bool {
        matches!(self.nesting.last(), None | Some(Within::Parentheses | Within::Backticks))
    }

    /// Copies the token, if the script goes on with it.
    fn copy(&mut self, token: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(token) else { return false };
        self.output.push_str(token);
        self.rest = rest;
        true
    }

    fn next_reference(&mut self) -> String {
        self.references += 1;
        format!("${{{}}}", variable(self.references))
    }

    fn with_references(&mut self, text: &str) -> String {
        let piece = |letter: char| if letter == PLACEHOLDER { self.next_reference() } else { letter.into() };
        text.chars().map(piece).collect()
    }

    /// Consumes one token.
    fn advance(&mut self) -> Option<()> {
        use Within::*;
        let within = self.nesting.last().copied();
        let rest = self.rest;
        if let Some(after) = rest.strip_prefix(PLACEHOLDER) {
            // Arithmetic evaluates the text of a variable.
            if self.nesting.contains(&Arithmetic) {
                return None;
            }
            let reference = self.next_reference();
            self.output.push_str(&match within {
                Some(DoubleQuotes) => reference,
                Some(SingleQuotes) => format!("'\"{reference}\"'"),
                Some(EscapingQuotes) => format!("'\"{reference}\"$'"),
                _ => format!("\"{reference}\""),
            });
            self.rest = after;
            return Some(());
        }
        let (closer, openers): (_, &[_]) = match within {
            Some(SingleQuotes | EscapingQuotes) => ("'", &[]),
            Some(DoubleQuotes) => ("\"", &[("$((", Arithmetic), ("$(", Parentheses), ("`", Backticks)]),
            Some(Arithmetic) => ("))", &[("(", Parentheses)]),
            _ => (
                if within == Some(Backticks) { "`" } else { ")" },
                &[
                    ("((", Arithmetic),
                    ("(", Parentheses),
                    ("`", Backticks),
                    ("$'", EscapingQuotes),
                    ("'", SingleQuotes),
                    ("\"", DoubleQuotes),
                ],
            ),
        };
        if self.copy(closer) {
            self.nesting.pop();
        } else if let Some((_, opened)) = openers.iter().find(|(opener, _)| self.copy(opener)) {
            self.nesting.push(*opened);
        } else if !(self.is_in_command() && self.copy_comment_or_redirection()) {
            let length = if rest.starts_with('\\') && within != Some(SingleQuotes) { 2 } else { 1 };
            let token: String =
                rest.chars().take(length).take_while(|letter| *letter != PLACEHOLDER).collect();
            self.copy(&token);
        }
        Some(())
    }

    fn copy_comment_or_redirection(&mut self) -> bool {
        let rest = self.rest;
        if rest.starts_with('#') && self.output.chars().last().is_none_or(|last| " \t\n;(".contains(last)) {
            let (comment, after) = rest.split_at(rest.find('\n').unwrap_or(rest.len()));
            let comment = self.with_references(comment);
            self.output.push_str(&comment);
            self.rest = after;
            return true;
        }
        let Some(found) = HEREDOC.captures(rest) else { return self.copy("<<<") };
        self.copy(&found[0]);
        let word = self.output.len() - found[2].len()..self.output.len();
        self.heredocs.push(Heredoc { word, strips_tabs: !found[1].is_empty() });
        true
    }

    /// A quoted heredoc expands no variable. One that needs to is turned into an unquoted one.
    fn copy_heredocs(&mut self) {
        let mut unquoted = Vec::new();
        for heredoc in std::mem::take(&mut self.heredocs) {
            let word = &self.output[heredoc.word.clone()];
            let delimiter = word.replace(['\'', '"', '\\'], "");
            let is_quoted = delimiter != word;
            let is_end = |line: &str| {
                let line = if heredoc.strips_tabs { line.trim_start_matches('\t') } else { line };
                line.trim_end_matches('\n') == delimiter
            };
            let lines = self.rest.split_inclusive('\n');
            let (body, rest) = self.rest.split_at(lines.take_while(|line| !is_end(line)).map(str::len).sum());
            let end = rest.split_inclusive('\n').next().unwrap_or_default();
            self.rest = &rest[end.len()..];
            let text = if is_quoted && body.contains(PLACEHOLDER) {
                unquoted.push(heredoc.word);
                let escaped = body.replace('\\', r"\\").replace('$', r"\$").replace('`', r"\`");
                format!("{}{HEREDOC_END}\n", self.with_references(&escaped))
            } else {
                self.with_references(body) + end
            };
            self.output.push_str(&text);
        }
        for word in unquoted.into_iter().rev() {
            self.output.replace_range(word, HEREDOC_END);
        }
    }
}
