//! Recognising the same failure in another run, commit, branch or machine.

use std::{collections::BTreeSet, sync::LazyLock};

use regex::Regex;
use sha2::{Digest, Sha256};

use crate::{line_kind::LineKind, lines::Lines};

/// How many lines after a headline are read as its message.
const MESSAGE_LINES: usize = 30;

/// What changes from run to run, and what stands for it. Other numbers stay: `got 3` is not `got 4`.
const VARYING: &[(&str, &str)] = &[
    // A checkout lies elsewhere on each machine, so only a file's name counts; a temporary file's does not.
    (r#"(?:/var)?/tmp/[^\s'"():,/]+([\s'"():,]|$)"#, "$1"),
    (r#"(^|[\s'"(\[=])(?:file://|[A-Z]:)?(?:[\\/][\w.@+~-]+)+[\\/]([\w@+-][\w.@+-]*\.[A-Za-z]+\b)"#, "$1$2"),
    (r#"(?:/private)?/(?:tmp|var/tmp|var/folders|home|Users|builds|workspace|__w|root)/[^\s'"():,]*"#, ""),
    (r"^##\[error\]|^(FAILED \S+) - .*\.\.\.$", "$1"),
    (
        r"\d{4}[-/]\d\d[-/]\d\d(?:[T _]\d\d[:_.-]\d\d[\d:_.,]*(?:Z|[+-]\d\d:?\d\d)?)?|\d\d/\d\d/\d+|\b\d+:\d\d:\d\d[\d.,]*",
        "#",
    ),
    (
        r"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? )?(?:\d+ )?(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec) +\d+",
        "#",
    ),
    // Test runners print a duration only for a slow test.
    (r"\(?\b(?:\d[\d.]* ?(?:[nmµ]?s|secs?|seconds?|m|mins?|minutes?|h)\b ?|\d+[hm])+\)?", ""),
    (
        r"\b[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}\b|\b0x[[:xdigit:]]{5,}|\+0x[[:xdigit:]]+|\b[0-9a-f]{7,}\b",
        "#",
    ),
    (r"\b\d+(?:\.\d+){3}(?::\d+)?|(localhost|\]):\d+", "#"),
    (r"(\.[A-Za-z]+)(?:(?::\d+)+|\(\d+,\d+\)|:\[\d+,\d+\])", "$1"),
    (
        r"(?i)\b(line|column|col|pid|port|goroutine|thread|process|seed|worker|gw|attempt|id|not ok)[ :=#-]*\d+",
        "$1",
    ),
    (r"' \(\d+\) panicked", "' panicked"),
    // Positions in a run, and underlining.
    (r"\[ *\d+%\]|[\[(] *\d+/\d+[\])]|==\d+==|^#\d+ [\d.]+ |^\[\d+\] |^\s*\d+(?:\)|:\d+)|[-=_~]{3,}|\^+", ""),
    (r"\s+", " "),
];

static REWRITES: LazyLock<Vec<(Regex, &str)>> =
    LazyLock::new(|| VARYING.iter().map(|(pattern, stand_in)| (compile(pattern), *stand_in)).collect());
/// Counts of tests, stack frames and quoted source, which move with every change to the code.
static BESIDE_THE_POINT: LazyLock<Regex> = LazyLock::new(|| {
    compile(concat!(
        r"(?i)\b\d+ (?:passed|passing|skipped|pending|ignored|total|tests?|examples?|warnings?|problems?)\b",
        r"|\b(?:tests run|passed|tests):? +\d|^\s*(?:#|ℹ) \w+ [\d.]+$|^\s*duration_ms|^1\.\.\d+$",
        r"|^\s*(?:at |\d+: |#\d+ +0x|stack backtrace|note: run with)|^[.sxFE]+ *(?:\[ *\d+%\])?$|\.py [.sxFE]+ +\[",
        r"|^[\s>]*\d+ *\||^\s*= (?:note|help)|^\s*(?:Running|Finished) |\(node:\S+\)|\(\S+:\d+:\d+\)$",
    ))
});
/// Matches a record of the program's own log, which says little, since passing tests log errors too.
static LOG_RECORD: LazyLock<Regex> = LazyLock::new(|| compile(r"^.{0,25}\d\d:\d\d:\d\d|^\s*ERROR:\w+:"));
/// Matches a linter's finding, which need not call itself an error.
static FINDING: LazyLock<Regex> = LazyLock::new(|| compile(r"^\S+\.\w+:\d+: [A-Z]"));
/// Matches a line that says that a command failed, and not why.
pub(crate) static SAYS_NOTHING: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"(?i)exit(?:ed)? (?:with |code|status)|\*\*\* \[|^\W*(?:build )?fail(?:ed|ures?)?\W*$|^(?:error )?Command failed|^\W*$",
    )
});

