//! Times, ids and flags as hookprobe's callers write and read them.

use chrono::{DateTime, Utc};
use serde::Deserialize;
use serde_json::Value;
use utoipa::ToSchema;

/// Returns a time as seconds since 1970.
pub fn seconds(time: DateTime<Utc>) -> f64 {
    time.timestamp_millis() as f64 / 1000.0
}

/// A string, for which a number or a boolean is also taken, since senders differ in what they quote.
#[derive(Deserialize, ToSchema)]
#[serde(try_from = "Value")]
pub struct Scalar(pub String);

impl Scalar {
    pub fn is_true(&self) -> bool {
        ["true", "1", "yes", "on"].contains(&&*self.0.to_lowercase())
    }

    pub fn is_false(&self) -> bool {
        ["false", "0", "no", "off", ""].contains(&&*self.0.to_lowercase())
    }
}

impl TryFrom<Value> for Scalar {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        match value {
            Value::String(text) => Ok(Self(text)),
            Value::Number(_) | Value::Bool(_) => Ok(Self(value.to_string())),
            _ => Err("expected a string or a number"),
        }
    }
}

/// Returns a scalar's text, unless it is missing or empty.
pub fn text(scalar: &Option<Scalar>) -> Option<&str> {
    scalar.as_ref().map(|it| &*it.0).filter(|text| !text.is_empty())
}
