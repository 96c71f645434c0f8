//! Where a repository's policy is looked for, and how a file's name decides the way it is read.

use super::parse::Format;
use super::{FILE_NAME, Parsed, Policy, PolicyError};

/// Another program's policy file, which is read where a repository has none of ours.
#[derive(Clone, Copy, Debug)]
pub struct ForeignFile {
    pub name: &'static str,
    /// A file anywhere whose own name holds this word has the program's format.
    pub word: &'static str,
    pub format: Format,
}

/// The files that may hold a repository's policy.
#[derive(Clone, Debug)]
pub struct PolicyFiles {
    paths: Vec<String>,
    foreign: ForeignFile,
}

impl PolicyFiles {
    /// Looks in the file `only` if that is given, and else in our own and then the foreign one.
    pub fn new(only: Option<String>, foreign: ForeignFile) -> Self {
        Self {
            paths: only.map_or_else(|| vec![FILE_NAME.into(), foreign.name.into()], |path| vec![path]),
            foreign,
        }
    }

    /// Lists the paths to look at, in order.
    pub fn paths(&self) -> &[String] {
        &self.paths
    }

    /// Reads a policy file, in the format that its name calls for.
    pub fn parse(&self, path: &str, bytes: &[u8], max_bytes: usize) -> Result<Parsed, PolicyError> {
        let is_foreign = path.rsplit('/').next().is_some_and(|name| name.contains(self.foreign.word));
        Policy::parse_as(if is_foreign { self.foreign.format } else { Format::OWN }, path, bytes, max_bytes)
    }

    /// Keeps a patch from touching any file that is, or could become, the policy.
    pub fn protect(&self, policy: &mut Policy) {
        self.paths.iter().for_each(|path| policy.protect(path));
        policy.protect(self.foreign.name);
    }
}
