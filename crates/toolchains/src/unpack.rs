//! Unpacks conda packages into one folder. Nothing outside it is touched, and nothing of a package is run.

use std::fs::{self, File, Permissions};
use std::io::{self, BufReader, ErrorKind, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use rattler_conda_types::package::{FileMode, PathsJson, PrefixPlaceholder};

use crate::placeholder::{replace_in_binary, replace_in_text};

/// The most files that one toolchain may have.
const MAX_FILES: usize = 500_000;
/// The largest file in which a placeholder is replaced, which is done in memory.
const MAX_REWRITTEN_BYTES: u64 = 1 << 30;

/// A folder that is being filled with packages.
pub(crate) struct Unpacker<'a> {
    /// The folder, with no link in its path.
    folder: PathBuf,
    /// Where sandboxes will see it.
    prefix: &'a str,
    bytes_left: u64,
    files: usize,
}

impl<'a> Unpacker<'a> {
    pub fn new(folder: &Path, prefix: &'a str, max_bytes: u64) -> io::Result<Self> {
        fs::create_dir(folder)?;
        Ok(Self { folder: folder.canonicalize()?, prefix, bytes_left: max_bytes, files: 0 })
    }

    /// Unpacks a `.conda` or `.tar.bz2` file, and lists its paths. Too many bytes give `QuotaExceeded`.
    pub fn unpack(&mut self, archive: &Path) -> io::Result<Vec<PathBuf>> {
        let file = BufReader::new(File::open(archive)?);
        if archive.extension().is_some_and(|extension| extension == "conda") {
            let mut zip = zip::ZipArchive::new(file)?;
            for number in 0..zip.len() {
                let member = zip.by_index(number)?;
                if member.name().ends_with(".tar.zst") {
                    self.unpack_tar(zstd::Decoder::new(member)?)?;
                }
            }
        } else {
            self.unpack_tar(bzip2::bufread::MultiBzDecoder::new(file))?;
        }

        for list in ["info/paths.json", "info/files", "info/has_prefix", "info/no_link", "info/no_softlink"] {
            self.inside(Path::new(list))?;
        }
        let listed = PathsJson::from_package_directory_with_deprecated_fallback(&self.folder)?.paths;
        fs::remove_dir_all(self.folder.join("info"))?;
        for entry in &listed {
            if let Some(placeholder) = &entry.prefix_placeholder {
                self.relocate(&entry.relative_path, placeholder)?;
            }
        }
        Ok(listed.into_iter().map(|entry| entry.relative_path).collect())
    }

    fn unpack_tar(&mut self, tar: impl Read) -> io::Result<()> {
        for entry in tar::Archive::new(tar).entries()? {
            let mut entry = entry?;
            let (kind, path) = (entry.header().entry_type(), entry.path()?.into_owned());
            if !path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
                return Err(leads_outside(&path));
            }
            // Folders are made as files need them, so that none comes with a mode that bars the rest.
            if !(kind.is_file() || kind.is_symlink() || kind.is_hard_link()) {
                continue;
            }
            self.bytes_left = self.bytes_left.checked_sub(entry.size()).ok_or(ErrorKind::QuotaExceeded)?;
            self.files += 1;
            if self.files > MAX_FILES {
                return Err(io::Error::other(format!("the toolchain has more than {MAX_FILES} files")));
            }
            // This refuses a path, and a hard link's target, that a symbolic link leads out of the folder.
            entry.unpack_in(&self.folder)?;
        }
        Ok(())
    }

    fn relocate(&self, path: &Path, placeholder: &PrefixPlaceholder) -> io::Result<()> {
        let (old, new) = (placeholder.placeholder.as_bytes(), self.prefix.as_bytes());
        let Some(file) = self.inside(path)?.filter(|_| !old.is_empty()) else { return Ok(()) };
        let refusal = |reason| io::Error::other(format!("{} {reason}", path.display()));
        let metadata = fs::metadata(&file)?;
        if metadata.len() > MAX_REWRITTEN_BYTES {
            return Err(refusal("is too large to be given its new path"));
        }
        fs::set_permissions(&file, Permissions::from_mode(metadata.permissions().mode() | 0o600))?;
        let content = fs::read(&file)?;
        let replaced = match placeholder.file_mode {
            FileMode::Text => replace_in_text(&content, old, new),
            FileMode::Binary => replace_in_binary(content, old, new)
                .ok_or_else(|| refusal("has no space for its new path"))?,
        };
        fs::write(file, replaced)
    }

    /// Follows a path that a package names, and refuses one that ends outside the folder.
    /// A missing file gives nothing.
    fn inside(&self, path: &Path) -> io::Result<Option<PathBuf>> {
        match self.folder.join(path).canonicalize() {
            Ok(real) if real.starts_with(&self.folder) => Ok(Some(real)),
            Ok(_) => Err(leads_outside(path)),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }
}

fn leads_outside(path: &Path) -> io::Error {
    io::Error::other(format!("{} leads outside the toolchain", path.display()))
}
