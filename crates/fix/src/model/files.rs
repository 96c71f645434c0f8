//! The tools that read and change files or run commands. They work inside the sandbox, so a symlink or an absolute
//! path leads nowhere new.

use pitcrew_agent::ToolResult;
use pitcrew_forge::git::Patch;
use pitcrew_logs::{Redacted, Redactor, SourceFile, clean};
use pitcrew_sandbox::{Command, Exit};

use super::{
    numbered_lines,
    tools::{Edit, Read, Write},
};
use crate::{FixError, output::OutputLimiter, workspace::Workspace};

/// The size of the largest file that is read whole.
const MAX_FILE_BYTES: usize = 4 << 20;
/// Bash that fails unless its first argument is a regular file, since a pipe or a device would never end.
const REGULAR: &str = r#"[ -f "$1" ] || { echo "$1 is not a file"; exit 1; }"#;

/// The file tools, for one call in a workspace.
pub struct FileTools<'t, 'a> {
    pub workspace: &'t Workspace<'a>,
    /// The model's patch before this call.
    pub patch: Option<&'t Patch>,
    /// The conversation's redactor, which learns here which phrases with a secret's shape are code.
    pub redactor: &'t mut Redactor,
}

/// What is at a path.
enum Content {
    Bytes(Vec<u8>),
    TooLarge,
    /// No file can be read there, for this reason.
    Unreadable(Redacted),
}

impl FileTools<'_, '_> {
    /// Runs a command, and returns as much of its output as the model may be shown.
    pub async fn run(&mut self, command: Command<'_>) -> Result<(Exit, Redacted), FixError> {
        let keep = self.limiter().to_capture();
        let output = self.workspace.sandbox.run(Command { keep, ..command }).await?;
        self.learn_code(&clean(&output.bytes)).await?;
        Ok((output.exit, self.limiter().fit(output)))
    }

