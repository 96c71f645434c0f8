//! Making an answer fit for another program's model: redacted, and within a size.

use pitcrew_logs::Redactor;
use serde_json::{Value, json};

pub const MAX_BYTES: usize = 64 * 1024;
/// The most items on a page. No list is cut below this, so a page stays whole.
pub const MAX_PAGE: u16 = 50;

/// JSON in which every text and list is as long as the limit allows. Each cut is marked.
pub fn fit(answer: Value, redactor: &Redactor) -> String {
    let mut text = String::new();
    for bytes in [MAX_BYTES, 16 * 1024, 4 * 1024, 1024, 256] {
        text = shorten(&answer, bytes, redactor).to_string();
        if text.len() <= MAX_BYTES {
            return text;
        }
    }
    // As a string it stays JSON, and escapes at most double it.
    json!({"cut": redactor.redact(text).cut(MAX_BYTES / 2 - 256, 0)}).to_string()
}

fn shorten(value: &Value, bytes: usize, redactor: &Redactor) -> Value {
    match value {
        Value::String(text) => Value::String(redactor.redact(text).cut(bytes, 0).into()),
        Value::Array(items) => {
            let kept = (bytes / 32).max(MAX_PAGE.into());
            let mark =
                (items.len() > kept).then(|| json!(format!("[{} more are left out]", items.len() - kept)));
            items.iter().take(kept).map(|item| shorten(item, bytes, redactor)).chain(mark).collect()
        }
        Value::Object(fields) => {
            fields.iter().map(|(name, field)| (name.clone(), shorten(field, bytes, redactor))).collect()
        }
        other => other.clone(),
    }
}
