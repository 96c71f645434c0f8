//! [`Project`] in terms of GitHub's routes.

use std::collections::HashSet;

use async_trait::async_trait;
use base64::{Engine, prelude::BASE64_STANDARD};
use http::Method;
use http_body_util::BodyExt;
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use super::{
    api::{Api, encode, text},
    shapes::{Job, Note, Pull, Run},
};
use crate::{
    Comment, CommentTarget, CommitSha, FailedJob, Failure, ForgeError, LogSource, NewPullRequest, Pipeline,
    Project, PullRequest, error::optional, git::Remote,
};

const FAILED: [&str; 2] = ["failure", "timed_out"];

#[async_trait]
impl Project for Api {
    async fn remote(&self) -> Result<Remote, ForgeError> {
        let basic = BASE64_STANDARD.encode(format!("x-access-token:{}", self.token().await?.expose_secret()));
        let url = format!("{}/{}.git", self.github.settings.server_url, self.repo);
        Ok(Remote { url, authorization: format!("Basic {basic}").into() })
    }

    async fn forget_token(&self) -> bool {
        self.drop_token().await
    }

    async fn default_branch_file(&self, path: &str, max_bytes: usize) -> Result<Option<Vec<u8>>, ForgeError> {
        let call = self.call(Method::GET, &format!("/contents/{}", encode(path)), "contents: read");
        let file = optional(self.fetch::<Value>(call).await)?.unwrap_or_default();
        let Some(content) = file["content"].as_str() else { return Ok(None) };
        if file["encoding"] == "none" || file["size"].as_u64().is_some_and(|size| size > max_bytes as u64) {
            // GitHub leaves out the content of a large file.
            return Ok(Some(vec![b' '; max_bytes + 1]));
        }
        let bytes = BASE64_STANDARD.decode(content.replace(['\r', '\n'], ""));
        bytes.map(Some).map_err(|error| ForgeError::Transient(format!("GitHub sent {path} garbled: {error}")))
    }

    async fn check_access(&self) -> Result<(), ForgeError> {
        let found = optional(self.fetch::<Value>(self.call(Method::GET, "", "metadata: read")).await)?;
        found.map(drop).ok_or_else(|| {
            ForgeError::Gone(format!(
                "GitHub shows no repository {}. Give the App or token access to it",
                self.repo
            ))
        })
    }

    async fn branch_head(&self, branch: &str) -> Result<Option<CommitSha>, ForgeError> {
        let call = self.call(Method::GET, &format!("/git/ref/heads/{}", encode(branch)), "contents: read");
        let reference = optional(self.fetch::<Value>(call).await)?.unwrap_or_default();
        Ok(reference["object"]["sha"].as_str().and_then(|sha| sha.to_owned().try_into().ok()))
    }

    async fn pipelines(&self, failure: &Failure) -> Result<Vec<Pipeline>, ForgeError> {
        let path = format!("/actions/runs?head_sha={}", failure.sha);
        let mut runs = optional(self.list::<Run>(&path, Some("workflow_runs"), "actions: read").await)?
            .unwrap_or_default();
        runs.sort_by_key(|run| std::cmp::Reverse(run.id));
        let (reported, mut workflows, mut pipelines) = (&failure.pipeline, HashSet::new(), Vec::new());
        let mut own = reported.clone();
        for run in runs.iter().filter(|run| run.head_branch.as_ref() == Some(&failure.branch)) {
            let Some(pipeline) = run.pipeline(None) else { continue };
            let is_newest = !pipeline.from_fork && workflows.insert((run.workflow_id, &run.name, &run.event));
            if pipeline.id != reported.id {
                pipelines.extend(is_newest.then_some(pipeline));
            } else if pipeline.attempt > reported.attempt {
                own = pipeline;
            } else {
                // The list can lag behind the webhook.
                own = Pipeline { state: reported.state, attempt: reported.attempt, ..pipeline };
            }
        }
        pipelines.insert(0, own);
        Ok(pipelines)
    }

    fn pipeline_url(&self, pipeline: &Pipeline, sha: &CommitSha) -> String {
        let home = format!("{}/{}", self.github.settings.server_url, self.repo);
        match pipeline.run {
            Some(run) => format!("{home}/actions/runs/{run}"),
            None => format!("{home}/commit/{sha}/checks?check_suite_id={}", pipeline.id),
        }
    }

