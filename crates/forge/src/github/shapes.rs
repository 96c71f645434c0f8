//! The few fields that are read from GitHub's objects, in webhooks and in the API alike.
//! GitHub sends null for nearly anything and adds values freely, so little is required and nothing is an enum.

use chrono::{DateTime, Utc};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    Comment, Pipeline, PipelineState, PullRequest, PullRequestState, RepoName,
    diff::FileDiff,
    event_source::{EndedPipeline, attempt_at},
    markdown::shorten,
    names::definition_path,
    trigger,
};

/// Parses exactly `owner/name`. GitHub has no subgroups, and a further part would lead to another route.
pub fn repo_name(text: &str) -> Result<RepoName, &'static str> {
    let repo = RepoName::try_from(text.to_owned()).ok().filter(|repo| !repo.owner_and_name().0.contains('/'));
    repo.ok_or("expected a repository as owner/name")
}

pub fn state(status: Option<&str>, conclusion: Option<&str>) -> PipelineState {
    match (status, conclusion) {
        (Some("completed") | None, Some("failure" | "timed_out")) => PipelineState::Failed,
        (Some("completed") | None, Some("success")) => PipelineState::Passed,
        (Some("completed") | None, Some("skipped" | "neutral")) => PipelineState::Skipped,
        (Some("completed") | None, Some("cancelled")) => PipelineState::Cancelled,
        (Some("completed"), _) | (None, Some(_)) => PipelineState::Undecided,
        _ => PipelineState::Running,
    }
}

pub fn name(given: Option<&str>) -> String {
    let name = given.unwrap_or_default().replace(char::is_control, "");
    if name.is_empty() { "CI".into() } else { shorten(&name, 200) }
}

/// Returns a run's `path` without the `@ref` that ends it when its workflow is kept in another repository.
fn workflow_path(path: &str) -> Option<String> {
    let end = [".yml@", ".yaml@"].iter().filter_map(|mark| Some(path.find(mark)? + mark.len() - 1)).min();
    definition_path(&path[..end.unwrap_or(path.len())])
}

pub fn time(value: &Value) -> Option<DateTime<Utc>> {
    value.as_str()?.parse().ok()
}

#[derive(Deserialize)]
pub struct Id {
    pub id: Option<u64>,
}

#[derive(Deserialize)]
pub struct Run {
    pub id: Option<i64>,
    check_suite_id: Option<i64>,
    pub workflow_id: Option<i64>,
    run_attempt: Option<i32>,
    name: Option<String>,
    path: Option<String>,
    event: Option<String>,
    pub head_branch: Option<String>,
    head_sha: Option<String>,
    status: Option<String>,
    conclusion: Option<String>,
    repository: Option<Id>,
    head_repository: Option<Repository>,
    /// The app of a check suite, which otherwise has a run's fields.
    app: Option<App>,
    #[serde(default)]
    pub updated_at: Value,
}

#[derive(Deserialize)]
pub struct App {
    slug: Option<String>,
    pub name: Option<String>,
}

impl App {
    pub fn is_actions(&self) -> bool {
        self.slug.as_deref() == Some("github-actions")
    }
}

impl Run {
    /// Another CI's suite keeps its id when it runs again, and counts no attempts. When it ended stands in.
    fn foreign_attempt(&self) -> Option<i32> {
        self.app.as_ref().filter(|app| app.slug.is_some() && !app.is_actions())?;
        attempt_at(time(&self.updated_at)?)
    }

    /// Reads the run as a pipeline. `repo_id` is the repository's id, which the run itself may not give.
    pub fn pipeline(&self, repo_id: Option<u64>) -> Option<Pipeline> {
        let repo_id = self.repository.as_ref().and_then(|repo| repo.id).or(repo_id);
        let head = self.head_repository.as_ref().and_then(|repo| repo.id);
        Some(Pipeline {
            id: self.check_suite_id.or(self.id)?,
            run: self.id,
            attempt: self.run_attempt.or_else(|| self.foreign_attempt()).unwrap_or(1),
            name: name(self.name.as_deref().or(self.app.as_ref().and_then(|app| app.name.as_deref()))),
            state: state(self.status.as_deref(), self.conclusion.as_deref()),
            from_fork: repo_id.zip(head).is_some_and(|(repo_id, head)| repo_id != head),
            // A pull request's run tests a trial merge, but names the branch's own commit.
            on_trial_merge: false,
            workflow: self.path.as_deref().and_then(workflow_path),
            trigger: self.event.as_deref().map(trigger::name),
            is_status: false,
        })
    }

