//! [`Forge`] for a GitHub server.

use std::sync::Arc;

use async_trait::async_trait;
use chrono::{DateTime, Utc};

use super::{
    api::Api,
    app::Installation,
    client::Client,
    settings::{Credentials, Settings},
    shapes::repo_name,
    tokens::InstallationTokens,
};
use crate::{CredentialCheck, Forge, ForgeError, MissedDelivery, Project, Provider, RepoName, RepoRef, wire};

/// A GitHub server. Its repositories share its connections and tokens.
pub struct GitHub {
    client: Arc<Client>,
    tokens: Arc<InstallationTokens>,
}

impl GitHub {
    pub fn new(settings: Settings) -> Result<Self, ForgeError> {
        Ok(Self { client: Arc::new(Client::new(settings)?), tokens: Arc::default() })
    }

    /// Returns the App's installation on a repository, or `None` if it is not installed there.
    pub async fn installation(&self, repo: &RepoName) -> Result<Option<Installation>, ForgeError> {
        self.client.installation_on(repo).await
    }
}

#[async_trait]
impl Forge for GitHub {
    fn provider(&self) -> Provider {
        Provider::GitHub
    }

    fn project(&self, repo_ref: &RepoRef) -> Arc<dyn Project> {
        Arc::new(Api {
            github: Arc::clone(&self.client),
            tokens: Arc::clone(&self.tokens),
            repo: repo_ref.repo.clone(),
            installation: repo_ref.installation,
        })
    }

    async fn check_credentials(&self) -> Result<CredentialCheck, ForgeError> {
        self.client.check_credentials().await
    }

    /// An App has a rate limit for each owner's installation, and a token has one for all.
    fn rate_limit_scope(&self, repo: &RepoName) -> String {
        match self.client.settings.credentials {
            Credentials::App { .. } => format!("{}:{}", Provider::GitHub, repo.owner_and_name().0),
            Credentials::Token(_) => Provider::GitHub.to_string(),
        }
    }

    fn run_at(&self, url: &str) -> Option<(RepoRef, i64)> {
        let path = wire::path_below(&self.client.settings.server_url, url)?;
        let (repo, rest) = path.split_once("/actions/runs/")?;
        let repo_ref =
            RepoRef { provider: Provider::GitHub, repo: repo_name(repo).ok()?, installation: None };
        Some((repo_ref, rest.split('/').next()?.parse().ok().filter(|run| *run > 0)?))
    }

    async fn missed_deliveries(
        &self,
        since: DateTime<Utc>,
    ) -> Result<Option<Vec<MissedDelivery>>, ForgeError> {
        self.client.missed_deliveries(since).await
    }

    async fn redeliver(&self, id: u64) -> Result<(), ForgeError> {
        self.client.redeliver(id).await
    }

    async fn repos(&self) -> Result<Vec<RepoRef>, ForgeError> {
        self.client.repos().await
    }

    async fn active_repos(&self, since: DateTime<Utc>) -> Result<Vec<RepoName>, ForgeError> {
        self.client.active_repos(since).await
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
