//! GitHub's accounts: Pitcrew's own, a commit's author, and a pull request's reviewers.

use http::Method;
use serde_json::{Value, json};

use super::{api::Api, settings::Credentials};
use crate::{
    Author, CommitSha, ForgeError, NewPullRequest, RecentCommits, Suggestion,
    wire::{Call, segment},
};

const WRITE: &str = "pull_requests: write";

impl Api {
    pub(super) async fn find_account(&self) -> Result<Author, ForgeError> {
        let get = |path: String| Call::new(Method::GET, path, "metadata: read");
        let path = match self.github.settings.credentials {
            Credentials::Token(_) => "/user".into(),
            Credentials::App { .. } => {
                let app: Value =
                    self.github.send_as(&self.github.jwt()?, &get("/app".into())).await?.json().await?;
                format!("/users/{}", segment(&format!("{}[bot]", app["slug"].as_str().unwrap_or_default())))
            }
        };
        let user: Value = self.fetch(get(path)).await?;
        let login = user["login"].as_str().unwrap_or_default();
        let host = self.github.settings.server_url.split(['/', ':']).nth(3).unwrap_or_default();
        // GitHub ties this address to the account, whichever others it has or hides.
        let address = format!("{}+{login}@users.noreply.{host}", user["id"]);
        Ok(Author {
            name: user["name"].as_str().filter(|it| !it.is_empty()).unwrap_or(login).into(),
            address,
        })
    }

    pub(super) async fn commits_up_to(&self, sha: &CommitSha) -> Result<RecentCommits, ForgeError> {
        let commits: Vec<Value> =
            self.get(&format!("/commits?sha={sha}&per_page=30"), "contents: read").await?;
        let author = commits.first().map(|commit| &commit["author"]).filter(|user| user["type"] == "User");
        let plain = commits.iter().filter(|commit| commit["parents"][1].is_null());
        Ok(RecentCommits {
            messages: plain.filter_map(|commit| Some(commit["commit"]["message"].as_str()?.into())).collect(),
            author: author.and_then(|user| Some(user["login"].as_str()?.into())),
        })
    }

    pub(super) async fn label_and_ask_for_review(
        &self,
        number: u64,
        new: &NewPullRequest<'_>,
    ) -> Result<(), ForgeError> {
        let labelled = match new.labels {
            [] => Ok(()),
            labels => {
                let call = self.call(Method::POST, &format!("/issues/{number}/labels"), WRITE);
                self.perform(call.with(json!({"labels": labels}))).await
            }
        };
        // GitHub refuses the whole list if it names the pull request's author.
        let own = self.github.account.get().and_then(|own| own.address.split(['+', '@']).nth(1));
        let names = new.reviewers.iter().filter(|name| own.is_none_or(|own| !own.eq_ignore_ascii_case(name)));
        let users: Vec<_> = names.clone().filter(|name| !name.contains('/')).collect();
        let teams: Vec<_> = names.filter_map(|name| Some(name.split_once('/')?.1)).collect();
        if users.len() + teams.len() > 0 {
            let call = self.call(Method::POST, &format!("/pulls/{number}/requested_reviewers"), WRITE);
            self.perform(call.with(json!({"reviewers": users, "team_reviewers": teams}))).await?;
        }
        labelled
    }

    /// Posts the suggestions as one review, which GitHub takes whole or not at all.
    pub(super) async fn review(
        &self,
        number: u64,
        sha: &CommitSha,
        suggestions: &[Suggestion],
        mark: &str,
    ) -> Result<(), ForgeError> {
        let path = format!("/pulls/{number}/reviews");
        let reviews: Vec<Value> = self.list(&path, None, "pull_requests: read").await?;
        if reviews.iter().any(|review| review["body"].as_str().is_some_and(|body| body.ends_with(mark))) {
            return Ok(());
        }
        let comment = |suggestion: &Suggestion| {
            let (first, last) = suggestion.lines;
            let mut comment = json!({"path": suggestion.path, "line": last, "side": "RIGHT", "body": suggestion.block("suggestion")});
            if first < last {
                (comment["start_line"], comment["start_side"]) = (json!(first), json!("RIGHT"));
            }
            comment
        };
        let (body, comments) =
            (format!("Together, these are Pitcrew's fix.\n\n{mark}"), suggestions.iter().map(comment));
        let review = json!({"commit_id": sha, "event": "COMMENT", "body": body, "comments": comments.collect::<Value>()});
        self.perform(self.call(Method::POST, &path, WRITE).with(review)).await
    }
}
