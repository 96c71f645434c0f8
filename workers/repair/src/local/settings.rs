//! What a local command works on and with.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use pitcrew_policy::Policy;
use pitcrew_runtime::Models;

/// The folder, policy and models of a local command.
pub struct LocalSettings<'a> {
    pub dir: &'a Path,
    /// Pitcrew's own files, which no sandbox may see even if they lie in `dir`.
    pub private: &'a [PathBuf],
    pub policy: &'a Policy,
    /// The harmless values that a job gets for its secrets.
    pub job_secrets: &'a BTreeMap<String, String>,
    pub models: Option<&'a Models>,
    pub instruction: Option<&'a str>,
    /// Hears each step's name as it begins, and each command's verdict.
    pub progress: &'a (dyn Fn(&str) + Sync),
}
