//! A choice of repositories, as settings and tokens write it.

use std::{fmt, str::FromStr};

use pitcrew_forge::Provider;

use super::Globs;

const MAX_GLOBS: usize = 1000;

/// Globs of `owner/name` or `forge:owner/name`. Both forges take a name in any case, and so do these.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RepoGlobs(Globs);

impl RepoGlobs {
    pub fn matches(&self, provider: &str, repo: &str) -> bool {
        let repo = repo.to_lowercase();
        self.0.matches(repo.as_bytes()) || self.0.matches(format!("{provider}:{repo}").as_bytes())
    }
}

impl FromStr for RepoGlobs {
    type Err = &'static str;

    fn from_str(list: &str) -> Result<Self, Self::Err> {
        let items = list.split(|c: char| c == ',' || c == ';' || c.is_whitespace());
        let globs: Vec<_> = items.filter(|item| !item.is_empty()).map(str::to_lowercase).collect();
        match (1..=MAX_GLOBS).contains(&globs.len()) && globs.iter().all(|glob| is_glob(glob)) {
            true => Ok(Self(Globs::new(globs))),
            false => Err("at most 1,000 names or globs with no host or .git, separated by commas, such as \
                          acme/shop,acme/web-*,gitlab:group/**"),
        }
    }
}

impl fmt::Display for RepoGlobs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.patterns().join(","))
    }
}

fn is_glob(glob: &str) -> bool {
    let with_forge = glob.split_once(':').filter(|(forge, _)| Provider::named(forge).is_some());
    let name = with_forge.map_or(glob, |(_, name)| name);
    let is_address = name.ends_with(".git")
        || Provider::ALL.iter().any(|forge| name.starts_with(&format!("{forge}.com/")));
    (name.contains('/') || name == "**")
        && !is_address
        && !name.split('/').any(str::is_empty)
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-/*?".contains(c))
}
