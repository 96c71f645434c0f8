//! An App's installation tokens, each narrowed to one repository and to the permissions that repairs need.
//!
//! Octocrab's installation client is not used. It cannot narrow a token's permissions, cannot drop a token that
//! git was refused with, and asks once for each job that finds its token expired.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use chrono::{DateTime, Utc};
use http::Method;
use secrecy::SecretString;
use serde::Deserialize;
use serde_json::json;
use tokio::time::Instant;

use super::{
    app::{DEPLOYMENTS, PERMISSIONS},
    client::Client,
};
use crate::{ForgeError, RepoName, error::optional, wire::Call};

/// A token is renewed this long before it expires, so that it outlasts the longest fetch.
const MARGIN: Duration = Duration::from_secs(600);

struct Issued {
    token: SecretString,
    renew_at: Instant,
}

type Slot = Arc<tokio::sync::Mutex<Option<Issued>>>;

/// The current token for each repository.
#[derive(Default)]
pub(super) struct InstallationTokens(Mutex<HashMap<RepoName, Slot>>);

impl InstallationTokens {
    /// Returns a token for the repository. `installation` is the one that a webhook named.
    pub async fn get(
        &self,
        client: &Client,
        repo: &RepoName,
        installation: Option<u64>,
    ) -> Result<SecretString, ForgeError> {
        // The lock is held while a token is fetched, so that jobs that start together ask once.
        let slot = self.slot(repo);
        let mut slot = slot.lock().await;
        if let Some(issued) = slot.as_ref().filter(|issued| Instant::now() < issued.renew_at) {
            return Ok(issued.token.clone());
        }
        let by_payload = match installation {
            Some(installation) => optional(issue(client, repo, installation).await)?,
            None => None,
        };
        let issued = match by_payload {
            Some(issued) => issued,
            // A repository's own webhook names no installation, and a reinstalled App has a new one.
            None => issue(client, repo, find_installation(client, repo).await?).await?,
        };
        Ok(slot.insert(issued).token.clone())
    }

    /// Drops the repository's token, and returns whether there was one.
    pub async fn forget(&self, repo: &RepoName) -> bool {
        self.slot(repo).lock().await.take().is_some()
    }

    fn slot(&self, repo: &RepoName) -> Slot {
        Arc::clone(self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(repo.clone()).or_default())
    }
}

async fn find_installation(client: &Client, repo: &RepoName) -> Result<u64, ForgeError> {
    client.installation_on(repo).await?.map(|installation| installation.id).ok_or_else(|| {
        ForgeError::Refused(format!("the GitHub App is not installed on {repo}. Install it there"))
    })
}

async fn issue(client: &Client, repo: &RepoName, installation: u64) -> Result<Issued, ForgeError> {
    #[derive(Deserialize)]
    struct Grant {
        token: String,
        expires_at: DateTime<Utc>,
    }
    let (jwt, path) = (client.jwt()?, format!("/app/installations/{installation}/access_tokens"));
    let repositories = [repo.owner_and_name().1];
    // No call needs `issues`: the App has it only to be told of comments.
    let permissions: HashMap<_, _> =
        PERMISSIONS.into_iter().chain([DEPLOYMENTS]).filter(|(name, _)| *name != "issues").collect();
    let mut call = Call::new(Method::POST, path, "access to this repository");
    call.body = Some(json!({"repositories": repositories, "permissions": permissions}));
    let mut response = client.send_as(&jwt, &call).await?;
    if response.status == 422 {
        // The installation lacks one of them. Go on with what it has: the call that needs more will name it.
        call.body = Some(json!({"repositories": repositories}));
        response = client.send_as(&jwt, &call).await?;
    }
    let grant: Grant = response.json().await?;
    let life = (grant.expires_at - Utc::now()).to_std().unwrap_or_default();
    Ok(Issued { token: grant.token.into(), renew_at: Instant::now() + life - MARGIN.min(life / 2) })
}
