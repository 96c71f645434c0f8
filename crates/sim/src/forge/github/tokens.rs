//! The installation tokens that the fake has issued.

use std::{
    collections::{BTreeMap, HashMap},
    time::Duration,
};

use chrono::{DateTime, Utc};
use serde::Deserialize;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IssuedToken {
    pub token: String,
    /// Bare names; empty when the token reaches all of its owner's repositories.
    pub repositories: Vec<String>,
    /// The level, `read` or `write`, of each permission: those asked for, or else all that the installation
    /// has.
    pub permissions: BTreeMap<String, String>,
}

#[derive(Clone, Copy, PartialEq, PartialOrd, Deserialize, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Read,
    Write,
}

#[derive(Default)]
pub struct Tokens {
    pub lifetime: Option<Duration>,
    pub issued: Vec<IssuedToken>,
    pub live: HashMap<String, Grant>,
}

#[derive(Clone)]
pub struct Grant {
    pub(super) installation: u64,
    pub(super) repository_ids: Vec<u64>,
    pub(super) permissions: BTreeMap<String, Level>,
    pub(super) expires_at: DateTime<Utc>,
}
