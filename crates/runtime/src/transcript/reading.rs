//! Taking values out of a stored step, and making its text fit to show.

use pitcrew_logs::{Redacted, Redactor};
use serde_json::Value;

/// The most bytes that are shown of any one text.
const SHOWN_BYTES: usize = 16 * 1024;

pub(super) fn at<T: serde::de::DeserializeOwned>(result: &Value, pointer: &str) -> Option<T> {
    T::deserialize(result.pointer(pointer)?).ok()
}

pub(super) fn shown(redactor: &Redactor, text: &str) -> Redacted {
    redactor.redact(text).cut(SHOWN_BYTES, 0)
}
