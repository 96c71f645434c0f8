//! A stateful GitHub: REST, git over HTTP and webhook payloads, with faults on demand.

mod actions;
mod app_key;
mod auth;
mod bare;
mod call;
mod comments;
mod contents;
mod delivery;
mod faults;
mod front;
mod logs;
mod payloads;
mod pulls;
mod repo;
mod rest;
mod runs;
mod smart_http;
mod state;
#[cfg(test)]
mod tests;

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

pub use self::{
    auth::IssuedToken,
    bare::File,
    comments::{Comment, CommentTarget},
    delivery::Delivery,
    faults::{Fault, When},
    front::Request,
    pulls::PullRequest,
    repo::Repo,
    runs::{JobSpec, Run, RunSpec},
    smart_http::Push,
};
use self::{bare::Bare, state::Hub};
pub use crate::Gate;
use crate::server::{Port, Server};

/// Serves until the last clone, [`Repo`] and [`Run`] are dropped. Every repository is private.
#[derive(Clone)]
pub struct FakeGitHub {
    hub: Arc<Hub>,
    _running: Arc<([Server; 2], TempDir)>,
}

impl FakeGitHub {
    pub async fn start() -> Result<Self> {
        let root = tempfile::Builder::new().prefix("pitcrew-github-").tempdir()?;
        smart_http::install_hook(root.path()).await?;
        let (site, log_store) = (Port::bind()?, Port::bind()?);
        let hub = Arc::new(Hub::new(&site.url, &log_store.url, root.path()));
        let (for_site, for_logs) = (hub.clone(), hub.clone());
        let servers = [
            site.serve(move |request| front::receive(for_site.clone(), request)),
            log_store.serve(move |request| logs::download(for_logs.clone(), request)),
        ];
        Ok(Self { hub, _running: Arc::new((servers, root)) })
    }

    pub fn server_url(&self) -> String {
        self.hub.server_url.clone()
    }

    pub fn api_url(&self) -> String {
        self.hub.api_url()
    }

    pub fn webhook_secret(&self) -> String {
        self.hub.webhook_secret.clone()
    }

    pub fn app_id(&self) -> u64 {
        app_key::APP_ID
    }

    /// PKCS#1 PEM, as GitHub hands it out. The first call in a process generates it.
    pub fn app_private_key(&self) -> String {
        app_key::private_pem()
    }

    /// Reaches every repository with every permission, and never expires.
    pub fn personal_token(&self) -> String {
        self.hub.personal_token.clone()
    }

    pub fn app_env(&self) -> Vec<(String, String)> {
        self.env([
            ("GITHUB_APP_ID", self.app_id().to_string()),
            ("GITHUB_APP_PRIVATE_KEY", self.app_private_key()),
        ])
    }

    pub fn token_env(&self) -> Vec<(String, String)> {
        self.env([("GITHUB_TOKEN", self.personal_token())])
    }

    fn env<const N: usize>(&self, credentials: [(&str, String); N]) -> Vec<(String, String)> {
        let site = [
            ("GITHUB_API_URL", self.api_url()),
            ("GITHUB_SERVER_URL", self.server_url()),
            ("GITHUB_WEBHOOK_SECRET", self.webhook_secret()),
        ];
        site.into_iter().chain(credentials).map(|(name, value)| (name.to_owned(), value)).collect()
    }

    /// Applies to installation tokens issued from now on.
    pub fn set_token_lifetime(&self, lifetime: Duration) {
        self.hub.tokens.lock().lifetime = Some(lifetime);
    }

    /// Revokes every installation token issued so far.
    pub fn revoke_tokens(&self) {
        self.hub.tokens.lock().live.clear();
    }

    /// Takes a permission, such as `pull_requests`, from every installation and its tokens.
    pub fn deny_permission(&self, permission: &str) {
        self.hub.tokens.lock().denied.push(permission.to_owned());
    }

    pub fn tokens_issued(&self) -> Vec<IssuedToken> {
        self.hub.tokens.lock().issued.clone()
    }

    /// The REST requests so far, in the order in which their status was decided.
    pub fn requests(&self) -> Vec<Request> {
        self.hub.requests.lock().clone()
    }

    /// Spoils the next REST or git request whose path and query contain `path_contains`.
    pub fn inject(&self, method: &str, path_contains: &str, fault: Fault) {
        self.hub.faults.lock().inject(method, path_contains, fault);
    }

    /// Parks the next matching request. Once released it goes on, even if its client has died.
    pub fn hold(&self, method: &str, path_contains: &str, when: When) -> Gate {
        self.hub.faults.lock().hold(method, path_contains, when)
    }

    /// Answers that share of requests with 502, half before and half after their effect.
    pub fn set_random_faults(&self, seed: u64, probability: f64) {
        self.hub.faults.lock().set_random(seed, probability);
    }

    /// Counts injected and random faults alike.
    pub fn faults_served(&self) -> usize {
        self.hub.faults.lock().served
    }

    /// An empty repository whose default branch is `main`.
    pub async fn create_repo(&self, full_name: &str) -> Result<Repo> {
        let (owner, name) = full_name.split_once('/').context("a repository is named owner/name")?;
        let allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        let valid = |part: &str| !part.is_empty() && part.chars().all(allowed);
        ensure!(valid(owner) && valid(name), "{full_name:?} is not a repository's name");
        let id = self.hub.next_id();
        let bare = Bare::init(self.hub.root.join(format!("{id}.git"))).await?;
        Ok(Repo { github: self.clone(), state: self.hub.add_repo(id, owner, name, bare)? })
    }

    /// Signs any body as a new delivery of `event`.
    pub fn delivery(&self, event: &str, body: impl Into<Vec<u8>>) -> Delivery {
        Delivery::signed(&self.hub.webhook_secret, event, body.into())
    }
}
