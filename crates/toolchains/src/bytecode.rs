//! Keeps the bytecode that a Python package ships in use.
//!
//! Packaging changes the dates of the sources. Python then takes their bytecode for stale and, as it cannot
//! write to the store, compiles its standard library again at every start.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

/// If `file` is bytecode in a `__pycache__`, gives its source the date that it records. It is best effort.
pub(crate) fn date_source(file: &Path) -> Option<()> {
    let cache = file.parent().filter(|folder| folder.ends_with("__pycache__"))?;
    let (module, _interpreter) = file.file_name()?.to_str()?.strip_suffix(".pyc")?.split_once('.')?;
    let source = cache.with_file_name(format!("{module}.py"));

    let mut header = [[0; 4]; 4];
    File::open(file).ok()?.read_exact(header.as_flattened_mut()).ok()?;
    let [_magic, flags, modified, size] = header.map(u32::from_le_bytes);
    // Flags mean a hash in place of the date. Another size means that the source was given its new path.
    fs::symlink_metadata(&source)
        .ok()
        .filter(|source| flags == 0 && source.is_file() && source.len() == u64::from(size))?;
    File::open(source).ok()?.set_modified(UNIX_EPOCH + Duration::from_secs(modified.into())).ok()
}
