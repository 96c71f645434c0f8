//! GitLab's accounts: Pitcrew's own, a commit's author, and a merge request's reviewers.

use http::Method;
use serde_json::{Value, json};

use super::{api::Api, client::DEVELOPER};
use crate::{
    Author, CommitSha, ForgeError, RecentCommits, Suggestion,
    wire::{Call, segment},
};

impl Api {
    pub(super) async fn find_account(&self) -> Result<Author, ForgeError> {
        let user: Value = self.fetch(Call::new(Method::GET, "/user".into(), DEVELOPER)).await?;
        let first =
            |fields: [&str; 2]| fields.iter().find_map(|it| user[it].as_str().filter(|it| !it.is_empty()));
        let account = first(["name", "username"]).zip(first(["commit_email", "email"]));
        Ok(account
            .map(|(name, address)| Author { name: name.into(), address: address.into() })
            .unwrap_or_default())
    }

    /// A commit names no account, and GitLab finds one by its address only if that is public. So the author is
    /// looked for among the members, by name.
    pub(super) async fn commits_up_to(&self, sha: &CommitSha) -> Result<RecentCommits, ForgeError> {
        let commits: Vec<Value> =
            self.get(&format!("/repository/commits?ref_name={sha}&per_page=30")).await?;
        let plain = commits.iter().filter(|commit| commit["parent_ids"][1].is_null());
        Ok(RecentCommits {
            messages: plain.filter_map(|commit| Some(commit["message"].as_str()?.into())).collect(),
            author: commits.first().and_then(|commit| Some(commit["author_name"].as_str()?.into())),
        })
    }

    /// Finds the members who have these user names, or are the only ones with these full names.
    pub(super) async fn user_ids(&self, names: &[String]) -> Result<Vec<String>, ForgeError> {
        let mut ids = Vec::new();
        for name in names {
            let members: Vec<Value> =
                self.get(&format!("/members/all?per_page=100&query={}", segment(name))).await?;
            let with = |field: &str| -> Vec<_> {
                members
                    .iter()
                    .filter(|it| it[field].as_str().is_some_and(|it| it.eq_ignore_ascii_case(name)))
                    .collect()
            };
            if let ([member], _) | ([], [member]) = (&with("username")[..], &with("name")[..]) {
                ids.push(member["id"].to_string());
            }
        }
        Ok(ids)
    }

    /// Posts each suggestion as a discussion on its last line.
    pub(super) async fn discuss(
        &self,
        number: u64,
        sha: &CommitSha,
        suggestions: &[Suggestion],
        mark: &str,
    ) -> Result<(), ForgeError> {
        let path = format!("/merge_requests/{number}");
        let mut position = self.get::<Value>(&path).await?["diff_refs"].take();
        if position["head_sha"] != **sha {
            return Err(ForgeError::Refused("the merge request has another head".into()));
        }
        let notes: Vec<Value> = self.list(&format!("{path}/notes")).await?;
        for (n, suggestion) in suggestions.iter().enumerate() {
            let (first, last) = suggestion.lines;
            let ending = format!("Part {} of {} of Pitcrew's fix.\n\n{mark}", n + 1, suggestions.len());
            if notes.iter().any(|note| note["body"].as_str().is_some_and(|body| body.ends_with(&ending))) {
                continue;
            }
            (position["position_type"], position["new_line"]) = (json!("text"), json!(last));
            (position["old_path"], position["new_path"]) = (json!(suggestion.path), json!(suggestion.path));
            let body =
                format!("{}\n\n{ending}", suggestion.block(&format!("suggestion:-{}+0", last - first)));
            let call = self.call(Method::POST, &format!("{path}/discussions"), DEVELOPER);
            self.perform(call.with(json!({"body": body, "position": position}))).await?;
        }
        Ok(())
    }
}
