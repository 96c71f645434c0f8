//! A forge with one repository, and checkouts in which scripts run as they would in a sandbox.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use axum::{Router, extract::Request, response::Response};
use base64::{Engine, prelude::BASE64_STANDARD};
use pitcrew_forge::git::{Checkout, Patch, Remote, Repository, ScratchGitDir};
pub use pitcrew_sim::forge::File;
use pitcrew_sim::forge::{FakeForge, Kind, Repo};
use sha2::{Digest, Sha256};
use tempfile::TempDir;

pub const LIMIT: u64 = 50 << 20;

pub struct Site {
    pub forge: FakeForge,
    pub repo: Repo,
    pub remote: Remote,
    pub scratch: Scratch,
}

impl Site {
    /// `acme/shop`, with one commit on `main`.
    pub async fn new() -> Self {
        let forge = FakeForge::start(Kind::GitLab).await.unwrap();
        let repo = forge.create_repo("acme/shop").await.unwrap();
        repo.commit("main", "Start", &[File::text("readme", "hello\n")]).await.unwrap();
        let login = BASE64_STANDARD.encode(format!("oauth2:{}", forge.personal_token()));
        let url = format!("{}/acme/shop.git", forge.server_url());
        let remote =
            Remote { url, authorization: format!("Basic {login}").into(), client: pitcrew_sim::http() };
        Self { forge, repo, remote, scratch: Scratch::new() }
    }

    pub async fn commit(&self, branch: &str, files: &[File]) -> String {
        self.repo.commit(branch, "Change", files).await.unwrap()
    }

    /// Adds empty commits to a branch that exists.
    pub fn grow(&self, branch: &str, commits: usize) {
        let commit = format!(
            r"commit refs/heads/{branch}\ncommitter A <a@example.com> %s +0000\ndata <<E\n{branch}\nE\n"
        );
        let script = format!(
            r"{{ printf 'reset refs/heads/{branch}\nfrom refs/heads/{branch}^0\n'
            printf '{commit}' $(seq 1800000001 $((1800000000 + {commits}))); }} | git fast-import --quiet"
        );
        sh(&self.repo.git_dir(), &script);
    }

    pub async fn stage(&self, branch: &str, max_bytes: u64) -> Repository {
        let sha = self.repo.head(branch).await.unwrap().try_into().unwrap();
        Repository::stage(self.scratch.folder(), &self.remote, sha, false, max_bytes).await.unwrap()
    }
}

/// Hands out empty folders, which last as long as it does.
pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn folder(&self) -> PathBuf {
        tempfile::Builder::new().prefix("a \"b\" ").tempdir_in(&self.0).unwrap().keep()
    }

    /// A new checkout with its `.git`.
    pub async fn open<'a>(&self, repository: &'a Repository, branch: &'a str) -> Room<'a> {
        let tree = self.folder();
        let checkout = repository.check_out(&name_of(&tree), tree.clone(), None).await.unwrap();
        let room = Room { repository, checkout, tree, branch };
        room.install(None).await;
        room
    }
}

fn name_of(tree: &Path) -> String {
    tree.file_name().unwrap().to_str().unwrap().to_owned()
}

pub struct Room<'a> {
    repository: &'a Repository,
    pub checkout: Checkout,
    pub tree: PathBuf,
    branch: &'a str,
}

impl Room<'_> {
    pub async fn install(&self, patch: Option<&Patch>) {
        let objects = self.repository.objects();
        let dir = ScratchGitDir {
            tree_inside: self.tree.to_str().unwrap(),
            objects_inside: objects.to_str().unwrap(),
            branch: self.branch,
        };
        self.repository.install_git_dir(dir, &self.checkout, patch).await.unwrap();
    }

    pub async fn reset(&self, patch: Option<&Patch>) {
        self.repository.reset(&self.checkout, patch).await.unwrap();
        self.install(patch).await;
    }

    pub async fn copy(&self, scratch: &Scratch) -> Self {
        let tree = scratch.folder();
        self.sh(&format!("cp -a . '{}'", tree.display()));
        let checkout = self.repository.adopt(&name_of(&tree), tree.clone(), &self.checkout).await.unwrap();
        Self { checkout, tree, ..*self }
    }

    pub async fn freeze(&self) -> Patch {
        self.repository.freeze(&self.checkout, LIMIT).await.unwrap()
    }

    /// The paths that a patch of the tree would touch.
    pub async fn changed(&self) -> Vec<String> {
        let changes = self.repository.changes(&self.freeze().await).await.unwrap();
        changes.into_iter().map(|change| String::from_utf8(change.path).unwrap()).collect()
    }

    pub async fn unfetched(&self) -> Vec<String> {
        self.repository.unfetched_paths(&self.checkout).await.unwrap()
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        sh(&self.tree, script)
    }
}

/// Runs a script that must succeed, with a git that reaches no network, and returns its output.
#[track_caller]
pub fn sh(dir: &Path, script: &str) -> String {
    let mut bash = Command::new("bash");
    bash.args(["-ec", script]).current_dir(dir).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    bash.envs([("GIT_CONFIG_NOSYSTEM", "1"), ("GIT_ALLOW_PROTOCOL", "file")]);
    for role in ["AUTHOR", "COMMITTER"] {
        bash.env(format!("GIT_{role}_NAME"), "A").env(format!("GIT_{role}_EMAIL"), "a@example.com");
    }
    let output = bash.output().unwrap();
    let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success(), "{script}\n{stdout}{stderr}");
    stdout.trim_end().to_owned()
}

/// Bytes that do not compress.
pub fn noise(seed: &str, length: usize) -> Vec<u8> {
    (0..).flat_map(|n: u64| Sha256::digest(format!("{seed}{n}"))).take(length).collect()
}

pub fn is_empty(folder: &Path) -> bool {
    fs::read_dir(folder).unwrap().next().is_none()
}

#[track_caller]
pub fn assert_sentences(sentences: &[String], parts: &[&str]) {
    assert_eq!(sentences.len(), parts.len(), "{sentences:#?}");
    for (sentence, part) in sentences.iter().zip(parts) {
        assert!(sentence.contains(part), "{sentence:?} lacks {part:?}");
    }
}

/// Serves on loopback until the test ends, and returns the server's URL.
pub async fn serve<F>(answer: impl Fn(Request) -> F + Clone + Send + Sync + 'static) -> String
where
    F: Future<Output = Response> + Send + 'static,
{
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, Router::new().fallback(answer)).into_future());
    url
}
