//! What stays the same through one search for a fix.

use std::{path::Path, time::Duration};

use pitcrew_logs::Redactor;
use pitcrew_policy::{Policy, RepoGlobs};
use pitcrew_sandbox::{Credential, Sandbox};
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
    pub registries: Vec<Registry>,
}

/// A private registry's credential, and the repositories whose commands may read with it. `None` is all.
#[derive(Clone, Debug)]
pub struct Registry {
    pub credential: Credential,
    pub repos: Option<RepoGlobs>,
}

/// Whose code a commit holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Provenance {
    /// The repository's own people wrote it, so its downloads may be kept.
    Own,
    /// It holds a model's patch, so its downloads are not kept.
    Patched,
    /// Anyone may have written it. It gets no credential, and nothing that was downloaded with one.
    Fork,
}

#[derive(Clone, Copy)]
pub struct FixInput<'a> {
    pub services: &'a FixServices,
    pub policy: &'a Policy,
    pub env: &'a dyn FixEnv,
    /// A folder for this search alone, which need not exist yet.
    pub folder: &'a Path,
    /// Tells this repository's download caches from those of others. Up to its first colon, it names the forge.
    pub cache_owner: &'a str,
    pub provenance: Provenance,
}

impl FixInput<'_> {
    /// Lists the credentials that the operator has given to this repository.
    pub(crate) fn credentials(&self, repo: &str) -> Vec<Credential> {
        let provider = self.cache_owner.split(':').next().unwrap_or_default();
        let is_given =
            |registry: &&Registry| registry.repos.as_ref().is_none_or(|repos| repos.matches(provider, repo));
        self.services.registries.iter().filter(is_given).map(|registry| registry.credential.clone()).collect()
    }
}
