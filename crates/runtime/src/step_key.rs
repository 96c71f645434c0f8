//! The names under which steps are stored, for the steps that something reads back.

use std::fmt;

use pitcrew_agent::NumberedCall;
use pitcrew_fix::FixStep;

/// Which step of a job a stored result belongs to. Its text is in `ops.steps`, and a later release resumes from
/// it, so the text never changes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum StepKey {
    /// A reply of the model.
    Turn(u32),
    /// A tool call. `index` is its place in the turn, from 1.
    ToolCall {
        turn: u32,
        index: usize,
        tool: String,
    },
    /// The check of the report in that turn against its evidence.
    CheckReport(u32),
    /// A command of a remediation, from 1.
    Command(u32),
    Fix(FixStep),
    Repair(RepairStep),
    /// A step that only its own job reads.
    Other(String),
}

/// The steps of a repair that its transcript is made from, beside those of the search for a fix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString)]
pub enum RepairStep {
    #[strum(serialize = "collect")]
    Collect,
    #[strum(serialize = "collect again")]
    CollectAgain,
    #[strum(serialize = "known patches")]
    KnownPatches,
    /// Taking the lead on a failure, or else the patch of the repair that had it.
    #[strum(serialize = "lead")]
    Lead,
}

impl StepKey {
    pub const BRIEF: Self = Self::Fix(FixStep::Brief);

    /// The tool's name, if the step is a tool call.
    pub fn tool(&self) -> Option<&str> {
        match self {
            Self::ToolCall { tool, .. } => Some(tool),
            _ => None,
        }
    }

    fn numbered(name: &str) -> Option<Self> {
        let (word, rest) = name.split_once(' ')?;
        Some(match (word, rest.split_once(' ')) {
            ("turn", Some((place, tool))) => {
                let (turn, index) = place.split_once('.')?;
                Self::ToolCall { turn: turn.parse().ok()?, index: index.parse().ok()?, tool: tool.into() }
            }
            ("turn", None) => Self::Turn(rest.parse().ok()?),
            ("check", None) => Self::CheckReport(rest.parse().ok()?),
            ("command", None) => Self::Command(rest.parse().ok()?),
            _ => return None,
        })
    }
}

impl From<&str> for StepKey {
    fn from(name: &str) -> Self {
        Self::numbered(name)
            .or_else(|| name.parse().map(Self::Fix).ok())
            .or_else(|| name.parse().map(Self::Repair).ok())
            .unwrap_or_else(|| Self::Other(name.into()))
    }
}

impl From<NumberedCall<'_>> for StepKey {
    fn from(call: NumberedCall<'_>) -> Self {
        Self::ToolCall { turn: call.turn, index: call.index, tool: call.tool().into() }
    }
}

impl fmt::Display for StepKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Turn(turn) => write!(f, "turn {turn}"),
            Self::ToolCall { turn, index, tool } => write!(f, "turn {turn}.{index} {tool}"),
            Self::CheckReport(turn) => write!(f, "check {turn}"),
            Self::Command(number) => write!(f, "command {number}"),
            Self::Fix(step) => step.fmt(f),
            Self::Repair(step) => step.fmt(f),
            Self::Other(name) => name.fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn released_names_are_read_and_written_unchanged() {
        let call = |turn, index, tool: &str| StepKey::ToolCall { turn, index, tool: tool.into() };
        for (name, key) in [
            ("turn 7", StepKey::Turn(7)),
            ("turn 1002.3 bash", call(1002, 3, "bash")),
            ("turn 2.1 unknown tool", call(2, 1, "unknown tool")),
            ("check 3", StepKey::CheckReport(3)),
            ("command 1", StepKey::Command(1)),
            ("brief", StepKey::BRIEF),
            ("reproduce again", StepKey::Fix(FixStep::ReproduceAgain)),
            ("known patches", StepKey::Repair(RepairStep::KnownPatches)),
            ("check", StepKey::Other("check".into())),
            ("turn it off", StepKey::Other("turn it off".into())),
        ] {
            assert_eq!(StepKey::from(name), key);
            assert_eq!(key.to_string(), name);
        }
    }
}
