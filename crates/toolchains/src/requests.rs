//! Remembers how each request was answered, so that the next one needs neither the channel nor the solver.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::error::{Result, at};
use crate::store::{self, Store};
use crate::tool::Tool;

/// How long an answer holds, after which `3.12` or `stable` may mean a newer release.
const ANSWER_LIFETIME: Duration = Duration::from_secs(24 * 3600);
/// It goes up when toolchains that were installed by older code must not be used.
const LAYOUT: u32 = 1;

/// How a request was answered.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Resolution {
    Stored { version: String, stands_in: bool },
    LeftToNpm,
}

/// The file that holds the answer to one request.
pub(crate) struct Request(PathBuf);

impl Request {
    pub fn new(store: &Store, tool: &Tool, version: &str) -> Self {
        Self(store.requests().join(format!("{}-{}", tool.name, hex::encode(&Sha256::digest(version)[..16]))))
    }

    /// Reads the last answer. One that a kill left half written counts as none.
    pub fn answer(&self) -> Option<Resolution> {
        serde_json::from_slice(&fs::read(&self.0).ok()?).ok()
    }

    pub fn is_recent(&self) -> bool {
        store::age(&self.0).is_some_and(|age| age < ANSWER_LIFETIME)
    }

    pub fn remember(&self, answer: &Resolution) -> Result<()> {
        let json = serde_json::to_vec(answer).map_err(Into::into);
        json.and_then(|json| fs::write(&self.0, json)).map_err(at(&self.0))
    }
}

/// Names a toolchain's folder. The name changes with whatever in the table of tools decides its files.
pub(crate) fn toolchain_id(tool: &Tool, version: &str) -> String {
    let other_packages = [tool.with, tool.without].concat();
    let recipe = serde_json::json!([LAYOUT, tool.package, tool.commands, other_packages, tool.wrappers]);
    format!("{}-{version}-{}", tool.name, hex::encode(&Sha256::digest(recipe.to_string())[..4]))
}
