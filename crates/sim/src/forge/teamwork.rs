//! A test's handle on what a larger team has: forks, reviews and a merge queue.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{
    Delivery, File, Kind, Person, Repo, Run, RunSpec, Suggestion, conventions::DEFAULT_BRANCH, people::User,
    pulls::NewPull,
};

impl Repo {
    /// Opens a stranger's pull request from the branch `main` of a fork, and returns its number and its head.
    pub async fn open_fork_pull_request(&self, files: &[File]) -> Result<(u64, String)> {
        let (repo, draft) = (&self.state, format!("draft-{}", self.forge.hub.next_id()));
        let sha = repo.bare.commit(&draft, "Contribute", files).await?;
        let number = {
            let (head_sha, author) = (sha.clone(), User::Person(Person::Stranger));
            let new = NewPull {
                title: "Contribute",
                body: "",
                head: DEFAULT_BRANCH,
                head_sha,
                base: DEFAULT_BRANCH,
                author,
            };
            let mut records = repo.records.lock();
            let record = records.add_pull(&self.forge.hub, repo, new);
            record.from_fork = true;
            record.pull.number
        };
        self.git(&[
            "update-ref",
            &format!("refs/{}/{number}/head", repo.kind.pick("pull", "merge-requests")),
            &sha,
        ])
        .await?;
        self.git(&["update-ref", "-d", &format!("refs/heads/{draft}")]).await?;
        Ok((number, sha))
    }

    /// Gives a pull request the title and the description that its author would.
    pub fn describe_pull_request(&self, number: u64, title: &str, body: &str) {
        self.change_pull(number, |record| {
            (record.pull.title, record.pull.body) = (title.into(), body.into())
        });
    }

    /// Comments on a line of a pull request's diff.
    pub fn comment_on_line(
        &self,
        number: u64,
        person: Person,
        (path, line): (&str, u64),
        text: &str,
    ) -> Delivery {
        let plain = self.comment(number, person, text);
        let mut body: Value = serde_json::from_slice(&plain.body).unwrap_or_default();
        if self.state.kind == Kind::GitLab {
            body["object_attributes"]["type"] = json!("DiffNote");
            body["object_attributes"]["position"] =
                json!({"position_type": "text", "old_path": path, "new_path": path, "new_line": line});
            return self.announce(("Note Hook", body));
        }
        body["pull_request"] =
            body.as_object_mut().and_then(|fields| fields.remove("issue")).unwrap_or_default();
        (body["comment"]["path"], body["comment"]["line"]) = (json!(path), json!(line));
        self.announce(("pull_request_review_comment", body))
    }

    pub fn labels(&self, number: u64) -> Vec<String> {
        self.change_pull(number, |_| ()).labels
    }

    /// Lists the logins of those who were asked to review.
    pub fn reviewers(&self, number: u64) -> Vec<&'static str> {
        self.change_pull(number, |_| ()).reviewers.iter().map(|user| user.login(self.state.kind)).collect()
    }

    pub fn suggestions(&self, number: u64) -> Vec<Suggestion> {
        self.change_pull(number, |_| ()).suggestions
    }

    /// Turns on GitHub's merge queue, or GitLab's merge trains. Neither merges anything by itself here.
    pub fn require_merge_queue(&self) {
        self.state.records.lock().rules.merge_queue = true;
    }

    pub fn is_queued(&self, number: u64) -> bool {
        self.change_pull(number, |_| ()).is_queued
    }

    /// Fails the run that tests a pull request in the queue, which then drops it.
    pub async fn fail_in_queue(&self, number: u64, log: &str) -> Result<Run> {
        let (pull, merge) = (
            self.change_pull(number, |record| record.is_queued = false).pull,
            self.trial_merge(number).await?,
        );
        if self.state.kind == Kind::GitLab {
            self.state.records.lock().train_merges.insert(merge.clone());
            return Ok(self
                .add_run(RunSpec { pull_request: Some(number), ..RunSpec::failed(pull.head, merge, log) }));
        }
        let branch = format!(
            "gh-readonly-queue/{}/pr-{number}-{}",
            pull.base,
            self.head(&pull.base).await.context("its base is gone")?
        );
        self.git(&["update-ref", &format!("refs/heads/{branch}"), &merge]).await?;
        self.state.records.lock().trial_merges.remove(&merge);
        Ok(self
            .add_run(RunSpec { trigger: Some("merge_group".into()), ..RunSpec::failed(branch, merge, log) }))
    }
}
