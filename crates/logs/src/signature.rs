//! Telling whether two commands' outputs show the same failure, although they ran on different machines and
//! may have been asked for different formats.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    fmt,
    sync::LazyLock,
};

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::{
    Redacted,
    fingerprint::{SAYS_NOTHING, causes, compile, steady, without_other_go_tests},
    line_kind::LineKind,
    lines::Lines,
    reduce::ELSEWHERE,
};

const MAX_TESTS: usize = 500;
const MAX_LINES: usize = 100;
const MAX_LINE_BYTES: usize = 300;
/// Where no line names a cause, the last lines stand for the failure.
const TAIL_LINES: usize = 40;
/// One format prints a diagnostic on one line, and another spreads it over this many.
const WINDOW_LINES: usize = 3;

/// How test runners name a test that failed. The group is the name.
static FAILED_TEST: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    [
        // pytest
        r"^(?:\[gw\d+\] +(?:\[ *\d+%\] +)?)?(?:FAILED|ERROR) (\S+?\.py::\S+?(?:\[.*?\])?)(?: - .*| *)$",
        r"^(\S+?\.py::\S+?(?:\[.*\])?) (?:FAILED|ERROR)\b",
        // unittest
        r"^(?:FAIL|ERROR): (\w+) \([\w.]+\)",
        // go test
        r"^\s*--- FAIL: (\S+)",
        // cargo test and nextest
        r"^test (\S+)(?: - .*)? \.\.\. FAILED",
        r"^\s*FAIL \[ *[\d.]+s\] (?:\(.*?\) )?\S+ (\S+)$",
        // Jest and Vitest
        r"^\s*● (.+ › .+)$",
        r"^\s*FAIL +(?:\|\S+\| +|\S+ +)?\S+\.\w+ > (.+)$",
        // TAP, AVA and Bun
        r"^\s*not ok \d+ (?:- )?([^#]+)$",
        r"^\s*✘ \[fail\]: (.+)$",
        r"^\(fail\) (.+?)(?: \[[\d.]+m?s\])?$",
        // GoogleTest, CTest and RSpec
        r"^\[  FAILED  \] ([\w/]+\.[\w/]+)",
        r"^\s*\d+ - (\S+) \((?:Failed|SEGFAULT|Subprocess aborted|Timeout)\)",
        r"^rspec \S+ # (.+)$",
    ]
    .map(compile)
    .into()
});
/// A runner's count of its failed tests, which shows that the log names all of them.
static SUMMARY: LazyLock<Regex> = LazyLock::new(|| {
    compile(r"\b[1-9]\d* (?:failed|failing|fail|errors? in)\b|FAILED \((?:failures|errors)=")
});
/// What a wrapper prints after any failure alike.
static WRAPPER: LazyLock<Regex> = LazyLock::new(|| {
    compile(concat!(
        r"(?i)^\W*(?:npm (?:err!|error) (?:code \d|path|command|a complete log|workspace|location|lifecycle)|ELIFECYCLE",
        r"|(?:error: )?(?:could not compile|aborting due|test failed, to rerun|process didn't|script |recipe )",
        r"|(?:error: )?(?:job|command|task|run) .*failed|found \d+ errors?|traceback \(most|evaluation failed",
        r"|test result:|failures:?$|short test summary|some checks|for more information|info visit|yarn run v)",
        r"|^(?:> |\$ |\+ |Run |##\[|\[command\]|shell: )|^\w[\w.-]*: (?:FAIL code|exit \d|commands|install_)|\b\d+ (?:failed|failing)\b",
    ))
});
/// GitHub's annotations, as a tool prints them and as its log shows them.
static ANNOTATION: LazyLock<Regex> =
    LazyLock::new(|| compile(r"(?m)^(?:::(?:error|warning)(?: [^\n]*?)?::|##\[(?:error|warning)\])"));
static WORD: LazyLock<Regex> = LazyLock::new(|| compile(r"(?:\B-)?\d+\b|\w+"));
static FILE_NAME: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"[\w@+-][\w.@+-]*\.(?:pyi?|[cm]?[jt]sx?|rs|go|rb|java|kt|[ch]|cc|[ch]pp|vue|svelte|s?css|md|json|toml|ya?ml|sh)\b",
    )
});

