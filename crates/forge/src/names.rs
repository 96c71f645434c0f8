//! Names from a payload, checked once so that they are safe in a URL or a git command.

use std::{fmt, ops::Deref};

use serde::{Deserialize, Serialize};

/// Far above what git and the forges allow, and within what an index entry holds.
const MAX_BRANCH_BYTES: usize = 1024;

macro_rules! checked_name {
    ($(#[$doc:meta])* $name:ident, $expected:literal, $valid:expr) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        pub struct $name(String);

        impl TryFrom<String> for $name {
            type Error = &'static str;

            fn try_from(text: String) -> Result<Self, Self::Error> {
                let valid: fn(&str) -> bool = $valid;
                if valid(&text) { Ok(Self(text)) } else { Err($expected) }
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }
    };
}

checked_name!(
    /// A full commit id.
    CommitSha,
    "expected a full commit id in lower-case hex",
    |text| matches!(text.len(), 40 | 64) && text.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'))
);

checked_name!(
    /// A repository's name, as `owner/name`. On GitLab the owner may be `group/subgroup`.
    RepoName,
    "expected a repository as owner/name or group/subgroup/name",
    |text| {
        let plain = |b: u8| b.is_ascii_alphanumeric() || b"._-".contains(&b);
        let part = |part: &str| !matches!(part, "" | "." | "..") && part.bytes().all(plain);
        text.len() <= 255 && text.contains('/') && text.split('/').all(part)
    }
);

impl CommitSha {
    pub fn short(&self) -> &str {
        &self.0[..7]
    }
}

impl RepoName {
    pub fn owner_and_name(&self) -> (&str, &str) {
        self.0.rsplit_once('/').unwrap_or(("", &self.0))
    }
}

/// Checks a branch's name by those of git's rules that matter in a URL or a row.
pub fn is_branch(name: &str) -> bool {
    name.len() <= MAX_BRANCH_BYTES
        && !name.contains(|c: char| c.is_ascii_control())
        && name.split('/').all(|part| !part.is_empty() && !part.starts_with('.'))
}

/// The longest path of a CI definition that is kept. It is Linux's limit for any path.
const MAX_PATH_BYTES: usize = 4096;

/// The path of a CI definition as a forge sent it, if a file could have it.
pub fn definition_path(given: &str) -> Option<String> {
    ((1..=MAX_PATH_BYTES).contains(&given.len()) && !given.contains(char::is_control))
        .then(|| given.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repository_may_lie_in_subgroups_but_not_outside_them() {
        let name = |text: &str| RepoName::try_from(text.to_owned());
        assert_eq!(name("a/b/c.d").unwrap().owner_and_name(), ("a/b", "c.d"));
        for bad in ["a", "a/", "/a", "a//b", "a/../b", "a/b?c", "a/b%2Fc"] {
            assert!(name(bad).is_err(), "{bad}");
        }
    }
}
