//! Reads a failed job's raw log for the toolchain versions that CI used, and for what each failed step printed.

mod github;
mod gitlab;
mod output;
mod versions;

use std::sync::LazyLock;

use regex::bytes::Regex;

pub use self::output::{FailedStepLog, MAX_OUTPUT_BYTES};
use crate::{Dialect, ToolRequest};

/// The rest of a longer line is dropped.
const MAX_LINE_BYTES: usize = 64 * 1024;

/// GitLab adds the stream's number, and a `+` where the line continues the one before it.
static TIMESTAMP: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)^(?:\xEF\xBB\xBF)?\d{4}-\d\d-\d\dT[\d:.]+Z(?: [0-9a-f]{2}[OE](?:[ +]|$)| |$)")
        .expect("a valid pattern")
});
static COLOUR: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)\x1b\[[0-9;?]*[A-Za-z]").expect("a valid pattern"));

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct JobLogFacts {
    /// One version for each tool. A set-up action's word counts most, and otherwise the first.
    pub versions: Vec<ToolRequest>,
    pub failed_steps: Vec<FailedStepLog>,
}

/// Reads a log of any length in pieces, in bounded memory.
#[derive(Debug)]
pub struct JobLogReader {
    /// The line whose end has not come yet.
    line: Vec<u8>,
    /// Each tool's version, with the rank of the line that stated it.
    versions: Vec<(usize, ToolRequest)>,
    steps: Steps,
}

#[derive(Debug)]
enum Steps {
    Github(github::Steps),
    Gitlab(gitlab::Steps),
}

impl JobLogReader {
    pub fn new(dialect: Dialect) -> Self {
        let steps = match dialect {
            Dialect::GithubActions => Steps::Github(github::Steps::default()),
            Dialect::GitlabCi => Steps::Gitlab(gitlab::Steps::default()),
        };
        Self { line: Vec::new(), versions: Vec::new(), steps }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            let text = piece.strip_suffix(b"\n").unwrap_or(piece);
            self.line.extend(&text[..text.len().min(MAX_LINE_BYTES - self.line.len())]);
            if text.len() < piece.len() {
                self.end_line();
            }
        }
    }

    pub fn finish(mut self) -> JobLogFacts {
        if !self.line.is_empty() {
            self.end_line();
        }
        let failed_steps = match self.steps {
            Steps::Github(steps) => steps.finish(),
            Steps::Gitlab(steps) => steps.finish(),
        };
        JobLogFacts {
            versions: self.versions.into_iter().map(|(_, version)| version).collect(),
            failed_steps,
        }
    }

    fn end_line(&mut self) {
        let raw = std::mem::take(&mut self.line);
        let raw = raw.strip_suffix(b"\r").unwrap_or(&raw);
        let (stamp, coloured) = raw.split_at(TIMESTAMP.find(raw).map_or(0, |stamp| stamp.end()));
        let plain = COLOUR.replace_all(coloured, b"");
        if let Some((rank, version)) = versions::stated_in(&plain) {
            match self.versions.iter_mut().find(|(_, known)| known.tool == version.tool) {
                Some(known) if rank < known.0 => *known = (rank, version),
                Some(_) => {}
                None => self.versions.push((rank, version)),
            }
        }
        match &mut self.steps {
            Steps::Github(steps) => steps.read(&plain),
            Steps::Gitlab(steps) => steps.read(coloured, &plain, stamp.ends_with(b"+")),
        }
    }
}
