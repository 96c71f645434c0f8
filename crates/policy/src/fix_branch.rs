//! Names the branch that a fix is pushed to.

use sha2::{Digest, Sha256};

use super::Policy;

/// Keeps the whole ref within 255 bytes, and so each of its parts within a file name's limit.
const MAX_BRANCH_BYTES: usize = 255 - "refs/heads/".len();
const MAX_PREFIX_BYTES: usize = 200;
const SHA_CHARS: usize = 12;

impl Policy {
    /// Returns `<fixBranchPrefix>/<branch, flattened>/<start of sha>`.
    pub fn fix_branch(&self, branch: &str, sha: &str) -> String {
        let prefix = &self.fix_branch_prefix;
        let sha: String = sha.chars().take(SHA_CHARS).collect();
        let room = MAX_BRANCH_BYTES.saturating_sub(prefix.len() + sha.len() + "//".len());
        let mut name = flatten(branch);
        if name.is_empty() || name.len() > room {
            // What told this branch from others is lost, so a digest stands in for it.
            let digest = hex::encode(&Sha256::digest(branch.as_bytes())[..4]);
            name.truncate(room.saturating_sub(digest.len() + "-".len()));
            name = format!("{}-{digest}", if name.is_empty() { "branch" } else { trim(&name) });
        }
        format!("{prefix}/{name}/{sha}")
    }

    /// Whether `branch` lies under the prefix, whoever made it.
    pub fn is_fix_branch(&self, branch: &str) -> bool {
        branch.strip_prefix(&self.fix_branch_prefix).is_some_and(|rest| rest.starts_with('/'))
    }
}

/// Makes one ASCII part of a ref from a branch's name.
fn flatten(branch: &str) -> String {
    let mut name = String::new();
    let mut in_foreign_run = false;
    for c in branch.chars() {
        let foreign = !(c.is_ascii_alphanumeric() || "._-/".contains(c));
        match c {
            _ if foreign && in_foreign_run => {}
            '.' if name.ends_with('.') => {}
            _ if foreign || c == '/' => name.push('-'),
            _ => name.push(c),
        }
        in_foreign_run = foreign;
    }
    trim(&name).to_owned()
}

fn trim(name: &str) -> &str {
    let mut name = name.trim_matches(['.', '-']);
    while let Some(rest) = name.strip_suffix(".lock") {
        name = rest.trim_end_matches(['.', '-']);
    }
    name
}

/// Why git would refuse a branch that starts with `prefix/`.
pub(super) fn prefix_fault(prefix: &str) -> Option<String> {
    let fault = if prefix.len() > MAX_PREFIX_BYTES {
        return Some(format!("is longer than {MAX_PREFIX_BYTES} bytes"));
    } else if let Some(symbol) =
        ["~", "^", ":", "?", "*", "[", "\\", "..", "@{"].iter().find(|s| prefix.contains(**s))
    {
        return Some(format!("holds `{symbol}`"));
    } else if prefix.contains(|c: char| c.is_control() || c == ' ') {
        "holds a space or a control character"
    } else if prefix.starts_with('-') {
        "starts with `-`"
    } else if prefix.split('/').any(str::is_empty) {
        "starts with `/` or holds `//`"
    } else if prefix.split('/').any(|part| part.starts_with('.') || part.ends_with(".lock")) {
        "has a part that starts with `.` or ends with `.lock`"
    } else {
        return None;
    };
    Some(fault.into())
}
