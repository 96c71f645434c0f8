//! Calls to one repository's routes, with the token for that repository.

use std::sync::Arc;

use http::Method;
use secrecy::SecretString;
use serde::de::DeserializeOwned;

use super::{
    client::{Client, read_pages},
    settings::Credentials,
    tokens::InstallationTokens,
};
use crate::{
    ForgeError, RepoName,
    wire::{Call, ForgeResponse},
};

/// One repository on GitHub.
pub(super) struct Api {
    pub github: Arc<Client>,
    pub tokens: Arc<InstallationTokens>,
    pub repo: RepoName,
    pub installation: Option<u64>,
}

impl Api {
    /// Begins a call to the repository's API. `path` is below the repository, and empty or with its slash.
    pub fn call(&self, method: Method, path: &str, needs: &'static str) -> Call {
        Call::new(method, format!("/repos/{}{path}", self.repo), needs)
    }

    pub async fn send(&self, call: Call) -> Result<ForgeResponse, ForgeError> {
        let response = self.github.send_as(&self.token().await?, &call).await?;
        // A token can be revoked before it expires. A call that got 401 had no effect.
        if response.status == 401 && self.tokens.forget(&self.repo).await {
            return self.github.send_as(&self.token().await?, &call).await;
        }
        Ok(response)
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str, needs: &'static str) -> Result<T, ForgeError> {
        self.fetch(self.call(Method::GET, path, needs)).await
    }

    pub async fn fetch<T: DeserializeOwned>(&self, call: Call) -> Result<T, ForgeError> {
        self.send(call).await?.json().await
    }

    pub async fn perform(&self, call: Call) -> Result<(), ForgeError> {
        self.send(call).await?.accept().await.map(drop)
    }

    /// Reads every page of a list. `field` is as for [`read_pages`].
    pub async fn list<T: DeserializeOwned>(
        &self,
        path: &str,
        field: Option<&str>,
        needs: &'static str,
    ) -> Result<Vec<T>, ForgeError> {
        read_pages(self.call(Method::GET, path, needs), field, |call| self.send(call), |_| false).await
    }

    pub async fn token(&self) -> Result<SecretString, ForgeError> {
        match &self.github.settings.credentials {
            Credentials::Token(token) => Ok(token.clone()),
            Credentials::App { .. } => self.tokens.get(&self.github, &self.repo, self.installation).await,
        }
    }

    /// Whether this error is a personal token's refusal by the Checks API, which no fine-grained token may call.
    pub fn is_barred_from_checks(&self, error: &ForgeError) -> bool {
        matches!(self.github.settings.credentials, Credentials::Token(_))
            && matches!(error, ForgeError::Refused(cause) if cause.contains("not accessible"))
    }
}
