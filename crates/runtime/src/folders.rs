//! Work folders: one for each worker, locked while it lives, so that what a dead one left can be swept.

use std::{
    fs::{self, File},
    io,
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
    time::Duration,
};

use pitcrew_queue::Lease;
use pitcrew_sandbox::remove_tree;

/// One worker's folder, which is locked while the worker lives.
pub struct WorkFolder {
    path: PathBuf,
    _lock: File,
}

impl WorkFolder {
    pub fn create(root: &Path) -> io::Result<Self> {
        fs::create_dir_all(root)?;
        let root = root.canonicalize()?;
        // Keeps a sweep from seeing the folder before it is locked.
        let _turn = lock(&root)?;
        let path = root.join(format!("{}-{:08x}", std::process::id(), rand::random::<u32>()));
        fs::DirBuilder::new().mode(0o700).create(&path)?;
        Ok(Self { _lock: lock(&path)?, path })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Removes the folders of workers that are gone, now and every few seconds.
    pub fn keep_sweeping(&self) -> impl Future<Output = ()> + use<> {
        let root = self.path.parent().unwrap_or(&self.path).to_owned();
        async move {
            loop {
                let root = root.clone();
                if let Ok(Err(error)) = tokio::task::spawn_blocking(move || sweep(&root)).await {
                    tracing::warn!(%error, "could not sweep old work folders");
                    tokio::time::sleep(Duration::from_secs(600)).await;
                }
                tokio::time::sleep(Duration::from_secs(10)).await;
            }
        }
    }

    /// A folder for work that belongs to no job.
    pub fn scratch(&self) -> JobFolder {
        JobFolder(self.path.join(format!("scratch-{:08x}", rand::random::<u32>())))
    }

    pub fn for_job(&self, lease: Lease) -> JobFolder {
        JobFolder(self.path.join(format!("{}-{}", lease.job, lease.token)))
    }
}

impl Drop for WorkFolder {
    fn drop(&mut self) {
        // What is left, the next sweep takes.
        let _ = remove_tree(&self.path);
    }
}

fn lock(folder: &Path) -> io::Result<File> {
    let file = File::open(folder)?;
    file.lock()?;
    Ok(file)
}

fn sweep(root: &Path) -> io::Result<()> {
    let turn = lock(root)?;
    let unowned =
        |path: PathBuf| File::open(&path).ok().filter(|file| file.try_lock().is_ok()).zip(Some(path));
    let abandoned: Vec<_> = fs::read_dir(root)?.flatten().filter_map(|entry| unowned(entry.path())).collect();
    drop(turn);
    // One that cannot be removed must not keep the rest.
    let removed: Vec<_> =
        abandoned.iter().filter(|(_, path)| path.is_dir()).map(|(_, path)| remove_tree(path)).collect();
    removed.into_iter().collect()
}

/// One attempt's folder, made when first used and removed when dropped.
pub struct JobFolder(PathBuf);

impl JobFolder {
    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn join(&self, name: &str) -> io::Result<PathBuf> {
        fs::create_dir_all(&self.0)?;
        Ok(self.0.join(name))
    }
}

impl Drop for JobFolder {
    fn drop(&mut self) {
        let path = std::mem::take(&mut self.0);
        tokio::task::spawn_blocking(move || {
            // A sandbox that was just killed may write for a moment longer.
            for _ in 0..5 {
                if remove_tree(&path).is_ok() || !path.exists() {
                    break;
                }
                std::thread::sleep(Duration::from_millis(100));
            }
        });
    }
}
