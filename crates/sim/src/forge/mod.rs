//! A stateful forge that speaks as GitHub or as GitLab: REST, git over HTTP and webhooks, with faults on demand.

mod bare;
mod branches;
mod call;
mod comment_record;
mod comments;
mod conventions;
mod delivery;
mod faults;
mod front;
mod git_access;
mod github;
mod gitlab;
mod history;
mod job;
mod lfs;
mod merges;
mod objects;
mod people;
mod pull_record;
mod pulls;
mod repo;
mod reviews;
mod rules;
mod run;
mod run_record;
mod runs;
mod settings;
mod smart_http;
mod state;
mod teamwork;
#[cfg(test)]
mod tests;

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result, ensure};
use chrono::Utc;
use serde_json::Value;
use tempfile::TempDir;

use self::{bare::Bare, state::Hub};
pub use self::{
    bare::File,
    branches::Push,
    comment_record::{Comment, CommentTarget},
    delivery::Delivery,
    faults::{Fault, When},
    front::Request,
    github::IssuedToken,
    job::{JobSpec, StepSpec},
    merges::Merge,
    people::Person,
    pull_record::{PullRequest, Suggestion},
    repo::Repo,
    run::{Run, RunSpec},
};
pub use crate::Gate;
use crate::server::{Port, Server};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    GitHub,
    GitLab,
}

impl Kind {
    pub const ALL: [Self; 2] = [Self::GitHub, Self::GitLab];

    pub fn name(self) -> &'static str {
        self.pick("github", "gitlab")
    }

    fn pick<T>(self, on_github: T, on_gitlab: T) -> T {
        match self {
            Self::GitHub => on_github,
            Self::GitLab => on_gitlab,
        }
    }

    fn site_path(self) -> &'static str {
        self.pick("", "/gitlab")
    }

    fn api_path(self) -> &'static str {
        self.pick("/api/v3", "/api/v4")
    }
}

/// Serves until the last clone, [`Repo`] and [`Run`] are dropped. Every repository is private.
#[derive(Clone)]
pub struct FakeForge {
    hub: Arc<Hub>,
    _running: Arc<([Server; 2], TempDir)>,
}

impl FakeForge {
    pub async fn start(kind: Kind) -> Result<Self> {
        Self::start_at(kind, 0, None).await
    }

    /// Starts a forge on a given port. The same port and webhook secret give the same address and personal
    /// token, for a Pitcrew that outlives the fake. Port 0 is any.
    pub async fn start_at(kind: Kind, port: u16, webhook_secret: Option<&str>) -> Result<Self> {
        let root = tempfile::Builder::new().prefix("pitcrew-forge-").tempdir()?;
        smart_http::install_hook(root.path()).await?;
        let (site, log_store) = (Port::bind_to(port)?, Port::bind()?);
        let hub = Arc::new(Hub::new(kind, &site.url, &log_store.url, root.path(), webhook_secret)?);
        let (for_site, for_logs) = (hub.clone(), hub.clone());
        let servers = [
            site.serve(move |request| front::receive(for_site.clone(), request)),
            log_store.serve(move |request| github::logs::download(for_logs.clone(), request)),
        ];
        Ok(Self { hub, _running: Arc::new((servers, root)) })
    }

    pub fn kind(&self) -> Kind {
        self.hub.kind
    }

    /// Applies to GitHub's installation tokens issued from now on.
    pub fn set_token_lifetime(&self, lifetime: Duration) {
        self.hub.tokens.lock().lifetime = Some(lifetime);
    }

    /// Revokes every installation token issued so far.
    pub fn revoke_tokens(&self) {
        self.hub.tokens.lock().live.clear();
    }

    /// On GitHub, takes a permission such as `pull_requests` from every installation and its tokens.
    /// On GitLab, `api` leaves the token only `read_api` and `read_repository`.
    pub fn deny_permission(&self, permission: &str) {
        self.hub.denied.lock().push(permission.to_owned());
    }

    pub fn tokens_issued(&self) -> Vec<IssuedToken> {
        self.hub.tokens.lock().issued.clone()
    }

    /// The REST requests so far, in the order in which their status was decided.
    pub fn requests(&self) -> Vec<Request> {
        self.hub.requests.lock().clone()
    }

    /// The requests, REST or git, that changed or tried to change anything, token requests aside.
    pub fn writes(&self) -> usize {
        *self.hub.writes.lock()
    }

    /// The lines that GitLab took as commands from text sent through the API. They have no other effect.
    pub fn quick_actions(&self) -> Vec<String> {
        self.hub.quick_actions.lock().clone()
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

    /// An empty repository whose default branch is `main`. On GitLab it may be in a subgroup.
    pub async fn create_repo(&self, full_name: &str) -> Result<Repo> {
        let (owner, name) = full_name.rsplit_once('/').context("a repository is named owner/name")?;
        let allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        let valid = full_name.split('/').all(|part| !part.is_empty() && part.chars().all(allowed));
        ensure!(valid, "{full_name:?} is not a repository's name");
        ensure!(self.kind() == Kind::GitLab || !owner.contains('/'), "only GitLab has subgroups");
        let id = self.hub.next_id();
        let bare = Bare::init(self.hub.root.join(format!("{id}.git"))).await?;
        Ok(Repo { forge: self.clone(), state: self.hub.add_repo(id, owner, name, bare)? })
    }

    /// Signs any body as a new delivery of `event`, such as `workflow_run` or `Pipeline Hook`.
    pub fn delivery(&self, event: &str, body: impl Into<Vec<u8>>) -> Delivery {
        self.delivery_at(event, body, Utc::now().timestamp())
    }

    /// Makes a delivery as if it were signed at that time, which only GitLab's signature tells.
    pub fn delivery_at(&self, event: &str, body: impl Into<Vec<u8>>, unix_seconds: i64) -> Delivery {
        Delivery::signed(&self.hub, event, body.into(), unix_seconds)
    }

    /// Sets where GitHub sends redeliveries. Until this is set they go nowhere, and fail.
    pub fn set_hook_url(&self, url: impl Into<String>) {
        self.hub.app.lock().hook_url = Some(url.into());
    }

    /// GitHub lists it as a delivery that got no answer just now. GitLab has no such list.
    pub fn miss(&self, delivery: &Delivery) {
        github::app::record_attempt(&self.hub, delivery.clone(), 0, false);
    }

    /// The manifests that GitHub accepted, oldest first.
    pub fn manifests(&self) -> Vec<Value> {
        self.hub.app.lock().manifests.clone()
    }
}
