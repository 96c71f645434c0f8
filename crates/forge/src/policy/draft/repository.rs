//! A bounded look at a working tree: its files, where its sources are, and its default branch.

use std::collections::{BTreeSet, VecDeque};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::process::Command;

const MAX_ENTRIES: usize = 100_000;
const MAX_FILE_BYTES: u64 = 1024 * 1024;
/// Past this many folders, globs by extension are shorter.
const MAX_FOLDER_GLOBS: usize = 12;
const NOT_SOURCES: &[&str] = &[
    "__pycache__",
    "build",
    "coverage",
    "dist",
    "node_modules",
    "site-packages",
    "target",
    "vendor",
    "venv",
];

pub(super) struct Repository<'a> {
    root: &'a Path,
    /// Paths from the root, without hidden, generated and vendored ones.
    files: BTreeSet<String>,
}

impl<'a> Repository<'a> {
    pub fn read(root: &'a Path) -> io::Result<Self> {
        fs::read_dir(root).map_err(|error| {
            io::Error::new(error.kind(), format!("cannot read {}: {error}", root.display()))
        })?;
        let mut files = BTreeSet::new();
        // Breadth first, so that in a huge tree the limit costs the deepest files.
        let mut folders = VecDeque::from([String::new()]);
        while let Some(folder) = folders.pop_front() {
            let Ok(entries) = fs::read_dir(root.join(&folder)) else { continue };
            for entry in entries.flatten().take(MAX_ENTRIES.saturating_sub(files.len() + folders.len())) {
                let Ok(name) = entry.file_name().into_string() else { continue };
                if name.starts_with('.') || NOT_SOURCES.contains(&name.as_str()) {
                    continue;
                }
                if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    folders.push_back(format!("{folder}{name}/"));
                } else {
                    files.insert(format!("{folder}{name}"));
                }
            }
        }
        Ok(Self { root, files })
    }

    pub fn has(&self, path: &str) -> bool {
        self.root.join(path).exists()
    }

    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(String::as_str)
    }

    /// The start of a file; empty if there is none to read.
    pub fn text(&self, path: &str) -> String {
        let path = self.root.join(path);
        let mut bytes = Vec::new();
        // Opening a pipe would wait for ever.
        if !path.is_file()
            || File::open(path).and_then(|f| f.take(MAX_FILE_BYTES).read_to_end(&mut bytes)).is_err()
        {
            return String::new();
        }
        String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned()
    }

    /// A glob for each top folder that holds sources, and one for each kind of source in the root.
    /// The root's manifests stay out, since they say what the verification commands do.
    pub fn source_globs(&self, extensions: &[&str]) -> Vec<String> {
        let mut by_place = BTreeSet::new();
        let mut by_extension = BTreeSet::new();
        for path in self.files() {
            let Some((_, extension)) = path.rsplit_once('.').filter(|(_, e)| extensions.contains(e)) else {
                continue;
            };
            by_extension.insert(format!("**/*.{extension}"));
            by_place.insert(match path.split_once('/') {
                Some((folder, _)) => format!("{folder}/**"),
                None => format!("*.{extension}"),
            });
        }
        let globs = if by_place.len() > MAX_FOLDER_GLOBS { by_extension } else { by_place };
        globs.into_iter().collect()
    }

    /// The remote knows best. The branch that is checked out comes last: it may be a feature.
    pub fn default_branch(&self) -> String {
        let target = |name: &str, prefix: &str| {
            self.git(&["symbolic-ref", "--quiet", name])?.strip_prefix(prefix).map(String::from)
        };
        let exists =
            |name: &&str| self.git(&["show-ref", "--verify", &format!("refs/heads/{name}")]).is_some();
        target("refs/remotes/origin/HEAD", "refs/remotes/origin/")
            .or_else(|| ["main", "master"].into_iter().find(exists).map(String::from))
            .or_else(|| target("HEAD", "refs/heads/"))
            .filter(|name| !name.trim().is_empty())
            .unwrap_or_else(|| "main".into())
    }

    fn git(&self, arguments: &[&str]) -> Option<String> {
        // Inside a git hook, GIT_DIR names another repository.
        let output =
            Command::new("git").current_dir(self.root).env_remove("GIT_DIR").args(arguments).output().ok()?;
        let text = String::from_utf8(output.stdout).ok()?;
        output.status.success().then(|| text.trim_end_matches('\n').to_owned())
    }
}
