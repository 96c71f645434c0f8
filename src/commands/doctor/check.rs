//! What the doctor has found about one thing.

use std::fmt::Display;

use anyhow::Result;
use serde::Serialize;

/// How bad a finding is.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Ok,
    /// Pitcrew works, but not for everything; or this could not be found out.
    Warning,
    Failed,
}

/// One thing that was looked at.
#[derive(Serialize)]
pub struct Check {
    pub name: &'static str,
    pub status: Level,
    /// What was found, with the cure unless all is well.
    pub detail: String,
}

impl Check {
    pub fn ok(name: &'static str, detail: impl Display) -> Self {
        Self { name, status: Level::Ok, detail: detail.to_string() }
    }

    pub fn warning(name: &'static str, detail: impl Display) -> Self {
        Self { status: Level::Warning, ..Self::ok(name, detail) }
    }

    pub fn failed(name: &'static str, detail: impl Display) -> Self {
        Self { status: Level::Failed, ..Self::ok(name, detail) }
    }

    pub fn of(name: &'static str, result: Result<String>) -> Self {
        result.map_or_else(|error| Self::failed(name, format!("{error:#}")), |detail| Self::ok(name, detail))
    }
}

pub fn has_failed(checks: &[Check]) -> bool {
    checks.iter().any(|check| check.status == Level::Failed)
}
