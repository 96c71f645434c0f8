//! Downloading Git LFS objects through the forge's batch API.

use std::{
    collections::HashMap,
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use futures_util::future::join_all;
use reqwest::{
    Client, Response,
    header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, LOCATION},
};
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};
use tokio::{
    fs,
    io::AsyncWriteExt,
    time::{Instant, timeout_at},
};
use url::Url;

use super::{GitError, Remote};

const MEDIA_TYPE: &str = "application/vnd.git-lfs+json";
/// The most objects that the forges take in one request.
const BATCH_SIZE: usize = 100;
const PARALLEL_DOWNLOADS: usize = 8;
const MAX_ANSWER_BYTES: usize = 4 << 20;
const MAX_REDIRECTS: usize = 3;
/// The time for all of one repository's objects.
const TIMEOUT: Duration = Duration::from_secs(600);

/// The content that a pointer stands for. The smallest sort first.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(super) struct LfsObject {
    pub size: u64,
    /// The content's SHA-256, in lower-case hex.
    pub oid: String,
}

impl LfsObject {
    /// Returns where a store keeps the object. The name holds the size, so a pointer that understates that
    /// finds nothing.
    pub fn path_in(&self, store: &Path) -> PathBuf {
        store.join(format!("{}-{}", self.oid, self.size))
    }
}

/// The LFS server's response to a request for objects.
#[derive(Deserialize)]
struct BatchResponse {
    objects: Vec<Offer>,
}

/// What the LFS server says of one object.
#[derive(Deserialize)]
struct Offer {
    oid: String,
    actions: Option<Actions>,
}

#[derive(Deserialize)]
struct Actions {
    download: Option<Link>,
}

/// Where an object is downloaded, and with which headers.
#[derive(Deserialize)]
struct Link {
    href: String,
    header: Option<HashMap<String, String>>,
}

/// A client for one repository's LFS server.
struct Downloader<'a> {
    client: Client,
    endpoint: Url,
    credential: &'a str,
    store: &'a Path,
    deadline: Instant,
}

/// Puts these objects into `store`. Returns those that could not be had, each with the reason.
pub(super) async fn download<'a>(
    remote: &Remote,
    objects: &[&'a LfsObject],
    store: &Path,
) -> Result<Vec<(&'a LfsObject, String)>, GitError> {
    if objects.is_empty() {
        return Ok(Vec::new());
    }
    fs::create_dir_all(store).await?;
    let downloader = Downloader {
        client: remote.client.clone(),
        endpoint: Url::parse(&format!("{}/info/lfs/objects/batch", remote.url)).map_err(io::Error::other)?,
        credential: remote.authorization.expose_secret(),
        store,
        deadline: Instant::now() + TIMEOUT,
    };
    let mut failures = Vec::new();
    for batch in objects.chunks(BATCH_SIZE) {
        let links = match downloader.in_time(downloader.ask_for_links(batch)).await {
            Ok(links) => links,
            Err(reason) => {
                failures.extend(batch.iter().map(|object| (*object, reason.clone())));
                continue;
            }
        };
        for group in batch.chunks(PARALLEL_DOWNLOADS) {
            let saves = group
                .iter()
                .map(|object| downloader.in_time(downloader.save(object, links.get(&object.oid))));
            let outcomes = join_all(saves).await;
            failures.extend(
                group.iter().zip(outcomes).filter_map(|(object, saved)| Some((*object, saved.err()?))),
            );
        }
    }
    Ok(failures)
}

