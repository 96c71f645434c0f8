//! The names of refs, and the list of them that a git directory keeps in `packed-refs`.

use std::collections::BTreeMap;

/// What comes before a branch's name in the name of its remote-tracking ref.
pub(super) const ORIGIN: &str = "refs/remotes/origin/";
pub(super) const HEADS: &str = "refs/heads/";
pub(super) const TAGS: &str = "refs/tags/";
/// The ref under which the head of the forge's default branch is kept.
pub(super) const DEFAULT: &str = "refs/default";

/// The id of the object that each full ref name stands for.
pub(super) type Refs = BTreeMap<String, String>;

/// The refspec that fetches [`DEFAULT`].
pub(super) fn default_refspec() -> String {
    format!("+HEAD:{DEFAULT}")
}

/// The text of a `packed-refs` file.
pub(super) fn packed(refs: &Refs) -> String {
    refs.iter().map(|(name, id)| format!("{id} {name}\n")).collect()
}

/// Whether git allows a branch of this name. Such a name is plain text in a refspec and in a file of refs.
pub(super) fn is_git_branch(name: &str) -> bool {
    crate::is_branch(name)
        && name != "HEAD"
        && !name.contains([' ', '~', '^', ':', '?', '*', '[', '\\'])
        && !name.contains("..")
        && !name.contains("@{")
        && !name.ends_with('.')
        && name.split('/').all(|part| !part.ends_with(".lock"))
}
