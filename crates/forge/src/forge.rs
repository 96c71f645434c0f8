//! A forge as a whole: the way to its repositories.

use std::{fmt, sync::Arc};

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::{CredentialCheck, ForgeError, Project, RepoName, RepoRef};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    GitHub,
    GitLab,
}

impl Provider {
    pub const ALL: [Self; 2] = [Self::GitHub, Self::GitLab];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::GitHub => "github",
            Self::GitLab => "gitlab",
        }
    }
}

impl fmt::Display for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// A webhook that the forge sent, and that never got a 2xx.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MissedDelivery {
    /// The id that [`Forge::redeliver`] takes.
    pub id: u64,
    /// The id by which the receiver knows the delivery.
    pub guid: String,
}

#[async_trait]
pub trait Forge: Send + Sync {
    fn provider(&self) -> Provider;

    fn project(&self, repo_ref: &RepoRef) -> Arc<dyn Project>;

    async fn check_credentials(&self) -> Result<CredentialCheck, ForgeError>;

    /// Names the rate limit that calls for `repo` count against.
    fn rate_limit_scope(&self, repo: &RepoName) -> String;

    /// The repository and run that a browser's address shows, if it is on this forge's configured server.
    fn run_at(&self, url: &str) -> Option<(RepoRef, i64)>;

    /// The webhooks of the kinds that Pitcrew reads, sent after `since`, one for each guid, oldest first.
    /// `None` where the forge keeps no such list for these credentials: the repositories must be asked.
    async fn missed_deliveries(
        &self,
        since: DateTime<Utc>,
    ) -> Result<Option<Vec<MissedDelivery>>, ForgeError>;

    async fn redeliver(&self, id: u64) -> Result<(), ForgeError>;

    /// The repositories that the credentials may write to, and that may have been pushed to since then.
    async fn active_repos(&self, since: DateTime<Utc>) -> Result<Vec<RepoName>, ForgeError>;
}
