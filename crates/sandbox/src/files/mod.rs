//! Walking folders that untrusted code has written, and may still be writing.
//! Every step goes from an open folder to a name in it, so no link is ever followed.

mod copy;

use std::{
    ffi::OsStr,
    fs,
    io::{self, Read},
    os::{
        fd::{AsFd, BorrowedFd, OwnedFd},
        unix::{ffi::OsStrExt, fs::lchown},
    },
    path::{Component, Path, PathBuf},
};

pub(crate) use copy::Copier;
use rustix::fs::{
    AtFlags, CWD, Dir, FileType, Gid, Mode, OFlags, Stat, Uid, chmodat, chownat, openat, renameat, statat,
};

/// The deepest level that is walked, since each level holds a descriptor.
const MAX_DEPTH: usize = 128;

/// A file, link or folder that a walk has come to.
pub(crate) struct Entry<'a> {
    pub folder: BorrowedFd<'a>,
    pub name: &'a OsStr,
    /// The entry's path from where the walk began.
    pub path: &'a Path,
    pub stat: Stat,
}

impl Entry<'_> {
    pub fn is_folder(&self) -> bool {
        FileType::from_raw_mode(self.stat.st_mode).is_dir()
    }

    /// Whether it is a folder that a survey cannot enter.
    pub fn is_closed(&self) -> bool {
        let is_locked = || self.stat.st_mode & 0o500 != 0o500 && !rustix::process::geteuid().is_root();
        self.is_folder() && (is_locked() || self.path.iter().count() > MAX_DEPTH)
    }

    /// Returns the entry's share of the disk. Even an empty file takes an inode.
    pub fn bytes(&self) -> u64 {
        let names = if self.is_folder() { 1 } else { self.stat.st_nlink.max(1) as usize };
        (self.stat.st_blocks as u64 * 512 / names as u64).max(4096)
    }
}

fn open(folder: impl AsFd, name: impl AsRef<Path>) -> io::Result<OwnedFd> {
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(openat(folder, name.as_ref(), flags, Mode::empty())?)
}

/// Opens `root`, which the host made, and then the folders of `below` one by one.
fn descend(root: &Path, below: &Path) -> io::Result<OwnedFd> {
    below.iter().try_fold(open(CWD, root)?, open)
}

/// What is in a folder, less what vanishes meanwhile.
fn entries(folder: &OwnedFd) -> io::Result<impl Iterator<Item = io::Result<(PathBuf, Stat)>>> {
    Ok(Dir::read_from(folder)?.filter_map(move |entry| {
        let found = entry.and_then(|entry| {
            let name = PathBuf::from(OsStr::from_bytes(entry.file_name().to_bytes()));
            if matches!(entry.file_name().to_bytes(), b"." | b"..") {
                return Ok(None);
            }
            Ok(Some((name, statat(folder, entry.file_name(), AtFlags::SYMLINK_NOFOLLOW)?)))
        });
        found
            .or_else(|error| if error == rustix::io::Errno::NOENT { Ok(None) } else { Err(error.into()) })
            .transpose()
    }))
}

fn walk(folder: &OwnedFd, path: &mut PathBuf, depth: usize, visit: &mut dyn FnMut(&Entry) -> bool) {
    for (name, stat) in entries(folder).into_iter().flatten().map_while(Result::ok) {
        path.push(&name);
        let entry = Entry { folder: folder.as_fd(), name: name.as_os_str(), path, stat };
        if visit(&entry)
            && entry.is_folder()
            && depth < MAX_DEPTH
            && let Ok(inner) = open(folder, &name)
        {
            walk(&inner, path, depth + 1, visit);
        }
        path.pop();
    }
}

/// Visits all that can be reached below `root`, a folder before its entries. `visit` says whether to enter it.
pub(crate) fn survey(root: &Path, visit: &mut dyn FnMut(&Entry) -> bool) {
    survey_below(root, Path::new(""), visit);
}

/// Walks a part of `root`, whose path untrusted code controls.
pub(crate) fn survey_below(root: &Path, below: &Path, visit: &mut dyn FnMut(&Entry) -> bool) {
    if let Ok(folder) = descend(root, below) {
        walk(&folder, &mut below.to_owned(), 0, visit);
    }
}

