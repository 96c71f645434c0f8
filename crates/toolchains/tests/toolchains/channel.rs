//! Serves a conda channel on loopback, beside a store that is filled from it.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, SystemTime};

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use pitcrew_toolchains::{STORE_INSIDE, Settings, Toolchain, Toolchains};
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};
use tempfile::TempDir;
use tokio::sync::Notify;

use crate::package::Package;

/// `reader:hunter2`, as a header has it.
const CREDENTIALS: &str = "Basic cmVhZGVyOmh1bnRlcjI=";

#[derive(Default)]
pub struct Served {
    pub archives: HashMap<String, Vec<u8>>,
    records: Map<String, Value>,
    /// The file of each request so far.
    pub requests: Vec<String>,
    /// How many of the next requests get a 503.
    pub failures: usize,
    pub lacks_zstd: bool,
    /// A file whose next request is never answered, and the signal that it came.
    pub stall: Option<(String, Arc<Notify>)>,
}

pub struct Channel {
    served: Arc<Mutex<Served>>,
    pub folder: TempDir,
    pub settings: Settings,
}

impl Channel {
    pub async fn with(packages: impl IntoIterator<Item = Package>) -> Self {
        let served = Arc::<Mutex<Served>>::default();
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.expect("a free port");
        let address = listener.local_addr().expect("an address");
        tokio::spawn(
            axum::serve(listener, axum::Router::new().fallback(serve).with_state(served.clone()))
                .into_future(),
        );

        let folder = TempDir::new().expect("a temporary folder");
        let mirror = format!("http://reader:hunter2@{address}/t/path-token/forge").parse().ok();
        let settings = Settings { store: folder.path().join("store"), mirror, max_bytes: 1 << 20 };
        let channel = Self { served, folder, settings };
        packages.into_iter().for_each(|package| channel.publish(package));
        channel
    }

    pub fn publish(&self, package: Package) {
        let (file, mut record) = (package.file_name(), package.record.clone());
        let archive = package.archive().expect("the archive is in memory");
        record["sha256"] = hex::encode(Sha256::digest(&archive)).into();
        record["size"] = archive.len().into();
        self.served().records.insert(file.clone(), record);
        self.served().archives.insert(file, archive);
    }

    pub fn served(&self) -> MutexGuard<'_, Served> {
        self.served.lock().expect("no test has panicked")
    }

    pub fn requests_for(&self, file: &str) -> usize {
        self.served().requests.iter().filter(|requested| *requested == file).count()
    }

    /// Opens the store as a new worker would.
    pub fn worker(&self) -> Toolchains {
        Toolchains::new(self.settings.clone()).expect("a store")
    }

    pub async fn provide(&self, tool: &str, version: &str) -> Toolchain {
        self.worker().provide(tool, Some(version)).await.expect("a toolchain")
    }

    pub async fn refusal(&self, tool: &str, version: &str) -> String {
        self.worker().provide(tool, Some(version)).await.expect_err("a refusal").to_string()
    }

    /// Lists a folder of the store.
    pub fn names_in(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.settings.store.join(folder)).expect("a folder").flatten();
        let mut names: Vec<_> =
            entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
        names.sort();
        names
    }

    /// Gives the host's path of a toolchain's folder, and the sandbox's.
    pub fn prefix(&self, toolchain: &Toolchain) -> (PathBuf, String) {
        let start = format!("{}-{}-", toolchain.tool, toolchain.version);
        let id = self
            .names_in("finished")
            .into_iter()
            .find(|id| id.starts_with(&start))
            .expect("a stored toolchain");
        (self.worker().folder().join(&id), format!("{STORE_INSIDE}/{id}"))
    }

    /// Makes the index and every answer two days old.
    pub fn let_days_pass(&self) {
        let then = SystemTime::now() - Duration::from_secs(48 * 3600);
        for folder in ["index", "requests"] {
            for name in self.names_in(folder) {
                let file = File::open(self.settings.store.join(folder).join(name));
                file.and_then(|file| file.set_modified(then)).expect("a file of the store");
            }
        }
    }
}

async fn serve(
    State(served): State<Arc<Mutex<Served>>>,
    uri: Uri,
    headers: HeaderMap,
) -> Result<Vec<u8>, StatusCode> {
    if headers.get("authorization").is_none_or(|given| given != CREDENTIALS) {
        return Err(StatusCode::UNAUTHORIZED);
    }
    let path = uri.path().strip_prefix("/t/path-token/forge/").and_then(|path| path.split_once('/'));
    let (subdir, file) = path.ok_or(StatusCode::NOT_FOUND)?;
    let (stall, answer) = {
        let mut served = served.lock().expect("no test has panicked");
        (served.stall.take_if(|(stalled, _)| stalled == file), served.answer(subdir, file))
    };
    if let Some((_, arrived)) = stall {
        arrived.notify_one();
        std::future::pending::<()>().await;
    }
    answer
}

impl Served {
    fn answer(&mut self, subdir: &str, file: &str) -> Result<Vec<u8>, StatusCode> {
        self.requests.push(file.to_owned());
        if self.failures > 0 {
            self.failures -= 1;
            return Err(StatusCode::SERVICE_UNAVAILABLE);
        }
        let section = |extension| {
            let records = self.records.clone().into_iter();
            let is_here = |record: &Value| record.get("noarch").is_some() == (subdir == "noarch");
            records
                .filter(|(file, record)| file.ends_with(extension) && is_here(record))
                .collect::<Map<_, _>>()
        };
        let index = format!(
            "{:#}",
            json!({"info": {}, "packages": section(".bz2"), "packages.conda": section(".conda")})
        );
        match file {
            "repodata.json" => Ok(index.into_bytes()),
            "repodata.json.zst" if !self.lacks_zstd => {
                Ok(zstd::encode_all(index.as_bytes(), 1).expect("memory"))
            }
            _ => self.archives.get(file).cloned().ok_or(StatusCode::NOT_FOUND),
        }
    }
}