    async fn failed_jobs(&self, pipeline: &Pipeline) -> Result<Vec<FailedJob>, ForgeError> {
        let jobs: Vec<Job> = match pipeline.run {
            Some(run) => {
                self.list(&format!("/actions/runs/{run}/jobs?filter=latest"), Some("jobs"), "actions: read")
                    .await?
            }
            None => {
                self.list(
                    &format!("/check-suites/{}/check-runs", pipeline.id),
                    Some("check_runs"),
                    "checks: read",
                )
                .await?
            }
        };
        // A job that ran out of time can show as cancelled. Beside a failed one, that is only fail-fast.
        let wanted = if jobs.iter().any(|job| job.ended_as(&FAILED)) { &FAILED[..] } else { &["cancelled"] };
        let describe = |job: Job| {
            let steps = job.steps.into_iter().flatten().filter(|step| step.ended_as(wanted));
            let output = job.output.unwrap_or_default();
            let summary: Vec<_> = [output.title, output.summary, output.text].into_iter().flatten().collect();
            FailedJob {
                name: job.name.unwrap_or_default(),
                failed_steps: steps.filter_map(|step| step.name).collect(),
                log: pipeline
                    .run
                    .and(job.id)
                    .map_or_else(|| LogSource::Summary(summary.join("\n")), LogSource::Job),
            }
        };
        Ok(jobs.into_iter().filter(|job| job.ended_as(wanted)).map(describe).collect())
    }

    async fn read_log(
        &self,
        job: i64,
        sink: &mut (dyn for<'a> FnMut(&'a [u8]) -> bool + Send),
    ) -> Result<(), ForgeError> {
        let broken = |error: &dyn std::error::Error| ForgeError::transport("downloading a job's log", error);
        let call = self.call(Method::GET, &format!("/actions/jobs/{job}/logs"), "actions: read");
        let answer = self.send(&call).await?;
        let Some(location) =
            text(answer.0.headers(), "location").filter(|_| matches!(answer.status(), 302 | 307))
        else {
            let mut body = answer.accept(&call).await?.0.into_body();
            while let Some(frame) = body.frame().await {
                if !frame.map_err(|error| broken(&error))?.data_ref().is_none_or(|data| sink(data)) {
                    break;
                }
            }
            return Ok(());
        };
        let mut log =
            self.github.http.get(location).send().await.map_err(|error| broken(&error.without_url()))?;
        match log.status().as_u16() {
            200 => {}
            status @ (404 | 410) => {
                return Err(ForgeError::Gone(format!("GitHub's log store answered {status}")));
            }
            status => return Err(ForgeError::Transient(format!("GitHub's log store answered {status}"))),
        }
        while log
            .chunk()
            .await
            .map_err(|error| broken(&error.without_url()))?
            .is_some_and(|chunk| sink(&chunk))
        {}
        Ok(())
    }

    async fn rerun(&self, run: i64) -> Result<(), ForgeError> {
        let call =
            self.call(Method::POST, &format!("/actions/runs/{run}/rerun-failed-jobs"), "actions: write");
        let call = call.with(json!({}));
        match self.send(&call).await?.accept(&call).await {
            Err(ForgeError::Refused(cause)) if cause.contains("already running") => Ok(()),
            result => result.map(drop),
        }
    }

    async fn pull_requests_from(&self, head: &str) -> Result<Vec<PullRequest>, ForgeError> {
        // Without the owner, GitHub ignores the filter and lists every pull request.
        let path =
            format!("/pulls?state=all&head={}", encode(&format!("{}:{head}", self.repo.owner_and_name().0)));
        let pulls: Vec<Pull> = self.list(&path, None, "pull_requests: read").await?;
        Ok(pulls.into_iter().filter(|pull| pull.head.name == head).map(Into::into).collect())
    }

    async fn open_pull_request(&self, new: &NewPullRequest<'_>) -> Result<Option<PullRequest>, ForgeError> {
        let body = json!({"head": new.head, "base": new.base, "title": new.title, "body": new.body});
        match self.fetch::<Pull>(self.call(Method::POST, "/pulls", "pull_requests: write").with(body)).await {
            Err(ForgeError::Refused(cause)) if cause.contains("pull request already exists") => Ok(None),
            Err(ForgeError::Refused(cause)) if cause.contains(r#""field":"base""#) => Err(ForgeError::Gone(
                format!("branch {} was deleted, so there is nothing to merge the fix into", new.base),
            )),
            result => result.map(|pull| Some(pull.into())),
        }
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

    async fn delete_comment(&self, target: &CommentTarget, id: u64) -> Result<(), ForgeError> {
        let path = match target {
            CommentTarget::PullRequest(_) => format!("/issues/comments/{id}"),
            CommentTarget::Commit(_) => format!("/comments/{id}"),
        };
        let call = self.call(Method::DELETE, &path, comments_route(target).1);
        optional(self.send(&call).await?.accept(&call).await).map(drop)
    }
}

fn comments_route(target: &CommentTarget) -> (String, &'static str) {
    match target {
        CommentTarget::PullRequest(number) => (format!("/issues/{number}/comments"), "pull_requests: write"),
        CommentTarget::Commit(sha) => (format!("/commits/{sha}/comments"), "contents: write"),
    }
}
