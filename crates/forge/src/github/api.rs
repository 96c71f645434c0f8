//! Calls to GitHub's REST API: sending and paging.

use std::sync::Arc;

use http::{Method, header};
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;

use super::Shared;
use crate::{
    ForgeError, RepoName,
    wire::{Advice, Call, ForgeResponse, MAX_PAGES},
};

pub(super) const MEDIA_TYPE: &str = "application/vnd.github+json";

pub(super) static ADVICE: Advice = Advice {
    forge: "GitHub",
    unauthorized: "Check GITHUB_APP_ID and GITHUB_APP_PRIVATE_KEY, or GITHUB_TOKEN",
    redirected: "The repository was renamed, or GITHUB_API_URL is wrong",
    forbidden: |permission| format!("the permission `{permission}`"),
};

pub(super) struct Api {
    pub github: Arc<Shared>,
    pub repo: RepoName,
    pub installation: Option<u64>,
}

impl Shared {
    /// Sends a call with this token. No status counts as an error here.
    pub(super) async fn send_as(
        &self,
        token: &SecretString,
        call: &Call,
    ) -> Result<ForgeResponse, ForgeError> {
        let request = http::Request::builder()
            .method(&call.method)
            .uri(&call.path)
            .header(header::AUTHORIZATION, format!("Bearer {}", token.expose_secret()))
            .header(header::ACCEPT, MEDIA_TYPE);
        let request = self.octocrab.build_request(request, call.body.as_ref()).map_err(|_| {
            ForgeError::Refused(format!(
                "{} cannot be sent. Check GITHUB_TOKEN for stray characters",
                call.label()
            ))
        })?;
        let response = self.octocrab.execute(request).await.map_err(|error| {
            ForgeError::transport(&format!("GitHub at {}, {}", self.settings.api_url, call.label()), &error)
        })?;
        Ok(ForgeResponse::new(&ADVICE, call, response))
    }
}

impl Api {
    /// Begins a call to the repository's API. `path` is below the repository, and empty or with its slash.
    pub fn call(&self, method: Method, path: &str, needs: &'static str) -> Call {
        Call::new(method, format!("/repos/{}{path}", self.repo), needs)
    }

    pub async fn send(&self, call: Call) -> Result<ForgeResponse, ForgeError> {
        let answer = self.github.send_as(&self.token().await?, &call).await?;
        // A token can be revoked before it expires. A call that got 401 had no effect.
        if answer.status == 401 && self.drop_token().await {
            return self.github.send_as(&self.token().await?, &call).await;
        }
        Ok(answer)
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

    /// Every page of a list. `field` names the list inside each page, unless the page is the list.
    pub async fn list<T: DeserializeOwned>(
        &self,
        path: &str,
        field: Option<&str>,
        needs: &'static str,
    ) -> Result<Vec<T>, ForgeError> {
        let (mut all, call) = (Vec::new(), self.call(Method::GET, path, needs));
        for page in 1..=MAX_PAGES {
            let answer = self.send(call.page(page)).await?;
            let more = next_link(&answer).is_some();
            all.extend(answer.json_at::<Vec<T>>(field).await?);
            if !more {
                break;
            }
        }
        Ok(all)
    }
}

/// Returns the link to the next page. It is read and never called, since the token would go wherever it
/// points.
pub(super) fn next_link(answer: &ForgeResponse) -> Option<&str> {
    let mut links = answer.header("link")?.split('<').filter_map(|link| link.split_once('>'));
    links.find(|(_, relation)| relation.contains(r#"rel="next""#)).map(|(url, _)| url)
}