    /// Reads how the run ended. `object` is what GitHub calls this one: `workflow_run` or `check_suite`.
    pub fn into_ended(self, object: &str, repo_id: Option<u64>) -> Result<EndedPipeline, String> {
        let mut pipeline = self.pipeline(repo_id).ok_or_else(|| format!("`{object}.id` is missing"))?;
        pipeline.run = pipeline.run.filter(|_| object == "workflow_run");
        let fork = self.head_repository.and_then(|repo| repo.full_name);
        let owner = fork.as_deref().and_then(|name| name.split('/').next());
        Ok(EndedPipeline {
            pipeline,
            fork_source: owner
                .zip(self.head_branch.as_ref())
                .map(|(owner, branch)| format!("{owner}:{branch}")),
            branch: (self.head_branch, format!("{object}.head_branch")),
            sha: (self.head_sha, format!("{object}.head_sha")),
        })
    }
}

/// A workflow's job, one of its steps, or a check run.
#[derive(Deserialize)]
pub struct Job {
    pub id: Option<i64>,
    pub name: Option<String>,
    pub status: Option<String>,
    pub conclusion: Option<String>,
    #[serde(default)]
    pub completed_at: Value,
    pub steps: Option<Vec<Job>>,
    pub check_run_url: Option<String>,
    pub output: Option<CheckOutput>,
    pub app: Option<App>,
    pub check_suite: Option<Id>,
}

impl Job {
    pub fn ended_as(&self, conclusions: &[&str]) -> bool {
        self.conclusion.as_deref().is_some_and(|conclusion| conclusions.contains(&conclusion))
    }
}

#[derive(Default, Deserialize)]
pub struct CheckOutput {
    pub title: Option<String>,
    pub summary: Option<String>,
    pub text: Option<String>,
}

#[derive(Deserialize)]
pub struct Repository {
    pub id: Option<u64>,
    pub full_name: Option<String>,
}

#[derive(Deserialize)]
pub struct Pull {
    number: u64,
    html_url: String,
    state: String,
    /// The list has this, and no `merged`.
    merged_at: Option<String>,
    pub mergeable_state: Option<String>,
    draft: Option<bool>,
    labels: Option<Vec<Value>>,
    title: Option<String>,
    body: Option<String>,
    pub head: Branch,
    base: Branch,
}

#[derive(Default, Deserialize)]
pub struct Branch {
    #[serde(rename = "ref")]
    pub name: Option<String>,
    pub sha: Option<String>,
    /// The branch's repository, which is null once a fork is deleted.
    repo: Option<Repository>,
}

impl Branch {
    pub fn is_in(&self, full_name: &str) -> bool {
        let name = self.repo.as_ref().and_then(|repo| repo.full_name.as_ref());
        name.is_some_and(|name| name.eq_ignore_ascii_case(full_name))
    }
}

impl Pull {
    pub fn state(&self) -> PullRequestState {
        match (self.state.as_str(), &self.merged_at) {
            ("open", _) => PullRequestState::Open,
            (_, Some(_)) => PullRequestState::Merged,
            (_, None) => PullRequestState::Closed,
        }
    }

    pub fn of(self, full_name: &str) -> PullRequest {
        PullRequest {
            number: self.number,
            state: self.state(),
            from_fork: !self.head.is_in(full_name),
            url: self.html_url,
            head: self.head.name.unwrap_or_default(),
            base: self.base.name.unwrap_or_default(),
            draft: self.draft == Some(true),
            labels: self
                .labels
                .iter()
                .flatten()
                .filter_map(|label| Some(label["name"].as_str()?.into()))
                .collect(),
            title: self.title.unwrap_or_default(),
            body: self.body.unwrap_or_default(),
        }
    }
}

#[derive(Deserialize)]
pub struct Note {
    id: Option<u64>,
    html_url: Option<String>,
    pub body: Option<String>,
    pub user: Option<User>,
    /// The file and the line of a comment on a diff. Once that line has changed, only `original_line` is left.
    pub path: Option<String>,
    pub line: Option<u64>,
    pub original_line: Option<u64>,
}

#[derive(Deserialize)]
pub struct User {
    pub login: Option<String>,
    #[serde(rename = "type")]
    kind: Option<String>,
}

impl User {
    pub fn is_bot(&self) -> bool {
        self.kind.as_deref() == Some("Bot")
            || self.login.as_ref().is_some_and(|login| login.ends_with("[bot]"))
    }
}

impl From<Note> for Comment {
    fn from(note: Note) -> Self {
        Self {
            id: note.id.unwrap_or_default().to_string(),
            url: note.html_url.unwrap_or_default(),
            author: note.user.and_then(|user| user.login).unwrap_or_default(),
            body: note.body.unwrap_or_default(),
        }
    }
}

#[derive(Deserialize)]
pub struct ChangedFile {
    filename: String,
    previous_filename: Option<String>,
    status: Option<String>,
    patch: Option<String>,
}

impl From<ChangedFile> for FileDiff {
    fn from(file: ChangedFile) -> Self {
        let status = file.status.unwrap_or_default();
        let old =
            (status != "added").then(|| file.previous_filename.unwrap_or_else(|| file.filename.clone()));
        Self { old, new: (status != "removed").then_some(file.filename), hunks: file.patch }
    }
}
