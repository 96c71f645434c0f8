//! What a selftest found. A boundary that was not checked is never a pass.

use chrono::Utc;
use serde::{Deserialize, Serialize};

const NOT_COVERED: [&str; 6] = [
    "faults in the kernel, bubblewrap or the container engine",
    "other workers than the one that ran it, such as one for remediations: run `pitcrew doctor` on each",
    "what the credentials given to investigations and remediations may do: see /v1/posture",
    "branch protection and the other settings of the forge",
    "whether the model can be talked into a bad patch or a wrong report",
    "whoever can write to the database or to a worker's host",
];

/// What came of trying one guard.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Finding {
    Held(String),
    Failed(String),
    NotChecked(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SelftestVerdict {
    Pass,
    Fail,
    Inconclusive,
}

#[derive(Serialize, Deserialize)]
pub struct Check {
    pub name: String,
    /// Whether the guard held, or `None` if it was not checked.
    pub held: Option<bool>,
    pub detail: String,
    pub does_not_stop: String,
}

impl Check {
    pub(super) fn new(name: &str, finding: Finding, does_not_stop: &str) -> Self {
        let (held, detail) = match finding {
            Finding::Held(detail) => (Some(true), detail),
            Finding::Failed(detail) => (Some(false), detail),
            Finding::NotChecked(detail) => (None, detail),
        };
        Self { name: name.into(), held, detail, does_not_stop: does_not_stop.into() }
    }
}

/// The result of a whole selftest.
#[derive(Serialize, Deserialize)]
pub struct Findings {
    pub verdict: SelftestVerdict,
    /// Whether every check held.
    pub held: bool,
    /// The time of the selftest, in seconds since 1970.
    pub checked_at: i64,
    /// The process that ran it, as `ops.workers` names one.
    pub worker: Option<String>,
    /// How many checks held, were not made, and failed.
    pub demonstrated: usize,
    pub unproven: usize,
    pub failed: usize,
    pub checks: Vec<Check>,
    pub not_covered: Vec<String>,
}

impl Findings {
    pub(super) fn new(worker: Option<String>, checks: Vec<Check>) -> Self {
        let [demonstrated, unproven, failed] =
            [Some(true), None, Some(false)].map(|held| checks.iter().filter(|it| it.held == held).count());
        let verdict = match (failed, unproven) {
            (0, 0) => SelftestVerdict::Pass,
            (0, _) => SelftestVerdict::Inconclusive,
            _ => SelftestVerdict::Fail,
        };
        let (held, checked_at) = (verdict == SelftestVerdict::Pass, Utc::now().timestamp());
        let not_covered = NOT_COVERED.map(Into::into).into();
        Self { verdict, held, checked_at, worker, demonstrated, unproven, failed, checks, not_covered }
    }

    /// Makes the findings for when no worker has answered.
    pub fn none(cause: &str) -> Self {
        Self::new(None, vec![Check::new("worker", Finding::NotChecked(cause.into()), "")])
    }
}
