//! Recognises assertions, and those among them that cannot fail.

use std::ops::Range;

use super::{
    language::Language::{Go, JavaScript, Python, Rust},
    lexer::{Code, SIGHT, STRING},
};

/// The fingerprint of the assertion that starts at this token, and whether it holds whatever happens.
pub fn asserted(code: &Code, at: usize) -> Option<(u64, bool)> {
    let word = code.at(at);
    let receiver = if code.before(at, 1) == "." { code.before(at, 2) } else { "" };
    if code.language == Python && word == "assert" {
        let end = code.next(at, &[",", ";"]).unwrap_or(at + SIGHT);
        let is_tuple = code.partner(at + 1) + 1 == end && code.split(code.inside(at + 1), &[","]).len() > 1;
        return Some((code.fingerprint(at..end), is_tuple || is_constant(code, at + 1..end, true)));
    }
    if code.language == JavaScript && word == "should" && !receiver.is_empty() {
        return Some((code.fingerprint(at - 2..at + 3), false));
    }
    let open = at + 1 + usize::from(code.language == Rust && code.at(at + 1) == "!");
    if !matches!((code.at(open), open - at), ("(", _) | ("[" | "{", 2)) || !is_assertion(code, at, receiver) {
        return None;
    }
    let mut operands = code.split(code.inside(open), &[","]);
    let mut end = code.partner(open) + 1;
    if code.language == Go && operands.first().is_some_and(|first| code.at(first.start) == "t") {
        operands.remove(0);
    }
    let is_expectation = word == "expect" && receiver.is_empty();
    if is_expectation {
        if code.at(end) != "." {
            return Some((0, true));
        }
        operands.truncate(1);
        end += 2 * (0..8).take_while(|link| code.at(end + 2 * link) == ".").count();
        operands.extend(code.split(code.inside(end), &[","]).into_iter().filter(|_| code.at(end) == "("));
        end = code.partner(end).max(end - 1) + usize::from(code.at(end) == "(");
    }
    let tests_truth =
        matches!(word, "assert" | "debug_assert" | "assertTrue" | "ok" | "true" | "truthy" | "True");
    let is_vacuous = match &operands[..] {
        [first, ..] if tests_truth => is_constant(code, first.clone(), true),
        [first, ..] if matches!(word, "assertFalse" | "False") => is_constant(code, first.clone(), false),
        [only] => is_expectation && is_constant(code, only.clone(), true),
        [first, second, ..] => {
            is_same(code, first, second)
                || is_expectation && is_constant(code, first.clone(), true) && code.at(second.start) == "true"
        }
        [] => false,
    };
    Some((code.fingerprint(at..end), is_vacuous))
}

fn is_assertion(code: &Code, at: usize, receiver: &str) -> bool {
    let word = code.at(at);
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| word.starts_with(prefix));
    match (code.language, receiver) {
        _ if matches!(code.before(at, 1), "fn" | "def" | "func" | "function") => false,
        _ if starts(&["assert", "debug_assert", "prop_assert"]) => true,
        (Python, "pytest") => matches!(word, "raises" | "warns" | "fail"),
        (Python, "self") => starts(&["fail"]),
        (JavaScript | Go, "assert" | "require" | "strict") => !matches!(word, "New" | "resolve"),
        (JavaScript, "t") => {
            matches!(
                word,
                "is" | "not" | "ok" | "true" | "false" | "truthy" | "falsy" | "same" | "like" | "match"
            ) || starts(&["equal", "deep", "strict", "not", "throws", "rejects", "regex", "snapshot"])
        }
        (JavaScript, _) => matches!(word, "expect" | "strictEqual" | "deepStrictEqual" | "deepEqual"),
        (Go, "t" | "tb" | "f") => starts(&["Error", "Fatal", "Fail"]),
        (Go, "s" | "suite") => {
            starts(&["Equal", "True", "False", "Nil", "NotNil", "NoError", "Contains", "Len"])
        }
        _ => false,
    }
}

/// Whether a failure inside the bracket at `open` goes unnoticed. Its statement begins at `start`.
pub fn mutes(code: &Code, start: usize, open: usize) -> bool {
    if code.at(open) == "(" {
        return code.before(open, 1) == "catch_unwind";
    }
    let names_failure =
        |range| code.words(range).any(|w| matches!(w, "AssertionError" | "Exception" | "BaseException"));
    match code.at(start) {
        _ if code.at(open) != "{" => false,
        "if" | "while" => {
            let condition = code.split(start + 1..open, &[";"]).pop();
            condition.is_some_and(|condition| is_constant(code, condition, false))
        }
        "with" => names_failure(start..open) && code.words(start..open).any(|word| word == "suppress"),
        "try" => {
            let handler = code.partner(open) + 1;
            let Some(body) = code.next(handler, &["{"]) else { return false };
            let catches = match code.at(handler) {
                "except" => body == handler + 1 || names_failure(handler..body),
                word => word == "catch",
            };
            let reports = |word| matches!(word, "throw" | "raise" | "fail" | "done" | "reject");
            catches && !code.words(code.inside(body)).any(reports)
        }
        _ => false,
    }
}

/// Whether the condition always has this value.
fn is_constant(code: &Code, condition: Range<usize>, value: bool) -> bool {
    let (deciding, other, comparisons, literals): (_, _, &[&str], &[&str]) = match value {
        true => (["||", "or"], ["&&", "and"], &["==", "===", "is"], &["true", "True", "1", STRING]),
        false => (["&&", "and"], ["||", "or"], &["!=", "!=="], &["false", "False", "0"]),
    };
    let condition = unwrapped(code, condition);
    // `a && false || b` is not decided by its `false`.
    if !value && code.split(condition.clone(), &other).len() > 1 {
        return false;
    }
    code.split(condition, &deciding).into_iter().map(|part| unwrapped(code, part)).any(|part| {
        match &code.split(part.clone(), comparisons)[..] {
            [left, right] => is_same(code, left, right),
            _ if part.len() == 2 && matches!(code.at(part.start), "!" | "not") => {
                value && matches!(code.at(part.start + 1), "false" | "False")
            }
            _ => part.len() == 1 && literals.contains(&code.at(part.start)),
        }
    })
}

fn unwrapped(code: &Code, range: Range<usize>) -> Range<usize> {
    let is_wrapped = code.at(range.start) == "(" && code.partner(range.start) + 1 == range.end;
    if is_wrapped { code.inside(range.start) } else { range }
}

fn is_same(code: &Code, left: &Range<usize>, right: &Range<usize>) -> bool {
    left.len() == right.len()
        && left.len() <= SIGHT
        && code.words(left.clone()).eq(code.words(right.clone()))
        && code.texts(left.clone()).eq(code.texts(right.clone()))
}
