//! Pull requests and comments, in no forge's terms. A merge request is a pull request here.

use serde::{Deserialize, Serialize};

use crate::CommitSha;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PullRequestState {
    Open,
    Closed,
    Merged,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PullRequest {
    pub number: u64,
    pub url: String,
    pub head: String,
    pub base: String,
    pub state: PullRequestState,
    pub draft: bool,
    pub labels: Vec<String>,
    pub from_fork: bool,
    /// The title and the description are not stored with a step, since they are unredacted and people edit them.
    #[serde(skip)]
    pub title: String,
    #[serde(skip)]
    pub body: String,
}

impl PullRequest {
    pub fn is_open(&self) -> bool {
        self.state == PullRequestState::Open
    }
}

pub struct NewPullRequest<'a> {
    pub head: &'a str,
    pub base: &'a str,
    pub title: &'a str,
    pub body: &'a str,
    pub labels: &'a [String],
    /// As [`crate::Project::find_reviewers`] gives them.
    pub reviewers: &'a [String],
}

/// What came of an attempt to merge a pull request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Merge {
    /// The pull request was merged, by this call or before it. Its head was the commit that was named.
    Merged,
    /// The head is another commit.
    Moved,
    /// The forge is still working out whether it can: ask again.
    NotYet,
    /// It is in the branch's merge queue or train, which merges it if its checks pass there too.
    Queued,
    /// Only a person can go on, as after a conflict, a missing approval or a closed pull request. The forge's
    /// words say which.
    Blocked(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CommentTarget {
    PullRequest(u64),
    Commit(CommitSha),
}

#[derive(Clone, Debug)]
pub struct Comment {
    /// All that the forge needs, beside the target, to find it again.
    pub id: String,
    pub url: String,
    pub author: String,
    pub body: String,
}

/// New text for some lines of a file, which a pull request's author can commit with a click.
#[derive(Debug, PartialEq, Eq)]
pub struct Suggestion {
    pub path: String,
    /// The first and the last line that it replaces, from 1.
    pub lines: (usize, usize),
    /// The lines that take their place, each with its line feed.
    pub text: String,
}

impl Suggestion {
    /// Writes it as a comment. `info` is what follows the opening fence.
    pub(crate) fn block(&self, info: &str) -> String {
        let fence = crate::markdown::fence(&self.text);
        format!("{fence}{info}\n{}{fence}", self.text)
    }
}
