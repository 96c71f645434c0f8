//! Downloads files from conda-forge or its mirror.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use rattler_conda_types::ChannelConfig;
use reqwest::{Client, StatusCode};
use sha2::{Digest, Sha256};
use tokio::io::AsyncWriteExt;
use url::Url;

use crate::error::{Result, ToolchainError, at};

/// The pauses between the tries of one download.
const RETRY_PAUSES: [Duration; 2] = [Duration::from_millis(200), Duration::from_secs(1)];
const READ_TIMEOUT: Duration = Duration::from_secs(60);
const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(20 * 60);

/// A conda channel. Its address may hold credentials, so only its host is ever shown.
pub(crate) struct Channel {
    address: Url,
    /// It is made at the first download, since its certificates take memory.
    client: OnceLock<Client>,
}

/// A file to fetch from a channel.
pub(crate) struct Download {
    pub subdir: String,
    pub file: String,
    pub max_bytes: u64,
    pub sha256: Option<Vec<u8>>,
    pub target: PathBuf,
}

/// How one try at a download failed.
enum Failure {
    Passing(String),
    NoConnection(String),
    Lasting(String),
    Store(ToolchainError),
}

impl Channel {
    pub fn new(mirror: Option<Url>, store: &Path) -> Result<Self> {
        let conda_forge = || {
            let config = ChannelConfig::default_with_root_dir(store.to_owned());
            Url::parse(rattler_conda_types::Channel::from_str("conda-forge", &config).ok()?.base_url.as_str())
                .ok()
        };
        let address = mirror.or_else(conda_forge).filter(|url| matches!(url.scheme(), "http" | "https"));
        Ok(Self { address: address.ok_or(ToolchainError::BadMirror)?, client: OnceLock::new() })
    }

    /// Gives a text that tells this channel from another, and shows nothing of its address.
    pub fn fingerprint(&self) -> String {
        let public = format!("{}{}", self.address.origin().ascii_serialization(), self.address.path());
        hex::encode(Sha256::digest(public))
    }

    pub async fn fetch(&self, download: &Download) -> Result<()> {
        let mut pauses = RETRY_PAUSES.into_iter();
        loop {
            let (reason, may_pass) = match (self.try_fetch(download).await, pauses.next()) {
                (Ok(()), _) => return Ok(()),
                (Err(Failure::Store(error)), _) => return Err(error),
                (Err(Failure::Passing(_) | Failure::NoConnection(_)), Some(pause)) => {
                    tokio::time::sleep(pause).await;
                    continue;
                }
                (Err(Failure::Passing(reason)), _) => (reason, true),
                (Err(Failure::NoConnection(reason) | Failure::Lasting(reason)), _) => (reason, false),
            };
            let host = self.address.host_str().unwrap_or_default().to_owned();
            let file = format!("{}/{}", download.subdir, download.file);
            return Err(ToolchainError::Download { file, host, reason, may_pass });
        }
    }

    async fn try_fetch(&self, download: &Download) -> Result<(), Failure> {
        let mut url = self.address.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend([&download.subdir, &download.file]);
        }
        let mut response = self.client()?.get(url).send().await?;
        match response.status() {
            status if status.is_success() => {}
            status if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS => {
                return Err(Failure::Passing(status.to_string()));
            }
            status => return Err(Failure::Lasting(status.to_string())),
        }

        let in_store = |cause| Failure::Store(at(&download.target)(cause));
        let mut file = tokio::fs::File::create(&download.target).await.map_err(in_store)?;
        let (mut hash, mut bytes) = (Sha256::new(), 0);
        while let Some(chunk) = response.chunk().await? {
            bytes += chunk.len() as u64;
            if bytes > download.max_bytes {
                return Err(Failure::Lasting(format!("it is larger than {} bytes", download.max_bytes)));
            }
            hash.update(&chunk);
            file.write_all(&chunk).await.map_err(in_store)?;
        }
        file.flush().await.map_err(in_store)?;
        if download.sha256.as_ref().is_some_and(|expected| hash.finalize()[..] != expected[..]) {
            return Err(Failure::Passing("its SHA-256 is not the one in the channel's index".to_owned()));
        }
        Ok(())
    }

    fn client(&self) -> reqwest::Result<&Client> {
        if let Some(client) = self.client.get() {
            return Ok(client);
        }
        let client = pitcrew_http::client()
            // Mirrors send their clients on to a store of files.
            .redirect(reqwest::redirect::Policy::default())
            .read_timeout(READ_TIMEOUT)
            .timeout(DOWNLOAD_TIMEOUT)
            .build()?;
        Ok(self.client.get_or_init(|| client))
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        let kind = if error.is_connect() { Self::NoConnection } else { Self::Passing };
        kind(pitcrew_http::cause(&error.without_url()))
    }
}
