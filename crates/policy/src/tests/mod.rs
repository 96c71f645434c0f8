//! Tests of the policy file, through its public interface.

mod ci;
mod files;
mod mistakes;
mod names;
mod properties;

use super::*;

const MINIMAL: &str = "\
version: 1
allowedBranches:
  - main
allowedFileGlobs:
  - src/**
verificationCommands:
  - make test
";

/// The files of a deployment that also reads `.other.yaml`.
fn policy_files(only: Option<&str>) -> PolicyFiles {
    let format = Format { requires_limits: true, fix_branch_prefix: "other/fix" };
    PolicyFiles::new(only.map(Into::into), ForeignFile { name: ".other.yaml", word: "other", format })
}

fn parse(text: impl AsRef<[u8]>) -> Result<Parsed, PolicyError> {
    Policy::parse(".pitcrew.yaml", text.as_ref(), DEFAULT_MAX_BYTES)
}

/// The minimal policy with more lines, which start at line 8.
fn with(more: &str) -> String {
    format!("{MINIMAL}{more}\n")
}

fn policy(more: &str) -> Policy {
    parse(with(more)).unwrap().policy
}

fn error(text: impl AsRef<[u8]>) -> String {
    parse(text).unwrap_err().to_string().replace(".pitcrew.yaml:", "")
}

fn warnings(text: impl AsRef<[u8]>) -> Vec<String> {
    parse(text).unwrap().warnings.iter().map(Problem::to_string).collect()
}
