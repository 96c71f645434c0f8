//! Sending calls to GitLab's REST API, and reading lists a page at a time.

use http::HeaderValue;
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;

use crate::{
    ForgeError,
    wire::{Advice, Call, ForgeResponse, MAX_PAGES},
};

pub(super) const DEVELOPER: &str = "the role Developer";
/// The role for pushing, merging and retrying, which follow the branch's protection.
pub(super) const ON_BRANCH: &str =
    "the role Developer, or on a protected branch one that it allows (Maintainer by default)";

static ADVICE: Advice = Advice {
    forge: "GitLab",
    unauthorized: "Check that GITLAB_TOKEN is right and has not expired",
    redirected: "The project was moved, or GITLAB_BASE_URL is wrong",
    lack_of_rights: &["forbidden", "insufficient", "not allowed", "permission"],
    forbidden: |role| format!("a token with the scope `api` and {role}"),
};

/// The address of a GitLab server and the token for it.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The server's address, with its sub-path if it has one and without a trailing slash.
    pub base_url: String,
    pub token: SecretString,
}

/// The connections to one GitLab server.
pub(super) struct Client {
    pub settings: Settings,
    pub http: reqwest::Client,
    pub account: tokio::sync::OnceCell<crate::Author>,
}

impl Client {
    /// Sends a call. No status counts as an error here.
    pub async fn send(&self, call: Call) -> Result<ForgeResponse, ForgeError> {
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

    /// Reads every page of a list.
    pub async fn list<T: DeserializeOwned>(&self, call: Call) -> Result<Vec<T>, ForgeError> {
        let (mut all, mut next) = (Vec::new(), Some(1));
        for _ in 0..MAX_PAGES {
            let Some(page) = next else { break };
            let response = self.send(call.page(page)).await?;
            next = response.header("x-next-page").and_then(|page| page.trim().parse().ok());
            all.extend(response.json::<Vec<T>>().await?);
        }
        Ok(all)
    }
}
