//! Reads shell scripts without running them, and quotes text for them.

mod reader;

pub use reader::{Command, Condition, commands};

/// Makes one word that a shell reads as exactly this text. No word can hold a NUL, so those are dropped.
pub fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\0', "").replace('\'', r"'\''"))
}
