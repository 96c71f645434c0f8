//! Shows the operator's files to a command: the files themselves, read-only, at their own paths.
//!
//! Two things in them need more. A socket or a pipe would be a way out of the sandbox, so it is covered. And when the
//! worker is root, commands run as a user who may not read private files, so each command gets copies of those.

use std::{
    collections::VecDeque,
    fs::{self, File, Metadata},
    io::{self, Read},
    os::unix::fs::{MetadataExt, PermissionsExt, symlink},
    path::{Path, PathBuf},
};

use crate::view::{Mount, open_folder, owner};

/// The most entries that the given folders may hold, since each is looked at before every command.
const MAX_ENTRIES: usize = 200_000;
/// The most private files that are copied for one command, and their size. Any others cannot be read.
const MAX_COPIES: usize = 500;
const MAX_COPIED_BYTES: u64 = 64 << 20;
/// A larger file is taken for a log, and not for settings.
const SMALL_BYTES: u64 = 256 << 10;
/// How much of the small files is searched for secrets.
const MAX_SEARCHED_BYTES: u64 = 16 << 20;

/// Returns the mounts that show these files as they are now. Copies go into `scratch`, which exists and is empty.
pub(crate) fn mounts(files: &[PathBuf], scratch: &Path) -> io::Result<Vec<Mount>> {
    let mut showing = Showing { scratch, mounts: Vec::new(), entries: 0, stand_ins: 0, copied_bytes: 0 };
    for path in files {
        let shown = path.canonicalize().and_then(|real| showing.show(&real, path, false));
        // A file may be away for a moment while it is rotated.
        if let Some(error) = shown.err().filter(|error| error.kind() != io::ErrorKind::NotFound) {
            let path = path.display();
            return Err(io::Error::other(format!(
                "cannot give {path} to runs: {error}. See PITCREW_RUN_FILES"
            )));
        }
    }
    Ok(showing.mounts)
}

struct Showing<'a> {
    scratch: &'a Path,
    mounts: Vec<Mount>,
    entries: usize,
    stand_ins: usize,
    copied_bytes: u64,
}

impl Showing<'_> {
    /// Shows `real` at `target`. With `is_there`, the mount of a folder above shows it already.
    fn show(&mut self, real: &Path, target: &Path, is_there: bool) -> io::Result<()> {
        let Ok(metadata) = fs::symlink_metadata(real) else { return Ok(()) };
        self.entries += 1;
        if self.entries > MAX_ENTRIES {
            return Err(io::Error::other(format!(
                "it has over {MAX_ENTRIES} entries. Name the folders in it that matter"
            )));
        }
        let needs_stand_in = is_private(&metadata) && self.stand_ins < MAX_COPIES;
        if metadata.is_symlink() {
            return Ok(());
        } else if !metadata.is_dir() && !metadata.is_file() {
            self.mounts.push(Mount::read_only("/dev/null", target));
        } else if metadata.is_dir() && needs_stand_in {
            return self.show_private_folder(real, target);
        } else if needs_stand_in && self.copied_bytes + metadata.len() <= MAX_COPIED_BYTES {
            let copy = self.copy(real, &metadata)?;
            self.mounts.push(Mount::read_only(copy, target));
        } else if !is_there {
            self.mounts.push(Mount::read_only(real, target));
        }
        for name in names_in(real) {
            self.show(&real.join(&name), &target.join(&name), true)?;
        }
        Ok(())
    }

    /// Shows an open folder with the same entries, in place of one that commands may not enter.
    fn show_private_folder(&mut self, real: &Path, target: &Path) -> io::Result<()> {
        self.stand_ins += 1;
        let folder = open_folder(self.scratch, &self.stand_ins.to_string())?;
        self.mounts.push(Mount::read_only(&folder, target));
        for name in names_in(real) {
            let (entry, place) = (real.join(&name), folder.join(&name));
            match fs::symlink_metadata(&entry) {
                Ok(metadata) if metadata.is_symlink() => symlink(fs::read_link(&entry)?, place)?,
                // Each of the others takes a mount.
                _ if self.mounts.len() >= 2 * MAX_COPIES => continue,
                Ok(metadata) if metadata.is_dir() => fs::create_dir(place)?,
                Ok(_) => drop(File::create(place)?),
                Err(_) => continue,
            }
            self.show(&entry, &target.join(&name), false)?;
        }
        Ok(())
    }

    fn copy(&mut self, real: &Path, metadata: &Metadata) -> io::Result<PathBuf> {
        self.stand_ins += 1;
        let path = self.scratch.join(self.stand_ins.to_string());
        let mut copy = File::create(&path)?;
        self.copied_bytes += io::copy(&mut File::open(real)?.take(MAX_COPIED_BYTES), &mut copy)?;
        copy.set_modified(metadata.modified()?)?;
        copy.set_permissions(fs::Permissions::from_mode(if metadata.mode() & 0o100 == 0 {
            0o644
        } else {
            0o755
        }))?;
        Ok(path)
    }
}

/// Whether the user that commands run as may not read a file or enter a folder, although the worker may.
fn is_private(metadata: &Metadata) -> bool {
    let needed = if metadata.is_dir() { 0o005 } else { 0o004 };
    owner().is_some_and(|user| user != metadata.uid()) && metadata.mode() & needed != needed
}

fn names_in(folder: &Path) -> Vec<std::ffi::OsString> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name()).collect()
}

/// Reads the small files among these, and in these folders. Those nearest to what was named come first.
pub(crate) fn small_files(files: &[PathBuf]) -> impl Iterator<Item = (String, String)> + use<> {
    let mut waiting: VecDeque<_> = files.iter().filter_map(|path| path.canonicalize().ok()).collect();
    let (mut entries, mut bytes) = (0, 0);
    std::iter::from_fn(move || {
        while let Some(path) =
            waiting.pop_front().filter(|_| entries < MAX_ENTRIES && bytes < MAX_SEARCHED_BYTES)
        {
            entries += 1;
            let Ok(metadata) = fs::symlink_metadata(&path) else { continue };
            if metadata.is_dir() {
                waiting.extend(names_in(&path).into_iter().map(|name| path.join(name)));
            } else if metadata.is_file() && metadata.len() <= SMALL_BYTES {
                let Ok(content) = fs::read(&path) else { continue };
                bytes += metadata.len();
                let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
                return Some((name, String::from_utf8_lossy(&content).into_owned()));
            }
        }
        None
    })
}
