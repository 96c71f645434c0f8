//! Reads a version as CI writes it: a number, a range, or a word such as `stable`.

use std::ops::Range;
use std::time::{SystemTime, UNIX_EPOCH};

use crate::release::{Numbers, Prerelease, Release};
use crate::tool::Numbering;

/// The longest text that is read as a version. A `packageManager` with its hash takes about 160.
const MAX_VERSION_BYTES: usize = 256;
const ANY: Range<Numbers> = [0; 4]..[u64::MAX; 4];
const NEWEST: [&str; 12] = [
    "",
    "*",
    "x",
    "latest",
    "stable",
    "current",
    "node",
    "ruby",
    "default",
    "system",
    "release",
    "latest-known",
];
/// Variants of a container image, which stand where a version would.
const IMAGE_VARIANTS: [&str; 7] = ["alpine", "slim", "bookworm", "bullseye", "buster", "trixie", "jdk"];
const UNRELEASED: [&str; 9] = ["nightly", "beta", "canary", "tip", "head", "master", "main", "dev", "rc"];
const OTHER_IMPLEMENTATIONS: [&str; 5] = ["pypy", "graalpy", "pyston", "jruby", "truffleruby"];
/// Node's long-term lines from version 4 on, two majors apart.
const NODE_LINES: [&str; 11] = [
    "argon", "boron", "carbon", "dubnium", "erbium", "fermium", "gallium", "hydrogen", "iron", "jod",
    "krypton",
];

/// The versions that a job would accept.
#[derive(Clone, Debug, Default)]
pub(crate) struct Wanted {
    /// A version must be in one of these.
    pub ranges: Vec<Range<Numbers>>,
    excluded: Vec<Range<Numbers>>,
    /// The one version, whole or in part, that the text is.
    pub named: Option<String>,
    prerelease: Option<Prerelease>,
    pub free_threaded: bool,
    /// Whether it names what no channel has, such as a nightly build or PyPy.
    pub unobtainable: bool,
    /// How many minor releases to go back from the newest.
    pub minors_back: usize,
}

impl Wanted {
    pub fn parse(numbering: Numbering, text: &str) -> Option<Self> {
        if text.len() > MAX_VERSION_BYTES {
            return None;
        }
        let text =
            text.trim_matches(|c: char| c.is_whitespace() || "\u{feff}\"'".contains(c)).to_ascii_lowercase();
        Self::from_word(numbering, &text).or_else(|| Self::from_numbers(numbering, &text))
    }

    pub fn accepts(&self, release: &Release) -> bool {
        let is_in = |ranges: &[Range<Numbers>]| ranges.iter().any(|range| range.contains(&release.numbers));
        let stage_fits = match self.prerelease {
            // `-dev` is the newest build of a line, released or not.
            Some((0, 0)) => true,
            prerelease => prerelease == release.prerelease,
        };
        !self.unobtainable
            && stage_fits
            && self.free_threaded == release.free_threaded
            && is_in(&self.ranges)
            && !is_in(&self.excluded)
    }

    fn within(ranges: impl IntoIterator<Item = Range<Numbers>>) -> Self {
        Self { ranges: ranges.into_iter().collect(), ..Self::default() }
    }

    fn from_word(numbering: Numbering, text: &str) -> Option<Self> {
        let major = |major: u64| [major, 0, 0, 0]..[major + 1, 0, 0, 0];
        let newest = Self::within([ANY]);
        let words: Vec<&str> = text.split([' ', '-', '/']).collect();
        let is_other = |word: &str| OTHER_IMPLEMENTATIONS.iter().any(|name| word.starts_with(name));
        Some(match (numbering, words.as_slice()) {
            (Numbering::Yarn, ["berry" | "stable"]) => Self::within([major(2).start..ANY.end]),
            (Numbering::Yarn, ["" | "classic" | "latest"]) => Self::within([major(1)]),
            (Numbering::Node, ["lts", "", back]) => {
                Self::within([major(*node_lts_majors().get(back.parse::<usize>().ok()?)?)])
            }
            (Numbering::Node, ["lts", line, ..] | [line, ..]) if NODE_LINES.contains(line) => Self::within(
                (4..).step_by(2).zip(NODE_LINES).filter(|(_, name)| name == line).map(|(n, _)| major(n)),
            ),
            (Numbering::Node, ["lts", ..]) => Self::within(node_lts_majors().into_iter().map(major)),
            (_, ["oldstable"]) => Self { minors_back: 1, ..newest },
            (_, ["stable", "minus", count, _]) => Self { minors_back: count.parse().ok()?, ..newest },
            (_, ["stable", count, unit, "ago"]) => {
                let units = [("day", 1), ("week", 7), ("month", 30), ("year", 365)];
                let (_, days) = units.iter().find(|(name, _)| unit.starts_with(name))?;
                // Rust is released every six weeks.
                Self { minors_back: usize::from(count.parse::<u16>().ok()?) * days / 42, ..newest }
            }
            (_, [word] | [word @ ("latest" | "stable" | "current"), ..]) if NEWEST.contains(word) => newest,
            (_, [word, ..])
                if IMAGE_VARIANTS.contains(word) && !text.contains(|c: char| c.is_ascii_digit()) =>
            {
                newest
            }
            (_, [word, ..] | ["ruby", word]) if UNRELEASED.contains(word) => {
                Self { unobtainable: true, ..newest }
            }
            // PyPy and its like are named by the Python that they follow, and other Rubies by numbers of
            // their own.
            (Numbering::Python, [word, ..]) if is_other(word) => {
                let followed = Self::from_numbers(numbering, text)
                    .filter(|wanted| wanted.ranges.iter().all(|range| range.start[0] <= 3));
                Self { unobtainable: true, ..followed.unwrap_or(newest) }
            }
            (_, [word, ..]) if is_other(word) => Self { unobtainable: true, ..newest },
            _ => return None,
        })
    }

