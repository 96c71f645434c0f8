//! [`Forge`] for a GitLab server.

use std::sync::Arc;

use async_trait::async_trait;
use chrono::{DateTime, TimeDelta, Utc};
use http::Method;

use super::{
    api::Api,
    client::{Client, DEVELOPER, Settings},
    shapes,
};
use crate::{
    CredentialCheck, Forge, ForgeError, MissedDelivery, Project, Provider, RepoName, RepoRef,
    wire::{self, Call},
};

/// GitLab notes a project's activity at most this often.
const ACTIVITY_LAG: TimeDelta = TimeDelta::hours(1);

/// A GitLab server. Its projects share its connections.
pub struct GitLab(Arc<Client>);

impl GitLab {
    pub fn new(settings: Settings) -> Result<Self, ForgeError> {
        Ok(Self(Arc::new(Client { settings, http: wire::client()?, account: Default::default() })))
    }
}

#[async_trait]
impl Forge for GitLab {
    fn provider(&self) -> Provider {
        Provider::GitLab
    }

    fn project(&self, repo_ref: &RepoRef) -> Arc<dyn Project> {
        Arc::new(Api { gitlab: Arc::clone(&self.0), repo: repo_ref.repo.clone() })
    }

    async fn check_credentials(&self) -> Result<CredentialCheck, ForgeError> {
        self.0.check_credentials().await
    }

    fn rate_limit_scope(&self, _: &RepoName) -> String {
        Provider::GitLab.to_string()
    }

    fn run_at(&self, url: &str) -> Option<(RepoRef, i64)> {
        let path = wire::path_below(&self.0.settings.base_url, url)?;
        let (repo, rest) = path.split_once("/-/pipelines/")?;
        let repo_ref = RepoRef {
            provider: Provider::GitLab,
            repo: repo.to_owned().try_into().ok()?,
            installation: None,
        };
        Some((repo_ref, rest.split('/').next()?.parse().ok().filter(|run| *run > 0)?))
    }

    /// A hook's history takes a higher role than repairs do, and a disabled hook has none.
    async fn missed_deliveries(&self, _: DateTime<Utc>) -> Result<Option<Vec<MissedDelivery>>, ForgeError> {
        Ok(None)
    }

    async fn redeliver(&self, id: u64) -> Result<(), ForgeError> {
        Err(ForgeError::Gone(format!("GitLab lists no deliveries, so there is no delivery {id}")))
    }

    async fn repos(&self) -> Result<Vec<RepoRef>, ForgeError> {
        let path = "/projects?membership=true&min_access_level=30&simple=true&archived=false".into();
        let projects: Vec<shapes::Project> = self.0.list(Call::new(Method::GET, path, DEVELOPER)).await?;
        let names = projects.into_iter().filter_map(|project| project.path_with_namespace?.try_into().ok());
        Ok(names.map(|repo| RepoRef { provider: Provider::GitLab, repo, installation: None }).collect())
    }

    async fn active_repos(&self, since: DateTime<Utc>) -> Result<Vec<RepoName>, ForgeError> {
        let since = wire::query_time(since - ACTIVITY_LAG);
        let path =
            format!("/projects?membership=true&min_access_level=30&simple=true&last_activity_after={since}");
        let projects: Vec<shapes::Project> = self.0.list(Call::new(Method::GET, path, DEVELOPER)).await?;
        Ok(projects.into_iter().filter_map(|project| project.path_with_namespace?.try_into().ok()).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pipelines_address_is_read_below_a_sub_path() {
        let gitlab =
            GitLab::new(Settings { base_url: "https://example.com/lab".into(), token: "t".into() }).unwrap();
        let (repo_ref, run) =
            gitlab.run_at("https://example.com/lab/acme/web/shop/-/pipelines/7/failures").unwrap();
        assert_eq!((&*repo_ref.repo, run), ("acme/web/shop", 7));
        assert_eq!(gitlab.run_at("https://example.com/lab/acme/shop/-/jobs/7"), None);
    }
}
