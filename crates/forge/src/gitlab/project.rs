//! [`Project`] in terms of GitLab's routes.

use async_trait::async_trait;
use base64::{Engine, prelude::BASE64_STANDARD};
use chrono::{DateTime, Utc};
use http::Method;
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use super::{
    api::Api,
    client::DEVELOPER,
    shapes::{ChangedFile, MergeRequest, Run},
};
use crate::{
    Author, Comment, CommentTarget, CommitSha, Event, Failure, ForgeError, Happening, Jobs, Merge, NewCommit,
    NewPullRequest, Pipeline, Project, PullRequest, RecentCommits, Rerun, Signal, Suggestion, diff,
    error::optional,
    git::{Pushed, Remote},
    wire::{Call, segment},
};

const DEVELOPER_LEVEL: u64 = 30;

#[async_trait]
impl Project for Api {
    async fn remote(&self) -> Result<Remote, ForgeError> {
        let basic = BASE64_STANDARD.encode(format!("oauth2:{}", self.gitlab.settings.token.expose_secret()));
        Ok(Remote {
            url: format!("{}.git", self.web_url()),
            authorization: format!("Basic {basic}").into(),
            client: self.gitlab.http.clone(),
        })
    }

    async fn forget_token(&self) -> bool {
        false
    }

    async fn default_branch_file(&self, path: &str, max_bytes: usize) -> Result<Option<Vec<u8>>, ForgeError> {
        let response = self.open(&format!("/repository/files/{}/raw?ref=HEAD", segment(path))).await?;
        let Some(mut file) = optional(response.accept().await)? else { return Ok(None) };
        file.first_bytes(max_bytes.saturating_add(1)).await.map(Some)
    }

    async fn check_access(&self) -> Result<(), ForgeError> {
        optional(self.get::<Value>("").await)?.map(drop).ok_or_else(|| {
            ForgeError::Gone(format!(
                "GitLab shows no project {}. Give GITLAB_TOKEN's user {DEVELOPER} there",
                self.repo
            ))
        })
    }

    async fn can_write(&self, user: &str) -> Result<bool, ForgeError> {
        let member: Value =
            optional(self.get(&format!("/members/all/{}", segment(user))).await)?.unwrap_or_default();
        let is_active = ["state", "membership_state"]
            .iter()
            .all(|it| member[it].as_str().is_none_or(|it| it == "active"));
        Ok(is_active && member["access_level"].as_u64().is_some_and(|level| level >= DEVELOPER_LEVEL))
    }

    async fn source_of_trial_merge(&self, merge: &CommitSha) -> Result<CommitSha, ForgeError> {
        self.source_of(merge).await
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

    fn pipeline_url(&self, pipeline: &Pipeline, _: &CommitSha) -> String {
        format!("{}/-/pipelines/{}", self.web_url(), pipeline.id)
    }

    async fn jobs(&self, pipeline: &Pipeline) -> Result<Jobs, ForgeError> {
        self.jobs_of(pipeline.id).await
    }

    async fn jobs_to_rerun(&self, run: i64) -> Result<Vec<String>, ForgeError> {
        self.unfinished_jobs_of(run).await
    }

    async fn read_log(
        &self,
        job: i64,
        sink: &mut (dyn for<'a> FnMut(&'a [u8]) -> bool + Send),
    ) -> Result<(), ForgeError> {
        self.open(&format!("/jobs/{job}/trace")).await?.stream_log(&self.gitlab.http, sink).await
    }

    /// GitLab has none, and no job of its names a check run.
    async fn annotations(&self, _: i64) -> Result<Vec<String>, ForgeError> {
        Ok(Vec::new())
    }

    async fn diff(&self, base: Option<&str>, sha: &CommitSha) -> Result<Option<String>, ForgeError> {
        let (path, field) = match base {
            Some(base) => (format!("/repository/compare?from={}&to={sha}", segment(base)), Some("diffs")),
            None => (format!("/repository/commits/{sha}/diff?per_page=100"), None),
        };
        diff::unified(self.open(&path).await?.json_at::<Vec<ChangedFile>>(field).await)
    }

    async fn merges(&self, since: DateTime<Utc>) -> Result<Vec<Happening>, ForgeError> {
        let requests: Vec<Value> =
            self.get("/merge_requests?state=merged&order_by=updated_at&per_page=50").await?;
        let words = "merged /web_url into /target_branch as /merge_commit_sha by /author/username - /title";
        Ok(requests
            .iter()
            .filter_map(|request| Happening::read(request, "merged_at", since, words))
            .collect())
    }

    async fn deployments(&self, since: DateTime<Utc>) -> Result<Vec<Happening>, ForgeError> {
        let deployments: Vec<Value> = self.get("/deployments?order_by=id&sort=desc&per_page=50").await?;
        let words = "deployed /sha to /environment/name by /user/username - /status";
        Ok(deployments
            .iter()
            .filter_map(|deployment| Happening::read(deployment, "updated_at", since, words))
            .collect())
    }

    async fn rerun(&self, run: i64) -> Result<Rerun, ForgeError> {
        self.retry(run).await
    }

