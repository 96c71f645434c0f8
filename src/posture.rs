//! The settings that the guards depend on, as hashes: equal on replicas that guard alike, and fit to show.

use std::{collections::BTreeMap, fs::File, io::Read};

use sha2::{Digest, Sha256};

use crate::config::Env;

/// Each part of the posture, and what its settings' names hold. A setting belongs to the first that fits.
const PARTS: [(&str, &[&str]); 6] = [
    (
        "receiver",
        &[
            "WEBHOOK_SECRET",
            "GITLAB_SIGNING_",
            "GITLAB_SECRET_",
            "EVENT_SECRET",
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
        &["PITCREW_RUN_", "PITCREW_MCP_", "PROMETHEUS", "MEMORY_AUTO_APPLY", "PITCREW_RETURN_", "SLACK"],
    ),
    ("sandbox", &["PITCREW_SANDBOX", "_MIRROR"]),
    ("forges", &["GITHUB_", "GITLAB_", "PITCREW_REPOS", "PITCREW_MODES", "WITHOUT_CI", "REPO_CONFIG_PATH"]),
    ("model", &["MODEL_PROVIDER", "_BASE_URL"]),
];
/// Settings that name a file whose content is the guard.
const FILES: [&str; 2] = ["_ALLOWLIST", "_MCP_CONFIG"];
const MAX_FILE_BYTES: u64 = 4 << 20;

pub struct Posture(pub BTreeMap<String, String>);

impl Posture {
    /// Call it once all settings have been read.
    pub fn of(env: &Env) -> Self {
        let mut parts = PARTS.map(|_| Sha256::new());
        for name in env.asked() {
            let part = PARTS.iter().position(|(_, marks)| marks.iter().any(|mark| name.contains(mark)));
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

/// Of a secret, only that it is set: a weak one could be guessed from its hash.
fn essence(env: &Env, name: &str, value: &str) -> Vec<u8> {
    if Env::is_secret(name) {
        return Vec::new();
    } else if !FILES.iter().any(|ending| name.ends_with(ending)) {
        return env.redactor().mask(value.as_bytes()).into();
    }
    let mut content = Vec::new();
    let read = File::open(crate::config::path(env, value))
        .and_then(|file| file.take(MAX_FILE_BYTES).read_to_end(&mut content));
    read.map_or(b"unreadable".into(), |_| env.redactor().mask(&content).into())
}

pub fn hash(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}
