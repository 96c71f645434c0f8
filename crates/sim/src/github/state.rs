//! What the fake remembers. Each repository has its own lock, and none is held across an await.

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use anyhow::{Result, ensure};
use chrono::{SecondsFormat, Utc};

use super::{
    Push, Request,
    auth::Tokens,
    bare::Bare,
    comments::CommentRecord,
    contents::Entry,
    faults::Faults,
    logs::Link,
    pulls::PullRecord,
    runs::{ExternalCheck, RunRecord},
};
use crate::locked::Locked;

pub const DEFAULT_BRANCH: &str = "main";
/// Real ids no longer fit in 32 bits.
const FIRST_ID: u64 = 20_000_000_000;

pub struct Hub {
    pub server_url: String,
    pub log_store_url: String,
    pub root: PathBuf,
    pub webhook_secret: String,
    pub personal_token: String,
    pub tokens: Locked<Tokens>,
    pub faults: Locked<Faults>,
    pub requests: Locked<Vec<Request>>,
    pub log_links: Locked<HashMap<String, Link>>,
    repos: Locked<HashMap<String, Arc<RepoState>>>,
    installations: Locked<HashMap<String, u64>>,
    ids: AtomicU64,
}

pub struct RepoState {
    pub id: u64,
    pub installation: u64,
    pub owner: String,
    pub name: String,
    pub html_url: String,
    pub api_url: String,
    pub bare: Bare,
    pub records: Locked<Records>,
}

#[derive(Default)]
pub struct Records {
    pub runs: Vec<RunRecord>,
    pub external_checks: Vec<ExternalCheck>,
    pub pulls: Vec<PullRecord>,
    pub comments: Vec<CommentRecord>,
    pub pushes: Vec<Push>,
    /// This and `contents` spare a subprocess; what a commit holds never changes.
    pub known_commits: HashSet<String>,
    pub contents: HashMap<String, Arc<Entry>>,
}

impl Hub {
    pub fn new(server_url: &str, log_store_url: &str, root: &Path) -> Self {
        Self {
            server_url: server_url.to_owned(),
            log_store_url: log_store_url.to_owned(),
            root: root.to_owned(),
            webhook_secret: random_hex::<20>(),
            personal_token: format!("ghp_{}", random_hex::<18>()),
            tokens: Locked::default(),
            faults: Locked::default(),
            requests: Locked::default(),
            log_links: Locked::default(),
            repos: Locked::default(),
            installations: Locked::default(),
            ids: AtomicU64::new(FIRST_ID),
        }
    }

    pub fn api_url(&self) -> String {
        format!("{}/api/v3", self.server_url)
    }

    pub fn next_id(&self) -> u64 {
        self.ids.fetch_add(1, Ordering::Relaxed)
    }

    pub fn add_repo(&self, id: u64, owner: &str, name: &str, bare: Bare) -> Result<Arc<RepoState>> {
        let installation =
            *self.installations.lock().entry(owner.to_lowercase()).or_insert_with(|| self.next_id());
        let repo = Arc::new(RepoState {
            id,
            installation,
            owner: owner.to_owned(),
            name: name.to_owned(),
            html_url: format!("{}/{owner}/{name}", self.server_url),
            api_url: format!("{}/repos/{owner}/{name}", self.api_url()),
            bare,
            records: Locked::default(),
        });
        let key = repo.full_name().to_lowercase();
        let mut repos = self.repos.lock();
        ensure!(!repos.contains_key(&key), "{key} already exists");
        repos.insert(key, repo.clone());
        Ok(repo)
    }

    pub fn repo(&self, owner: &str, name: &str) -> Option<Arc<RepoState>> {
        self.repos.lock().get(&format!("{owner}/{name}").to_lowercase()).cloned()
    }

    pub fn repo_by_id(&self, id: u64) -> Option<Arc<RepoState>> {
        self.repos.lock().values().find(|repo| repo.id == id).cloned()
    }

    pub fn installation_owner(&self, id: u64) -> Option<String> {
        self.installations.lock().iter().find(|(_, known)| **known == id).map(|(owner, _)| owner.clone())
    }
}

impl RepoState {
    pub fn full_name(&self) -> String {
        format!("{}/{}", self.owner, self.name)
    }

    /// The commit that a branch, tag or (short) sha names.
    pub async fn resolve(&self, rev: &str) -> Option<String> {
        if self.records.lock().known_commits.contains(rev) {
            return Some(rev.to_owned());
        }
        if let Some(sha) = self.bare.head(rev) {
            return Some(sha);
        }
        let peeled = format!("{rev}^{{commit}}");
        let sha = self.bare.git(&["rev-parse", "--verify", "--end-of-options", &peeled]).await.ok()?;
        let sha = String::from_utf8_lossy(&sha).trim().to_owned();
        self.records.lock().known_commits.insert(sha.clone());
        Some(sha)
    }
}

pub fn random_hex<const BYTES: usize>() -> String {
    hex::encode(rand::random::<[u8; BYTES]>())
}

pub fn timestamp() -> String {
    Utc::now().to_rfc3339_opts(SecondsFormat::Secs, true)
}
