//! Copying a folder so that a build cannot tell: with its times, modes, links and holes.

use std::{
    collections::HashMap,
    fs::File,
    io::{self, Read},
    os::fd::OwnedFd,
    path::{Path, PathBuf},
};

use rustix::{
    fs::{
        AtFlags, CWD, FileType, Mode, OFlags, SeekFrom, Stat, Timespec, Timestamps, chmodat, fchmod,
        futimens, linkat, mkdirat, mknodat, openat, readlinkat, seek, statat, symlinkat, utimensat,
    },
    io::Errno,
};

use super::{MAX_DEPTH, chown, descend, entries, open};
use crate::volume::Volume;

/// One copy of a folder, in progress. Nothing else may write to the destination meanwhile.
pub(crate) struct Copier<'a> {
    from: &'a Path,
    to: OwnedFd,
    owner: Option<u32>,
    /// Where the first name of each file with several went.
    linked: HashMap<u64, PathBuf>,
    /// Bytes since the volume was last looked at.
    written: u64,
}

impl<'a> Copier<'a> {
    pub fn new(from: &'a Path, to: &Path, owner: Option<u32>) -> io::Result<Self> {
        Ok(Self { from, to: open(CWD, to)?, owner, linked: HashMap::new(), written: 0 })
    }

    /// Copies a folder to the same place in the destination. A file or a link in its place is passed over.
    pub fn copy(&mut self, folder: &str) -> io::Result<()> {
        let path = Path::new(folder);
        let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else { return Ok(()) };
        let Ok(from) = descend(self.from, parent) else { return Ok(()) };
        let stat = match statat(&from, name, AtFlags::SYMLINK_NOFOLLOW) {
            Ok(stat) if FileType::from_raw_mode(stat.st_mode).is_dir() => stat,
            Ok(_) | Err(Errno::NOENT) => return Ok(()),
            Err(error) => return Err(error.into()),
        };
        let to = make_folders(self.to.try_clone()?, parent, self.owner)?;
        let mut path = path.to_owned();
        let copied = self.entry(&from, &to, name.as_ref(), &stat, &mut path);
        copied.map_err(|error| {
            io::Error::new(error.kind(), format!("cannot copy {:.200}: {error}", path.display()))
        })
    }

    /// Fails if the volume has no room for these bytes. A copy is no command, so the limit monitor would not stop
    /// it.
    fn reserve_space(&mut self, bytes: u64) -> io::Result<()> {
        self.written += bytes;
        if self.written > 16 << 20
            && Volume::of(&super::by_descriptor(&self.to)).without(std::mem::take(&mut self.written)).is_low()
        {
            return Err(io::Error::new(io::ErrorKind::StorageFull, "the worker's volume is nearly full"));
        }
        Ok(())
    }

