//! Turning the end of a pipeline or pull request into an [`Event`], for a webhook and for an API's reply alike.

use chrono::{DateTime, Utc};
use serde::de::DeserializeOwned;

use crate::{Event, Failure, ForkFailure, Pipeline, PipelineState, Provider, RepoName, RepoRef, is_branch};

const NOT_FAILED: &str = "non_failure_completion";

/// Returns a [`Pipeline::attempt`] for a forge that counts none. It is in whole seconds, as a webhook's times are.
pub fn attempt_at(ended: DateTime<Utc>) -> Option<i32> {
    (ended.timestamp() - 1_500_000_000).try_into().ok()
}

/// Parses a webhook's JSON. The error says what is wrong with it.
pub fn payload<T: DeserializeOwned>(forge: &str, json: &[u8]) -> Result<T, String> {
    // Serde would fill a struct from a list too.
    if !json.trim_ascii_start().starts_with(b"{") {
        return Err("the body is not a JSON object".into());
    }
    serde_json::from_slice(json)
        .map_err(|error| format!("the body is not a {forge} payload in JSON: {error}"))
}

/// The repository that an event tells of. A bad name is an error only if the event would start work.
pub struct EventSource {
    pub provider: Provider,
    pub repo: Result<RepoName, String>,
    pub installation: Option<u64>,
}

/// A pipeline that has ended. A branch or commit comes with the name of its field.
pub struct EndedPipeline {
    pub pipeline: Pipeline,
    pub branch: (Option<String>, String),
    pub sha: (Option<String>, String),
    /// For a fork's pipeline, what its pull request is found by.
    pub fork_source: Option<String>,
}

impl EventSource {
    pub fn repo_ref(self) -> Result<RepoRef, String> {
        Ok(RepoRef { provider: self.provider, repo: self.repo?, installation: self.installation })
    }

    pub fn ignored(self, reason: &'static str) -> Event {
        Event::Ignored { repo: self.repo.ok(), reason }
    }

    /// Makes the event for a change on a branch. `branch` is `None` for a fork's, whose name means nothing
    /// here.
    pub fn changed(self, branch: Option<String>, reason: &'static str) -> Event {
        match (self.repo, branch.filter(|branch| is_branch(branch))) {
            (Ok(repo), Some(branch)) => Event::Changed { repo, branch, reason },
            (repo, _) => Event::Ignored { repo: repo.ok(), reason },
        }
    }

    pub fn ended(self, ended: EndedPipeline) -> Result<Event, String> {
        let EndedPipeline { pipeline, branch: (branch, branch_field), sha: (sha, sha_field), fork_source } =
            ended;
        if pipeline.state != PipelineState::Failed {
            return Ok(self.changed(branch.filter(|_| !pipeline.from_fork), NOT_FAILED));
        }
        if pipeline.from_fork {
            let source = fork_source.filter(|source| is_branch(source));
            return Ok(match source.zip(sha.and_then(|sha| sha.try_into().ok())) {
                Some((source, sha)) => {
                    Event::ForkFailed(ForkFailure { repo_ref: self.repo_ref()?, source, sha, pipeline })
                }
                None => self.ignored("fork"),
            });
        }
        let branch = match branch {
            // A tag, or a fork's check suite.
            None => return Ok(self.ignored("no_branch")),
            Some(branch) if is_branch(&branch) && crate::fork::pull_request(&branch).is_none() => branch,
            Some(_) => return Err(format!("`{branch_field}` is not a branch name")),
        };
        let sha =
            sha.unwrap_or_default().try_into().map_err(|expected| format!("`{sha_field}`: {expected}"))?;
        Ok(Event::Failed(Failure { repo_ref: self.repo_ref()?, branch, sha, pipeline: Some(pipeline) }))
    }
}
