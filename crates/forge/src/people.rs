//! Who makes commits, and what recent commits tell of a repository's habits.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

/// The name and the address on a commit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Author {
    pub name: String,
    pub address: String,
}

impl Default for Author {
    /// The author of commits that never leave the worker.
    fn default() -> Self {
        Self { name: "Pitcrew".into(), address: "pitcrew@users.noreply.invalid".into() }
    }
}

impl fmt::Display for Author {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} <{}>", self.name, self.address)
    }
}

impl FromStr for Author {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts = text.trim().strip_suffix('>').and_then(|text| text.split_once('<'));
        let is_plain = |part: &str| {
            (1..=200).contains(&part.len()) && !part.contains(|c: char| c.is_control() || "<>".contains(c))
        };
        match parts.map(|(name, address)| (name.trim().trim_matches('"'), address.trim())) {
            Some((name, address)) if is_plain(name) && is_plain(address) && address.contains('@') => {
                Ok(Self { name: name.into(), address: address.into() })
            }
            _ => Err("a name and an address, such as Build Bot <bot@example.com>"),
        }
    }
}

/// A commit and those before it.
#[derive(Default)]
pub struct RecentCommits {
    /// Their messages, newest first, without those of merges.
    pub messages: Vec<String>,
    /// Who wrote the newest, as [`crate::Project::find_reviewers`] takes it. A bot is nobody.
    pub author: Option<String>,
}