    /// Copies one entry. After an error, `path` is where it happened.
    fn entry(
        &mut self,
        from: &OwnedFd,
        to: &OwnedFd,
        name: &Path,
        stat: &Stat,
        path: &mut PathBuf,
    ) -> io::Result<()> {
        // Without the set-id bits, which would be the worker's.
        let mode = Mode::from_raw_mode(stat.st_mode & 0o1777);
        let times = Timestamps {
            last_access: Timespec { tv_sec: stat.st_atime as _, tv_nsec: stat.st_atime_nsec as _ },
            last_modification: Timespec { tv_sec: stat.st_mtime as _, tv_nsec: stat.st_mtime_nsec as _ },
        };
        let finish = |copy: &OwnedFd| Ok(fchmod(copy, mode).and_then(|()| futimens(copy, &times))?);
        match FileType::from_raw_mode(stat.st_mode) {
            FileType::Directory if path.iter().count() > MAX_DEPTH => {
                return Err(io::Error::new(
                    io::ErrorKind::InvalidData,
                    format!("it is over {MAX_DEPTH} folders deep; make it shallower"),
                ));
            }
            FileType::Directory => unlocked(from, name, stat, Mode::RUSR | Mode::XUSR, || {
                let (from, to) = (open(from, name)?, make_folder(to, name)?);
                for entry in entries(&from)? {
                    let (name, stat) = entry?;
                    path.push(&name);
                    self.entry(&from, &to, &name, &stat, path)?;
                    path.pop();
                }
                finish(&to)
            })?,
            FileType::RegularFile => {
                if stat.st_nlink > 1 {
                    let first = self.linked.entry(stat.st_ino).or_insert_with(|| path.clone());
                    if first != path && linkat(&self.to, &*first, to, name, AtFlags::empty()).is_ok() {
                        return Ok(());
                    }
                }
                self.reserve_space(stat.st_blocks as u64 * 512)?;
                unlocked(from, name, stat, Mode::RUSR, || {
                    let flags = OFlags::NOFOLLOW | OFlags::CLOEXEC;
                    // It may have become a pipe.
                    let original = openat(from, name, flags | OFlags::NONBLOCK, Mode::empty())?.into();
                    let flags = flags | OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL;
                    let copy = openat(to, name, flags, Mode::RUSR | Mode::WUSR)?.into();
                    content(&original, &copy, stat)?;
                    finish(&copy.into())
                })?;
            }
            FileType::Symlink => {
                symlinkat(readlinkat(from, name, Vec::new())?, to, name)?;
                utimensat(to, name, &times, AtFlags::SYMLINK_NOFOLLOW)?;
            }
            FileType::Fifo => mknodat(to, name, FileType::Fifo, mode, 0)?,
            // A socket is nothing without its process.
            _ => return Ok(()),
        }
        self.owner.map_or(Ok(()), |owner| chown(to, name.as_os_str(), owner))
    }
}

/// Makes each part of `below` in `root`, for `owner`, and opens the last.
pub(super) fn make_folders(root: OwnedFd, below: &Path, owner: Option<u32>) -> io::Result<OwnedFd> {
    below.iter().try_fold(root, |outer, name| {
        let inner = make_folder(&outer, name.as_ref())?;
        owner.map_or(Ok(()), |owner| chown(&outer, name, owner)).map(|()| inner)
    })
}

fn make_folder(parent: &OwnedFd, name: &Path) -> io::Result<OwnedFd> {
    match mkdirat(parent, name, Mode::from_raw_mode(0o755)) {
        Ok(()) | Err(Errno::EXIST) => open(parent, name),
        Err(error) => Err(error.into()),
    }
}

/// Does `work` on what its owner has locked against itself. Root needs no key.
fn unlocked(
    folder: &OwnedFd,
    name: &Path,
    stat: &Stat,
    needed: Mode,
    work: impl FnOnce() -> io::Result<()>,
) -> io::Result<()> {
    let mode = Mode::from_raw_mode(stat.st_mode);
    if mode.contains(needed) || rustix::process::geteuid().is_root() {
        return work();
    }
    // A mode is changed through links, so it is changed on what is open.
    let locked = openat(folder, name, OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())?;
    let set = |mode| chmodat(CWD, super::by_descriptor(&locked), mode, AtFlags::empty());
    set(mode | needed)?;
    let result = work();
    set(mode)?;
    result
}

/// Copies a file's content. `io::copy` asks the kernel, which shares the blocks where the file system can.
fn content(original: &File, mut copy: &File, stat: &Stat) -> io::Result<()> {
    let size = stat.st_size as u64;
    if stat.st_blocks as u64 * 512 >= size {
        return io::copy(&mut original.take(size), &mut copy).map(drop);
    }
    let mut end = 0;
    loop {
        let start = match seek(original, SeekFrom::Data(end)) {
            Err(Errno::NXIO) => return copy.set_len(size),
            start => start?,
        };
        end = seek(original, SeekFrom::Hole(start))?;
        seek(original, SeekFrom::Start(start))?;
        seek(copy, SeekFrom::Start(start))?;
        io::copy(&mut original.take(end - start), &mut copy)?;
    }
}