/// What identifies a failure: the tests that failed, and the lines that tell why.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FailureSignature {
    tests: BTreeSet<String>,
    /// Whether `tests` holds every test that failed.
    names_all_tests: bool,
    /// The failure's lines, without what changes from run to run.
    lines: Vec<String>,
    /// Whether those lines are errors, and not merely the last that were printed.
    has_cause: bool,
}

/// Why an output does not show the failure that was expected.
#[derive(Debug, PartialEq, Eq)]
pub enum Difference {
    /// This test was expected to fail, and did not.
    MissingTest(String),
    /// This test failed, and was not expected to.
    ExtraTest(String),
    OtherMessage,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::MissingTest(test) => write!(f, "{test} failed in CI, and not here"),
            Self::ExtraTest(test) => write!(f, "{test} fails here, and did not in CI"),
            Self::OtherMessage => f.write_str("its errors here are not CI's"),
        }
    }
}

impl FailureSignature {
    pub fn of(output: &Redacted) -> Self {
        // An excerpt of a job's log puts the failed step first.
        let output = output.split(ELSEWHERE).next().unwrap_or_default();
        let log = Lines::whole(&as_errors(output));
        let lines = without_other_go_tests(log.texts().map(|(line, text)| (line.kind, text)).collect());
        let mut tests: BTreeSet<_> = lines.iter().filter_map(|(_, text)| failed_test(text)).collect();
        let is_whole = tests.len() <= MAX_TESTS && !output.contains(" cut ...]");
        let names_all_tests = is_whole && !tests.is_empty() && SUMMARY.is_match(output);
        tests = tests.into_iter().take(MAX_TESTS).collect();

        let tells = |line: &String| {
            !SAYS_NOTHING.is_match(line) && !WRAPPER.is_match(line) && !line.starts_with("[... ")
        };
        let plain = |line: String| line.strip_prefix(ERROR_MARK).map_or(line.clone(), Into::into);
        let about_causes = lines.iter().filter(|(_, text)| failed_test_only(text).is_none()).copied();
        let mut told: Vec<_> =
            causes(&about_causes.collect::<Vec<_>>()).into_iter().map(plain).filter(tells).collect();
        let has_cause = !told.is_empty() || !tests.is_empty();
        if !has_cause {
            let is_output = |kind| {
                !matches!(kind, LineKind::Pass | LineKind::Routine | LineKind::Progress | LineKind::Step)
            };
            let last = lines.iter().rev().filter(|(kind, _)| is_output(*kind)).take(TAIL_LINES);
            told = last.map(|(_, text)| plain(steady(text))).filter(tells).collect();
        }
        let stride = told.len().div_ceil(MAX_LINES).max(1);
        let short = |line: &String| line.len() <= MAX_LINE_BYTES;
        let (mut lines, long): (Vec<_>, Vec<_>) = told.into_iter().step_by(stride).partition(short);
        // A failure whose errors are all long is not a silent one.
        if lines.is_empty() && tests.is_empty() && has_cause {
            lines.extend(long.iter().map(|line| line[..line.floor_char_boundary(MAX_LINE_BYTES)].to_owned()));
        }
        Self { tests, names_all_tests, lines, has_cause }
    }

    /// Whether the command failed without a word of why, so that only its name can identify the failure.
    pub fn is_silent(&self) -> bool {
        self.tests.is_empty() && self.lines.is_empty()
    }

    /// The tests that failed.
    pub fn tests(&self) -> impl Iterator<Item = &str> {
        self.tests.iter().map(String::as_str)
    }

    pub fn names_tests(&self) -> bool {
        !self.tests.is_empty()
    }

    /// Whether it names a failed test, or a source file that something is wrong with.
    pub fn names_a_fault(&self) -> bool {
        self.names_tests() || self.lines.iter().any(|line| FILE_NAME.is_match(line))
    }

