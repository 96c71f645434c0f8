//! Calls to GitLab's REST API: sending and paging.

use std::sync::Arc;

use http::{HeaderValue, Method};
use secrecy::ExposeSecret;
use serde::de::DeserializeOwned;

use super::Shared;
use crate::{
    ForgeError, RepoName,
    wire::{Advice, Call, ForgeResponse, MAX_PAGES, segment},
};

pub(super) const DEVELOPER: &str = "the role Developer";
/// Pushing, merging and retrying follow the branch's protection.
pub(super) const ON_BRANCH: &str =
    "the role Developer, or on a protected branch one that it allows (Maintainer by default)";

static ADVICE: Advice = Advice {
    forge: "GitLab",
    unauthorized: "Check that GITLAB_TOKEN is right and has not expired",
    redirected: "The project was moved, or GITLAB_BASE_URL is wrong",
    forbidden: |role| format!("a token with the scope `api` and {role}"),
};

pub(super) struct Api {
    pub gitlab: Arc<Shared>,
    pub repo: RepoName,
}

impl Shared {
    /// Sends a call. No status counts as an error here.
    pub(super) async fn send(&self, call: Call) -> Result<ForgeResponse, ForgeError> {
        let base_url = &self.settings.base_url;
        let mut token = HeaderValue::from_str(self.settings.token.expose_secret()).map_err(|_| {
            ForgeError::Refused(format!(
                "{} cannot be sent. Check GITLAB_TOKEN for stray characters",
                call.label()
            ))
        })?;
        token.set_sensitive(true);
        let mut request = self.http.request(call.method.clone(), format!("{base_url}/api/v4{}", call.path));
        if let Some(body) = &call.body {
            request = request.json(body);
        }
        let response = request.header("private-token", token).send().await;
        let response = response.map_err(|error| {
            ForgeError::transport(&format!("GitLab at {base_url}, {}", call.label()), &error)
        })?;
        Ok(ForgeResponse::new(&ADVICE, &call, http::Response::from(response)))
    }

    /// Every page of a list.
    pub(super) async fn list<T: DeserializeOwned>(&self, call: Call) -> Result<Vec<T>, ForgeError> {
        let (mut all, mut next) = (Vec::new(), Some(1));
        for _ in 0..MAX_PAGES {
            let Some(page) = next else { break };
            let answer = self.send(call.page(page)).await?;
            next = answer.header("x-next-page").and_then(|page| page.trim().parse().ok());
            all.extend(answer.json::<Vec<T>>().await?);
        }
        Ok(all)
    }
}

impl Api {
    /// Begins a call to the project's API. `path` is below the project, and empty or with its slash.
    pub fn call(&self, method: Method, path: &str, needs: &'static str) -> Call {
        Call::new(method, format!("/projects/{}{path}", segment(&self.repo)), needs)
    }

    pub fn web_url(&self) -> String {
        format!("{}/{}", self.gitlab.settings.base_url, self.repo)
    }

    pub async fn open(&self, path: &str) -> Result<ForgeResponse, ForgeError> {
        self.gitlab.send(self.call(Method::GET, path, DEVELOPER)).await
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, ForgeError> {
        self.open(path).await?.json().await
    }

    pub async fn list<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>, ForgeError> {
        self.gitlab.list(self.call(Method::GET, path, DEVELOPER)).await
    }

    pub async fn fetch<T: DeserializeOwned>(&self, call: Call) -> Result<T, ForgeError> {
        self.gitlab.send(call).await?.json().await
    }

    pub async fn perform(&self, call: Call) -> Result<(), ForgeError> {
        self.gitlab.send(call).await?.accept().await.map(drop)
    }
}
