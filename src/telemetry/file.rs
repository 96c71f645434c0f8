//! The telemetry file: JSON lines, written by a thread of their own.

use std::{
    fs::{self, OpenOptions, Permissions},
    io::{self, Write},
    os::unix::fs::{OpenOptionsExt, PermissionsExt},
    sync::mpsc::{self, SyncSender},
    time::Duration,
};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::config::FileConfig;

/// Lines that wait for a slow disk. More are dropped.
const BACKLOG: usize = 1024;
/// The texts that are no content, and so stay at the detail `metadata`.
const METADATA: [&str; 8] = ["state", "source", "step", "tool", "model", "finish_reason", "verdict", "route"];

enum Message {
    Write(String),
    /// Answered by being dropped.
    Flush(SyncSender<()>),
}

pub struct File {
    messages: SyncSender<Message>,
    text_chars: Option<usize>,
}

impl File {
    pub fn open(config: FileConfig) -> Result<Self> {
        append(&config, "").with_context(|| {
            format!(
                "cannot write {}. Set PITCREW_TELEMETRY_PATH to a file of your own",
                config.path.display()
            )
        })?;
        let ((messages, backlog), text_chars) = (mpsc::sync_channel(BACKLOG), config.text_chars);
        std::thread::spawn(move || {
            let mut failing = false;
            for message in backlog {
                match message {
                    Message::Flush(done) => drop(done),
                    Message::Write(line) => {
                        let error = append(&config, &line).err();
                        if let (false, Some(error)) =
                            (std::mem::replace(&mut failing, error.is_some()), error)
                        {
                            tracing::warn!(%error, "cannot write the telemetry file; dropping lines until it can");
                        }
                    }
                }
            }
        });
        Ok(Self { messages, text_chars })
    }

    /// Writes one record. The caller has redacted `payload`.
    pub fn write(&self, source: &str, kind: &str, identity: Value, mut payload: Value) {
        if let Some(fields) = payload.as_object_mut() {
            fields.retain(|name, value| match value {
                Value::String(text) if !METADATA.contains(&name.as_str()) => {
                    self.text_chars.inspect(|chars| shorten(text, *chars)).is_some()
                }
                value => !value.is_null(),
            });
        }
        let line = json!({
            "schemaVersion": 1,
            "id": hex::encode(rand::random::<[u8; 16]>()),
            "at": chrono::Utc::now(),
            "source": source,
            "type": kind,
            "identity": identity,
            "payload": payload,
        });
        let _ = self.messages.try_send(Message::Write(format!("{line}\n")));
    }

    pub fn flush(&self) {
        let (done, flushed) = mpsc::sync_channel(0);
        if self.messages.try_send(Message::Flush(done)).is_ok() {
            let _ = flushed.recv_timeout(Duration::from_secs(2));
        }
    }
}

fn shorten(text: &mut String, chars: usize) {
    if let Some((end, _)) = text.char_indices().nth(chars) {
        text.replace_range(end.., "…");
    }
}

/// Opens the file for each line, so that processes can share it, and anyone may move it away.
fn append(FileConfig { path, max_bytes, .. }: &FileConfig, line: &str) -> io::Result<()> {
    let length = line.len() as u64;
    if length > *max_bytes {
        return Ok(());
    }
    if fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() + length > *max_bytes) {
        fs::rename(path, path.with_added_extension("1"))?;
    }
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    let mut file = OpenOptions::new().append(true).create(true).mode(0o600).open(path)?;
    // Another program may have made the file, and left it open to others.
    let found = file.metadata()?;
    if found.is_file() && found.permissions().mode() & 0o077 != 0 {
        file.set_permissions(Permissions::from_mode(0o600))?;
    }
    file.write_all(line.as_bytes())
}
