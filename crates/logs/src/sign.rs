//! What a line says of a failure, by the conventions of compilers, test runners and CI services.

use std::sync::LazyLock;

use regex_automata::{
    MatchKind,
    hybrid::{
        LazyStateID,
        dfa::{Cache, DFA},
    },
    nfa::thompson,
    util::{start, syntax},
};
use rustc_hash::FxHashMap;

use crate::screen::Row;

/// Each step of the automaton waits for the one before, so it walks several parts of the text at once.
const LANES: usize = 4;

/// A line that shows several has the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sign {
    /// The edge of a section, and nothing to read.
    Marker,
    /// The first line of a step.
    Step,
    KeyHeader,
    /// The runner's word that a step failed.
    Verdict,
    /// A test that passed, whatever its name holds.
    Pass,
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
    Plain,
}

impl Sign {
    pub fn is_cause(self) -> bool {
        matches!(self, Self::Failure | Self::Error)
    }
}

/// No rule reaches over a line feed.
/// `<` is where a word begins that is no part of a path, an option or a count of zero, and `>` where it ends.
/// `\<` and `\>` are those characters themselves.
const RULES: &[(Sign, &[&str])] = &[
    (Sign::Marker, &[r"^(?:##\[endgroup\]$|section_(?:start|end):[0-9]|travis_(?:time|fold):)"]),
    (Sign::Step, &[r"^(?:##\[group\]Run |Post job cleanup\.$)"]),
    (Sign::KeyHeader, &[r"-----BEGIN [A-Z ]*PRIVATE KEY"]),
    (
        Sign::Verdict,
        &[r#"^##\[error\]Process completed|^The command ".*" (?:failed and )?exited with [1-9]"#],
    ),
    (
        Sign::Pass,
        &[
            r"^\s*(?:✓|✔|√|\[\+\]|ok\s|PASS\b|--- (?:PASS|SKIP)|=== (?:RUN|CONT|PAUSE|NAME)|# Subtest:)",
            r"(?:\.\.|:) ?(?:ok|OK|ignored|skipped|passed)(?:$| \()|\s(?:PASSED|SKIPPED|XFAIL|OK)(?:$| +[\[(])",
            r"\[ +(?:OK|RUN) +\]|\] (?:PASSED|SKIPPED|XFAIL) ",
        ],
    ),
    (
        Sign::Failure,
        &[
            r"<FAIL(?:ED|URES?)?>|\<\<\< ERROR|\bFail(?:ure|ures|ed tests|ing tests):(?:$| [^0 ])|Failure/Error",
            r"^\s*(?:not ok |[0-9]+\)(?: |$)|\[-\] )|✗|✘|✕|✖|×\s|●|❌",
            r"^E   |^___+ [^_]|^---- [^ ]+ stdout|panicked at|^panic: |Traceback \(most|DATA RACE",
            r"Assertion ?(?:Error|[Ff]ail)|Segmentation fault|SIG(?:SEGV|ABRT)|Sanitizer:|core dumped",
        ],
    ),
    (
        Sign::Error,
        &[
            r"(?:^|[^_:/-])(?:error|Error|[Ff]atal)(?:\[\w+\]| [A-Z]+[0-9]+)?(?::$|: )|\[error\]|^\s*[0-9]+:[0-9]+ +error ",
            r"<(?:ERROR|FATAL)>|[a-z](?:Error|Exception)(?::$|: |$)|^Error\b|\*\*\* \[",
            // A place and a message that is neither a warning nor a note.
            r"undefined reference|^[^ ]+\.\w+:[0-9]+:[0-9]+: (?:[^wWn]|[wW][^aA]|n[^o]|no[^t]|not[^e])",
        ],
    ),
    (Sign::Warning, &[r"<(?:[Ww]arning|WARN(?:ING)?|warn)>|[a-z]Warning: |\bdeprecated\b"]),
    (
        Sign::Mention,
        &[
            r"<(?:[Ee]rrors?|[Ff]ail(?:ed|ing|ures?)|[Ee]xception|[Ff]atal|[Aa]borted|Killed|[Tt]imed out|ERR!)>",
            r"[Nn]ot found|No such file|[Cc]annot |[Cc]ould(?: not|n't) |[Uu]nable to |denied|refused|[Uu]nexpected ",
        ],
    ),
    (
        Sign::Progress,
        &[
            r"[0-9]% ?\[[=#\> -]{8}|[0-9]%\|(?:█|[# ])|(?:\[[=#\>. -]{8,}\]|########|█[ |]) *[0-9.]+ ?%",
            r"━ +[0-9.]+/[0-9]|\[=*\> *\] +[0-9]|(?:objects|deltas|files): +[0-9]+% \([0-9]+/",
            r"^ *[0-9]+K \.{10}|--:--:--|^Progress[ :(]+(?:[0-9]+[)/]|resolved)",
            r"^\(Reading database \.\.\.|^Received [0-9]+ of [0-9]",
        ],
    ),
    (
        Sign::Routine,
        &[
            r"^(?:\[\w+\])?\s*(?:Download|Install|Compil|Check|Fetch|Resolv|Unpack|Collect|Extract|Prepar|Select)(?:ing|ed):? ",
            r"^(?:Setting up|Get:[0-9]|Hit:[0-9]|Requirement already|go: downloading|##\[debug\])",
        ],
    ),
    (
        Sign::Detail,
        &[r"\.[a-z]+(?::[0-9]+:|\([0-9]+,[0-9])|\b(?:[Ee]xpected|Actual|Received)\b|^@@ -|^Diff in "],
    ),
];

/// All the rules in one automaton, which reads each byte once.
static AUTOMATON: LazyLock<DFA> = LazyLock::new(|| {
    let expand = |rule: &[&str]| {
        (rule.join("|").replace(r"\<", r"\x3c").replace(r"\>", r"\x3e"))
            .replace('<', r"(?:^|^ |[^0] |[0-9]0 |[\[(\t])")
            .replace('>', r"(?:$|[\s,!\])]|\.(?: |$)|:\s*(?:$|[^0:\s]))")
            .replace(r"\s", r"[ \t]")
            .replace("[^", r"[^\n")
    };
    // A full cache is an error, since emptying it in the middle of a walk would strand the other lanes.
    let config =
        DFA::config().match_kind(MatchKind::All).cache_capacity(8 << 20).minimum_cache_clear_count(Some(0));
    DFA::builder()
        .configure(config)
        .syntax(syntax::Config::new().unicode(false).utf8(false).multi_line(true))
        .thompson(thompson::Config::new().utf8(false))
        .build_many(&RULES.iter().map(|(_, rule)| expand(rule)).collect::<Vec<_>>())
        .expect("valid patterns")
});

pub struct Signs {
    cache: Cache,
    meanings: FxHashMap<LazyStateID, Sign>,
    /// For each lane, where rules matched. A match is seen one byte late, which is still in its row.
    found: [Vec<(usize, LazyStateID)>; LANES],
}

impl Signs {
    pub fn new() -> Self {
        Self { cache: AUTOMATON.create_cache(), meanings: FxHashMap::default(), found: Default::default() }
    }

    /// The sign of each of these adjoining rows.
    pub fn of(&mut self, text: &[u8], rows: &[Row]) -> Vec<Sign> {
        let mut signs = vec![Sign::Plain; rows.len()];
        let walked = self.walk(text, rows).or_else(|| {
            self.cache.reset(&AUTOMATON);
            self.meanings.clear();
            self.walk(text, rows)
        });
        if walked.is_none() {
            return signs;
        }
        let (automaton, cache, mut row) = (&*AUTOMATON, &self.cache, 0);
        for &(at, state) in self.found.iter().flatten() {
            while rows.get(row + 1).is_some_and(|next| next.span.start <= at) {
                row += 1;
            }
            let sign = self.meanings.entry(state).or_insert_with(|| {
                let rules =
                    (0..automaton.match_len(cache, state)).map(|n| automaton.match_pattern(cache, state, n));
                rules.map(|rule| RULES[rule.as_usize()].0).fold(Sign::Plain, Sign::min)
            });
            signs[row] = signs[row].min(*sign);
        }
        signs
    }

    /// `None` if the cache is full.
    fn walk(&mut self, text: &[u8], rows: &[Row]) -> Option<()> {
        let (automaton, cache) = (&*AUTOMATON, &mut self.cache);
        self.found.iter_mut().for_each(Vec::clear);
        let first = rows.first().map_or(0, |row| row.span.start);
        let end = rows.last().map_or(0, |row| row.span.end + usize::from(row.ends));
        let edges: [usize; LANES + 1] = std::array::from_fn(|lane| {
            let row = rows.partition_point(|row| row.span.start < first + (end - first) * lane / LANES);
            rows.get(row).map_or(end, |row| row.span.start)
        });
        let together = edges.windows(2).map(|lane| lane[1] - lane[0]).min()?;
        let lanes: [&[u8]; LANES] = std::array::from_fn(|lane| &text[edges[lane]..][..together]);
        let mut states = [automaton.start_state(cache, &start::Config::new()).ok()?; LANES];
        let mut step = |lane: usize, state, at, byte| {
            let state = automaton.next_state(cache, state, byte).ok()?;
            if state.is_match() {
                self.found[lane].push((at, state));
            }
            Some(state)
        };
        for n in 0..together {
            for (lane, bytes) in lanes.iter().enumerate() {
                states[lane] = step(lane, states[lane], edges[lane] + n, bytes[n])?;
            }
        }
        for (lane, state) in states.into_iter().enumerate() {
            (edges[lane] + together..edges[lane + 1])
                .try_fold(state, |state, at| step(lane, state, at, text[at]))?;
        }
        Some(())
    }
}
