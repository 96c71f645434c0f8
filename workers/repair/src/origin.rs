//! Telling the fix engine where a staged commit came from.

use pitcrew_ci::Trigger;
use pitcrew_fix::Origin;
use pitcrew_forge::{
    PullRequest, fork,
    git::{Remote, Repository},
};
use pitcrew_policy::Policy;

use crate::{repo_client::RepoClient, stop::Stop};

impl RepoClient<'_> {
    /// Describes the staged head of `branch`, and fetches the branches that a job may compare it with.
    pub async fn origin(
        &self,
        repository: &Repository,
        policy: &Policy,
        branch: &str,
        pull_request: Option<&PullRequest>,
    ) -> Result<Origin, Stop> {
        let name = &self.repo_ref.repo.to_string();
        let find = |remote: Remote| async move {
            let default_branch = remote.default_branch().await?.unwrap_or_else(|| branch.into());
            let base_branch = pull_request.map(|pull_request| pull_request.base.clone());
            let mut bases: Vec<_> = base_branch.iter().chain([&default_branch]).map(String::as_str).collect();
            bases.dedup();
            let base_sha = repository.fetch_base_branches(&remote, &bases).await?;
            Ok(Trigger {
                repository: name.clone(),
                server_url: remote
                    .url
                    .trim_end_matches(".git")
                    .trim_end_matches(name)
                    .trim_end_matches('/')
                    .into(),
                // A fork's own name for its branch could pass for the default branch.
                branch: fork::pull_request(branch)
                    .map_or_else(|| branch.into(), |number| format!("pull/{number}/head")),
                base_sha: base_sha.map(|sha| sha.to_string()),
                pull_request: pull_request.map(|pull_request| pull_request.number),
                sha: repository.base().to_string(),
                commit_message: repository.commit_message().await?,
                variables: policy.variables.clone(),
                secrets: self.context.rules.job_secrets.clone(),
                default_branch,
                base_branch,
                ..Trigger::default()
            })
        };
        Ok(Origin { dialects: vec![self.dialect()], trigger: self.with_remote(find).await? })
    }
}
