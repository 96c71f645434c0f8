//! A private conda channel, whose packages a test builds.

mod package;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard},
};

use anyhow::Result;
use axum::{
    extract::Request,
    http::{HeaderMap, StatusCode, Uri},
    response::IntoResponse,
};
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};
use tokio::sync::Notify;

pub use self::package::{PLACEHOLDER, Package};
use crate::{
    chance::Chance,
    server::{Port, Server},
};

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
    random: Option<Chance>,
    /// How many requests a random fault has spoiled.
    pub faults: usize,
}

#[derive(Clone, Copy)]
enum Fault {
    /// This request and the next two get a 503, which outlasts the tries of one download.
    Outage,
    /// An archive lacks its second half.
    Cut,
}

/// Serves until it is dropped.
pub struct FakeChannel {
    /// Its address, with credentials.
    pub url: String,
    served: Arc<Mutex<Served>>,
    _running: Server,
}

impl FakeChannel {
    pub fn start() -> Result<Self> {
        let (port, served) = (Port::bind()?, Arc::<Mutex<Served>>::default());
        let (url, serving) =
            (port.url.replace("://", "://reader:hunter2@") + "/t/path-token/forge", served.clone());
        let server = port.serve(move |request: Request| {
            let (served, (head, _)) = (serving.clone(), request.into_parts());
            async move { serve(served, head.uri, head.headers).await.into_response() }
        });
        Ok(Self { url, served, _running: server })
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

    pub fn set_random_faults(&self, seed: u64, probability: f64) {
        self.served().random = Some(Chance::new(seed, probability));
    }
}

async fn serve(served: Arc<Mutex<Served>>, uri: Uri, headers: HeaderMap) -> Result<Vec<u8>, StatusCode> {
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
        let fault = self.random.as_mut().and_then(|chance| chance.pick(&[Fault::Outage, Fault::Cut]));
        self.faults += usize::from(fault.is_some());
        match (fault, self.archives.get(file)) {
            (Some(Fault::Cut), Some(archive)) => return Ok(archive[..archive.len() / 2].to_vec()),
            (Some(_), _) => self.failures = self.failures.max(3),
            (None, _) => {}
        }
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
