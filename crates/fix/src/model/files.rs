//! The file tools. They run inside the sandbox, so a symlink or an absolute path leads nowhere new.

use pitcrew_agent::ToolResult;
use pitcrew_logs::Redacted;
use pitcrew_sandbox::{Command, Exit, SandboxError};

use super::tools::{Edit, Read};
use crate::workspace::Workspace;

const MAX_EDIT_BYTES: usize = 4 << 20;
/// A pipe or a device would never end.
const REGULAR: &str = r#"[ -f "$1" ] || { echo "$1 is not a file"; exit 1; }"#;

impl Workspace<'_> {
    /// Runs a command, and returns as much of its output as the model may be shown.
    pub async fn run_for_model(&self, command: Command<'_>) -> Result<(Exit, Redacted), SandboxError> {
        self.limiter(self.input.services.limits.shown_bytes).run(&self.room, command).await
    }

    pub async fn read_file(&self, read: &Read) -> Result<ToolResult, SandboxError> {
        let first = u64::from(read.offset.unwrap_or(1).max(1));
        let last = read.limit.map_or("$".into(), |limit| (first + u64::from(limit.max(1)) - 1).to_string());
        let (script, lines) = (format!(r#"{REGULAR}; sed -n "$2" < "$1""#), format!("{first},{last}p"));
        let (exit, text) = self
            .run_for_model(Command { arguments: &[&read.path.0, &lines], ..Command::new(&script) })
            .await?;
        Ok(ToolResult {
            text: if text.is_empty() { "(no lines)".into() } else { text.into() },
            is_error: !exit.passed(),
        })
    }

    pub async fn write_file(&self, path: &str, content: &[u8]) -> Result<ToolResult, SandboxError> {
        let script = format!(
            r#"if [ -e "$1" ]; then {REGULAR}; else mkdir -p -- "$(dirname -- "$1")"; fi && cat > "$1""#
        );
        let (exit, text) = self
            .run_for_model(Command { arguments: &[path], input: content, ..Command::new(&script) })
            .await?;
        Ok(if exit.passed() {
            ToolResult::answer(format!("Wrote {} bytes.", content.len()))
        } else {
            ToolResult::error(format!("{exit}\n{text}"))
        })
    }

    pub async fn edit_file(&self, edit: &Edit) -> Result<ToolResult, SandboxError> {
        let script = format!(r#"{REGULAR}; head -c {} < "$1""#, MAX_EDIT_BYTES + 1);
        // Straight from the room: what is written back must not be cleaned or redacted.
        let file = Command { arguments: &[&edit.path.0], keep: MAX_EDIT_BYTES, ..Command::new(&script) };
        let file = self.room.run(file).await?;
        if !file.exit.passed() {
            return Ok(ToolResult::error(self.input.services.redactor.redact(file.bytes).cut(1000, 0)));
        } else if file.cut > 0 {
            return Ok(ToolResult::error(format!(
                "The file is over {MAX_EDIT_BYTES} bytes. Change it with bash."
            )));
        }
        match replace(&file.bytes, &edit.old_string, &edit.new_string, edit.replace_all.unwrap_or(false)) {
            Ok(content) => self.write_file(&edit.path.0, &content).await,
            Err(problem) => Ok(ToolResult::error(problem)),
        }
    }
}

/// Works on bytes, so that all around the edit stays as it is, in any encoding.
fn replace(content: &[u8], old: &str, new: &str, all: bool) -> Result<Vec<u8>, String> {
    let count = |text: &str| memchr::memmem::find_iter(content, text).count();
    let with_crlf = |text: &str| text.replace("\r\n", "\n").replace('\n', "\r\n");
    if old.is_empty() {
        return Err("old_string is empty. To make a file, use write_file.".into());
    }
    // Models write LF whatever the file has.
    let is_crlf = count("\r\n") > 0 && (count("\r\n") == count("\n") || count(old) == 0);
    let (old, new) =
        if is_crlf { (with_crlf(old), with_crlf(new)) } else { (old.to_owned(), new.to_owned()) };
    match count(&old) {
        0 => {
            return Err(
                "old_string is not in the file. Read the file again, and copy the text exactly.".into()
            );
        }
        times @ 2.. if !all => {
            return Err(format!(
                "old_string occurs {times} times. Add the lines around it, or set replace_all."
            ));
        }
        _ => {}
    }
    let (mut edited, mut done) = (Vec::with_capacity(content.len()), 0);
    for at in memchr::memmem::find_iter(content, &old) {
        edited.extend_from_slice(&content[done..at]);
        edited.extend_from_slice(new.as_bytes());
        done = at + old.len();
    }
    edited.extend_from_slice(&content[done..]);
    Ok(edited)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_keeps_line_endings_and_foreign_bytes() {
        assert_eq!(replace(b"\xff a\r\nb\r\n", "a\nb", "a\nc", false).unwrap(), b"\xff a\r\nc\r\n");
        assert_eq!(replace(b"a\r\nb\r\n", "b", "b\nc", false).unwrap(), b"a\r\nb\r\nc\r\n");
        assert_eq!(replace(b"a\r\nb\nc\n", "b\nc", "d\ne", false).unwrap(), b"a\r\nd\ne\n");
    }

    #[test]
    fn an_edit_must_be_unambiguous() {
        assert!(replace(b"x x", "x", "y", false).unwrap_err().contains("2 times"));
        assert!(replace(b"x x", "z", "y", false).unwrap_err().contains("not in the file"));
        assert_eq!(replace(b"x x", "x", "y", true).unwrap(), b"y y");
    }
}
