//! The few fields that are read from GitLab's objects, in webhooks and in the API alike.
//! Little is required and nothing is an enum, since GitLab adds values with most releases.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::{
    Event, Pipeline, PipelineState, PullRequest, PullRequestState,
    diff::FileDiff,
    event_source::{EndedPipeline, EventSource, attempt_at},
    trigger,
};

/// The name of every pipeline that is no child.
pub const ROOT_NAME: &str = "pipeline";

/// The API's times are RFC 3339. A webhook's are `2016-08-12 15:23:28 UTC`, or end in the server's offset.
fn time<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<DateTime<Utc>>, D::Error> {
    let value = Value::deserialize(deserializer)?;
    Ok(value.as_str().and_then(|text| text.replace(" UTC", "Z").parse().ok()))
}

#[derive(Deserialize)]
pub struct Project {
    pub path_with_namespace: Option<String>,
    /// The path of the CI definition, which is null or empty for the usual file.
    pub ci_config_path: Option<String>,
    pub merge_trains_enabled: Option<bool>,
}

/// A pipeline. One from a list has no `finished_at` and no `tag`.
#[derive(Clone, Deserialize)]
pub struct Run {
    pub id: i64,
    pub sha: Option<String>,
    #[serde(rename = "ref")]
    pub reference: Option<String>,
    tag: Option<bool>,
    pub source: Option<String>,
    /// The source of the pipeline at the top of a child's tree, once that has been looked up.
    #[serde(skip)]
    pub root_source: Option<String>,
    status: Option<String>,
    #[serde(default, deserialize_with = "time")]
    pub finished_at: Option<DateTime<Utc>>,
    #[serde(default, deserialize_with = "time")]
    pub updated_at: Option<DateTime<Utc>>,
}

impl Run {
    pub fn state(&self) -> PipelineState {
        match self.status.as_deref().unwrap_or_default() {
            "success" => PipelineState::Passed,
            "failed" => PipelineState::Failed,
            "skipped" => PipelineState::Skipped,
            "canceled" => PipelineState::Cancelled,
            "manual" => PipelineState::Undecided,
            // One that is retried may keep the time of its last ending.
            "created"
            | "waiting_for_resource"
            | "waiting_for_callback"
            | "preparing"
            | "pending"
            | "running"
            | "scheduled"
            | "canceling" => PipelineState::Running,
            _ if self.finished_at.is_some() => PipelineState::Undecided,
            _ => PipelineState::Running,
        }
    }

    pub fn is_child(&self) -> bool {
        self.source.as_deref() == Some("parent_pipeline")
    }

    /// What started it, or its root.
    pub fn trigger(&self) -> Option<&str> {
        self.root_source.as_deref().or(self.source.as_deref()).filter(|_| !self.is_external())
    }

    /// Whether the pipeline holds only another CI's commit statuses, which have no log and cannot be retried.
    pub fn is_external(&self) -> bool {
        self.source.as_deref() == Some("external")
    }

    /// The number, and `head`, `merge` or `train`, from a merge request's ref.
    pub fn merge_request(&self) -> Option<(u64, &str)> {
        let (number, kind) =
            self.reference.as_ref()?.strip_prefix("refs/merge-requests/")?.split_once('/')?;
        Some((number.parse().ok()?, kind))
    }

    pub fn is_on_trial_merge(&self) -> bool {
        self.merge_request().is_some_and(|(_, kind)| kind != "head")
    }

    pub fn pipeline(&self) -> Pipeline {
        Pipeline {
            id: self.id,
            run: Some(self.id).filter(|_| !self.is_external()),
            attempt: self.finished_at.and_then(attempt_at).unwrap_or(1),
            // A pipeline's own name may hold variables, and so differ from commit to commit.
            name: match self.source.as_deref() {
                Some(trigger::CHILD) => "child pipeline",
                Some("external") => "external status",
                _ => ROOT_NAME,
            }
            .into(),
            state: self.state(),
            from_fork: false,
            on_trial_merge: self.is_on_trial_merge(),
            workflow: None,
            trigger: self.trigger().map(trigger::name),
            is_status: self.is_external(),
        }
    }