pub(crate) fn compile(pattern: &str) -> Regex {
    // ASCII classes keep these patterns small and quick.
    let ascii = pattern.replace(r"\d", "[0-9]").replace(r"\w", "[0-9A-Za-z_]").replace(r"\b", r"(?-u:\b)");
    Regex::new(&ascii).expect("a valid pattern")
}

/// A hex digest of the lines that tell the cause, in any order, or of all the lines when none does.
pub fn fingerprint(text: &str) -> String {
    let log = Lines::whole(text);
    let lines = without_other_go_tests(log.texts().map(|(line, text)| (line.kind, text)).collect());
    let all = |wanted: fn(LineKind) -> bool| {
        let lines = lines.iter().filter(|(kind, text)| wanted(*kind) && !text.starts_with("[... "));
        lines.map(|(_, text)| steady(text)).collect::<BTreeSet<_>>()
    };
    let mut told = causes(&lines);
    // With no other cause, a warning may be the one.
    if told.iter().all(|line| SAYS_NOTHING.is_match(line)) {
        told = all(|kind| !matches!(kind, LineKind::Pass | LineKind::Routine));
    }
    if told.is_empty() {
        told = all(|_| true);
    }
    hex::encode(Sha256::digest(Vec::from_iter(told).join("\n")))
}

/// Drops the lines of Go tests that did not fail. `go test -v` prints what a test logs under its name, long
/// before it says whether the test passed.
pub(crate) fn without_other_go_tests<'a>(lines: Vec<(LineKind, &'a str)>) -> Vec<(LineKind, &'a str)> {
    let named = |text: &'a str, prefixes: &[&str]| {
        prefixes.iter().find_map(|prefix| text.trim_start().strip_prefix(prefix)?.split_whitespace().next())
    };
    let failed: BTreeSet<_> = lines.iter().filter_map(|(_, text)| named(text, &["--- FAIL:"])).collect();
    let mut speaker = None;
    let attribute = |(kind, text): (LineKind, &'a str)| {
        if !text.starts_with(' ') || kind == LineKind::Pass {
            speaker = named(text, &["=== RUN", "=== CONT", "=== NAME"]);
            return Some((kind, text));
        }
        speaker.map_or(Some((kind, text)), |test| failed.contains(test).then_some((LineKind::Failure, text)))
    };
    lines.into_iter().filter_map(attribute).collect()
}

/// Returns each headline with its message, which is what is indented under it or follows its colon.
pub(crate) fn causes(lines: &[(LineKind, &str)]) -> BTreeSet<String> {
    let (mut told, mut room, mut depth, mut announced) = (BTreeSet::new(), 0, 0, false);
    for &(kind, text) in lines {
        let indent = text.len() - text.trim_start().len();
        if text.starts_with("[... ")
            || matches!(kind, LineKind::Pass | LineKind::Routine | LineKind::Warning | LineKind::Step)
        {
            room = 0;
        } else if BESIDE_THE_POINT.is_match(text) {
            announced = false;
        } else if room > 0 && (indent > depth || announced && !kind.is_cause()) {
            (room, announced) = (room - 1, false);
            told.insert(steady(text));
        } else if kind.is_cause() && !LOG_RECORD.is_match(text) || FINDING.is_match(text) {
            (room, depth, announced) = (MESSAGE_LINES, indent, text.ends_with(':'));
            told.insert(steady(text));
        } else {
            room = 0;
        }
    }
    told
}

pub(crate) fn steady(line: &str) -> String {
    let rewrite = |line: String, (pattern, stand_in): &(Regex, &str)| {
        pattern.replace_all(&line, *stand_in).into_owned()
    };
    REWRITES.iter().fold(line.to_owned(), rewrite).trim().to_owned()
}
