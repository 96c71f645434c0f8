//! [`Project`] in terms of GitHub's routes.

use async_trait::async_trait;
use base64::{Engine, prelude::BASE64_STANDARD};
use chrono::{DateTime, Utc};
use http::Method;
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use super::{
    api::Api,
    client::ADVICE,
    shapes::{ChangedFile, Note, Pull},
};
use crate::{
    Author, Comment, CommentTarget, CommitSha, Event, Failure, ForgeError, Happening, Jobs, Merge, NewCommit,
    NewPullRequest, Pipeline, Project, PullRequest, RecentCommits, Rerun, Signal, Suggestion, diff,
    error::optional,
    git::{Pushed, Remote},
    wire::{Call, encode, segment},
};

#[async_trait]
impl Project for Api {
    async fn remote(&self) -> Result<Remote, ForgeError> {
        let basic = BASE64_STANDARD.encode(format!("x-access-token:{}", self.token().await?.expose_secret()));
        let url = format!("{}/{}.git", self.github.settings.server_url, self.repo);
        Ok(Remote { url, authorization: format!("Basic {basic}").into(), client: self.github.http.clone() })
    }

    async fn forget_token(&self) -> bool {
        self.tokens.forget(&self.repo).await
    }

    async fn default_branch_file(&self, path: &str, max_bytes: usize) -> Result<Option<Vec<u8>>, ForgeError> {
        let file = self.get::<Value>(&format!("/contents/{}", encode(path)), "contents: read").await;
        let file = optional(file)?.unwrap_or_default();
        let Some(content) = file["content"].as_str() else { return Ok(None) };
        if file["encoding"] == "none" || file["size"].as_u64().is_some_and(|size| size > max_bytes as u64) {
            // GitHub leaves out the content of a large file.
            return Ok(Some(vec![b' '; max_bytes + 1]));
        }
        let bytes = BASE64_STANDARD.decode(content.replace(['\r', '\n'], ""));
        bytes.map(Some).map_err(|error| ForgeError::Transient(format!("GitHub sent {path} garbled: {error}")))
    }

    async fn check_access(&self) -> Result<(), ForgeError> {
        let found = optional(self.get::<Value>("", "metadata: read").await)?;
        found.map(drop).ok_or_else(|| {
            ForgeError::Gone(format!(
                "GitHub shows no repository {}. Give the App or token access to it",
                self.repo
            ))
        })
    }

    async fn can_write(&self, user: &str) -> Result<bool, ForgeError> {
        let path = format!("/collaborators/{}/permission", segment(user));
        let access: Value = optional(self.get(&path, "metadata: read").await)?.unwrap_or_default();
        Ok(matches!(access["permission"].as_str(), Some("admin" | "maintain" | "write")))
    }

    /// GitHub's runs name the source branch's head already.
    async fn source_of_trial_merge(&self, merge: &CommitSha) -> Result<CommitSha, ForgeError> {
        Ok(merge.clone())
    }

    async fn run(&self, run: i64) -> Result<Event, ForgeError> {
        self.event_of_run(run).await
    }

    async fn ended_runs(&self, since: DateTime<Utc>, until: DateTime<Utc>) -> Result<Vec<Event>, ForgeError> {
        self.events_between(since, until).await
    }

    async fn pipelines(&self, failure: &Failure) -> Result<Vec<Pipeline>, ForgeError> {
        self.pipelines_of(failure).await
    }

    async fn signals(
        &self,
        branch: &str,
        sha: &CommitSha,
        pull_request: Option<u64>,
    ) -> Result<Vec<Signal>, ForgeError> {
        self.signals_of(branch, sha, pull_request).await
    }

    fn pipeline_url(&self, pipeline: &Pipeline, sha: &CommitSha) -> String {
        let web_url = format!("{}/{}", self.github.settings.server_url, self.repo);
        match pipeline.run {
            Some(run) => format!("{web_url}/actions/runs/{run}"),
            None if pipeline.is_status => format!("{web_url}/commit/{sha}"),
            None => format!("{web_url}/commit/{sha}/checks?check_suite_id={}", pipeline.id),
        }
    }

    async fn jobs(&self, pipeline: &Pipeline) -> Result<Jobs, ForgeError> {
        self.jobs_of(pipeline).await
    }

    async fn jobs_to_rerun(&self, run: i64) -> Result<Vec<String>, ForgeError> {
        self.unfinished_jobs_of(run).await
    }

