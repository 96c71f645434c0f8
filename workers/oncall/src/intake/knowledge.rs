//! Checking what is to become knowledge.

use pitcrew_logs::Redactor;

use crate::{
    knowledge::{Document, check_name},
    queries::knowledge::{Kind, Text},
};

pub const MAX_TEXT_BYTES: usize = 256 * 1024;

/// Why a text cannot be stored as knowledge.
pub enum InvalidKnowledge {
    TooLarge(String),
    Malformed(String),
}

/// Checks text that is to become knowledge, and returns it fit to store. `name` is empty for the prompt
/// addition and the memory.
pub fn checked_text(
    redactor: &Redactor,
    kind: Kind,
    name: &str,
    content: &str,
) -> Result<Text, InvalidKnowledge> {
    if content.len() > MAX_TEXT_BYTES {
        return Err(InvalidKnowledge::TooLarge(format!(
            "content: it is over the limit of {MAX_TEXT_BYTES} bytes. Shorten it, or move a part to a runbook"
        )));
    }
    let content: String = redactor.redact(content.trim_start_matches('\u{feff}')).into();
    let (description, alerts) = match kind {
        Kind::Prompt | Kind::Memory => Default::default(),
        Kind::Runbook | Kind::Role => {
            check_name(name).map_err(|fault| InvalidKnowledge::Malformed(format!("name: {fault}")))?;
            let document = Document::parse(&content)
                .map_err(|fault| InvalidKnowledge::Malformed(format!("content: {fault}")))?;
            (document.description, document.alerts)
        }
    };
    Ok(Text { kind, name: name.into(), description, alerts, content })
}