impl Downloader<'_> {
    async fn in_time<T>(&self, work: impl Future<Output = Result<T, String>>) -> Result<T, String> {
        let late = |_| format!("the downloads took more than {} seconds", TIMEOUT.as_secs());
        timeout_at(self.deadline, work).await.map_err(late)?
    }

    /// The link for each object that the forge has, by its id.
    async fn ask_for_links(&self, objects: &[&LfsObject]) -> Result<HashMap<String, Link>, String> {
        let body = json!({"operation": "download", "transfers": ["basic"], "objects": objects});
        let mut request = self.client.post(self.endpoint.clone()).header(ACCEPT, MEDIA_TYPE);
        request = request.header(CONTENT_TYPE, MEDIA_TYPE).body(body.to_string());
        if !self.credential.is_empty() {
            request = request.header(AUTHORIZATION, self.credential);
        }
        let response = successful(request.send().await.map_err(describe)?)?;
        let answer = pitcrew_http::read_at_most(response, MAX_ANSWER_BYTES).await.map_err(describe)?;
        let answer = answer
            .ok_or_else(|| format!("the LFS server's answer is larger than {MAX_ANSWER_BYTES} bytes"))?;
        let answer: BatchResponse = serde_json::from_slice(&answer)
            .map_err(|_| "the LFS server's answer is not a list of objects")?;
        Ok(answer
            .objects
            .into_iter()
            .filter_map(|offer| Some((offer.oid, offer.actions?.download?)))
            .collect())
    }

    async fn save(&self, object: &LfsObject, link: Option<&Link>) -> Result<(), String> {
        let response = self.open(link.ok_or("the forge does not have its content")?).await?;
        let path = object.path_in(self.store);
        let draft = path.with_extension("part");
        let saved = match receive(response, object, &draft).await {
            Ok(()) => fs::rename(&draft, path).await.map_err(|error| error.to_string()),
            failure => failure,
        };
        if saved.is_err() {
            let _ = fs::remove_file(&draft).await;
        }
        saved
    }

    /// Follows a link. Its headers go only to the host that it names, and the credential only to the forge.
    async fn open(&self, link: &Link) -> Result<Response, String> {
        const BAD_LINK: &str = "the LFS server's link is not a safe URL";
        let first = Url::parse(&link.href).map_err(|_| BAD_LINK)?;
        let mut url = first.clone();
        for _ in 0..=MAX_REDIRECTS {
            if !["https", self.endpoint.scheme()].contains(&url.scheme()) {
                return Err(BAD_LINK.into());
            }
            let is_forge = url.origin() == self.endpoint.origin();
            let mut headers: Vec<_> = (link.header.iter().flatten())
                .filter(|(_, value)| {
                    url.origin() == first.origin() && (is_forge || *value != self.credential)
                })
                .map(|(name, value)| (name.as_str(), value.as_str()))
                .collect();
            let is_authorized = headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("authorization"));
            if is_forge && !is_authorized && !self.credential.is_empty() {
                headers.push(("authorization", self.credential));
            }
            let request = self.client.get(url.clone());
            let request =
                headers.into_iter().fold(request, |request, (name, value)| request.header(name, value));
            let response = request.send().await.map_err(describe)?;
            match response.headers().get(LOCATION).filter(|_| response.status().is_redirection()) {
                Some(next) => {
                    url = next.to_str().ok().and_then(|next| url.join(next).ok()).ok_or(BAD_LINK)?
                }
                None => return successful(response),
            }
        }
        Err(format!("the LFS server redirected more than {MAX_REDIRECTS} times"))
    }
}

/// Writes the body to `path`, and stops at once if it is longer than the object.
async fn receive(mut response: Response, object: &LfsObject, path: &Path) -> Result<(), String> {
    const MISMATCH: &str = "its content does not match its pointer";
    let mut file = fs::File::create(path).await.map_err(|error| error.to_string())?;
    let (mut hash, mut left) = (Sha256::new(), object.size);
    while let Some(chunk) = response.chunk().await.map_err(describe)? {
        left = left.checked_sub(chunk.len() as u64).ok_or(MISMATCH)?;
        hash.update(&chunk);
        file.write_all(&chunk).await.map_err(|error| error.to_string())?;
    }
    file.flush().await.map_err(|error| error.to_string())?;
    if left == 0 && hex::encode(hash.finalize()) == object.oid { Ok(()) } else { Err(MISMATCH.into()) }
}

fn successful(response: Response) -> Result<Response, String> {
    match response.status() {
        status if status.is_success() => Ok(response),
        status => Err(format!("the LFS server answered {status}")),
    }
}

/// Words an error without its URL, which may hold a signature.
fn describe(error: reqwest::Error) -> String {
    format!("the LFS server could not be reached ({})", error.without_url())
}