    async fn read_log(
        &self,
        job: i64,
        sink: &mut (dyn for<'a> FnMut(&'a [u8]) -> bool + Send),
    ) -> Result<(), ForgeError> {
        let call = self.call(Method::GET, &format!("/actions/jobs/{job}/logs"), "actions: read");
        self.send(call).await?.stream_log(&self.github.http, sink).await
    }

    async fn annotations(&self, check_run: i64) -> Result<Vec<String>, ForgeError> {
        let path = format!("/check-runs/{check_run}/annotations?per_page=100");
        let notes: Vec<Value> = optional(self.get(&path, "checks: read").await)?.unwrap_or_default();
        let line = |note: &Value| {
            let [path, level] =
                ["path", "annotation_level"].map(|name| note[name].as_str().unwrap_or_default());
            let message = note["message"].as_str().or(note["title"].as_str())?;
            Some(format!("{path}:{}: {level}: {message}", note["start_line"].as_u64().unwrap_or(1)))
        };
        Ok(notes.iter().filter_map(line).collect())
    }

    async fn diff(&self, base: Option<&str>, sha: &CommitSha) -> Result<Option<String>, ForgeError> {
        let path =
            base.map_or(format!("/commits/{sha}"), |base| format!("/compare/{}...{sha}", encode(base)));
        let response = self.send(self.call(Method::GET, &path, "contents: read")).await?;
        diff::unified(response.json_at::<Vec<ChangedFile>>(Some("files")).await)
    }

    async fn merges(&self, since: DateTime<Utc>) -> Result<Vec<Happening>, ForgeError> {
        let pulls: Vec<Value> = self
            .get("/pulls?state=closed&sort=updated&direction=desc&per_page=50", "pull_requests: read")
            .await?;
        let words = "merged /html_url into /base/ref as /merge_commit_sha by /user/login - /title";
        Ok(pulls.iter().filter_map(|pull| Happening::read(pull, "merged_at", since, words)).collect())
    }

    async fn deployments(&self, since: DateTime<Utc>) -> Result<Vec<Happening>, ForgeError> {
        let (needs, mut found) = ("deployments: read", Vec::new());
        let words = "deployed /sha to /environment by /creator/login - /statuses/0/state";
        for mut deployment in self.get::<Vec<Value>>("/deployments?per_page=15", needs).await? {
            if let Some(id) = deployment["id"]
                .as_u64()
                .filter(|_| Happening::read(&deployment, "created_at", since, words).is_some())
            {
                deployment["statuses"] =
                    self.get(&format!("/deployments/{id}/statuses?per_page=1"), needs).await?;
                found.extend(Happening::read(&deployment, "created_at", since, words));
            }
        }
        Ok(found)
    }

    async fn rerun(&self, run: i64) -> Result<Rerun, ForgeError> {
        let call =
            self.call(Method::POST, &format!("/actions/runs/{run}/rerun-failed-jobs"), "actions: write");
        match self.perform(call.with(json!({}))).await {
            Err(ForgeError::Refused(cause)) if cause.contains("already running") => Ok(Rerun::Started),
            // GitHub reruns no run of Dependabot's, none without jobs, and none that is over a month old.
            Err(ForgeError::Refused(cause)) if !ADVICE.blames_rights(&cause) => Ok(Rerun::Impossible(cause)),
            result => result.map(|()| Rerun::Started),
        }
    }

    async fn account(&self) -> Result<Author, ForgeError> {
        self.github.account.get_or_try_init(|| self.find_account()).await.cloned()
    }

    async fn recent_commits(&self, sha: &CommitSha) -> Result<RecentCommits, ForgeError> {
        self.commits_up_to(sha).await
    }

    /// GitHub takes logins, and `organisation/team`, as they are.
    async fn find_reviewers(&self, names: &[String]) -> Result<Vec<String>, ForgeError> {
        Ok(names.into())
    }

    async fn commit(&self, new: &NewCommit<'_>) -> Result<Pushed, ForgeError> {
        self.make_commit(new).await
    }

    async fn pull_request(&self, number: u64) -> Result<PullRequest, ForgeError> {
        Ok(self.get::<Pull>(&format!("/pulls/{number}"), "pull_requests: read").await?.of(&self.repo))
    }

    async fn pull_requests_from(&self, head: &str) -> Result<Vec<PullRequest>, ForgeError> {
        // Without the owner, GitHub ignores the filter and lists every pull request.
        let path =
            format!("/pulls?state=all&head={}", encode(&format!("{}:{head}", self.repo.owner_and_name().0)));
        let pulls = self.list::<Pull>(&path, None, "pull_requests: read").await?.into_iter();
        Ok(pulls
            .map(|pull| pull.of(&self.repo))
            .filter(|pull| pull.head == head && !pull.from_fork)
            .collect())
    }

    async fn open_pull_request(&self, new: &NewPullRequest<'_>) -> Result<Option<PullRequest>, ForgeError> {
        let body = json!({"head": new.head, "base": new.base, "title": new.title, "body": new.body});
        match self.fetch::<Pull>(self.call(Method::POST, "/pulls", "pull_requests: write").with(body)).await {
            Err(ForgeError::Refused(cause)) if cause.contains("pull request already exists") => Ok(None),
            Err(ForgeError::Refused(cause)) if cause.contains(r#""field":"base""#) => {
                Err(ForgeError::no_base(new.base))
            }
            Err(ForgeError::Refused(cause)) if cause.contains(r#""field":"head""#) => {
                Err(ForgeError::Transient(cause))
            }
            result => result.map(|pull| Some(pull.of(&self.repo))),
        }
    }

    async fn complete_pull_request(&self, number: u64, new: &NewPullRequest<'_>) -> Result<(), ForgeError> {
        self.label_and_ask_for_review(number, new).await
    }

    async fn pull_request_of_fork(&self, source: &str) -> Result<Option<PullRequest>, ForgeError> {
        let path = format!("/pulls?state=open&head={}", encode(source));
        let pulls: Vec<Pull> = self.get(&path, "pull_requests: read").await?;
        let branch = source.split_once(':').map(|(_, branch)| branch);
        Ok(pulls
            .into_iter()
            .map(|pull| pull.of(&self.repo))
            .find(|it| it.from_fork && Some(&*it.head) == branch))
    }

    /// A queue's branch is named `gh-readonly-queue/BASE/pr-NUMBER-COMMIT`.
    async fn queued_pull_request(&self, failure: &Failure) -> Result<Option<u64>, ForgeError> {
        let entry =
            failure.branch.strip_prefix("gh-readonly-queue/").and_then(|rest| rest.rsplit_once("/pr-"));
        Ok(entry.and_then(|(_, entry)| entry.split('-').next()?.parse().ok()))
    }

    async fn suggest(
        &self,
        number: u64,
        sha: &CommitSha,
        suggestions: &[Suggestion],
        mark: &str,
    ) -> Result<(), ForgeError> {
        self.review(number, sha, suggestions, mark).await
    }

    async fn describe_pull_request(&self, number: u64, body: &str) -> Result<(), ForgeError> {
        self.perform(self.pull_update(number).with(json!({"body": body}))).await
    }

    async fn close_pull_request(&self, number: u64) -> Result<(), ForgeError> {
        self.perform(self.pull_update(number).with(json!({"state": "closed"}))).await
    }

    async fn merge(&self, number: u64, sha: &CommitSha) -> Result<Merge, ForgeError> {
        self.squash(number, sha).await
    }

    async fn comments(&self, target: &CommentTarget) -> Result<Vec<Comment>, ForgeError> {
        let (path, needs) = comments_route(target);
        Ok(self.list::<Note>(&path, None, needs).await?.into_iter().map(Into::into).collect())
    }

    async fn post_comment(&self, target: &CommentTarget, body: &str) -> Result<Comment, ForgeError> {
        let (path, needs) = comments_route(target);
        self.fetch::<Note>(self.call(Method::POST, &path, needs).with(json!({"body": body})))
            .await
            .map(Into::into)
    }

    async fn edit_comment(&self, target: &CommentTarget, id: &str, body: &str) -> Result<(), ForgeError> {
        self.perform(self.on_comment(Method::PATCH, target, id).with(json!({"body": body}))).await
    }

    async fn delete_comment(&self, target: &CommentTarget, id: &str) -> Result<(), ForgeError> {
        optional(self.perform(self.on_comment(Method::DELETE, target, id)).await).map(drop)
    }
}

impl Api {
    fn pull_update(&self, number: u64) -> Call {
        self.call(Method::PATCH, &format!("/pulls/{number}"), "pull_requests: write")
    }

    fn on_comment(&self, method: Method, target: &CommentTarget, id: &str) -> Call {
        let path = match target {
            CommentTarget::PullRequest(_) => format!("/issues/comments/{}", segment(id)),
            CommentTarget::Commit(_) => format!("/comments/{}", segment(id)),
        };
        self.call(method, &path, comments_route(target).1)
    }
}

fn comments_route(target: &CommentTarget) -> (String, &'static str) {
    match target {
        CommentTarget::PullRequest(number) => (format!("/issues/{number}/comments"), "pull_requests: write"),
        CommentTarget::Commit(sha) => (format!("/commits/{sha}/comments"), "contents: write"),
    }
}
