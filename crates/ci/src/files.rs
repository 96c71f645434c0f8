//! The files of one commit, as far as they have been loaded.

use std::{
    collections::{BTreeSet, HashMap},
    sync::{Mutex, PoisonError},
};

/// The paths of a commit, and the content of those that were asked for.
///
/// Reading a file that is not loaded yet gives `None` and is noted. The caller then loads what
/// [`Self::take_missed`] names and repeats its call, until nothing is missed.
#[derive(Debug, Default)]
pub struct Files {
    paths: BTreeSet<String>,
    loaded: HashMap<String, Option<Vec<u8>>>,
    missed: Mutex<BTreeSet<String>>,
}

impl Files {
    pub fn new(paths: impl IntoIterator<Item = String>) -> Self {
        Self { paths: paths.into_iter().collect(), ..Self::default() }
    }

    /// Stores a file's content. `None` stands for a path that is not a readable file.
    pub fn load(&mut self, path: String, content: Option<Vec<u8>>) {
        self.paths.insert(path.clone());
        self.loaded.insert(path, content);
    }

    /// Every path from the repository's root, in order.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.paths.iter().map(String::as_str)
    }

    pub fn exists(&self, path: &str) -> bool {
        self.paths.contains(path)
    }

    pub fn read(&self, path: &str) -> Option<&[u8]> {
        if self.exists(path) && !self.loaded.contains_key(path) {
            self.missed.lock().unwrap_or_else(PoisonError::into_inner).insert(path.to_owned());
        }
        self.loaded.get(path)?.as_deref()
    }

    /// Whether a file was read before it was loaded, since [`Self::take_missed`] was last called.
    pub fn has_missed(&self) -> bool {
        !self.missed.lock().unwrap_or_else(PoisonError::into_inner).is_empty()
    }

    /// The paths that were read before they were loaded.
    pub fn take_missed(&self) -> Vec<String> {
        let mut missed = self.missed.lock().unwrap_or_else(PoisonError::into_inner);
        std::mem::take(&mut *missed).into_iter().collect()
    }
}
