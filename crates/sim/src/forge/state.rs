//! What the fake remembers. Each repository's records have their own lock, never held across an await.

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use anyhow::{Context, Result, ensure};
use base64::{Engine, engine::general_purpose::STANDARD};
use sha2::{Digest, Sha256};

use super::{
    Kind, Merge, Push, Request,
    bare::Bare,
    comment_record::CommentRecord,
    conventions::{DEFAULT_BRANCH, Time, now, random_hex},
    faults::Faults,
    github::{Entry, Tokens, app_record::App, log_link::Link},
    pull_record::PullRecord,
    rules::Rules,
    run_record::RunRecord,
};
use crate::locked::Locked;

/// Real ids no longer fit in 32 bits.
const FIRST_ID: u64 = 20_000_000_000;

pub struct Hub {
    pub kind: Kind,
    pub server_url: String,
    pub log_store_url: String,
    pub root: PathBuf,
    pub personal_token: String,
    pub denied: Locked<Vec<String>>,
    pub faults: Locked<Faults>,
    pub requests: Locked<Vec<Request>>,
    pub writes: Locked<usize>,
    pub app: Locked<App>,
    pub tokens: Locked<Tokens>,
    pub log_links: Locked<HashMap<String, Link>>,
    pub quick_actions: Locked<Vec<String>>,
    /// GitHub signs with the secret's text, GitLab with the bytes that it encodes.
    pub webhook_key: Vec<u8>,
    webhook_secret: String,
    repos: Locked<HashMap<String, Arc<RepoState>>>,
    owners: Locked<HashMap<String, u64>>,
    ids: AtomicU64,
}

pub struct RepoState {
    pub kind: Kind,
    pub id: u64,
    /// The owner's id, which is also that of the App's installation there.
    pub owner_id: u64,
    /// The owner's name, with its subgroups.
    pub owner: String,
    pub name: String,
    pub html_url: String,
    pub api_url: String,
    pub created_at: Time,
    pub bare: Bare,
    pub records: Locked<Records>,
    /// Held for the whole of a merge, so that two requests cannot both make it.
    pub merging: tokio::sync::Mutex<()>,
}

#[derive(Default)]
pub struct Records {
    pub runs: Vec<RunRecord>,
    pub pulls: Vec<PullRecord>,
    pub comments: Vec<CommentRecord>,
    pub pushes: Vec<Push>,
    pub pushed_at: Option<Time>,
    pub merges: Vec<Merge>,
    /// The commit, environment and time of each deployment, oldest first.
    pub deployments: Vec<(String, String, Time)>,
    /// The source commit of each trial merge.
    pub trial_merges: HashMap<String, String>,
    /// Those of them that a merge train has made.
    pub train_merges: HashSet<String>,
    pub rules: Rules,
    pub signed: HashSet<String>,
    /// The branch that each commit was last put on.
    pub branch_of: HashMap<String, String>,
    /// Spares a subprocess; what a commit holds never changes.
    pub contents: HashMap<String, Arc<Entry>>,
}

impl Hub {
    pub fn new(
        kind: Kind,
        origin: &str,
        log_store_url: &str,
        root: &Path,
        secret: Option<&str>,
    ) -> Result<Self> {
        let fresh = || {
            kind.pick(random_hex::<20>(), format!("whsec_{}", STANDARD.encode(rand::random::<[u8; 32]>())))
        };
        let webhook_secret = secret.map_or_else(fresh, str::to_owned);
        let decoded = webhook_secret.strip_prefix("whsec_").and_then(|key| STANDARD.decode(key).ok());
        let webhook_key = kind
            .pick(Some(webhook_secret.clone().into_bytes()), decoded)
            .context("GitLab's webhook secret is a signing token: whsec_ and then base64")?;
        let token = Sha256::digest(&webhook_secret);
        Ok(Self {
            kind,
            server_url: format!("{origin}{}", kind.site_path()),
            log_store_url: log_store_url.to_owned(),
            root: root.to_owned(),
            personal_token: match kind {
                Kind::GitHub => format!("ghp_{}", hex::encode(&token[..18])),
                Kind::GitLab => format!("glpat-{}", hex::encode(&token[..10])),
            },
            denied: Locked::default(),
            faults: Locked::default(),
            requests: Locked::default(),
            writes: Locked::default(),
            app: Locked::default(),
            tokens: Locked::default(),
            log_links: Locked::default(),
            quick_actions: Locked::default(),
            webhook_key,
            webhook_secret,
            repos: Locked::default(),
            owners: Locked::default(),
            ids: AtomicU64::new(FIRST_ID),
        })
    }

