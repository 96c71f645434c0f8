//! A comment as the fake stores it.

use super::{conventions::Time, people::User};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Comment {
    pub id: u64,
    pub target: CommentTarget,
    pub body: String,
    /// Every body that it has had, the current one last.
    pub versions: Vec<String>,
    /// Made by [`Repo::comment`](super::Repo::comment), not through the API.
    pub by_person: bool,
}

#[derive(Clone)]
pub struct CommentRecord {
    pub comment: Comment,
    pub author: User,
    /// GitLab's own note of something that the author did.
    pub system: bool,
    pub is_on_line: bool,
    pub created_at: Time,
    pub updated_at: Time,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CommentTarget {
    Issue(u64),
    Commit(String),
}
