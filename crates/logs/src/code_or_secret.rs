//! Telling code and example values from secrets, where text only has a secret's shape.

use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

/// What a value with a secret's shape appears to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueKind {
    /// A format's placeholder or an expression, wherever it is printed.
    Code,
    /// A variable's name or an example. A weak password in a log looks the same.
    CodeIfTracked,
    Secret,
}

/// One word of a name: in one case or in camel case, and with a short number at most.
const WORD: &str = r"(?:[a-z]{1,20}|[A-Z]{1,20}|[A-Z][a-z]{1,19})(?:[A-Z][a-z]{2,19})*(?:[0-9]{1,3})?";

static WORDS: LazyLock<Regex> = LazyLock::new(|| compile(&format!(r"^[=@*!_]*{WORD}(?:[._-]+{WORD})*_*$")));
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"^(?:%(?:\(\w+\)|[0-9]\$|\[[0-9]\])?[svdq]|%[A-Z_]+%|#\{[\w.]+\}|\*+|\[[A-Za-z_]+\]|\(\.[*+]\??\))$",
    )
});
static NAMES_A_SECRET: LazyLock<Regex> = LazyLock::new(|| compile(r"(?i)\.\w*(?:token|secret|pass|key)\w*$"));
static EXAMPLE: LazyLock<Regex> = LazyLock::new(|| {
    compile(concat!(
        r"(?i)^(?:my)?(?:p|pw|pwd|pass|passwd|password|secret|token|bar|x-oauth-basic)[0-9]*$",
        r"|(?:^|[._-])(?:test|example|dummy|fake|sample|mock|change[-_]?me|placeholder|your|invalid|xxx)"
    ))
});

fn compile(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).build().expect("a valid pattern")
}

/// Judges a value by the text that leads to it, such as `TOKEN=` or `://user:`, and by the byte after it.
pub fn judge_value(lead: &[u8], value: &[u8], next: Option<u8>) -> ValueKind {
    if PLACEHOLDER.is_match(value) {
        return ValueKind::Code;
    } else if !WORDS.is_match(value) {
        return ValueKind::Secret;
    }
    let is_expression = lead.ends_with(b"=") && !value.contains(&b'-');
    let is_argument = next == Some(b',');
    let is_plain_word = value.iter().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit());
    let repeats_user = lead.strip_prefix(b"://").and_then(|user| user.strip_suffix(b":")) == Some(value);
    if is_expression && value.contains(&b'.') && (is_argument || NAMES_A_SECRET.is_match(value)) {
        ValueKind::Code
    } else if (is_expression && (is_argument || !is_plain_word)) || repeats_user || EXAMPLE.is_match(value) {
        ValueKind::CodeIfTracked
    } else {
        ValueKind::Secret
    }
}