    pub fn api_url(&self) -> String {
        format!("{}{}", self.server_url, self.kind.api_path())
    }

    /// Returns GitHub's fine-grained token, which may do all that the personal token may but read checks.
    pub fn fine_grained_token(&self) -> String {
        format!("github_pat_{}", hex::encode(Sha256::digest(&self.personal_token)))
    }

    pub fn webhook_secret(&self) -> String {
        self.webhook_secret.clone()
    }

    pub fn denies(&self, permission: &str) -> bool {
        self.denied.lock().iter().any(|denied| denied == permission)
    }

    pub fn next_id(&self) -> u64 {
        self.ids.fetch_add(1, Ordering::Relaxed)
    }

    pub fn add_repo(&self, id: u64, owner: &str, name: &str, bare: Bare) -> Result<Arc<RepoState>> {
        let api_path = self.kind.pick(format!("repos/{owner}/{name}"), format!("projects/{id}"));
        let repo = Arc::new(RepoState {
            kind: self.kind,
            id,
            owner_id: *self.owners.lock().entry(owner.to_lowercase()).or_insert_with(|| self.next_id()),
            owner: owner.to_owned(),
            name: name.to_owned(),
            html_url: format!("{}/{owner}/{name}", self.server_url),
            api_url: format!("{}/{api_path}", self.api_url()),
            created_at: now(),
            bare,
            records: Locked::default(),
            merging: tokio::sync::Mutex::default(),
        });
        let key = repo.full_name().to_lowercase();
        let mut repos = self.repos.lock();
        ensure!(!repos.contains_key(&key), "{key} already exists");
        repos.insert(key, repo.clone());
        Ok(repo)
    }

    pub fn repo(&self, full_name: &str) -> Option<Arc<RepoState>> {
        self.repos.lock().get(&full_name.to_lowercase()).cloned()
    }

    pub fn repo_by_id(&self, id: u64) -> Option<Arc<RepoState>> {
        self.repos.lock().values().find(|repo| repo.id == id).cloned()
    }

    /// Lists the repositories, newest first.
    pub fn repos(&self) -> Vec<Arc<RepoState>> {
        let mut repos: Vec<_> = self.repos.lock().values().cloned().collect();
        repos.sort_by_key(|repo| std::cmp::Reverse(repo.id));
        repos
    }

    pub fn owner(&self, id: u64) -> Option<String> {
        self.owners.lock().iter().find(|(_, known)| **known == id).map(|(owner, _)| owner.clone())
    }
}

impl RepoState {
    pub fn full_name(&self) -> String {
        format!("{}/{}", self.owner, self.name)
    }

    /// Returns the id of the fork that every outside contribution comes from.
    pub fn fork_id(&self) -> u64 {
        self.id * 2
    }

    pub fn pushed_at(&self) -> Time {
        self.records.lock().pushed_at.unwrap_or(self.created_at)
    }

    /// The commit that a branch, tag or (short) sha names.
    pub async fn resolve(&self, rev: &str) -> Option<String> {
        if self.records.lock().branch_of.contains_key(rev) {
            return Some(rev.to_owned());
        }
        if let Some(sha) = self.bare.head(if rev == "HEAD" { DEFAULT_BRANCH } else { rev }) {
            return Some(sha);
        }
        let peeled = format!("{rev}^{{commit}}");
        self.bare.line(&["rev-parse", "--verify", "--end-of-options", &peeled]).await.ok()
    }
}
