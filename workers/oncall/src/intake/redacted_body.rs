//! A sender's JSON, redacted string by string. As one text its escapes would hide a secret's shape.

use pitcrew_logs::Redactor;
use serde_json::Value;
use sha2::{Digest, Sha256};

const NAME_BYTES: usize = 64;

/// A request's JSON body, with each of its strings redacted.
pub struct RedactedBody {
    /// A hash of the body, which is equal when the same bytes are sent again.
    pub(super) id: String,
    pub json: Value,
    /// The keys of the group of alerts that it is about, if it is a notification.
    pub(super) group_keys: Vec<String>,
}

impl RedactedBody {
    /// Redacts `json`, which was parsed from `bytes`.
    pub fn new(redactor: &Redactor, bytes: &[u8], mut json: Value) -> Self {
        let group_keys = crate::alerts::group_keys::of_notification(&json);
        redact_json(&redactor.with_settings(), "", &mut json);
        Self { id: digest(bytes), json, group_keys }
    }
}

/// Redacts each string in a value. `name` is its field's name, which may be all that shows it to be a secret.
fn redact_json(redactor: &Redactor, name: &str, value: &mut Value) {
    match value {
        Value::String(text) => {
            let alone = redactor.redact(&*text);
            let named = redactor.redact(format!("{name}={alone}"));
            *text = named.strip_prefix(name).and_then(|rest| rest.strip_prefix('=')).unwrap_or(&alone).into();
        }
        Value::Array(items) => items.iter_mut().for_each(|item| redact_json(redactor, name, item)),
        Value::Object(fields) => {
            fields.iter_mut().for_each(|(name, field)| redact_json(redactor, end_of(name), field))
        }
        _ => {}
    }
}

/// Only the end of a name tells that it is a secret's, and the name is read again with each string below it.
fn end_of(name: &str) -> &str {
    &name[name.ceil_char_boundary(name.len().saturating_sub(NAME_BYTES))..]
}

/// Returns a hash of a fixed length, for text that is only ever compared.
pub(super) fn digest(text: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(text))
}