    async fn account(&self) -> Result<Author, ForgeError> {
        self.gitlab.account.get_or_try_init(|| self.find_account()).await.cloned()
    }

    async fn recent_commits(&self, sha: &CommitSha) -> Result<RecentCommits, ForgeError> {
        self.commits_up_to(sha).await
    }

    async fn find_reviewers(&self, names: &[String]) -> Result<Vec<String>, ForgeError> {
        self.user_ids(names).await
    }

    async fn commit(&self, new: &NewCommit<'_>) -> Result<Pushed, ForgeError> {
        self.make_commit(new).await
    }

    async fn pull_request(&self, number: u64) -> Result<PullRequest, ForgeError> {
        self.get::<MergeRequest>(&format!("/merge_requests/{number}")).await.map(Into::into)
    }

    async fn pull_requests_from(&self, head: &str) -> Result<Vec<PullRequest>, ForgeError> {
        let path = format!("/merge_requests?state=all&source_branch={}", segment(head));
        let requests = self.list::<MergeRequest>(&path).await?.into_iter().map(PullRequest::from);
        Ok(requests.filter(|request| request.head == head && !request.from_fork).collect())
    }

    async fn open_pull_request(&self, new: &NewPullRequest<'_>) -> Result<Option<PullRequest>, ForgeError> {
        let body = json!({
            "source_branch": new.head, "target_branch": new.base, "title": new.title, "description": new.body,
            "labels": new.labels.join(","),
            "reviewer_ids": new.reviewers.iter().filter_map(|id| id.parse::<u64>().ok()).collect::<Value>(),
        });
        let lacks_base = |cause: &str| cause.to_lowercase().replace('_', " ").contains("target branch");
        match self
            .fetch::<MergeRequest>(self.call(Method::POST, "/merge_requests", DEVELOPER).with(body))
            .await
        {
            Err(ForgeError::Refused(cause)) if cause.contains("merge request already exists") => Ok(None),
            Err(ForgeError::Refused(cause)) if lacks_base(&cause) && cause.contains("not exist") => {
                Err(ForgeError::no_base(new.base))
            }
            // GitLab can take a minute to learn of a branch that has just been pushed.
            Err(ForgeError::Refused(cause)) if cause.contains("not exist") => {
                Err(ForgeError::Transient(cause))
            }
            result => result.map(|request| Some(request.into())),
        }
    }

    /// GitLab takes both when the merge request is opened.
    async fn complete_pull_request(&self, _: u64, _: &NewPullRequest<'_>) -> Result<(), ForgeError> {
        Ok(())
    }

    async fn pull_request_of_fork(&self, source: &str) -> Result<Option<PullRequest>, ForgeError> {
        let Ok(number) = source.parse() else { return Ok(None) };
        Ok(optional(self.pull_request(number).await)?.filter(|it| it.from_fork && it.is_open()))
    }

    /// A train's webhook gives the source branch as its ref, so only the API tells it from another trial merge.
    async fn queued_pull_request(&self, failure: &Failure) -> Result<Option<u64>, ForgeError> {
        let Some(pipeline) = failure.pipeline.as_ref().filter(|it| it.on_trial_merge) else {
            return Ok(None);
        };
        let run = optional(self.get::<Run>(&format!("/pipelines/{}", pipeline.id)).await)?;
        Ok(run.and_then(|run| {
            run.merge_request().filter(|(_, kind)| *kind == "train").map(|(number, _)| number)
        }))
    }

    async fn suggest(
        &self,
        number: u64,
        sha: &CommitSha,
        suggestions: &[Suggestion],
        mark: &str,
    ) -> Result<(), ForgeError> {
        self.discuss(number, sha, suggestions, mark).await
    }

    async fn describe_pull_request(&self, number: u64, body: &str) -> Result<(), ForgeError> {
        self.perform(self.request_update(number).with(json!({"description": body}))).await
    }

    async fn close_pull_request(&self, number: u64) -> Result<(), ForgeError> {
        self.perform(self.request_update(number).with(json!({"state_event": "close"}))).await
    }

    async fn merge(&self, number: u64, sha: &CommitSha) -> Result<Merge, ForgeError> {
        self.squash(number, sha).await
    }

    async fn comments(&self, target: &CommentTarget) -> Result<Vec<Comment>, ForgeError> {
        self.notes(target).await
    }

    async fn post_comment(&self, target: &CommentTarget, body: &str) -> Result<Comment, ForgeError> {
        self.post_note(target, body).await
    }

    async fn edit_comment(&self, target: &CommentTarget, id: &str, body: &str) -> Result<(), ForgeError> {
        self.perform(self.on_note(Method::PUT, target, id).with(json!({"body": body}))).await
    }

    async fn delete_comment(&self, target: &CommentTarget, id: &str) -> Result<(), ForgeError> {
        optional(self.perform(self.on_note(Method::DELETE, target, id)).await).map(drop)
    }
}

impl Api {
    fn request_update(&self, number: u64) -> Call {
        self.call(Method::PUT, &format!("/merge_requests/{number}"), DEVELOPER)
    }
}
