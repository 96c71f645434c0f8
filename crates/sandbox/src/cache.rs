//! Keeping package managers' downloads from one repair of a repository for the next.
//!
//! An entry is a folder that never changes: it is made under another name and renamed into place. Whoever
//! uses a folder holds a shared lock on it, and only a folder that nobody holds is removed.

use std::{
    fs::{self, File},
    hash::{DefaultHasher, Hash, Hasher},
    io,
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use sha2::{Digest, Sha256};

use crate::{
    files::{Copier, remove_below, remove_tree, survey_below},
    view::owner,
    volume::Volume,
};

/// The folders of downloads under the home. No setting, credential or installed program lives in them.
const DOWNLOADS: [&str; 11] = [
    ".bun/install/cache",
    ".cache",
    ".cargo/git",
    ".cargo/registry",
    ".gradle/caches/modules-2",
    ".local/share/pnpm/store",
    ".m2/repository",
    ".npm/_cacache",
    ".nuget/packages",
    ".yarn/berry/cache",
    "go/pkg/mod",
];
/// An entry's size and fingerprint. The file's time is the entry's last use.
const STAMP: &str = "stamp";
/// The hosts that the downloads came from. A run with a warm cache may never ask them, and yet needs them.
const HOSTS: &str = "hosts";
/// Begins the name of a folder that is not an entry yet, or no longer.
const TEMPORARY_PREFIX: &str = "loose-";

/// The worker's store of package managers' downloads.
#[derive(Clone, Debug, Default)]
pub struct Cache {
    root: PathBuf,
    max_bytes_each: u64,
    max_bytes_total: u64,
}

impl Cache {
    /// Opens the cache at `root`. A limit of 0 turns it off.
    pub fn new(root: PathBuf, max_bytes_each: u64, max_bytes_total: u64) -> Self {
        Self { root, max_bytes_each: max_bytes_each.min(max_bytes_total), max_bytes_total }
    }

    /// Returns the folder of what is kept for a key, or `None` if the cache is off.
    pub(crate) fn entry(&self, key: &str) -> Option<PathBuf> {
        (self.max_bytes_each > 0).then(|| self.root.join(hex::encode(Sha256::digest(key))))
    }

    /// Copies an entry into a home, and returns the hosts that it was downloaded from.
    pub(crate) fn copy_out(&self, entry: &Path, home: &Path) -> io::Result<Vec<String>> {
        let lock = self.lock()?;
        let held = hold(entry)?;
        touch(entry)?;
        drop(lock);
        // It may be renamed from here on.
        let entry = crate::files::by_descriptor(&held).join(".");
        let hosts = fs::read_to_string(entry.join(HOSTS)).unwrap_or_default();
        let copied = copy(&entry, home, owner());
        if copied.is_err() {
            // Half a cache is worse than none.
            DOWNLOADS.iter().for_each(|folder| drop(remove_below(home, folder.as_ref())));
        }
        copied.map(|()| hosts.lines().map(String::from).collect())
    }

    /// Replaces an entry with the downloads in a home, which came from `hosts`.
    pub(crate) fn copy_in(&self, entry: &Path, home: &Path, hosts: &[String]) -> io::Result<()> {
        let (bytes, fingerprint) = measure_downloads(home);
        let stamp = format!("{bytes} {fingerprint}");
        if fingerprint == 0 {
            return Ok(());
        } else if fs::read_to_string(entry.join(STAMP)).is_ok_and(|kept| kept == stamp) {
            return touch(entry);
        } else if bytes > self.max_bytes_each {
            return Err(io::Error::other(format!(
                "{} MiB is over PITCREW_CACHE_MIB",
                bytes.div_ceil(1 << 20)
            )));
        }
        let lock = self.lock()?;
        let volume = Volume::of(&self.root);
        if volume.available < bytes + volume.reserve {
            return Err(io::Error::other("its volume is nearly full"));
        }
        let draft = self.temporary_folder();
        fs::create_dir(&draft)?;
        let held = hold(&draft)?;
        drop(lock);

        let kept = copy(home, &draft, None).and_then(|()| {
            fs::write(draft.join(HOSTS), hosts.join("\n"))?;
            // After a power cut, a stamp must not vouch for empty files.
            rustix::fs::syncfs(&held)?;
            fs::write(draft.join(STAMP), stamp)?;
            touch(&draft)?;
            let _lock = self.lock()?;
            if entry.exists() {
                fs::rename(entry, self.temporary_folder())?;
            }
            fs::rename(&draft, entry)?;
            self.evict()
        });
        drop(held);
        kept.and(self.remove_temporary_folders())
    }

    fn folders(&self, temporary: bool) -> io::Result<impl Iterator<Item = PathBuf>> {
        let all = fs::read_dir(&self.root)?.flatten();
        Ok(all
            .filter(move |it| it.file_name().to_string_lossy().starts_with(TEMPORARY_PREFIX) == temporary)
            .map(|it| it.path()))
    }

    fn evict(&self) -> io::Result<()> {
        let read = |entry: &Path| {
            let bytes = fs::read_to_string(entry.join(STAMP)).ok()?.split(' ').next()?.parse::<u64>().ok()?;
            Some((fs::metadata(entry.join(STAMP)).ok()?.modified().ok()?, bytes))
        };
        let mut entries: Vec<_> =
            self.folders(false)?.filter_map(|entry| Some((read(&entry)?, entry))).collect();
        entries.sort();
        let mut total = 0;
        for ((_, bytes), entry) in entries.iter().rev() {
            total += bytes;
            if total > self.max_bytes_total {
                fs::rename(entry, self.temporary_folder())?;
            }
        }
        Ok(())
    }

    /// Removes the temporary folders, among them the drafts of workers that died.
    fn remove_temporary_folders(&self) -> io::Result<()> {
        let lock = self.lock()?;
        let seize = |path: PathBuf| File::open(&path).ok().filter(|it| it.try_lock().is_ok()).zip(Some(path));
        let unheld: Vec<_> = self.folders(true)?.filter_map(seize).collect();
        drop(lock);
        unheld.iter().try_for_each(|(_, path)| remove_tree(path))
    }

    fn temporary_folder(&self) -> PathBuf {
        self.root.join(format!("{TEMPORARY_PREFIX}{:016x}", rand::random::<u64>()))
    }

    /// Takes the lock under which entries are renamed or held. It gives up, so that a worker that froze with it
    /// does not hold up the others.
    fn lock(&self) -> io::Result<File> {
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&self.root)?;
        let root = File::open(&self.root)?;
        for _ in 0..500 {
            if root.try_lock().is_ok() {
                return Ok(root);
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        Err(io::Error::other("another worker keeps it locked"))
    }
}

fn hold(folder: &Path) -> io::Result<File> {
    let file = File::open(folder)?;
    file.lock_shared()?;
    Ok(file)
}

fn touch(entry: &Path) -> io::Result<()> {
    File::open(entry.join(STAMP))?.set_modified(SystemTime::now())
}

fn copy(from: &Path, to: &Path, owner: Option<u32>) -> io::Result<()> {
    let mut copier = Copier::new(from, to, owner)?;
    DOWNLOADS.iter().try_for_each(|folder| copier.copy(folder))
}

/// The size of the downloads, and a number that changes when a file does. It is 0 without files.
fn measure_downloads(home: &Path) -> (u64, u64) {
    let (mut bytes, mut fingerprint) = (0, 0u64);
    for folder in DOWNLOADS {
        survey_below(home, folder.as_ref(), &mut |entry| {
            // The same in a copy, as blocks and links need not be. What cannot be weighed is too heavy.
            bytes += if entry.is_closed() {
                1 << 40
            } else if entry.is_folder() {
                4096
            } else {
                (entry.stat.st_size as u64).clamp(4096, 1 << 40)
            };
            if !entry.is_folder() {
                let mut hasher = DefaultHasher::new();
                (entry.path, entry.stat.st_size, entry.stat.st_mtime, entry.stat.st_mtime_nsec)
                    .hash(&mut hasher);
                fingerprint = fingerprint.wrapping_add(hasher.finish());
            }
            true
        });
    }
    (bytes, fingerprint)
}