    /// Returns the event that the pipeline's end means. `request` is the merge request that it ran for.
    pub fn event(&self, origin: EventSource, request: Option<&Source>) -> Result<Event, String> {
        let mut pipeline = self.pipeline();
        if pipeline.state == PipelineState::Running {
            return Ok(origin.ignored("not_completed"));
        }
        pipeline.from_fork = request.is_some_and(Source::is_fork);
        // A webhook gives the source branch as the ref, which hides the kind of pipeline.
        pipeline.on_trial_merge |=
            request.is_some() && self.merge_request().is_none() && self.source.as_deref() != Some("push");
        let branch = match request.and_then(|request| request.source_branch.clone()) {
            Some(branch) => (Some(branch), "merge_request.source_branch".into()),
            None => {
                let is_branch = |name: &String| self.tag != Some(true) && !name.starts_with("refs/");
                (self.reference.clone().filter(is_branch), "object_attributes.ref".into())
            }
        };
        origin.ended(EndedPipeline {
            pipeline,
            branch,
            fork_source: request.and_then(|request| Some(request.iid?.to_string())),
            sha: (self.sha.clone(), "object_attributes.sha".into()),
        })
    }
}

/// A commit status, whose state is written as a pipeline's is.
#[derive(Deserialize)]
pub struct Status {
    pub name: Option<String>,
    pub pipeline_id: Option<i64>,
    #[serde(flatten)]
    pub run: Run,
}

/// Where a merge request comes from.
#[derive(Deserialize)]
pub struct Source {
    pub iid: Option<u64>,
    pub source_branch: Option<String>,
    /// The project of the source branch, which is null once a fork is deleted.
    source_project_id: Option<u64>,
    target_project_id: Option<u64>,
}

impl Source {
    pub fn is_fork(&self) -> bool {
        self.source_project_id != self.target_project_id
    }
}

#[derive(Deserialize)]
pub struct MergeRequest {
    #[serde(flatten)]
    source: Source,
    web_url: String,
    target_branch: String,
    pub state: String,
    pub sha: Option<String>,
    pub detailed_merge_status: Option<String>,
    draft: Option<bool>,
    labels: Option<Vec<String>>,
    title: Option<String>,
    description: Option<String>,
}

impl From<MergeRequest> for PullRequest {
    fn from(request: MergeRequest) -> Self {
        Self {
            number: request.source.iid.unwrap_or_default(),
            url: request.web_url,
            from_fork: request.source.is_fork(),
            head: request.source.source_branch.unwrap_or_default(),
            base: request.target_branch,
            state: match request.state.as_str() {
                "merged" => PullRequestState::Merged,
                "closed" => PullRequestState::Closed,
                // It is `locked` while it is being merged.
                _ => PullRequestState::Open,
            },
            draft: request.draft == Some(true),
            labels: request.labels.unwrap_or_default(),
            title: request.title.unwrap_or_default(),
            body: request.description.unwrap_or_default(),
        }
    }
}

#[derive(Deserialize)]
pub struct Commit {
    pub id: String,
    pub parent_ids: Option<Vec<String>>,
}

#[derive(Deserialize)]
pub struct ChangedFile {
    old_path: Option<String>,
    new_path: Option<String>,
    new_file: Option<bool>,
    deleted_file: Option<bool>,
    diff: Option<String>,
}

impl From<ChangedFile> for FileDiff {
    fn from(file: ChangedFile) -> Self {
        Self {
            old: file.old_path.filter(|_| file.new_file != Some(true)),
            new: file.new_path.filter(|_| file.deleted_file != Some(true)),
            hunks: file.diff,
        }
    }
}
