//! A replica's part in the audit chain: sealing it, and saying what a tool call was about.

use std::time::Duration;

use pitcrew_agent::ToolCall;
use pitcrew_logs::{Redacted, Redactor};
use pitcrew_queue::{Db, is_outage};
use pitcrew_store::audit;
use serde_json::{Map, Value};

const SEALING_PERIOD: Duration = Duration::from_secs(2);
const PAUSE_AFTER_A_FAULT: Duration = Duration::from_secs(60);
const ABOUT_BYTES: usize = 6000;

/// Not a job, which would fill history: every replica offers to seal, and the database lets one at a time.
pub async fn keep_sealing(db: Db) {
    loop {
        tokio::time::sleep(SEALING_PERIOD).await;
        let end = loop {
            match audit::seal(&db).await {
                // More may wait behind a large batch.
                Ok(1000..) => {}
                end => break end,
            }
        };
        if let Some(error) = end.err().filter(|error| !is_outage(error)) {
            tracing::error!(%error, "the audit chain cannot be sealed");
            tokio::time::sleep(PAUSE_AFTER_A_FAULT).await;
        }
    }
}

/// For the field `about` of a call's step, from which a trigger makes the audit entry. It goes by the tool
/// and not by the arguments, so that a model cannot pass one that is ignored in order to mislead.
pub(crate) fn about(call: &ToolCall, redactor: &Redactor) -> Redacted {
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
