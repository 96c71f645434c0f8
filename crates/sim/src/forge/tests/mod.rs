//! The fakes, driven by a plain HTTP client and the real git.

mod both;
mod github;
mod github_app;
mod gitlab;
mod jobs;

use std::path::Path;

use bytes::Bytes;
use reqwest::{Client, Method, RequestBuilder};
use serde_json::{Value, json};

use super::*;

struct Site {
    forge: FakeForge,
    repo: Repo,
    client: Client,
}

impl Site {
    async fn start(kind: Kind) -> Self {
        let forge = FakeForge::start(kind).await.unwrap();
        let repo = forge.create_repo(kind.pick("acme/shop", "acme/web/shop")).await.unwrap();
        let files =
            [File::text("src/a b.txt", "one\n"), File::text(".github/workflows/ci.yml", "on: push\n")];
        repo.commit("main", "Start", &files).await.unwrap();
        Self { forge, repo, client: crate::http() }
    }

    fn request(&self, method: Method, path: &str, token: &str) -> RequestBuilder {
        self.client.request(method, format!("{}{path}", self.forge.api_url())).bearer_auth(token)
    }

    fn as_person(&self, method: Method, path: &str) -> RequestBuilder {
        let repo = self.forge.kind().pick("/repos/acme/shop", "/projects/acme%2Fweb%2Fshop");
        self.request(method, &format!("{repo}/{path}"), &self.forge.personal_token())
    }

    async fn get(&self, path: &str) -> (u16, Value) {
        send(self.as_person(Method::GET, path)).await
    }

    async fn post(&self, path: &str, body: Value) -> (u16, Value) {
        send(self.as_person(Method::POST, path).json(&body)).await
    }

    async fn put(&self, path: &str, body: Value) -> (u16, Value) {
        send(self.as_person(Method::PUT, path).json(&body)).await
    }

    /// Commits the file `b` to the branch.
    async fn write(&self, branch: &str, content: &str) -> String {
        self.repo.commit(branch, "Work", &[File::text("b", content)]).await.unwrap()
    }

    fn remote(&self, token: &str) -> String {
        let server = self.forge.server_url().replace("://", &format!("://someone:{token}@"));
        format!("{server}/{}.git", self.repo.full_name())
    }
}

async fn send(request: RequestBuilder) -> (u16, Value) {
    let response = request.send().await.unwrap();
    (response.status().as_u16(), response.json().await.unwrap_or_default())
}

async fn git(dir: &Path, args: &[&str]) -> Result<(), String> {
    let args = [&["-c", "user.name=Test", "-c", "user.email=test@example.com"], args].concat();
    bare::run(bare::git_in(dir, &args), Bytes::new()).await.map(drop).map_err(|error| error.to_string())
}

fn body(delivery: &Delivery) -> Value {
    serde_json::from_slice(&delivery.body).unwrap()
}

/// One field of each item of a list.
fn column(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}