/// Gives `owner` all that it does not have yet. The rest keeps its change time, by which git tells it untouched.
pub(crate) fn give(root: &Path, owner: u32) -> io::Result<()> {
    let mut result = lchown(root, Some(owner), Some(owner));
    survey(root, &mut |entry| {
        if entry.stat.st_uid != owner && result.is_ok() {
            result = chown(entry.folder, entry.name, owner);
        }
        true
    });
    result
}

fn chown(folder: impl AsFd, name: &OsStr, owner: u32) -> io::Result<()> {
    let (user, group) = (Some(Uid::from_raw(owner)), Some(Gid::from_raw(owner)));
    Ok(chownat(folder, name, user, group, AtFlags::SYMLINK_NOFOLLOW)?)
}

/// Removes a folder in which a command may have left folders that are locked, or nested without end.
pub fn remove_tree(dir: &Path) -> io::Result<()> {
    if dir.symlink_metadata()?.is_dir() {
        let _ = chmodat(CWD, dir, Mode::RWXU, AtFlags::empty());
        let (root, mut parts) = (open(CWD, dir)?, vec![PathBuf::new()]);
        while let Some(part) = parts.pop() {
            survey_below(dir, &part, &mut |entry| {
                if entry.is_folder() && entry.stat.st_mode & 0o700 != 0o700 {
                    let _ = chmodat(entry.folder, entry.name, Mode::RWXU, AtFlags::empty());
                }
                // The removal recurses, so what lies deep moves to the top first.
                let is_deep = entry.is_folder() && entry.path.iter().count() > MAX_DEPTH / 2;
                if is_deep {
                    let name = PathBuf::from(format!("deep-{:016x}", rand::random::<u64>()));
                    parts.extend(renameat(entry.folder, entry.name, &root, &name).map(|()| name));
                }
                !is_deep
            });
        }
    }
    fs::remove_dir_all(dir)
}

/// Removes a file or folder at a path that untrusted code controls.
pub(crate) fn remove_below(root: &Path, below: &Path) -> io::Result<()> {
    let folder = descend(root, below.parent().unwrap_or(below))?;
    let path = by_descriptor(&folder).join(below.file_name().ok_or(io::ErrorKind::InvalidInput)?);
    if path.symlink_metadata()?.is_dir() { remove_tree(&path) } else { fs::remove_file(&path) }
}

/// Moves a folder to the same place below another root, and makes its parents there for `owner`.
pub(crate) fn move_below(from: &Path, to: &Path, below: &Path, owner: Option<u32>) -> io::Result<()> {
    let (parent, name) = below.parent().zip(below.file_name()).ok_or(io::ErrorKind::InvalidInput)?;
    let target = copy::make_folders(open(CWD, to)?, parent, owner)?;
    Ok(renameat(descend(from, parent)?, name, target, name)?)
}

/// Reads the start of a regular file at a path that untrusted code controls.
pub(crate) fn read_below(root: &Path, below: &Path, max_bytes: u64) -> io::Result<Vec<u8>> {
    if !below.components().all(|part| matches!(part, Component::Normal(_))) {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    let folder = descend(root, below.parent().unwrap_or(below))?;
    let name = below.file_name().ok_or(io::ErrorKind::InvalidInput)?;
    // Opening a named pipe would otherwise wait for a writer.
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let (file, mut bytes) = (fs::File::from(openat(&folder, name, flags, Mode::empty())?), Vec::new());
    if file.metadata()?.is_file() {
        file.take(max_bytes).read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}

/// A short path to what is open, good for as long as it stays so.
pub(crate) fn by_descriptor(open: &impl std::os::fd::AsRawFd) -> PathBuf {
    format!("/proc/self/fd/{}", open.as_raw_fd()).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tree_of_any_depth_is_removed() {
        let dir = std::env::temp_dir().join(format!("pitcrew-deep-{:016x}", rand::random::<u64>()));
        fs::create_dir(&dir).unwrap();
        (0..30_000).fold(open(CWD, &dir).unwrap(), |folder, _| {
            rustix::fs::mkdirat(&folder, "a", Mode::RWXU).unwrap();
            open(&folder, "a").unwrap()
        });
        remove_tree(&dir).unwrap();
        assert!(!dir.exists());
    }
}
