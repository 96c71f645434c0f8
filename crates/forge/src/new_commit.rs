//! A commit that is made through a forge's API.

use crate::{CommitSha, ForgeError, git::Change};

/// A commit for the forge to make, and so to sign.
pub struct NewCommit<'a> {
    pub branch: &'a str,
    /// Whether the branch is expected at `parent`. If not, it is expected not to exist.
    pub branch_exists: bool,
    pub parent: &'a CommitSha,
    pub parent_tree: &'a str,
    /// The tree that the changes must give.
    pub tree: &'a str,
    pub message: &'a str,
    pub changes: &'a [Change],
}

impl NewCommit<'_> {
    /// Lists the changes with the deletions first, since a folder may take the place of a file.
    pub(crate) fn in_order(&self) -> Vec<&Change> {
        let mut changes: Vec<_> = self.changes.iter().collect();
        changes.sort_by_key(|change| change.after.is_some());
        changes
    }

    /// Whether the branch is where this commit expects it. `head` is where the branch is, if it exists.
    pub(crate) fn expects(&self, head: Option<&str>) -> bool {
        head == self.branch_exists.then_some(&**self.parent)
    }
}

/// Returns a change's path, or fails for a change that JSON cannot carry.
pub fn path(change: &Change) -> Result<&str, ForgeError> {
    if change.is_submodule {
        return Err(unfit(change, "a submodule"));
    }
    str::from_utf8(&change.path).map_err(|_| unfit(change, "a name that is not UTF-8"))
}

/// Makes the error for a change that the API cannot commit.
pub fn unfit(change: &Change, what: &str) -> ForgeError {
    ForgeError::Refused(format!(
        "{} is {what}, which cannot be committed through the forge's API. Turn off signCommits to push it with git",
        String::from_utf8_lossy(&change.path).escape_debug()
    ))
}
