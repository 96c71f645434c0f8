//! Merging a pull request, and telling why GitHub would not.

use http::Method;
use serde_json::json;

use super::{api::Api, shapes::Pull};
use crate::{CommitSha, ForgeError, Merge, PullRequestState};

impl Api {
    pub(super) async fn squash(&self, number: u64, sha: &CommitSha) -> Result<Merge, ForgeError> {
        let call = self.call(Method::PUT, &format!("/pulls/{number}/merge"), "contents: write");
        let mut response = self.send(call.with(json!({"sha": sha, "merge_method": "squash"}))).await?;
        if !matches!(response.status, 405 | 409 | 422) {
            return response.accept().await.map(|_| Merge::Merged);
        }
        let said = response.said().await;
        let pull = self.get(&format!("/pulls/{number}"), "pull_requests: read").await?;
        let needs_queue = said.to_lowercase().contains("merge queue");
        match explain(&pull, sha, response.status, said) {
            Merge::Blocked(_) | Merge::NotYet if needs_queue => self.enqueue(number, sha).await,
            outcome => Ok(outcome),
        }
    }

    /// GitHub accepts the request at once, and says that the pull request is queued only when it is asked again.
    async fn enqueue(&self, number: u64, sha: &CommitSha) -> Result<Merge, ForgeError> {
        let call = self.call(Method::PUT, &format!("/pulls/{number}/merge-async"), "contents: write");
        let mut response = self.send(call.with(json!({"sha": sha, "merge_action": "merge_queue"}))).await?;
        match response.status {
            200 => Ok(Merge::Queued),
            409 => Ok(Merge::NotYet),
            400 | 404 | 422 => {
                Ok(Merge::Blocked(format!("it cannot join the merge queue: {}", response.said().await)))
            }
            _ => response.accept().await.map(|_| Merge::NotYet),
        }
    }
}

fn explain(pull: &Pull, sha: &str, status: u16, said: String) -> Merge {
    let passing =
        ["was modified", "in progress", "is queued", "is pending"].iter().any(|sign| said.contains(sign));
    match pull.state() {
        _ if pull.head.sha.as_deref() != Some(sha) => Merge::Moved,
        PullRequestState::Merged => Merge::Merged,
        PullRequestState::Closed => Merge::Blocked("the pull request is closed".into()),
        // After a 409, the pull request has yet to show its new head.
        _ if status == 409 || passing || pull.mergeable_state.as_deref() == Some("unknown") => Merge::NotYet,
        _ => Merge::Blocked(said),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value};

    use super::*;

    #[test]
    fn a_refusal_is_read_with_the_pull_request_as_it_is_now() {
        let why = |state: &str, merged_at: Value, head: &str, said: &str| {
            let pull = json!({
                "number": 1, "html_url": "", "state": state, "merged_at": merged_at, "head": {"sha": head}, "base": {},
            });
            explain(&from_value(pull).unwrap(), "ours", 405, said.into())
        };
        assert_eq!(why("closed", json!("then"), "ours", "not mergeable"), Merge::Merged);
        assert_eq!(why("closed", json!("then"), "theirs", "not mergeable"), Merge::Moved);
        assert!(
            matches!(why("closed", Value::Null, "ours", ""), Merge::Blocked(why) if why.contains("closed"))
        );
        assert_eq!(why("open", Value::Null, "ours", "Base branch was modified."), Merge::NotYet);
        assert_eq!(
            why("open", Value::Null, "ours", "needs a review"),
            Merge::Blocked("needs a review".into())
        );
    }
}
