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
    SandboxInstance, blocking,
    disk::Volume,
    files::{Copier, remove_below, remove_tree, survey_below},
    view::owner,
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
const LOOSE: &str = "loose-";

#[derive(Clone, Debug, Default)]
pub struct Cache {
    root: PathBuf,
    max_bytes_each: u64,
    max_bytes_total: u64,
}

impl Cache {
    /// A limit of 0 turns it off.
    pub fn new(root: PathBuf, max_bytes_each: u64, max_bytes_total: u64) -> Self {
        Self { root, max_bytes_each: max_bytes_each.min(max_bytes_total), max_bytes_total }
    }

    /// Copies what was kept for the first of `keys` that has anything into the home of an instance that has run nothing.
    pub async fn lend(&self, keys: &[&str], instance: &SandboxInstance) {
        if let Some(key) = keys.iter().find(|key| self.entry(key).exists()) {
            self.attempt(key, instance, Self::copy_out).await;
        }
    }

    /// Replaces what was kept for `key` with the downloads in the instance's home.
    pub async fn keep(&self, key: &str, instance: &SandboxInstance) {
        self.attempt(key, instance, Self::copy_in).await;
    }

    async fn attempt(
        &self,
        key: &str,
        instance: &SandboxInstance,
        work: fn(&Self, &Path, &SandboxInstance) -> io::Result<()>,
    ) {
        if self.max_bytes_each > 0 {
            let (cache, instance) = (self.clone(), SandboxInstance(instance.0.clone()));
            let entry = self.entry(key);
            if let Err(error) = blocking(move || work(&cache, &entry, &instance)).await {
                tracing::warn!(%error, key, "the download cache was passed over");
            }
        }
    }

    fn entry(&self, key: &str) -> PathBuf {
        self.root.join(hex::encode(Sha256::digest(key)))
    }

    fn copy_out(&self, entry: &Path, instance: &SandboxInstance) -> io::Result<()> {
        let home = &instance.home();
        let turn = self.turn()?;
        let held = hold(entry)?;
        touch(entry)?;
        drop(turn);
        // It may be renamed from here on.
        let entry = crate::files::by_descriptor(&held).join(".");
        let hosts = fs::read_to_string(entry.join(HOSTS)).unwrap_or_default();
        hosts.lines().for_each(|host| instance.0.proxy.note_used(host.to_owned()));
        let copied = copy(&entry, home, owner());
        if copied.is_err() {
            // Half a cache is worse than none.
            DOWNLOADS.iter().for_each(|folder| drop(remove_below(home, folder.as_ref())));
        }
        copied
    }

    fn copy_in(&self, entry: &Path, instance: &SandboxInstance) -> io::Result<()> {
        let home = &instance.home();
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
        let turn = self.turn()?;
        let volume = Volume::of(&self.root);
        if volume.available < bytes + volume.reserve {
            return Err(io::Error::other("its volume is nearly full"));
        }
        let draft = self.loose();
        fs::create_dir(&draft)?;
        let held = hold(&draft)?;
        drop(turn);

        let kept = copy(home, &draft, None).and_then(|()| {
            fs::write(draft.join(HOSTS), instance.used_hosts().join("\n"))?;
            // After a power cut, a stamp must not vouch for empty files.
            rustix::fs::syncfs(&held)?;
            fs::write(draft.join(STAMP), stamp)?;
            touch(&draft)?;
            let _turn = self.turn()?;
            if entry.exists() {
                fs::rename(entry, self.loose())?;
            }
            fs::rename(&draft, entry)?;
            self.evict()
        });
        drop(held);
        kept.and(self.sweep())
    }

    fn folders(&self, loose: bool) -> io::Result<impl Iterator<Item = PathBuf>> {
        let all = fs::read_dir(&self.root)?.flatten();
        Ok(all
            .filter(move |it| it.file_name().to_string_lossy().starts_with(LOOSE) == loose)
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
                fs::rename(entry, self.loose())?;
            }
        }
        Ok(())
    }

    /// Removes the loose folders, among them the drafts of workers that died.
    fn sweep(&self) -> io::Result<()> {
        let turn = self.turn()?;
        let seize = |path: PathBuf| File::open(&path).ok().filter(|it| it.try_lock().is_ok()).zip(Some(path));
        let unheld: Vec<_> = self.folders(true)?.filter_map(seize).collect();
        drop(turn);
        unheld.iter().try_for_each(|(_, path)| remove_tree(path))
    }

    fn loose(&self) -> PathBuf {
        self.root.join(format!("{LOOSE}{:016x}", rand::random::<u64>()))
    }

    /// The right to rename and to lock. A worker that froze with it must not hold up the others.
    fn turn(&self) -> io::Result<File> {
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
