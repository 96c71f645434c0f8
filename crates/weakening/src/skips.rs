//! Recognises what keeps a test from running, or from failing.

use std::ops::Range;

use super::{
    language::Language::{Go, JavaScript, Python, Rust},
    lexer::{Code, STRING},
    pairing::fingerprint,
};

/// How a test is skipped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Skip {
    Always,
    /// A skip under a condition, with a fingerprint of it so that a changed one counts as new.
    When(u64),
}

impl Skip {
    pub fn named(name: &str) -> Self {
        Self::When(fingerprint(name))
    }
}

/// A Rust attribute, without its brackets.
pub fn by_attribute(code: &Code, attribute: Range<usize>) -> Vec<Skip> {
    let open = attribute.start + 1;
    let when = |condition| Skip::When(code.fingerprint(condition));
    match code.at(attribute.start) {
        "ignore" => vec![Skip::Always],
        "should_panic" => vec![Skip::named("should_panic")],
        "cfg" => {
            let open = if code.at(open + 1) == "all" { open + 2 } else { open };
            let conditions = code.split(code.inside(open), &[","]).into_iter();
            conditions.filter(|condition| code.at(condition.start) != "test").map(when).collect()
        }
        "cfg_attr" => {
            let parts = code.split(code.inside(open), &[","]);
            let skips =
                |part: &Range<usize>| matches!(code.at(part.start), "ignore" | "should_panic" | "cfg");
            parts.first().filter(|_| parts.iter().any(skips)).cloned().map(when).into_iter().collect()
        }
        _ => Vec::new(),
    }
}

/// A Python decorator, or the value of `pytestmark`.
pub fn by_marker(code: &Code, marker: Range<usize>) -> Vec<Skip> {
    let is_marker = |at| at == marker.start || matches!(code.before(at, 2), "mark" | "unittest");
    let skip = |at: usize| match code.at(at) {
        // Further in, it marks only one of the test's parameters.
        "skip" if at < marker.start + 6 => Some(Skip::Always),
        "xfail" | "expectedFailure" => Some(Skip::named("xfail")),
        word if word.starts_with("skip") => {
            let condition = code.split(code.inside(at + 1), &[","]).into_iter().next();
            Some(Skip::When(condition.map_or(0, |condition| code.fingerprint(condition))))
        }
        _ => None,
    };
    marker.clone().take(2000).filter(|&at| is_marker(at)).filter_map(skip).take(8).collect()
}

/// Finds the skips that Go's build constraints make.
pub fn by_build_tag(code: &Code) -> Vec<Skip> {
    let tags = |prefix| code.comments.iter().find_map(|comment| comment.strip_prefix(prefix));
    let tags = tags("//go:build ").or_else(|| tags("// +build ")).filter(|_| code.language == Go);
    // Only the names count, since gofmt rewrites the old syntax as the new.
    let names = tags.unwrap_or_default().split([' ', ',', '&', '|', '(', ')']);
    names.filter(|name| !name.is_empty()).map(Skip::named).collect()
}

/// A statement that skips the test, function or group that it stands in.
pub fn by_statement(code: &Code, at: usize) -> Vec<Skip> {
    let (word, next) = (code.at(at), code.at(at + 1));
    let receiver = if code.before(at, 1) == "." { code.before(at, 2) } else { "" };
    let skips = match (code.language, receiver, word) {
        (Python, "", "pytestmark") => return by_marker(code, at..code.next(at, &[";"]).unwrap_or(at)),
        (Python, _, "__test__") => code.at(at + 2) == "False",
        (Python, _, "SkipTest") => code.before(at, 1) == "raise" || code.before(at, 3) == "raise",
        _ if next != "(" || matches!(code.before(at, 1), "def" | "func" | "function" | "fn") => false,
        (Python, "pytest", "skip" | "xfail" | "importorskip" | "exit") | (Python, _, "skipTest") => true,
        (JavaScript, "this" | "t" | "ctx" | "context" | "test", "skip" | "todo" | "fixme") => {
            !code.at(at + 2).starts_with(|c: char| c.is_ascii_digit())
        }
        (JavaScript, "", "pending") => matches!(code.at(at + 2), ")" | STRING) && code.tokens[at].starts_line,
        (Go, "t" | "tb" | "f", "Skip" | "Skipf" | "SkipNow") => true,
        (Go, ")", "Skip" | "Skipf" | "SkipNow") => code.before(at, 4) == "T",
        // A discarded `recover()` hides a panic, where a checked one expects it.
        (Go, "", "recover") => matches!(code.before(at, 1), "{") || code.before(at, 2) == "_",
        (Go | Python | JavaScript, "", _) => {
            ["skipIf", "skipUnless", "skip_if", "skip_unless"].iter().any(|prefix| word.starts_with(prefix))
        }
        _ => false,
    };
    skips.then(|| Skip::named("statement")).into_iter().collect()
}

/// A `return` with nothing to do, or an exit that reports success.
pub fn leaves(code: &Code, at: usize) -> bool {
    let is = |words: &[&str]| code.words(at + 1..at + 1 + words.len()).eq(words.iter().copied());
    match code.at(at) {
        "return" => {
            let ends_at = |index| {
                matches!(code.at(index), ";" | "}")
                    || code.language != Rust && code.tokens.get(index).is_none_or(|token| token.starts_line)
            };
            let is_constant =
                matches!(code.at(at + 1), "None" | "True" | "undefined" | "null" | "true" | "0");
            ends_at(at + 1) || is_constant && ends_at(at + 2) || is(&["Ok", "(", "(", ")", ")"])
        }
        "exit" | "_exit" | "Exit" => {
            (code.before(at, 1) != "." || matches!(code.before(at, 2), "sys" | "os" | "process"))
                && (is(&["(", ")"]) || is(&["(", "0", ")"]))
        }
        _ => false,
    }
}
