//! The jobs that a repository's definitions hold, and the plan by which each is replayed.

use std::{fmt, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::{Places, Replay, ToolRequest, github, gitlab, replay::Progress};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Dialect {
    GithubActions,
    GitlabCi,
}

/// Why a definition cannot be read, or a job cannot be replayed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub path: String,
    pub line: Option<u64>,
    /// A clause with no full stop, such as "it runs on Windows".
    pub cause: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}: {}", self.path, self.cause),
            None => write!(f, "{}: {}", self.path, self.cause),
        }
    }
}

/// One job, or one leg of a job with a matrix.
#[derive(Clone, Debug)]
pub struct Job {
    /// The path of the workflow's file.
    pub workflow: String,
    /// The job's key in that file. A job of a called workflow is `caller/callee`.
    pub id: String,
    /// The name that the forge shows for this leg.
    pub name: String,
    /// Whether a push to a branch or a pull request starts it.
    pub is_started_by_commits: bool,
    /// Whether the pipeline passes although this job fails.
    pub may_fail: bool,
    /// What shows that it is not a plain check, such as "it has an environment".
    pub deployment_sign: Option<String>,
    /// The ids of the jobs of the same workflow that it waits for, by `needs` or by stage.
    pub waits_for: Vec<String>,
    pub plan: Result<Plan, Problem>,
}

/// What a job needs of git beyond its own commit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CheckoutNeeds {
    pub history: bool,
    pub tags: bool,
    pub submodules: bool,
    pub lfs: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ServiceKind {
    Postgres,
    Redis,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Service {
    pub kind: ServiceKind,
    /// The version in the image's tag.
    pub version: Option<String>,
    /// The host names by which steps reach it, beside `localhost`.
    pub host_names: Vec<String>,
    /// The port on which steps expect it.
    pub port: u16,
    /// The variables that its image would be given, such as `POSTGRES_USER`.
    pub variables: Vec<(String, String)>,
}

/// How one job is replayed.
#[derive(Clone, Debug)]
pub struct Plan {
    pub checkout: CheckoutNeeds,
    pub services: Vec<Service>,
    /// The toolchains that it asks for, as far as they are known before any step has run.
    pub tools: Vec<ToolRequest>,
    /// What CI had and a replay lacks, such as a service that cannot be started.
    pub gaps: Vec<String>,
    pub(crate) steps: PlanSteps,
}

/// A plan's steps, in the terms of their dialect.
#[derive(Clone, Debug)]
pub(crate) enum PlanSteps {
    Github(Arc<github::Plan>),
    Gitlab(Arc<gitlab::Plan>),
}

impl Plan {
    pub fn start(&self, places: &Places) -> Replay {
        Replay(match &self.steps {
            PlanSteps::Github(plan) => Progress::Github(Box::new(github::Plan::start(plan, places))),
            PlanSteps::Gitlab(plan) => Progress::Gitlab(Box::new(gitlab::Plan::start(plan, places))),
        })
    }
}
