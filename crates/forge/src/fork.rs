//! The name under which a fork's branch is known here.
//!
//! Its own name means nothing in the repository, and is often `main`. Git allows no colon in a branch's name, so
//! `fork:12` can only be the head of pull request 12.

const PREFIX: &str = "fork:";

pub fn branch(pull_request: u64) -> String {
    format!("{PREFIX}{pull_request}")
}

/// Returns the pull request whose head a branch is, if the branch is a fork's.
pub fn pull_request(branch: &str) -> Option<u64> {
    branch.strip_prefix(PREFIX)?.parse().ok()
}
