//! What a line says of a failure, by the conventions of compilers, test runners and CI services.

use std::sync::LazyLock;

use regex_automata::hybrid::dfa::DFA;

use crate::{
    automaton::{self, Automaton},
    rows::Row,
};

/// What a line says of a failure. A line that fits several kinds has the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LineKind {
    /// The edge of a section, and nothing to read.
    Marker,
    /// The first line of a step, and to the second reading also the job's name.
    Step,
    KeyHeader,
    /// The runner's word that a step failed.
    StepFailed,
    /// A test that passed, whatever its name holds.
    Pass,
    /// A tool's word that it failed on its warnings. Only the second reading tells it.
    FatalWarnings,
    /// A test that failed, or a crash.
    Failure,
    /// An error, in a form that tools keep for reporting one.
    Error,
    Warning,
    /// A word of trouble in passing.
    Mention,
    Progress,
    /// Fetching, building and installing.
    Routine,
    /// A place in a file, or a comparison.
    Detail,
    /// What is printed whatever the cause, and whatever words it holds. Only the second reading tells it.
    Boilerplate,
    /// A stack frame, a line of a diff, or the rest of a message. Only the second reading tells it.
    Trace,
    Plain,
}

impl LineKind {
    pub fn is_cause(self) -> bool {
        matches!(self, Self::Failure | Self::Error)
    }
}

pub type Rules = [(LineKind, &'static [&'static str])];

