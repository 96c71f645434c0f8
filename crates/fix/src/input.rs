//! What stays the same through one search for a fix.

use std::{path::Path, time::Duration};

use pitcrew_logs::Redactor;
use pitcrew_policy::Policy;
use pitcrew_sandbox::Sandbox;
use pitcrew_toolchains::Toolchains;

use crate::FixEnv;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub log_bytes: u64,
    /// The most that the model sees of one command's output, and of the failed jobs' logs together.
    pub shown_bytes: usize,
    pub patch_bytes: u64,
    /// The time at work. Time in the queue or snoozing does not count.
    pub time: Duration,
    pub turns: u32,
    /// The most dollars for the model.
    pub usd: Option<f64>,
}

/// What a worker shares between all of its searches.
#[derive(Clone)]
pub struct FixServices {
    pub sandbox: Sandbox,
    /// `None` if only the worker's own toolchains may be used.
    pub toolchains: Option<Toolchains>,
    pub redactor: Redactor,
    pub limits: Limits,
}

#[derive(Clone, Copy)]
pub struct FixInput<'a> {
    pub services: &'a FixServices,
    pub policy: &'a Policy,
    pub env: &'a dyn FixEnv,
    /// A folder for this search alone, which need not exist yet.
    pub folder: &'a Path,
    /// Tells this repository's download caches from those of others.
    pub cache_owner: &'a str,
    /// Whether the commit holds no patch of a model's, so that its downloads may be kept.
    pub may_fill_cache: bool,
}
