//! A commit's changes, as either forge's API must be given them.

use crate::{ForgeError, NewCommit, git::Change};

impl NewCommit<'_> {
    /// Deletions first, since a folder may take the place of a file.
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

/// Fails for a change that JSON cannot carry.
pub fn path(change: &Change) -> Result<&str, ForgeError> {
    if change.is_submodule {
        return Err(unfit(change, "a submodule"));
    }
    str::from_utf8(&change.path).map_err(|_| unfit(change, "a name that is not UTF-8"))
}

pub fn unfit(change: &Change, what: &str) -> ForgeError {
    ForgeError::Refused(format!(
        "{} is {what}, which cannot be committed through the forge's API. Turn off signCommits to push it with git",
        String::from_utf8_lossy(&change.path).escape_debug()
    ))
}
