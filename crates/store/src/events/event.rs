//! One event, as JSON and as lines of a log.

use std::{fmt, str::FromStr};

use chrono::{DateTime, SecondsFormat, Utc};
use pitcrew_queue::JobId;
use serde::{Serialize, Serializer};
use serde_json::Value;

/// A job, and a number that counts its events from 0. Written as `12-3`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EventId {
    pub job: JobId,
    pub number: i32,
}

impl fmt::Display for EventId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.job, self.number)
    }
}

impl FromStr for EventId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let read = |(job, number): (&str, &str)| {
            Some(Self { job: job.parse().ok()?, number: number.parse().ok().filter(|number| *number >= 0)? })
        };
        text.trim().split_once('-').and_then(read).ok_or("an event's id, such as 12-3")
    }
}

impl Serialize for EventId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Event {
    /// The kind of event: `raw_output`, `state_change`, `rate_limit`, `error` or `tool_call_completed`.
    #[serde(rename = "type")]
    pub kind: String,
    /// The id by which its stream was asked for.
    pub session: String,
    pub data: Value,
    pub id: EventId,
    pub at: DateTime<Utc>,
    /// 0 before the first.
    pub attempt: i32,
}

impl Event {
    /// A text in its data, or nothing.
    pub fn field(&self, name: &str) -> &str {
        self.data[name].as_str().unwrap_or_default()
    }

    fn headline(&self) -> String {
        let (field, took) = (|name| self.field(name), &self.data["took_ms"]);
        let with = |lead: &str, name| {
            self.data[name].as_str().map(|text| format!("{lead}{text}")).unwrap_or_default()
        };
        match (self.kind.as_str(), field("source")) {
            ("state_change", _) if field("state") == "running" => {
                format!("running: attempt {} on {}", self.attempt, field("worker"))
            }
            ("state_change", _) => [
                field("state").into(),
                with(" until ", "run_at"),
                with(", ", "outcome"),
                with(": ", "reason"),
            ]
            .concat(),
            ("error", _) => format!("error: {}", field("message")),
            ("rate_limit", _) => format!("rate limit, for {} ms: {}", self.data["wait_ms"], field("message")),
            ("tool_call_completed", _) if self.data["is_error"] == true => {
                format!("{} failed ({took} ms)", field("step"))
            }
            (_, "model") => {
                format!(
                    "{}: {} ended with {} ({took} ms)",
                    field("step"),
                    field("model"),
                    field("finish_reason")
                )
            }
            (_, "tool_call") => format!("{} calls {}", field("step"), field("name")),
            (_, "command") => format!("$ {}: {}", field("command"), field("verdict")),
            _ if took.is_number() => format!("{} ({took} ms)", field("step")),
            (_, source) => source.into(),
        }
    }
}

/// Only an event's first line starts at the margin, so that no output can pass for another event.
impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let headline = self.headline();
        let mut lines = [&*headline, self.field("text")]
            .into_iter()
            .flat_map(str::lines)
            .flat_map(|line| line.split('\r'));
        writeln!(
            f,
            "{} {}",
            self.at.to_rfc3339_opts(SecondsFormat::Millis, true),
            lines.next().unwrap_or_default()
        )?;
        lines.try_for_each(|line| writeln!(f, "  | {line}"))
    }
}
