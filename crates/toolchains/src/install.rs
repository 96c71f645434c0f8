//! Builds a toolchain as a draft, and moves it among the finished ones in one step.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};
use rattler_conda_types::RepoDataRecord;

use crate::bytecode;
use crate::channel::{Channel, Download};
use crate::error::{Result, ToolchainError, at, blocking};
use crate::store::{self, COMMANDS, SIZE, STORE_INSIDE, Store};
use crate::tool::Tool;
use crate::unpack::Unpacker;

/// The largest package that is downloaded.
const MAX_PACKAGE_BYTES: u64 = 2 << 30;
const DOWNLOADS_AT_ONCE: usize = 4;

/// Makes sure that the store has the toolchain `id`, and holds it.
/// Of workers that ask at once, one fetches it.
pub(crate) async fn install(
    store: &Store,
    channel: &Channel,
    tool: &'static Tool,
    id: String,
    packages: Vec<RepoDataRecord>,
) -> Result<Arc<File>> {
    let hold = Arc::new(store.hold(&id).await?);
    let fetch_lock = store.lock_alone(&format!("{id}.fetch")).await?;
    if store.has(&id) {
        return Ok(hold);
    }
    tracing::info!(toolchain = id, packages = packages.len(), "fetching a toolchain");
    let folder = store.drafts().join(&id);
    let draft = Arc::new(Draft {
        store: store.clone(),
        tool,
        id,
        folder,
        packages,
        _locks: (hold.clone(), fetch_lock),
    });

    let built = async {
        draft.run(Draft::begin).await?;
        let downloads: Vec<_> = draft.packages.iter().map(|package| draft.download(package)).collect();
        let fetches: Vec<_> = downloads.iter().map(|download| channel.fetch(download)).collect();
        stream::iter(fetches).buffer_unordered(DOWNLOADS_AT_ONCE).try_collect::<()>().await?;
        draft.run(Draft::finish).await
    }
    .await;
    // The toolchain is good, or its error matters more, whether or not the store could be tidied.
    if let Err(error) =
        draft.run(|draft| store::remove(&draft.folder).and_then(|()| draft.store.evict())).await
    {
        tracing::warn!(%error, "could not tidy the toolchain store");
    }
    built.map(|()| hold)
}

/// A toolchain that is being built, with the locks that keep others from its folder.
struct Draft {
    store: Store,
    tool: &'static Tool,
    id: String,
    folder: PathBuf,
    packages: Vec<RepoDataRecord>,
    _locks: (Arc<File>, File),
}

impl Draft {
    async fn run(self: &Arc<Self>, step: fn(&Self) -> Result<()>) -> Result<()> {
        let draft = self.clone();
        blocking(move || step(&draft)).await
    }

    fn begin(&self) -> Result<()> {
        let sizes = self.packages.iter().filter_map(|package| package.package_record.size);
        if sizes.fold(0, u64::saturating_add) > self.store.max_bytes {
            return Err(self.too_large());
        }
        store::remove(&self.folder)?;
        fs::create_dir(&self.folder).map_err(at(&self.folder))
    }

    fn download(&self, package: &RepoDataRecord) -> Download {
        let (record, file) = (&package.package_record, package.identifier.to_file_name());
        Download {
            subdir: record.subdir.clone(),
            max_bytes: record.size.unwrap_or(u64::MAX).min(MAX_PACKAGE_BYTES),
            sha256: record.sha256.map(|hash| hash.to_vec()),
            target: self.folder.join(&file),
            file,
        }
    }

    fn finish(&self) -> Result<()> {
        let (tree, prefix) = (self.folder.join("tree"), format!("{STORE_INSIDE}/{}", self.id));
        let mut unpacker = Unpacker::new(&tree, &prefix, self.store.max_bytes).map_err(at(&tree))?;
        let mut programs: BTreeSet<OsString> = self.tool.commands.iter().map(Into::into).collect();
        for package in &self.packages {
            let Download { file, target, .. } = self.download(package);
            let paths = unpacker.unpack(&target).map_err(|error| match error.kind() {
                ErrorKind::QuotaExceeded => self.too_large(),
                ErrorKind::StorageFull | ErrorKind::PermissionDenied => at(&tree)(error),
                _ => ToolchainError::BadFile { file, reason: error.to_string() },
            })?;
            // The programs of its dependencies, such as `openssl`, would hide the system's.
            let name = package.package_record.name.as_normalized();
            if name == self.tool.package || self.tool.with.contains(&name) {
                let in_bin = paths.iter().filter(|path| path.parent() == Some(Path::new("bin")));
                programs.extend(in_bin.filter_map(|path| path.file_name().map(Into::into)));
            }
        }
        self.add_commands(&tree, &prefix, programs).map_err(at(&tree))?;
        let mut bytes = 0;
        for (file, size) in open_to_all(&tree).map_err(at(&tree))? {
            bytecode::date_source(&file);
            bytes += size;
        }
        write_new(&tree.join(SIZE), &bytes.to_string(), 0o644).map_err(at(&tree))?;
        fs::rename(&tree, self.store.finished().join(&self.id)).map_err(at(&tree))
    }

    fn add_commands(&self, tree: &Path, prefix: &str, mut programs: BTreeSet<OsString>) -> io::Result<()> {
        let commands = tree.join(COMMANDS);
        fs::create_dir(&commands)?;
        for (name, script) in self.tool.wrappers {
            programs.remove(&OsString::from(name));
            write_new(&commands.join(name), &format!("#!/bin/bash\nprefix={prefix}\n{script}"), 0o755)?;
        }
        for name in programs.iter().filter(|name| tree.join("bin").join(name).symlink_metadata().is_ok()) {
            symlink(Path::new(prefix).join("bin").join(name), commands.join(name))?;
        }
        Ok(())
    }

    fn too_large(&self) -> ToolchainError {
        ToolchainError::TooLarge { toolchain: self.id.clone(), max_bytes: self.store.max_bytes }
    }
}

/// Writes a file that must not be there yet, so that no link of a package is followed.
fn write_new(path: &Path, content: &str, mode: u32) -> io::Result<()> {
    let mut file = File::create_new(path)?;
    file.write_all(content.as_bytes())?;
    file.set_permissions(Permissions::from_mode(mode))
}

/// Lets everyone read a tree and only its owner write it, whatever the umask was.
/// It lists the files, with their sizes.
fn open_to_all(tree: &Path) -> io::Result<Vec<(PathBuf, u64)>> {
    let (mut waiting, mut files) = (vec![tree.to_owned()], Vec::new());
    while let Some(path) = waiting.pop() {
        let metadata = path.symlink_metadata()?;
        if metadata.is_symlink() {
            continue;
        }
        let executable = metadata.is_dir() || metadata.permissions().mode() & 0o111 != 0;
        fs::set_permissions(&path, Permissions::from_mode(if executable { 0o755 } else { 0o644 }))?;
        if metadata.is_dir() {
            for entry in fs::read_dir(&path)? {
                waiting.push(entry?.path());
            }
        } else {
            files.push((path, metadata.len()));
        }
    }
    Ok(files)
}
