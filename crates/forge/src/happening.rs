//! What has lately changed in a repository, beside its commits.

use chrono::{DateTime, Utc};
use serde_json::Value;

/// A merge or a deployment.
pub struct Happening {
    pub at: DateTime<Utc>,
    /// What happened, in the forge's own words.
    pub what: String,
}

impl Happening {
    /// Makes one of a forge's record, if its time is after `since`. `words` are joined by spaces, and each one that starts
    /// with a slash is the place of a value in the record.
    pub(crate) fn read(record: &Value, time: &str, since: DateTime<Utc>, words: &str) -> Option<Self> {
        let at = record[time].as_str()?.parse().ok().filter(|at| *at > since)?;
        let word = |word: &str| match record.pointer(word) {
            Some(Value::String(text)) => text.clone(),
            Some(Value::Number(number)) => number.to_string(),
            _ if word.starts_with('/') => "?".into(),
            _ => word.into(),
        };
        Some(Self { at, what: words.split(' ').map(word).collect::<Vec<_>>().join(" ") })
    }
}