    /// Checks that `output` shows this failure: the same tests, and for the most part the same messages.
    pub fn compare(&self, output: &Redacted) -> Result<(), Difference> {
        let other = Self::of(output);
        if self.is_silent() {
            return if other.has_cause { Err(Difference::OtherMessage) } else { Ok(()) };
        }
        let log = Lines::whole(&as_errors(output));
        let lines: Vec<_> =
            log.texts().filter(|(line, _)| line.kind != LineKind::Pass).map(|it| it.1).collect();
        let (failed, words): (HashSet<_>, _) =
            (lines.iter().filter_map(|line| failed_test(line)).collect(), WordIndex::of(&lines));
        // A runner that was asked for another format may name a test in a way that is not known here.
        let has_failed = |test: &&String| failed.contains(*test) || failed.is_empty() && words.holds(test);
        if let Some(test) = self.tests.iter().find(|test| !has_failed(test)) {
            return Err(Difference::MissingTest(test.clone()));
        }
        if let Some(test) = other.tests.difference(&self.tests).next().filter(|_| self.names_all_tests) {
            return Err(Difference::ExtraTest(test.clone()));
        }

        // Taking out what varies can join or split words, and the output itself then lacks them.
        let shared = self.lines.iter().filter(|line| other.lines.contains(line) || words.holds(line)).count();
        let files: HashSet<_> =
            self.lines.iter().flat_map(|line| FILE_NAME.find_iter(line)).map(|name| name.as_str()).collect();
        let is_named =
            |name: &str| output.contains(name) || other.lines.iter().any(|line| line.contains(name));
        let shared_files = files.iter().filter(|name| is_named(name)).count();
        let is_alike = match self.names_tests() {
            true => self.lines.is_empty() || other.lines.is_empty() || shared * 3 >= self.lines.len(),
            false if self.has_cause => shared * 2 > self.lines.len() && shared_files * 2 >= files.len(),
            false => shared * 2 >= self.lines.len() && shared_files * 2 >= files.len(),
        };
        if is_alike { Ok(()) } else { Err(Difference::OtherMessage) }
    }
}

/// Stands for an annotation's prefix, so that its line reads as an error wherever it came from.
const ERROR_MARK: &str = "error: ";

/// A problem matcher marks lines that were errors already, and those keep their own form.
fn as_errors(output: &str) -> String {
    let rewrite = |line: &str| match ANNOTATION.find(line) {
        None => line.to_owned(),
        Some(_) if line.starts_with("##[error]Process completed") => line.to_owned(),
        Some(mark) if mark.as_str().contains("warning") => line[mark.end()..].to_owned(),
        Some(mark) => {
            let message = line[mark.end()..].replace("%0A", "\n").replace("%25", "%");
            if failed_test(&message).is_some() { message } else { format!("{ERROR_MARK}{message}") }
        }
    };
    output.lines().map(rewrite).collect::<Vec<_>>().join("\n")
}

fn failed_test(line: &str) -> Option<String> {
    let name = FAILED_TEST.iter().find_map(|pattern| pattern.captures(line.trim_end())?.get(1))?;
    Some(steady(name.as_str())).filter(|name| !name.is_empty() && name.len() <= MAX_LINE_BYTES)
}

/// A line that only names a failed test. The name counts once, and not again as a message.
fn failed_test_only(line: &str) -> Option<()> {
    static HEADING: LazyLock<Regex> = LazyLock::new(|| compile(r"^___+ .* ___+$|^---- \S+ stdout"));
    let is_python_name = line.contains(".py::") || line.starts_with("FAIL: ") || line.starts_with("ERROR: ");
    let is_name = (is_python_name || line.starts_with("test ")) && failed_test(line).is_some();
    (is_name || HEADING.is_match(line)).then_some(())
}

/// The numbers of the lines on which each word stands.
struct WordIndex<'a>(HashMap<&'a str, Vec<usize>>);

impl<'a> WordIndex<'a> {
    fn of(lines: &[&'a str]) -> Self {
        let mut index = HashMap::<_, Vec<_>>::new();
        for (number, line) in lines.iter().enumerate() {
            WORD.find_iter(line).for_each(|word| index.entry(word.as_str()).or_default().push(number));
        }
        Self(index)
    }

    /// Whether all the words of `line` stand close together somewhere.
    fn holds(&self, line: &str) -> bool {
        let places: Option<Vec<_>> = WORD.find_iter(line).map(|word| self.0.get(word.as_str())).collect();
        let Some(places) = places else { return false };
        let Some(rarest) = places.iter().min_by_key(|numbers| numbers.len()) else { return true };
        let is_within = |numbers: &[usize], first: usize| {
            numbers.get(numbers.partition_point(|n| *n < first)).is_some_and(|n| *n < first + WINDOW_LINES)
        };
        let mut windows = rarest.iter().flat_map(|number| number.saturating_sub(WINDOW_LINES - 1)..=*number);
        windows.any(|first| places.iter().all(|numbers| is_within(numbers, first)))
    }
}