    /// Reads a file. The result is redacted and cut, and must not be cleaned, which would change the text.
    pub async fn read(&mut self, read: &Read) -> Result<ToolResult, FixError> {
        let skip = read.offset.unwrap_or(1).saturating_sub(1) as usize;
        let count = read.limit.map_or(usize::MAX, |limit| limit.max(1) as usize);
        let text = match self.load(&read.path.0).await? {
            Content::Bytes(bytes) => {
                let file = SourceFile::new(&bytes, self.redactor);
                numbered_lines::page(
                    &file.show(skip, count),
                    skip,
                    Some(file.line_count()),
                    self.limiter().bytes,
                )
            }
            Content::Unreadable(reason) => return Ok(ToolResult::error(reason)),
            Content::TooLarge => {
                // Twice as much is read as is shown, so that no secret is cut in two where it shows.
                let (bytes, script) =
                    (self.limiter().bytes, r#"tail -n "+$2" < "$1" | head -n "$3" | head -c "$4""#);
                let figures = [skip + 1, count.min(bytes), 2 * bytes].map(|it| it.to_string());
                let arguments = [&read.path.0, &figures[0], &figures[1], &figures[2]].map(String::as_str);
                let output = self
                    .workspace
                    .sandbox
                    .run(Command { arguments: &arguments, keep: 2 * bytes, ..Command::new(script) })
                    .await?;
                numbered_lines::page(&self.redactor.redact(output.bytes), skip, None, bytes)
            }
        };
        Ok(ToolResult::answer(text))
    }

    pub async fn write(&mut self, Write { path, content }: &Write) -> Result<ToolResult, FixError> {
        match self.load(&path.0).await? {
            Content::Bytes(before) => {
                let file = SourceFile::new(&before, self.redactor);
                // A model may copy a file back as it was shown.
                let is_numbered = numbered_lines::without_numbers(&file.show(0, 2)).is_some();
                let bare = numbered_lines::without_numbers(content).filter(|_| !is_numbered);
                let after = file.rewrite(bare.as_ref().unwrap_or(content));
                self.store_change(&path.0, &before, after).await
            }
            Content::TooLarge => Ok(too_large()),
            Content::Unreadable(_) => self.store(&path.0, content.as_bytes()).await,
        }
    }

    pub async fn edit(&mut self, edit: &Edit) -> Result<ToolResult, FixError> {
        match self.load(&edit.path.0).await? {
            Content::Bytes(before) => {
                let (file, all) =
                    (SourceFile::new(&before, self.redactor), edit.replace_all.unwrap_or(false));
                let after = file.edit(&edit.old_string, &edit.new_string, all);
                let around = after.as_ref().map(|after| {
                    let after = SourceFile::new(after, self.redactor);
                    numbered_lines::around_change(&file.show(0, usize::MAX), &after.show(0, usize::MAX))
                });
                let around = around.unwrap_or_default();
                let stored = self.store_change(&edit.path.0, &before, after).await?;
                Ok(if stored.is_error { stored } else { ToolResult::answer(stored.text + &around) })
            }
            Content::TooLarge => Ok(too_large()),
            Content::Unreadable(reason) => Ok(ToolResult::error(reason)),
        }
    }

    /// Treats each file that a command spelled out whole, as in a here-document, as [`Self::write`] would have.
    /// `now` is the patch after the command. Returns a line for the model about each file that it wrote again.
    pub async fn redo_retyped_files(&mut self, command: &str, now: &Patch) -> Result<Vec<String>, FixError> {
        let (repository, mut notes) = (self.workspace.repository, Vec::new());
        if !command.contains('\n') || Some(now) == self.patch {
            return Ok(notes);
        }
        for change in repository.changes(now).await? {
            let content = change.after.as_deref().and_then(|bytes| str::from_utf8(bytes).ok());
            let is_retyped =
                |text: &&str| text.trim_end().contains('\n') && command.contains(text.trim_end());
            let (Some(content), Ok(path)) = (content.filter(is_retyped), str::from_utf8(&change.path)) else {
                continue;
            };
            let before = repository.read_patched_files(self.patch, &[path]).await?.pop().flatten();
            let Some(before) = before.filter(|_| change.mode == change.mode_before) else { continue };
            self.learn_code(&String::from_utf8_lossy(&before)).await?;
            let (bytes, note) = match SourceFile::new(&before, self.redactor).rewrite(content) {
                Ok(bytes) => (bytes, format!("{path} keeps its encoding, line ends and hidden text.")),
                Err(cause) => (before, format!("{path} was put back as it was. {cause}")),
            };
            if bytes != content.as_bytes() {
                let stored = self.store(path, &bytes).await?;
                notes.push(if stored.is_error { stored.text } else { note });
            }
        }
        Ok(notes)
    }

    async fn load(&mut self, path: &str) -> Result<Content, FixError> {
        let script = format!(r#"{REGULAR}; head -c {} < "$1""#, MAX_FILE_BYTES + 1);
        let command = Command { arguments: &[path], keep: MAX_FILE_BYTES, ..Command::new(&script) };
        let output = self.workspace.sandbox.run(command).await?;
        if !output.exit.passed() {
            return Ok(Content::Unreadable(self.redactor.redact(output.bytes).cut(1000, 0)));
        } else if output.cut > 0 {
            return Ok(Content::TooLarge);
        }
        self.learn_code(&String::from_utf8_lossy(&output.bytes)).await?;
        Ok(Content::Bytes(output.bytes))
    }

    async fn store_change(
        &mut self,
        path: &str,
        before: &[u8],
        after: Result<Vec<u8>, String>,
    ) -> Result<ToolResult, FixError> {
        match after {
            Ok(after) if after == before => Ok(ToolResult::answer(
                "The file is as it was. Its encoding, byte order mark and line ends are kept: change those \
                 with bash.",
            )),
            Ok(after) => self.store(path, &after).await,
            Err(cause) => Ok(ToolResult::error(cause)),
        }
    }

    async fn store(&mut self, path: &str, content: &[u8]) -> Result<ToolResult, FixError> {
        let script = format!(
            r#"if [ -e "$1" ]; then {REGULAR}; else mkdir -p -- "$(dirname -- "$1")"; fi && cat > "$1""#
        );
        let (exit, text) =
            self.run(Command { arguments: &[path], input: content, ..Command::new(&script) }).await?;
        Ok(if exit.passed() {
            ToolResult::answer(format!("Wrote {} bytes.", content.len()))
        } else {
            ToolResult::error(format!("{exit}\n{text}"))
        })
    }

    /// Has the redactor leave alone the names and examples in `text` that the repository's tracked files hold.
    async fn learn_code(&mut self, text: &str) -> Result<(), FixError> {
        let phrases = self.redactor.possible_code(text.as_bytes());
        if !phrases.is_empty() {
            let tracked = self.workspace.repository.find_texts(phrases, self.patch).await?;
            *self.redactor = self.redactor.with_code(tracked);
        }
        Ok(())
    }

    fn limiter(&self) -> OutputLimiter<'_> {
        OutputLimiter { redactor: self.redactor, bytes: self.workspace.input.services.limits.shown_bytes }
    }
}

fn too_large() -> ToolResult {
    ToolResult::error(format!("The file is over {MAX_FILE_BYTES} bytes. Change it with bash."))
}
