//! Asking a provider's own client a question, from an instance like a run's.

use std::time::Duration;

use pitcrew_logs::Redactor;
use pitcrew_sandbox::{Access, Command, SandboxInstance};
use serde::de::DeserializeOwned;

/// Warnings would spoil an answer, so standard error is shown only after a failure.
const SCRIPT: &str = r#"{ errors=$("$@" 2>&1 >&3); } 3>&1 || { printf %s "$errors"; exit 1; }"#;
const MAX_BYTES: usize = 1 << 20;
const PATIENCE: Duration = Duration::from_secs(20);

pub(super) struct Probe<'a> {
    pub instance: SandboxInstance,
    pub access: &'a Access,
    pub redactor: &'a Redactor,
}

impl Probe<'_> {
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.access.environment.iter().rfind(|(given, _)| given == name).map(|(_, value)| value.as_str())
    }

    pub fn has_file_named(&self, part: &str) -> bool {
        self.access.files.iter().any(|path| path.to_string_lossy().contains(part))
    }

    /// What the program prints. The error is all that it said, not yet fit to be shown.
    pub async fn run(&self, words: &[&str], input: &str) -> Result<String, String> {
        let (input, time) = (input.as_bytes(), Some(PATIENCE));
        let command = Command { arguments: words, input, keep: MAX_BYTES, time, ..Command::new(SCRIPT) };
        let output = self.instance.run(command).await.map_err(|error| error.to_string())?;
        let text = String::from_utf8_lossy(&output.bytes).trim().to_owned();
        match output.exit.passed() {
            true if output.cut == 0 => Ok(text),
            true => Err("its answer is over 1 MiB".into()),
            false if text.is_empty() => Err(output.exit.to_string()),
            false => Err(text),
        }
    }

    pub async fn json<T: DeserializeOwned>(&self, words: &[&str], input: &str) -> Result<T, String> {
        let read = |text: String| {
            serde_json::from_str(&text).map_err(|it| format!("its answer is unreadable: {it}"))
        };
        self.run(words, input).await.and_then(read).map_err(|said| self.explain(words[0], &said))
    }

    /// A client's complaint as it may be stored, with the cure for each host that was refused meanwhile.
    pub fn explain(&self, program: &str, said: &str) -> String {
        let said = String::from(self.redactor.redact(said).cut(600, 0));
        let cures = self.instance.take_refusals().into_iter().map(|refusal| format!(" {}", refusal.cure));
        format!("{program}: {said}{}", cures.collect::<String>())
    }
}
