//! Decides whether a patch may touch a path. Where a reading is in doubt, the path is protected.

use super::glob::{characters, matched_lengths};
use super::{FILE_NAMES, Policy};

/// Protected in every policy, and matched as `protectedPaths` are.
pub const ALWAYS_PROTECTED: &[&str] = &[
    FILE_NAMES[0],
    FILE_NAMES[1],
    "**/.git/**",
    ".github/workflows/**",
    ".github/actions/**",
    ".gitlab-ci.yml",
    "**/CODEOWNERS",
];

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
        ALWAYS_PROTECTED.iter().copied().chain(listed).any(|pattern| {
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
