//! Writing to a tree in which untrusted code may have left anything, without following a link.
//!
//! No sandboxed process may be alive meanwhile: a path is looked at first and used afterwards.

use std::{
    fs::{self, File, Metadata, OpenOptions, Permissions},
    io::{self, BufRead},
    os::unix::fs::{OpenOptionsExt, PermissionsExt},
    path::{Component, Path, PathBuf},
};

use sha2::{Digest, Sha256};

/// Makes each part of `below` a real folder that its owner may write to, and returns the whole path.
pub(super) fn make_folder(tree: &Path, below: &Path) -> io::Result<PathBuf> {
    let mut path = tree.to_owned();
    unlock(&path, &path.metadata()?)?;
    for part in below.components() {
        let Component::Normal(part) = part else { return Err(io::ErrorKind::InvalidInput.into()) };
        path.push(part);
        match path.symlink_metadata() {
            Ok(found) if found.is_dir() => unlock(&path, &found)?,
            _ => {
                remove(&path)?;
                fs::create_dir(&path)?;
            }
        }
    }
    Ok(path)
}

/// Makes `below` a copy of `source`, whose SHA-256 is `hash`. A file that is right keeps its times.
pub(super) fn place_file(
    tree: &Path,
    below: &Path,
    source: &Path,
    hash: &str,
    is_executable: bool,
) -> io::Result<()> {
    make_folder(tree, below.parent().ok_or(io::ErrorKind::InvalidInput)?)?;
    let path = tree.join(below);
    let has_mode = |found: Metadata| (found.permissions().mode() & 0o100 != 0) == is_executable;
    if path.symlink_metadata().is_ok_and(has_mode) && holds(&path, source.metadata()?.len(), hash) {
        return Ok(());
    }
    remove(&path)?;
    let mode = if is_executable { 0o777 } else { 0o666 };
    let mut file = OpenOptions::new().write(true).create_new(true).mode(mode).open(path)?;
    io::copy(&mut File::open(source)?, &mut file).map(drop)
}

/// Whether `path` is a regular file of this size and SHA-256.
pub(super) fn holds(path: &Path, size: u64, hash: &str) -> bool {
    let read_hash = || {
        let (mut reader, mut digest) = (io::BufReader::new(File::open(path)?), Sha256::new());
        while let chunk @ [_, ..] = reader.fill_buf()? {
            let length = chunk.len();
            digest.update(chunk);
            reader.consume(length);
        }
        Ok::<_, io::Error>(hex::encode(digest.finalize()))
    };
    path.symlink_metadata().is_ok_and(|found| found.is_file() && found.len() == size)
        && read_hash().is_ok_and(|found| found == hash)
}

/// Removes whatever is at `path`, folders that are locked or nested without end too.
pub(super) fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        Ok(found) if !found.is_dir() => return fs::remove_file(path),
        found => unlock(path, &found?)?,
    }
    // Each folder's own folders move to the top, so that no path grows long and nothing recurses.
    let mut free_names =
        (0_u64..).map(|n| path.join(n.to_string())).filter(|it| it.symlink_metadata().is_err());
    let mut folders = remove_files_in(path)?;
    while let Some(folder) = folders.pop() {
        for (inner, moved) in remove_files_in(&folder)?.into_iter().zip(&mut free_names) {
            fs::rename(inner, &moved)?;
            folders.push(moved);
        }
        fs::remove_dir(folder)?;
    }
    fs::remove_dir(path)
}

/// Removes all but the folders in `folder`, and returns those, unlocked.
fn remove_files_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut folders = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let found = path.symlink_metadata()?;
        if found.is_dir() {
            unlock(&path, &found)?;
            folders.push(path);
        } else {
            fs::remove_file(path)?;
        }
    }
    Ok(folders)
}

fn unlock(folder: &Path, found: &Metadata) -> io::Result<()> {
    match found.permissions().mode() {
        mode if mode & 0o700 == 0o700 => Ok(()),
        mode => fs::set_permissions(folder, Permissions::from_mode(mode | 0o700)),
    }
}
