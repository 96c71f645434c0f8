//! Lays out the store, and keeps it within its size. Several processes may share it, by file locks.

use std::fs::{self, File, Permissions, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::error::{Result, at};

/// Where a sandbox sees [`Toolchains::folder`](crate::Toolchains::folder), read-only.
pub const STORE_INSIDE: &str = "/opt/toolchains";
/// The folder in a toolchain that holds what goes on `PATH`.
pub(crate) const COMMANDS: &str = "pitcrew-commands";
/// The file in a toolchain that holds its size in bytes.
pub(crate) const SIZE: &str = "pitcrew-size";
const LOCK_POLL: Duration = Duration::from_millis(50);

/// The folder that holds toolchains, their drafts and locks, the channel's index and the answers to past
/// requests.
#[derive(Clone)]
pub(crate) struct Store {
    root: PathBuf,
    pub max_bytes: u64,
}

impl Store {
    pub fn create(root: &Path, max_bytes: u64) -> Result<Self> {
        let store = Self { root: std::path::absolute(root).map_err(at(root))?, max_bytes };
        for folder in [store.finished(), store.drafts(), store.requests(), store.root.join("locks")] {
            fs::create_dir_all(&folder).map_err(at(&folder))?;
        }
        for folder in [&store.root, &store.finished()] {
            let mode = fs::metadata(folder).map_err(at(folder))?.permissions().mode();
            if mode & 0o055 != 0o055 {
                fs::set_permissions(folder, Permissions::from_mode(mode | 0o055)).map_err(at(folder))?;
            }
        }
        Ok(store)
    }

    pub fn finished(&self) -> PathBuf {
        self.root.join("finished")
    }

    pub fn drafts(&self) -> PathBuf {
        self.root.join("drafts")
    }

    pub fn requests(&self) -> PathBuf {
        self.root.join("requests")
    }

    pub fn index(&self) -> PathBuf {
        self.root.join("index")
    }

    pub fn has(&self, id: &str) -> bool {
        self.finished().join(id).is_dir()
    }

    /// Keeps a toolchain, or its draft, from eviction while the file is open, and marks it as used now.
    pub async fn hold(&self, id: &str) -> Result<File> {
        let file = self.wait_for(id, File::try_lock_shared).await?;
        file.set_modified(SystemTime::now()).map_err(at(&self.lock_path(id)))?;
        Ok(file)
    }

    /// Waits until nobody else has the lock of this name, and takes it.
    pub async fn lock_alone(&self, name: &str) -> Result<File> {
        self.wait_for(name, File::try_lock).await
    }

    /// Removes abandoned drafts, and then the least recently used toolchains that nobody holds, until the
    /// rest fit.
    pub fn evict(&self) -> Result<()> {
        for id in names_in(&self.drafts())? {
            if let Some(_lock) = self.lock_if_free(&id)? {
                remove(&self.drafts().join(id))?;
            }
        }
        let size =
            |id: &str| fs::read_to_string(self.finished().join(id).join(SIZE)).ok()?.parse::<u64>().ok();
        let mut toolchains: Vec<_> = names_in(&self.finished())?
            .into_iter()
            .map(|id| (modified(&self.lock_path(&id)), size(&id).unwrap_or(0), id))
            .collect();
        toolchains.sort();
        let mut total: u64 = toolchains.iter().map(|(_, bytes, _)| bytes).sum();
        for (_, bytes, id) in toolchains {
            if total <= self.max_bytes {
                break;
            }
            let Some(_lock) = self.lock_if_free(&id)? else { continue };
            if self.has(&id) {
                // It leaves in one step, so that a kill leaves no half of it among the finished.
                let draft = self.drafts().join(&id);
                remove(&draft)?;
                fs::rename(self.finished().join(&id), &draft).map_err(at(&draft))?;
                remove(&draft)?;
            }
            total -= bytes;
        }
        Ok(())
    }

    /// Lock files are never removed, since two processes could then each lock a file of the same name.
    fn lock_path(&self, name: &str) -> PathBuf {
        self.root.join("locks").join(name)
    }

    fn try_lock(&self, name: &str, lock: fn(&File) -> Result<(), TryLockError>) -> Result<Option<File>> {
        let path = self.lock_path(name);
        let file = File::options().read(true).append(true).create(true).open(&path).map_err(at(&path))?;
        match lock(&file) {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(at(&path)(cause)),
        }
    }

    fn lock_if_free(&self, name: &str) -> Result<Option<File>> {
        self.try_lock(name, File::try_lock)
    }

    /// Polls for a lock, since a thread that blocked on it could not be cancelled.
    async fn wait_for(&self, name: &str, lock: fn(&File) -> Result<(), TryLockError>) -> Result<File> {
        loop {
            match self.try_lock(name, lock)? {
                Some(file) => return Ok(file),
                None => tokio::time::sleep(LOCK_POLL).await,
            }
        }
    }
}

/// Removes a folder, if it is there.
pub(crate) fn remove(folder: &Path) -> Result<()> {
    match fs::remove_dir_all(folder) {
        Err(cause) if cause.kind() != ErrorKind::NotFound => Err(at(folder)(cause)),
        _ => Ok(()),
    }
}

/// Gives the time since a file was written, if it is there.
pub(crate) fn age(file: &Path) -> Option<Duration> {
    Some(modified(file)?.elapsed().unwrap_or_default())
}

fn modified(file: &Path) -> Option<SystemTime> {
    fs::metadata(file).and_then(|metadata| metadata.modified()).ok()
}

fn names_in(folder: &Path) -> Result<Vec<String>> {
    let names = || {
        fs::read_dir(folder)?
            .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
            .collect::<io::Result<_>>()
    };
    names().map_err(at(folder))
}
