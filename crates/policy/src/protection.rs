//! Decides whether a patch may touch a path. Where a reading is in doubt, the path is protected.

use std::sync::LazyLock;

use pitcrew_forge::Provider;

use super::glob::{characters, matched_lengths};
use super::{FILE_NAME, Policy};

/// The files that define the jobs of CI services other than the forges' own. Such a job runs with CI's secrets.
const OTHER_CI_FILES: &[&str] = &[
    "**/Jenkinsfile",
    "**/Jenkinsfile.*",
    "**/Jenkinsfile-*",
    "**/Jenkinsfile_*",
    "**/*.jenkinsfile",
    ".circleci/**",
    "**/.buildkite/**",
    "buildkite.y*ml",
    ".travis.yml",
    "**/azure-pipelines*.y*ml",
    ".azure-pipelines*",
    "bitbucket-pipelines.yml",
    "appveyor.y*ml",
    ".appveyor.y*ml",
    ".cirrus.*",
    ".drone.*",
    ".woodpecker*",
    ".semaphore/**",
    ".teamcity/**",
    ".tekton/**",
    "**/cloudbuild*.y*ml",
    "**/buildspec*.y*ml",
    "bitrise.yml",
    "codemagic.yaml",
    ".gitea/workflows/**",
    ".forgejo/workflows/**",
];

/// The paths that are protected in every policy, beside other CI services' files. They are matched as
/// `protectedPaths` are.
pub static ALWAYS_PROTECTED: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let of_forges = Provider::ALL.into_iter().flat_map(|provider| provider.platform().ci_files());
    [FILE_NAME, "**/.git/**"].iter().chain(of_forges).chain(&["**/CODEOWNERS"]).copied().collect()
});

/// Whether a patch may touch a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PathVerdict {
    Allowed,
    Protected,
    /// The path is not protected, but none of `allowedFileGlobs` matches it.
    Unlisted,
}

impl Policy {
    /// Judges the path of a file or symlink, given from the repository's root as git gives it.
    pub fn judge_path(&self, path: &[u8]) -> PathVerdict {
        if self.protects(path) {
            PathVerdict::Protected
        } else if self.allowed_file_globs.matches(path) {
            PathVerdict::Allowed
        } else {
            PathVerdict::Unlisted
        }
    }

    /// Protects one more path, in which `*` and `?` stand for themselves.
    pub fn protect(&mut self, path: &str) {
        let path = bare(path).to_owned();
        if !path.is_empty() && !self.protected_literals.contains(&path) {
            self.protected_literals.push(path);
        }
    }

    fn protects(&self, path: &[u8]) -> bool {
        // Git never lists such a path, and it could be another name for a protected one.
        if path.split(|&byte| byte == b'/').any(|part| matches!(part, b"" | b"." | b"..")) {
            return true;
        }
        // On a file system that ignores case, `.GitHub` is `.github`.
        let path = path.to_ascii_lowercase();
        let name = characters(&path);
        let listed = self.protected_paths.patterns().iter().map(String::as_str);
        ALWAYS_PROTECTED.iter().chain(OTHER_CI_FILES).copied().chain(listed).any(|pattern| {
            let pattern = bare(pattern).to_ascii_lowercase();
            // A symlink in place of a folder above the protected path would redirect it.
            is_within(pattern.as_bytes(), &path) || covers(&pattern, &name)
        }) || self.protected_literals.iter().any(|literal| {
            let literal = literal.to_ascii_lowercase().into_bytes();
            is_within(&path, &literal) || is_within(&literal, &path)
        })
    }
}

/// Drops a leading `./` or `/` and a trailing `/`, any of which would keep a pattern from matching.
pub(super) fn bare(mut pattern: &str) -> &str {
    while let Some(rest) = pattern.strip_prefix("./").or_else(|| pattern.strip_prefix('/')) {
        pattern = rest;
    }
    pattern.trim_end_matches('/')
}

/// Whether the pattern matches the path or a folder above it.
fn covers(pattern: &str, name: &[Option<char>]) -> bool {
    let pattern = pattern.strip_suffix("/**").unwrap_or(pattern);
    let names_the_root = matches!(pattern, "" | ".");
    names_the_root
        || matched_lengths(pattern, name)
            .into_iter()
            .enumerate()
            .any(|(length, matched)| matched && name.get(length).is_none_or(|&next| next == Some('/')))
}

fn is_within(path: &[u8], folder: &[u8]) -> bool {
    matches!(path.strip_prefix(folder), Some([] | [b'/', ..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_ci_services_definition_is_protected() {
        let verdict = |path: &str| Policy::replay_everything().judge_path(path.as_bytes());
        let protected = "Jenkinsfile api/Jenkinsfile.release ci/deploy.Jenkinsfile .circleci/config.yml .circleci \
            web/.buildkite/hooks/pre-command .travis.yml azure-pipelines.yaml .azure-pipelines/steps.yml .drone.star \
            .woodpecker/test.yml .woodpecker.yaml bitbucket-pipelines.yml api/cloudbuild.yaml";
        for path in protected.split(' ') {
            assert_eq!(verdict(path), PathVerdict::Protected, "{path}");
        }
        for path in
            ["src/JenkinsfileParser.java", "notes/circleci.md", "src/buildspec.rs", ".gitlab/issue.md", "ci"]
        {
            assert_eq!(verdict(path), PathVerdict::Allowed, "{path}");
        }
    }
}
