//! The few fields that are read from GitHub's objects, in webhooks and in the API alike.
//! GitHub sends null for nearly anything and adds values freely, so little is required and nothing is an enum.

use serde::Deserialize;

use crate::{Comment, Pipeline, PipelineState, PullRequest};

pub fn state(status: Option<&str>, conclusion: Option<&str>) -> PipelineState {
    match (status, conclusion) {
        (Some("completed") | None, Some("failure" | "timed_out")) => PipelineState::Failed,
        (Some("completed") | None, Some("success")) => PipelineState::Passed,
        (Some("completed"), _) | (None, Some(_)) => PipelineState::Undecided,
        _ => PipelineState::Running,
    }
}

#[derive(Deserialize)]
pub struct Id {
    pub id: Option<u64>,
}

#[derive(Deserialize)]
pub struct Run {
    pub id: Option<i64>,
    pub check_suite_id: Option<i64>,
    pub workflow_id: Option<i64>,
    pub run_attempt: Option<i32>,
    pub name: Option<String>,
    pub event: Option<String>,
    pub head_branch: Option<String>,
    pub head_sha: Option<String>,
    pub status: Option<String>,
    pub conclusion: Option<String>,
    pub repository: Option<Id>,
    pub head_repository: Option<Id>,
    /// On a check suite, which otherwise has a run's fields.
    pub app: Option<App>,
    pub updated_at: Option<serde_json::Value>,
}

#[derive(Deserialize)]
pub struct App {
    pub slug: Option<String>,
    pub name: Option<String>,
}

impl Run {
    /// Another CI's suite keeps its id when it runs again, and counts no attempts. When it ended stands in.
    fn foreign_attempt(&self) -> Option<i32> {
        self.app.as_ref()?.slug.as_ref().filter(|slug| *slug != "github-actions")?;
        let ended = chrono::DateTime::parse_from_rfc3339(self.updated_at.as_ref()?.as_str()?).ok()?;
        (ended.timestamp() - 1_500_000_000).try_into().ok()
    }

    /// `home` is the repository's id, where the run itself may not give it.
    pub fn pipeline(&self, home: Option<u64>) -> Option<Pipeline> {
        let home = self.repository.as_ref().and_then(|repo| repo.id).or(home);
        let head = self.head_repository.as_ref().and_then(|repo| repo.id);
        let name = self.name.as_ref().or(self.app.as_ref().and_then(|app| app.name.as_ref()));
        Some(Pipeline {
            id: self.check_suite_id.or(self.id)?,
            run: self.id,
            attempt: self.run_attempt.or_else(|| self.foreign_attempt()).unwrap_or(1),
            name: name
                .filter(|name| !name.is_empty())
                .map_or("CI".into(), |name| crate::markdown::shorten(name, 200)),
            state: state(self.status.as_deref(), self.conclusion.as_deref()),
            from_fork: home.zip(head).is_some_and(|(home, head)| home != head),
        })
    }
}

/// A workflow's job, one of its steps, or a check run.
#[derive(Deserialize)]
pub struct Job {
    pub id: Option<i64>,
    pub name: Option<String>,
    pub conclusion: Option<String>,
    pub steps: Option<Vec<Job>>,
    pub output: Option<CheckOutput>,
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
pub struct Pull {
    number: u64,
    html_url: String,
    state: String,
    pub head: Branch,
    base: Branch,
}

#[derive(Deserialize)]
pub struct Branch {
    #[serde(rename = "ref")]
    pub name: String,
}

impl From<Pull> for PullRequest {
    fn from(pull: Pull) -> Self {
        Self { number: pull.number, url: pull.html_url, base: pull.base.name, open: pull.state == "open" }
    }
}

#[derive(Deserialize)]
pub struct Note {
    id: u64,
    html_url: Option<String>,
    body: Option<String>,
    user: Option<User>,
}

#[derive(Deserialize)]
struct User {
    login: Option<String>,
}

impl From<Note> for Comment {
    fn from(note: Note) -> Self {
        let author = note.user.and_then(|user| user.login).unwrap_or_default();
        Self {
            id: note.id,
            url: note.html_url.unwrap_or_default(),
            author,
            body: note.body.unwrap_or_default(),
        }
    }
}
