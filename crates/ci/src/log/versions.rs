//! Finds the toolchain versions that a log states.

use std::sync::LazyLock;

use regex::bytes::{Regex, RegexSet};

use crate::ToolRequest;

/// Each tool, and a line in which a set-up action or the tool itself states its version.
const VERSION_LINES: &[(&str, &str)] = &[
    ("python", r"^Successfully set up CPython \((\d+\.\d+\.\d+)"),
    ("python", r"^(?:Using CPython|Python|platform linux -- Python) (\d+\.\d+\.\d+)"),
    ("node", r"^node: v(\d+\.\d+\.\d+)"),
    ("go", r"^go version go(\d+\.\d+(?:\.\d+)?)"),
    ("rust", r"^\s*\S+ (?:installed|updated|unchanged) - rustc (\d+\.\d+\.\d+(?:-nightly|-beta)?)"),
    ("rust", r"^rustc (\d+\.\d+\.\d+(?:-nightly|-beta)?)\S* \("),
    ("java", r"^(?:Resolved Java|Java) (\d+(?:\.\d+)*)\S* (?:from tool-cache|was downloaded)"),
    ("java", r#"^openjdk version "(\d\d+(?:\.\d+)*)"#),
    ("ruby", r"^ruby (\d+\.\d+\.\d+)\S* \("),
    ("uv", r"^(?:Successfully installed uv version|uv) (\d+\.\d+\.\d+)"),
    ("pnpm", r"^Done in [^\n]{1,20} using pnpm v(\d+\.\d+\.\d+)"),
    ("yarn", r"^(?:yarn: |yarn (?:install|run) v)(\d+\.\d+\.\d+)"),
    ("bun", r"^bun (?:install|test) v(\d+\.\d+\.\d+)"),
    ("deno", r"^deno (\d+\.\d+\.\d+) \("),
];

static ANY_VERSION: LazyLock<RegexSet> =
    LazyLock::new(|| RegexSet::new(VERSION_LINES.iter().map(|(_, source)| source)).expect("valid patterns"));
static VERSIONS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    VERSION_LINES.iter().map(|(_, source)| Regex::new(source).expect("a valid pattern")).collect()
});

/// The version that a line states, and the rank of its kind of line. The lowest rank is the most reliable.
pub(super) fn stated_in(line: &[u8]) -> Option<(usize, ToolRequest)> {
    if !ANY_VERSION.is_match(line) {
        return None;
    }
    let (rank, found) =
        VERSIONS.iter().enumerate().find_map(|(rank, regex)| Some((rank, regex.captures(line)?)))?;
    // Of `1.90.0-nightly`, only the channel names something that can be fetched.
    let version = String::from_utf8_lossy(&found[1]).rsplit('-').next().map(str::to_owned);
    Some((rank, ToolRequest { tool: VERSION_LINES[rank].0.to_owned(), version }))
}
