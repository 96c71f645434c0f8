//! Where a repository's policy is looked for, and how a file's name decides the way it is read.

use super::parse::Format;
use super::{FILE_NAME, Parsed, Policy, PolicyError, encoding};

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
    /// The operator's default policy, as its text and as it is understood.
    default: Option<(String, Policy)>,
}

impl PolicyFiles {
    /// Looks in the file `only` if that is given, and else in our own and then the foreign one.
    pub fn new(only: Option<String>, foreign: ForeignFile) -> Self {
        Self {
            paths: only.map_or_else(|| vec![FILE_NAME.into(), foreign.name.into()], |path| vec![path]),
            foreign,
            default: None,
        }
    }

    /// Takes the policy for repositories that have none. A repository's own file overrides it key by key.
    pub fn set_default(&mut self, name: &str, bytes: &[u8], max_bytes: usize) -> Result<(), PolicyError> {
        let Parsed { policy, warnings } = Policy::parse(name, bytes, max_bytes)?;
        // Nobody would read a warning, and a misspelt key would quietly hold for every repository.
        if let Some(mut unknown) = warnings.into_iter().find(|it| it.cause.starts_with("the unknown key")) {
            unknown.cause = unknown.cause.replace("is ignored", "is not allowed in a default policy");
            return Err(PolicyError { file: name.into(), problems: vec![unknown] });
        }
        self.default = encoding::decode(bytes, max_bytes).ok().map(|text| (text.to_string(), policy));
        Ok(())
    }

    pub fn default_policy(&self) -> Option<&Policy> {
        self.default.as_ref().map(|(_, policy)| policy)
    }

    /// Lists the paths to look at, in order.
    pub fn paths(&self) -> &[String] {
        &self.paths
    }

    /// Reads a policy file, in the format that its name calls for.
    pub fn parse(&self, path: &str, bytes: &[u8], max_bytes: usize) -> Result<Parsed, PolicyError> {
        let is_foreign = path.rsplit('/').next().is_some_and(|name| name.contains(self.foreign.word));
        let format = if is_foreign { self.foreign.format } else { Format::OWN };
        Policy::parse_as(format, path, bytes, max_bytes, self.default.as_ref().map(|(text, _)| text.as_str()))
    }

    /// Keeps a patch from touching any file that is, or could become, the policy.
    pub fn protect(&self, policy: &mut Policy) {
        self.paths.iter().for_each(|path| policy.protect(path));
        policy.protect(self.foreign.name);
    }
}
