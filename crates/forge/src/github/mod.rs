//! GitHub: its webhooks, and its REST API as a [`Forge`].

mod api;
pub mod app;
mod auth;
mod commit;
mod credential_check;
mod merge;
mod project;
mod runs;
mod shapes;
mod sweep;
pub mod webhook;

use std::sync::Arc;

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use octocrab::Octocrab;

pub use self::auth::Credentials;
use crate::{CredentialCheck, Forge, ForgeError, MissedDelivery, Project, Provider, RepoName, RepoRef, wire};

#[derive(Clone, Debug)]
pub struct Settings {
    pub api_url: String,
    pub server_url: String,
    pub credentials: Credentials,
}

/// Cheap to clone; clones share connections and tokens.
#[derive(Clone)]
pub struct GitHub(Arc<Shared>);

struct Shared {
    settings: Settings,
    octocrab: Octocrab,
    /// The client for logs, which lie on another host that must not get the token.
    http: reqwest::Client,
    tokens: auth::Tokens,
}

impl GitHub {
    pub fn new(settings: Settings) -> Result<Self, ForgeError> {
        let http = wire::client()?;
        // Built without its `retry` feature, which would repeat POSTs: retries are the queue's.
        let octocrab = Octocrab::builder()
            .base_uri(settings.api_url.as_str())
            .and_then(|builder| builder.build_with_reqwest(http.clone()))
            .map_err(|error| ForgeError::Refused(format!("no GitHub client: {error}")))?;
        Ok(Self(Arc::new(Shared { settings, octocrab, http, tokens: auth::Tokens::default() })))
    }
}

/// Exactly `owner/name`: GitHub has no subgroups, and a further part would lead to another route.
pub fn repo_name(text: &str) -> Result<RepoName, &'static str> {
    let repo = RepoName::try_from(text.to_owned()).ok().filter(|repo| !repo.owner_and_name().0.contains('/'));
    repo.ok_or("expected a repository as owner/name")
}

#[async_trait]
impl Forge for GitHub {
    fn provider(&self) -> Provider {
        Provider::GitHub
    }

    fn project(&self, repo_ref: &RepoRef) -> Arc<dyn Project> {
        Arc::new(api::Api {
            github: Arc::clone(&self.0),
            repo: repo_ref.repo.clone(),
            installation: repo_ref.installation,
        })
    }

    async fn check_credentials(&self) -> Result<CredentialCheck, ForgeError> {
        self.0.check_credentials().await
    }

    /// Names what a repository's rate limit belongs to: its owner's installation, or the one token.
    fn rate_limit_scope(&self, repo: &RepoName) -> String {
        match self.0.settings.credentials {
            Credentials::App { .. } => format!("{}:{}", Provider::GitHub, repo.owner_and_name().0),
            Credentials::Token(_) => Provider::GitHub.to_string(),
        }
    }

    fn run_at(&self, url: &str) -> Option<(RepoRef, i64)> {
        let path = wire::path_below(&self.0.settings.server_url, url)?;
        let (repo, rest) = path.split_once("/actions/runs/")?;
        let repo_ref =
            RepoRef { provider: Provider::GitHub, repo: repo_name(repo).ok()?, installation: None };
        Some((repo_ref, rest.split('/').next()?.parse().ok().filter(|run| *run > 0)?))
    }

    async fn missed_deliveries(
        &self,
        since: DateTime<Utc>,
    ) -> Result<Option<Vec<MissedDelivery>>, ForgeError> {
        self.0.missed_deliveries(since).await
    }

    async fn redeliver(&self, id: u64) -> Result<(), ForgeError> {
        self.0.redeliver(id).await
    }

    async fn active_repos(&self, since: DateTime<Utc>) -> Result<Vec<RepoName>, ForgeError> {
        self.0.active_repos(since).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_runs_address_is_read_from_any_of_its_pages() {
        let (api_url, server_url) = ("https://api.example.com".into(), "https://example.com".into());
        let github =
            GitHub::new(Settings { api_url, server_url, credentials: Credentials::Token("t".into()) })
                .unwrap();
        let run = |path: &str| {
            let (repo_ref, run) = github.run_at(&format!("https://example.com/{path}"))?;
            Some(format!("{} {run}", repo_ref.repo))
        };
        assert_eq!(run("acme/shop/actions/runs/7/job/8?pr=1").as_deref(), Some("acme/shop 7"));
        assert_eq!(run("acme/actions/actions/runs/7").as_deref(), Some("acme/actions 7"));
        assert_eq!(run("a/b/c/actions/runs/7").or(run("acme/shop/pull/7")), None);
    }
}