/// The patterns for each kind. No rule reaches over a line feed. `<` is where a word begins that is no part
/// of a path, an option or a count of zero, and `>` where it ends. `\<` and `\>` are those characters
/// themselves. `^~` is the start of a line, with the step and the time that BuildKit may put there.
const RULES: &Rules = &[
    (LineKind::Marker, &[r"^(?:##\[endgroup\]$|section_(?:start|end):[0-9]|travis_(?:time|fold):)"]),
    (LineKind::Step, &[r"^(?:##\[group\]Run |Post job cleanup\.$)"]),
    (LineKind::KeyHeader, &[r"-----BEGIN [A-Z ]*PRIVATE KEY"]),
    (
        LineKind::StepFailed,
        &[r#"^##\[error\]Process completed|^The command ".*" (?:failed and )?exited with [1-9]"#],
    ),
    (
        LineKind::Pass,
        &[
            r"^\s*(?:✓|✔|√|\[\+\]|ok\s|PASS\b|--- (?:PASS|SKIP)|=== (?:RUN|CONT|PAUSE|NAME)|# Subtest:)",
            r"(?:\.\.|:) ?(?:ok|OK|ignored|skipped|passed)(?:$| \()|\s(?:PASSED|SKIPPED|XFAIL|OK)(?:$| +[\[(])",
            r"\[ +(?:OK|RUN) +\]|\] (?:PASSED|SKIPPED|XFAIL) ",
        ],
    ),
    (
        LineKind::Failure,
        &[
            r"<FAIL(?:ED|URES?)?>|\<\<\< ERROR|\bFail(?:ure|ures|ed tests|ing tests):(?:$| [^0 ])|Failure/Error",
            r"^\s*(?:not ok |[0-9]+\)(?: |$)|\[-\] )|✗|✘|✕|✖|×\s|●|❌",
            r"^E   |^___+ [^_]|^---- [^ ]+ stdout|panicked at|^panic: |Traceback \(most|DATA RACE",
            r"Assertion ?(?:Error|[Ff]ail)|Segmentation fault|SIG(?:SEGV|ABRT)|Sanitizer:|core dumped",
        ],
    ),
    (
        LineKind::Error,
        &[
            r"(?:^|[^_:/-])(?:error|Error|[Ff]atal)(?:\[\w+\]| [A-Z]+[0-9]+)?(?::$|: )|\[error\]|^\s*[0-9]+:[0-9]+ +error ",
            r"<(?:ERROR|FATAL)>|[a-z](?:Error|Exception)(?::$|: |$)|^Error\b|\*\*\* \[",
            // A place and a message that is neither a warning nor a note.
            r"undefined reference|^[^ ]+\.\w+:[0-9]+:[0-9]+: (?:[^wWn]|[wW][^aA]|n[^o]|no[^t]|not[^e])",
        ],
    ),
    (LineKind::Warning, &[r"<(?:[Ww]arning|WARN(?:ING)?|warn)>|[a-z]Warning: |\bdeprecated\b"]),
    (
        LineKind::Mention,
        &[
            r"<(?:[Ee]rrors?|[Ff]ail(?:ed|ing|ures?)|[Ee]xception|[Ff]atal|[Aa]borted|Killed|[Tt]imed out|ERR!)>",
            r"[Nn]ot found|No such file|[Cc]annot |[Cc]ould(?: not|n't) |[Uu]nable to |denied|refused|[Uu]nexpected ",
        ],
    ),
    (
        LineKind::Progress,
        &[
            r"[0-9]% ?\[[=#\> -]{8}|[0-9]%\|(?:█|[# ])|(?:\[[=#\>. -]{8,}\]|########|█[ |]) *[0-9.]+ ?%",
            r"━ +[0-9.]+/[0-9]|\[=*\> *\] +[0-9]|(?:objects|deltas|files): +[0-9]+% \([0-9]+/",
            r"^ *[0-9]+K \.{10}|--:--:--|^Progress[ :(]+(?:[0-9]+[)/]|resolved)",
            r"^\(Reading database \.\.\.|^Received [0-9]+ of [0-9]",
        ],
    ),
    (
        LineKind::Routine,
        &[
            r"^(?:\[\w+\])?\s*(?:Download|Install|Compil|Check|Fetch|Resolv|Unpack|Collect|Extract|Prepar|Select)(?:ing|ed):? ",
            r"^(?:Setting up|Get:[0-9]|Hit:[0-9]|Requirement already|go: downloading|##\[debug\])",
        ],
    ),
    (
        LineKind::Detail,
        &[r"\.[a-z]+(?::[0-9]+:|\([0-9]+,[0-9])|\b(?:[Ee]xpected|Actual|Received)\b|^@@ -|^Diff in "],
    ),
];

static COMPILED: LazyLock<DFA> = LazyLock::new(|| compile(RULES));

pub fn compile(rules: &Rules) -> DFA {
    let expand = |rule: &[&str]| {
        (rule.join("|").replace(r"\<", r"\x3c").replace(r"\>", r"\x3e"))
            .replace('<', r"(?:^|^ |[^0] |[0-9]0 |[\[(\t])")
            .replace('>', r"(?:$|[\s,!\])]|\.(?: |$)|:\s*(?:$|[^0:\s]))")
            .replace("^~", r"^(?:#[0-9]+ [0-9]+\.[0-9]+ )?")
            .replace(r"\s", r"[ \t]")
            .replace("[^", r"[^\n")
    };
    automaton::compile(&rules.iter().map(|(_, rule)| expand(rule)).collect::<Vec<_>>())
}

/// Tells the kind of each line.
pub struct Classifier {
    rules: &'static Rules,
    automaton: Automaton,
}

impl Classifier {
    pub fn new() -> Self {
        Self::with(RULES, &COMPILED)
    }

    pub fn with(rules: &'static Rules, compiled: &'static DFA) -> Self {
        Self { rules, automaton: Automaton::new(compiled) }
    }

    /// The kind of each of these rows, which are in order.
    pub fn of(&mut self, text: &[u8], rows: &[Row]) -> Vec<LineKind> {
        let (Some(first), Some(last)) = (rows.first(), rows.last()) else { return Vec::new() };
        // A match is seen one byte late, so a row needs its line feed.
        let part = |row: &Row| {
            row.span.start - first.span.start..row.span.end + usize::from(row.ends) - first.span.start
        };
        let text = &text[first.span.start..][..part(last).end];
        let next_row = |at| {
            rows.get(rows.partition_point(|row| part(row).start < at))
                .map_or(text.len(), |row| part(row).start)
        };
        let matches = self.automaton.matches(text, next_row);
        let kind = |row| {
            let rule = matches[part(row)].iter().fold(u8::MAX, |first, rule| first.min(*rule));
            self.rules.get(usize::from(rule)).map_or(LineKind::Plain, |(kind, _)| *kind)
        };
        rows.iter().map(kind).collect()
    }
}
