//! Merging a merge request, once GitLab says that it can be.

use http::Method;
use serde_json::{Value, json};

use super::{
    api::Api,
    client::ON_BRANCH,
    shapes::{MergeRequest, Project},
};
use crate::{CommitSha, ForgeError, Merge, error::optional};

impl Api {
    pub(super) async fn squash(&self, number: u64, sha: &CommitSha) -> Result<Merge, ForgeError> {
        let path = format!("/merge_requests/{number}");
        if let Some(outcome) = settled(&self.get(&path).await?, sha) {
            return Ok(outcome);
        }
        if self.get::<Project>("").await?.merge_trains_enabled == Some(true) {
            return self.board_train(number, sha).await;
        }
        let body = json!({"sha": sha, "squash": true, "should_remove_source_branch": false});
        let mut response =
            self.gitlab.send(self.call(Method::PUT, &format!("{path}/merge"), ON_BRANCH).with(body)).await?;
        match response.status {
            409 => Ok(Merge::Moved),
            // The token was good a moment ago: this is how GitLab says that its role is too low.
            401 => Err(ForgeError::Refused(format!(
                "GitLab does not let the token merge !{number} of {}. That needs {ON_BRANCH}",
                self.repo
            ))),
            405 | 406 | 422 => {
                let said = response.said().await;
                Ok(settled(&self.get(&path).await?, sha).unwrap_or(Merge::Blocked(said)))
            }
            _ if response.json::<MergeRequest>().await?.state == "merged" => Ok(Merge::Merged),
            _ => Ok(Merge::NotYet),
        }
    }

    async fn board_train(&self, number: u64, sha: &CommitSha) -> Result<Merge, ForgeError> {
        let path = format!("/merge_trains/merge_requests/{number}");
        if optional(self.get::<Value>(&path).await)?.is_none() {
            self.perform(self.call(Method::POST, &path, ON_BRANCH).with(json!({"sha": sha, "squash": true})))
                .await?;
        }
        Ok(Merge::Queued)
    }
}

/// Returns the outcome of a merge where the request's state already decides it, or `None` if it is worth
/// trying.
fn settled(request: &MergeRequest, sha: &str) -> Option<Merge> {
    Some(match (request.state.as_str(), request.detailed_merge_status.as_deref()) {
        // Until GitLab has caught up with a push, `sha` may be the head before it.
        ("opened", Some("preparing" | "unchecked" | "checking")) => Merge::NotYet,
        _ if request.sha.as_deref() != Some(sha) => Merge::Moved,
        ("merged", _) => Merge::Merged,
        ("closed", _) => Merge::Blocked("the merge request is closed".into()),
        ("locked", _) | (_, Some("ci_still_running" | "approvals_syncing")) => Merge::NotYet,
        (_, Some("mergeable") | None) => return None,
        (_, Some(status)) => Merge::Blocked(format!("GitLab gives its merge status as `{status}`")),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_mergeable_request_at_the_named_commit_is_tried() {
        let with = |state: &str, status: &str, sha: &str| {
            let request = json!({"web_url": "", "target_branch": "", "state": state, "detailed_merge_status": status, "sha": sha});
            settled(&serde_json::from_value(request).unwrap(), "ours")
        };
        assert_eq!(with("opened", "mergeable", "ours"), None);
        assert_eq!(with("opened", "mergeable", "theirs"), Some(Merge::Moved));
        assert_eq!(with("merged", "not_open", "ours"), Some(Merge::Merged));
        assert_eq!(with("merged", "not_open", "theirs"), Some(Merge::Moved));
        for (state, status) in
            [("opened", "checking"), ("opened", "ci_still_running"), ("locked", "not_open")]
        {
            assert_eq!(with(state, status, "ours"), Some(Merge::NotYet));
        }
        for status in ["conflict", "not_approved", "brand_new"] {
            assert!(
                matches!(with("opened", status, "ours"), Some(Merge::Blocked(why)) if why.contains(status))
            );
        }
    }
}
