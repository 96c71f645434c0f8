//! A CI run as the fake stores it.

use std::sync::Arc;

use super::{JobSpec, conventions::Time};

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// GitHub Actions or GitLab CI.
    Native,
    /// Another App's check suite.
    Checks,
    /// A commit's statuses, one job for each.
    Statuses,
}

#[derive(Clone, PartialEq)]
pub enum Progress {
    Queued,
    Running,
    Ended(String),
}

pub struct RunRecord {
    pub id: u64,
    /// The id of the run's check suite on GitHub, or on GitLab of the job in its parent that started it.
    pub second_id: u64,
    pub number: usize,
    pub origin: Origin,
    pub workflow: String,
    pub path: Option<String>,
    pub run_name: Option<String>,
    pub trigger: Option<String>,
    pub branch: String,
    pub sha: String,
    pub from_fork: bool,
    pub pull_request: Option<u64>,
    pub parent: Option<u64>,
    pub attempt: u32,
    pub progress: Progress,
    /// The jobs of every attempt.
    pub jobs: Vec<JobRecord>,
    pub logs_expired: bool,
    /// Whether the API will rerun it.
    pub is_retriable: bool,
    pub created_at: Time,
    pub updated_at: Time,
    /// The end of the last attempt that ended.
    pub finished_at: Option<Time>,
}

#[derive(Clone)]
pub struct JobRecord {
    pub id: u64,
    pub attempt: u32,
    pub progress: Progress,
    pub replaced: bool,
    pub spec: Arc<JobSpec>,
}
