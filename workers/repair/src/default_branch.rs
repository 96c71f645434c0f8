//! The head of a repository's default branch, staged so that its jobs can be listed and replayed.

use std::path::PathBuf;

use async_trait::async_trait;
use pitcrew_agent::{Message, Prompt, Reply};
use pitcrew_fix::{Background, FixEnv, FixError, Origin};
use pitcrew_forge::{
    CommitSha,
    git::{Extras, Remote, Repository},
};
use pitcrew_policy::Policy;

use crate::{repo_client::RepoClient, stop::Stop};

pub(crate) struct DefaultBranch<'a> {
    client: &'a RepoClient<'a>,
    repository: Repository,
    origin: Origin,
}

impl RepoClient<'_> {
    /// Returns the default branch's name and head.
    pub async fn default_head(&self) -> Result<(String, CommitSha), Stop> {
        let is_empty = || Stop::blocked(format!("{} has no default branch", self.repo_ref.repo));
        let branch = self.default_branch().await?.ok_or_else(is_empty)?;
        let [head] = self.heads([&branch]).await?;
        Ok((branch, head.ok_or_else(is_empty)?))
    }
}

impl<'a> DefaultBranch<'a> {
    pub async fn stage(
        client: &'a RepoClient<'a>,
        policy: &Policy,
        (branch, head): &(String, CommitSha),
        dir: PathBuf,
    ) -> Result<Self, Stop> {
        let dir = &dir;
        let stage = |remote: Remote| async move {
            Repository::stage(
                dir.clone(),
                &remote,
                head.clone(),
                policy.fetch_history,
                policy.max_snapshot_bytes,
            )
            .await
        };
        let repository = client.with_remote(stage).await?;
        Ok(Self { origin: client.origin(&repository, policy, branch, None).await?, client, repository })
    }
}

#[async_trait]
impl FixEnv for DefaultBranch<'_> {
    async fn repository(&self) -> Result<&Repository, FixError> {
        Ok(&self.repository)
    }

    async fn origin(&self) -> Result<&Origin, FixError> {
        Ok(&self.origin)
    }

    async fn fetch_extras(&self, extras: Extras) -> Result<Vec<String>, FixError> {
        let fetch = |remote: Remote| async move { self.repository.fetch_extras(&remote, extras).await };
        Ok(self.client.with_remote(fetch).await?)
    }

    async fn background(&self) -> Result<Background, FixError> {
        Ok(Background::default())
    }

    async fn ask(&self, _: u32, _: &Prompt, _: &[Message]) -> Result<Reply, FixError> {
        Err(FixError::Unfixed("a replay has no model".into()))
    }
}
