//! The settings that the guards depend on, as hashes: equal on replicas that guard alike, and fit to show.

use std::{collections::BTreeMap, fs::File, io::Read, path::Path};

use pitcrew_forge::Provider;
use pitcrew_oncall::Patterns;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::config::{Env, path};

/// The parts of the posture, each with what its settings' names hold. A setting belongs to the first that
/// fits.
const PARTS: [(&str, &[&str]); 6] = [
    (
        "receiver",
        &[
            "EVENT_SECRET",
            "ACTION_SECRET",
            "APPROVERS",
            "GRAFANA_SECRET",
            "PITCREW_TOKEN",
            "UNSIGNED",
            "METRICS",
            "_SENDERS",
        ],
    ),
    ("remediations", &["PITCREW_REMEDIAT"]),
    (
        "investigations",
        &[
            "PITCREW_RUN_",
            "PITCREW_MCP_",
            "PROMETHEUS",
            "LOKI",
            "ALERTMANAGER",
            "ALERT_REPOS",
            "PAGERDUTY",
            "MEMORY_AUTO_APPLY",
            "PITCREW_RETURN_",
            "SLACK",
        ],
    ),
    ("sandbox", &["PITCREW_SANDBOX", "_MIRROR"]),
    ("forges", &["PITCREW_REPOS", "PITCREW_MODES", "WITHOUT_CI", "REPO_CONFIG_PATH"]),
    ("model", &["MODEL_PROVIDER", "_BASE_URL"]),
];
const MAX_FILE_BYTES: u64 = 4 << 20;

pub struct Posture(pub BTreeMap<String, String>);

impl Posture {
    /// Reads the posture from the settings. Call it once all settings have been read.
    pub fn of(env: &Env) -> Self {
        let mut parts = PARTS.map(|_| Sha256::new());
        for name in env.asked() {
            let part = part_of(name);
            if let Some((part, value)) = part.zip(env.get(name)) {
                parts[part].update(format!("{name}={}\n", hash(essence(env, name, value))));
            }
        }
        let named =
            PARTS.iter().zip(parts).map(|((name, _), part)| (name.to_string(), hex::encode(part.finalize())));
        Self(named.collect())
    }

    pub fn digest(&self) -> String {
        hash(self.0.values().map(String::as_str).collect::<String>())[..12].into()
    }
}

/// Returns the index in [`PARTS`] of the part that a setting belongs to.
fn part_of(name: &str) -> Option<usize> {
    let platforms = Provider::ALL.map(Provider::platform);
    let is_webhook_secret =
        platforms.iter().flat_map(|it| it.webhook_schemes()).any(|it| name.starts_with(it.setting));
    let is_of_forge = platforms.iter().any(|it| name.starts_with(it.setting_prefix()));
    PARTS.iter().position(|(part, marks)| {
        (*part == "receiver" && is_webhook_secret)
            || (*part == "forges" && is_of_forge)
            || marks.iter().any(|mark| name.contains(mark))
    })
}

/// Returns what is hashed of a setting. For a secret that is only that it is set, since a weak one could be
/// guessed from its hash. For a file that is a guard, it is what the file says, however it was saved.
fn essence(env: &Env, name: &str, value: &str) -> Vec<u8> {
    let said = if Env::is_secret(name) {
        return Vec::new();
    } else if name.ends_with("_ALLOWLIST") {
        Patterns::read(&path(env, value)).ok().map(|patterns| patterns.sources().join("\n"))
    } else if name.ends_with("_MCP_CONFIG") {
        compact_json(&path(env, value))
    } else {
        Some(value.to_owned())
    };
    said.map_or(b"unreadable".into(), |said| env.redactor().mask(said.as_bytes()).into())
}

fn compact_json(file: &Path) -> Option<String> {
    let mut text = String::new();
    File::open(file).ok()?.take(MAX_FILE_BYTES).read_to_string(&mut text).ok()?;
    Some(serde_json::from_str::<Value>(text.trim_start_matches('\u{feff}')).ok()?.to_string())
}

pub fn hash(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn essence_of(name: &str, content: &str) -> String {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, content).unwrap();
        String::from_utf8(essence(&Env::new([]), name, file.path().to_str().unwrap())).unwrap()
    }

    #[test]
    fn a_file_counts_by_what_it_says_and_not_by_how_it_was_saved() {
        for saved in ["rm a\nrm b\n", "\u{feff}# Locks\r\n'rm a' \r\n\r\nrm b"] {
            assert_eq!(essence_of("PITCREW_REMEDIATION_ALLOWLIST", saved), "rm a\nrm b");
        }
        let compact = r#"{"mcpServers":{"a":{"command":"a b"}}}"#;
        for saved in [compact, &format!("\u{feff}{}\r\n", compact.replace('{', "{\r\n  "))] {
            assert_eq!(essence_of("PITCREW_MCP_CONFIG", saved), compact);
        }
    }
}
