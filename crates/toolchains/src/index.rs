//! Keeps a copy of the channel's index in the store, and refreshes it.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use rattler_conda_types::{RepoDataRecord, Subdir};

use crate::channel::{Channel, Download};
use crate::error::{Result, ToolchainError, at, blocking};
use crate::repodata::{self, MAX_REPODATA_BYTES};
use crate::store::{self, Store};

const REFRESH_AFTER: Duration = Duration::from_secs(6 * 3600);
/// How long an old copy is used, after a refresh has failed, before the next try.
const RETRY_AFTER: Duration = Duration::from_secs(10 * 60);

/// The channel's index. One worker at a time has it open.
#[derive(Clone)]
pub(crate) struct Index {
    folder: PathBuf,
    _lock: Arc<File>,
}

impl Index {
    /// Opens the copy, after a refresh if one is due. An old copy serves when the channel does not.
    pub async fn open(store: &Store, channel: &Channel) -> Result<Self> {
        let index = Self { folder: store.index(), _lock: Arc::new(store.lock_alone("index").await?) };
        // The stamp is named for the channel, so a copy of another channel has none.
        let stamp = index.folder.join(channel.fingerprint());
        let age = store::age(&stamp);
        if age.is_some_and(|age| age < REFRESH_AFTER) {
            return Ok(index);
        }
        match index.refresh(channel).await {
            Ok(()) => drop(File::create(&stamp).map_err(at(&stamp))?),
            Err(error) if age.is_some() => {
                tracing::warn!(%error, "using an old index of toolchains");
                let stamped = SystemTime::now() - (REFRESH_AFTER - RETRY_AFTER);
                File::create(&stamp).and_then(|file| file.set_modified(stamped)).map_err(at(&stamp))?;
            }
            Err(error) => return Err(error),
        }
        Ok(index)
    }

    /// Reads every record of a package. This blocks.
    pub fn records(&self, name: &str) -> Result<Vec<RepoDataRecord>> {
        repodata::records(&self.folder, name).map_err(at(&self.folder))
    }

    async fn refresh(&self, channel: &Channel) -> Result<()> {
        let draft = self.folder.with_extension("draft");
        let (index, emptied) = (self.clone(), draft.clone());
        blocking(move || index.empty(&emptied)).await?;

        for subdir in Subdir::current().into_iter().chain([Subdir::NoArch]) {
            let download = fetch_repodata(channel, subdir, &draft).await?;
            let (index, draft) = (self.clone(), draft.clone());
            blocking(move || index.split(&download, &draft)).await?;
        }

        let index = self.clone();
        blocking(move || {
            // Moving it away first keeps a kill from leaving a stamp beside half of the buckets.
            let old = index.folder.with_extension("old");
            index.empty(&old)?;
            fs::create_dir_all(&index.folder)
                .and_then(|()| fs::rename(&index.folder, &old))
                .map_err(at(&old))?;
            fs::rename(&draft, &index.folder).map_err(at(&draft))?;
            store::remove(&old)
        })
        .await
    }

    /// Makes an empty folder while the index is locked.
    fn empty(&self, folder: &Path) -> Result<()> {
        store::remove(folder)?;
        fs::create_dir(folder).map_err(at(folder))
    }

    /// Turns a downloaded index into buckets while the index is locked.
    fn split(&self, download: &Download, draft: &Path) -> Result<()> {
        let file = File::open(&download.target).map_err(at(&download.target))?;
        let split = if download.file.ends_with(".zst") {
            zstd::Decoder::new(file).and_then(|json| repodata::split(json, &download.subdir, draft))
        } else {
            repodata::split(file, &download.subdir, draft)
        };
        split.map_err(|error: io::Error| ToolchainError::BadFile {
            file: format!("{}/{}", download.subdir, download.file),
            reason: error.to_string(),
        })?;
        fs::remove_file(&download.target).map_err(at(&download.target))
    }
}

/// Fetches a platform's index: the compressed one, or else the plain one, which is all that some mirrors
/// have.
async fn fetch_repodata(channel: &Channel, subdir: Subdir, draft: &Path) -> Result<Download> {
    let [compressed, plain] = ["repodata.json.zst", "repodata.json"].map(|file| Download {
        subdir: subdir.to_string(),
        file: file.to_owned(),
        max_bytes: MAX_REPODATA_BYTES,
        sha256: None,
        target: draft.join(file),
    });
    match channel.fetch(&compressed).await {
        Err(ToolchainError::Download { reason, .. }) if reason.starts_with("404") => {
            channel.fetch(&plain).await.map(|()| plain)
        }
        fetched => fetched.map(|()| compressed),
    }
}
