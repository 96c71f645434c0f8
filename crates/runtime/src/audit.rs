//! What the audit chain records of a tool call.

use pitcrew_agent::ToolCall;
use pitcrew_logs::{Redacted, Redactor};
use serde_json::{Map, Value};

const ABOUT_BYTES: usize = 6000;

/// Describes a call for the field `about` of its step, from which a trigger makes the audit entry. It goes by
/// the tool and not by the arguments, so that a model cannot pass one that is ignored in order to mislead.
pub fn describe_call(call: &ToolCall, redactor: &Redactor) -> Redacted {
    // Decoded, since an escape could hide a secret's shape.
    let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
    let text = match call.parse::<Map<String, Value>>() {
        Err(_) => "(the arguments were not a JSON object)".into(),
        Ok(arguments) => {
            let subject = match call.name.as_str() {
                "bash" => arguments.get("command"),
                "read_file" | "edit_file" | "write_file" | "revert_file" => arguments.get("path"),
                _ => None,
            };
            let lines = arguments.iter().map(|(name, value)| format!("{name}: {}", plain(value)));
            subject.map_or_else(|| lines.collect::<Vec<_>>().join("\n"), plain)
        }
    };
    redactor.redact(text).cut(ABOUT_BYTES, 0)
}
