//! The paths of a commit or an index, each with its mode and object.

use std::{ffi::OsStr, os::unix::ffi::OsStrExt, path::Path};

use super::command::fields;

pub(super) const SUBMODULE_MODE: &str = "160000";

/// One path of a commit or an index.
#[derive(Clone)]
pub(super) struct Entry {
    pub path: Vec<u8>,
    /// Git's mode, such as `100644`.
    pub mode: String,
    pub id: String,
    /// Whether the index tells git not to look at this path in the work tree.
    pub is_skipped: bool,
}

impl Entry {
    pub fn is_submodule(&self) -> bool {
        self.mode == SUBMODULE_MODE
    }

    pub fn is_regular_file(&self) -> bool {
        self.mode.starts_with("100")
    }

    /// The path as a person reads it.
    pub fn name(&self) -> String {
        String::from_utf8_lossy(&self.path).into_owned()
    }
}

pub(super) fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// The arguments of `ls-files` whose output [`parse_entries`] reads.
pub(super) const INDEX_LISTING: [&str; 3] = ["-z", "--stage", "-t"];

/// Reads `mode kind id` from `ls-tree`, or `tag mode id stage` from `ls-files`, each before a tab and a path.
pub(super) fn parse_entries(listing: &[u8]) -> Vec<Entry> {
    let entry = |line: &[u8]| {
        let tab = line.iter().position(|&byte| byte == b'\t')?;
        let (mode, id, is_skipped) = match str::from_utf8(&line[..tab]).ok()?.split(' ').collect::<Vec<_>>()[..]
        {
            [mode, _, id] => (mode, id, false),
            [tag, mode, id, _] => (mode, id, tag == "S"),
            _ => return None,
        };
        Some(Entry { path: line[tab + 1..].to_vec(), mode: mode.to_owned(), id: id.to_owned(), is_skipped })
    };
    fields(listing).filter_map(entry).collect()
}
