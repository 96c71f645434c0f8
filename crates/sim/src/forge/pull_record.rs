//! A pull request as the fake stores it.

use super::{conventions::Time, people::User};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PullRequest {
    pub number: u64,
    pub title: String,
    pub body: String,
    /// The branch's bare name, like `base`.
    pub head: String,
    pub base: String,
    /// The state: `open`, `closed` or `merged`.
    pub state: String,
    pub html_url: String,
}

#[derive(Clone)]
pub struct PullRecord {
    pub id: u64,
    pub pull: PullRequest,
    pub author: User,
    pub draft: bool,
    pub labels: Vec<String>,
    pub reviewers: Vec<User>,
    /// The body of each review, on GitHub.
    pub reviews: Vec<String>,
    pub suggestions: Vec<Suggestion>,
    pub is_queued: bool,
    pub from_fork: bool,
    /// Made only because a fork's pipeline on GitLab cannot be without one.
    pub implied: bool,
    pub remove_branch: bool,
    /// Stands in for the branch's head once the pull request is closed.
    pub last_head: String,
    pub merge_commit: Option<String>,
    pub created_at: Time,
    pub closed_at: Option<Time>,
}

/// New text for some lines of a pull request's head, counted from 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Suggestion {
    pub path: String,
    pub lines: (usize, usize),
    pub text: String,
}