    fn from_numbers(numbering: Numbering, text: &str) -> Option<Self> {
        // A name may come first, as in `temurin-17`, `go1.22` or `pnpm@9`.
        let text = text.trim_start_matches(|c: char| c.is_ascii_alphabetic() || "-@_".contains(c));
        let mut wanted = Self::default();
        for alternative in text.split("||") {
            let mut range = ANY;
            let comparisons = comparisons(alternative)?;
            for &(operator, version) in &comparisons {
                let release = numbering.release(version)?;
                let (start, end) = (release.numbers, release.past(release.written));
                let first_nonzero = start.iter().position(|number| *number > 0).unwrap_or(usize::MAX - 1);
                let bounds = match operator {
                    "" | "=" | "==" => start..end,
                    ">=" => start..ANY.end,
                    ">" => end..ANY.end,
                    "<" => ANY.start..start,
                    "<=" => ANY.start..end,
                    "^" => start..release.past(release.written.min(first_nonzero + 1)),
                    "~" => start..release.past(release.written.min(2)),
                    "~=" | "~>" => start..release.past((release.written - 1).max(1)),
                    "!=" => {
                        wanted.excluded.push(start..end);
                        ANY
                    }
                    _ => return None,
                };
                range = range.start.max(bounds.start)..range.end.min(bounds.end);
                wanted.free_threaded |= release.free_threaded;
                if matches!(operator, "" | "=" | "==") && comparisons.len() == 1 && alternative == text {
                    wanted.prerelease = release.prerelease;
                    wanted.named = Some(plain_name(version, &release));
                }
            }
            wanted.ranges.push(range);
        }
        Some(wanted)
    }
}

/// Splits `>= 1.2, <2` or `1.2 - 2` into operators and versions, which hold nothing that a shell would read.
fn comparisons(text: &str) -> Option<Vec<(&str, &str)>> {
    let is_version = |c: char| c.is_ascii_alphanumeric() || ".-+_*".contains(c);
    let mut found: Vec<(&str, &str)> = Vec::new();
    let mut rest = text.trim();
    while !rest.is_empty() {
        let after = rest.trim_start_matches(['<', '>', '=', '!', '^', '~']);
        let (operator, after) = (&rest[..rest.len() - after.len()], after.trim_start());
        let (version, after) = after.split_at(after.find(|c| !is_version(c)).unwrap_or(after.len()));
        if version.is_empty() {
            return None;
        }
        found.push((operator, version));
        rest = after.trim_start_matches([' ', ',']);
    }
    match found[..] {
        [] => None,
        [("", low), ("", "-"), ("", high)] => Some(vec![(">=", low), ("<=", high)]),
        _ => Some(found),
    }
}

/// Writes a version without its wildcards and its hash.
fn plain_name(version: &str, release: &Release) -> String {
    match (release.prerelease, version.split('+').next()) {
        (Some(_), Some(whole)) => whole.trim_start_matches('v').to_owned(),
        _ => release.numbers[..release.written].iter().map(u64::to_string).collect::<Vec<_>>().join("."),
    }
}

/// Lists the majors of Node that have reached long-term support, newest first.
///
/// One does at the end of each October: an even one until 26, and from then on the one that is named for its
/// year.
fn node_lts_majors() -> Vec<u64> {
    const YEAR: u64 = 31_556_952;
    const JANUARY_TO_NOVEMBER: u64 = 304 * 24 * 3600;
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    let year = 1970 + now.saturating_sub(JANUARY_TO_NOVEMBER) / YEAR;
    (2015..=year).rev().map(|year| if year <= 2026 { 2 * (year - 2013) } else { year - 2000 }).collect()
}
