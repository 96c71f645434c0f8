//! Calls to one project's routes.

use std::sync::Arc;

use http::Method;
use serde::de::DeserializeOwned;

use super::client::{Client, DEVELOPER};
use crate::{
    ForgeError, RepoName,
    wire::{Call, ForgeResponse, segment},
};

/// One project on GitLab.
pub(super) struct Api {
    pub gitlab: Arc<Client>,
    pub repo: RepoName,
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
