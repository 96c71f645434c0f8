//! The jobs that a repository's definitions hold, and the plan by which each is replayed.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Problem, ToolRequest, github, gitlab};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Dialect {
    GithubActions,
    GitlabCi,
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

impl CheckoutNeeds {
    /// All that either needs.
    pub fn with(self, other: Self) -> Self {
        Self {
            history: self.history || other.history,
            tags: self.tags || other.tags,
            submodules: self.submodules || other.submodules,
            lfs: self.lfs || other.lfs,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ServiceKind {
    Postgres,
    Redis,
    Mysql,
    Memcached,
    Mongodb,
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
    /// Whether it ran in an image that is not known, and so may call any tool without installing it.
    pub has_unknown_image: bool,
    /// Whether a step starts a process that later steps may count on.
    pub leaves_processes: bool,
    pub(crate) steps: PlanSteps,
    pub(crate) exchange: Exchange,
    /// The jobs that are replayed before it, in their order.
    pub(crate) needed: Vec<NeededJob>,
    pub(crate) leg_name: Option<String>,
}

/// A plan's steps, in the terms of their dialect.
#[derive(Clone, Debug)]
pub(crate) enum PlanSteps {
    Github(Arc<github::Plan>),
    Gitlab(Arc<gitlab::Plan>),
}

/// What a job takes from the jobs that it waits for, and what it has for those that wait for it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Exchange {
    /// The ids of the jobs whose outputs or files it names.
    pub sources: Vec<String>,
    /// Whether it downloads artifacts, which any earlier job may have uploaded.
    pub downloads: bool,
    pub uploads: bool,
    /// The values of its leg, by which a leg of a needed job is paired with it.
    pub matrix: Vec<(String, String)>,
    pub kept: KeptFiles,
}

/// The files that a GitLab job leaves for later ones.
#[derive(Clone, Debug, Default)]
pub(crate) struct KeptFiles {
    /// Patterns, from the repository's root.
    pub paths: Vec<String>,
    pub variable_files: Vec<String>,
}

/// A job that is replayed before another, for its outputs or its files.
#[derive(Clone, Debug)]
pub(crate) struct NeededJob {
    pub id: String,
    pub steps: PlanSteps,
    pub kept: KeptFiles,
}

impl Plan {
    /// Whether another job computes its matrix, so that this one plan stands for all of its legs.
    pub fn has_computed_matrix(&self) -> bool {
        matches!(&self.steps, PlanSteps::Github(plan) if plan.has_computed_matrix())
    }

    /// The plan for the leg of a computed matrix that the forge shows under this name.
    /// Without a name, a replay takes the Linux leg with the newest released version.
    pub fn for_leg(self, name: &str) -> Self {
        Self { leg_name: Some(name.to_owned()), ..self }
    }
}
