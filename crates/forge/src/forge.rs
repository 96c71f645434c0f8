//! The client of one forge's server, which leads to its repositories.

use std::sync::Arc;

use async_trait::async_trait;
use chrono::{DateTime, Utc};

use crate::{CredentialCheck, ForgeError, Project, Provider, RepoName, RepoRef};

/// A webhook that the forge sent, and that never got a 2xx.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MissedDelivery {
    /// The id that [`Forge::redeliver`] takes.
    pub id: u64,
    /// The id by which the receiver knows the delivery.
    pub guid: String,
}

/// A forge's server, and the credentials for it. What needs no credentials is on [`crate::Platform`].
#[async_trait]
pub trait Forge: Send + Sync {
    fn provider(&self) -> Provider;

    fn project(&self, repo_ref: &RepoRef) -> Arc<dyn Project>;

    async fn check_credentials(&self) -> Result<CredentialCheck, ForgeError>;

    /// Names the rate limit that calls for `repo` count against.
    fn rate_limit_scope(&self, repo: &RepoName) -> String;

    /// Returns the repository and run that a browser's address shows, if it is on this forge's configured server.
    fn run_at(&self, url: &str) -> Option<(RepoRef, i64)>;

    /// Lists the missed webhooks that Pitcrew reads and that were sent after `since`, oldest first. Returns
    /// `None` where the forge keeps no such list for these credentials, so that the repositories must be asked.
    async fn missed_deliveries(
        &self,
        since: DateTime<Utc>,
    ) -> Result<Option<Vec<MissedDelivery>>, ForgeError>;

    async fn redeliver(&self, id: u64) -> Result<(), ForgeError>;

    /// Lists every repository that the credentials may write to, but for archived ones.
    async fn repos(&self) -> Result<Vec<RepoRef>, ForgeError>;

    /// Lists the repositories that the credentials may write to, and that may have been pushed to since then.
    async fn active_repos(&self, since: DateTime<Utc>) -> Result<Vec<RepoName>, ForgeError>;
}

/// Finds a repository that is named `owner/name`, on the first of the forges, or `forge:owner/name`.
pub fn locate<'a>(forges: &'a [Arc<dyn Forge>], name: &str) -> Result<(&'a dyn Forge, RepoRef), String> {
    let (provider, repo) =
        name.split_once(':').map_or((None, name), |(provider, repo)| (Some(provider), repo));
    let forge =
        forges.iter().find(|forge| provider.is_none_or(|provider| provider == forge.provider().as_str()));
    let forge = forge.ok_or_else(|| {
        format!("no forge is set up for {name}. Set {}", Provider::any_credential_settings())
    })?;
    let repo = repo
        .to_owned()
        .try_into()
        .map_err(|_| format!("{name} is no name of a repository, such as acme/shop"))?;
    Ok((&**forge, RepoRef { provider: forge.provider(), repo, installation: None }))
}
