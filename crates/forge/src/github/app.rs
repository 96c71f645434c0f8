//! The GitHub App itself: what it needs, registering it from a manifest, and what an installation grants.

use std::collections::BTreeMap;

use http::{Method, header};
use secrecy::SecretString;
use serde::Deserialize;
use serde_json::{Value, json};

use super::client::{ADVICE, Client, MEDIA_TYPE};
use crate::{
    ForgeError, RepoName,
    error::optional,
    wire::{self, Call, ForgeResponse, segment},
};

/// The permissions that the App needs. GitHub lets an App subscribe to `issue_comment` only with `issues`,
/// even for comments on pull requests.
pub const PERMISSIONS: [(&str, &str); 7] = [
    ("actions", "write"),
    ("checks", "read"),
    ("contents", "write"),
    ("issues", "read"),
    ("metadata", "read"),
    ("pull_requests", "write"),
    ("statuses", "read"),
];
/// What lets a run see deployments. An App works without it.
pub const DEPLOYMENTS: (&str, &str) = ("deployments", "read");

/// The webhooks that Pitcrew reads.
pub const EVENTS: [&str; 6] =
    ["workflow_run", "check_suite", "pull_request", "issue_comment", "pull_request_review_comment", "status"];
/// Those that an App works without. They bring requests in reviews, and other CI's failures.
pub const OPTIONAL_EVENTS: [&str; 2] = ["pull_request_review_comment", "status"];

/// Describes an App that is private, since anyone could install a public one and spend the model's budget.
pub fn manifest(name: &str, homepage: &str, webhook_url: &str, redirect_url: &str) -> Value {
    json!({
        "name": name,
        "url": homepage,
        "description": "Turns red pipelines into pull requests that are proven to fix them.",
        "public": false,
        "hook_attributes": {"url": webhook_url, "active": true},
        "redirect_url": redirect_url,
        "default_permissions": BTreeMap::from_iter(PERMISSIONS.into_iter().chain([DEPLOYMENTS])),
        "default_events": EVENTS,
    })
}

/// Returns the address to which a browser posts the manifest.
pub fn registration_url(server_url: &str, organization: Option<&str>, state: &str) -> String {
    let owner = organization.map(|name| format!("/organizations/{}", segment(name))).unwrap_or_default();
    format!("{server_url}{owner}/settings/apps/new?state={}", segment(state))
}

/// An App that has just been registered.
pub struct NewApp {
    pub id: u64,
    pub slug: String,
    pub html_url: String,
    pub private_key: SecretString,
    pub webhook_secret: Option<SecretString>,
}

/// Trades the code that the browser came back with for the App's credentials. GitHub gives them once.
pub async fn convert(api_url: &str, code: &str) -> Result<NewApp, ForgeError> {
    #[derive(Deserialize)]
    struct Conversion {
        id: u64,
        slug: Option<String>,
        html_url: Option<String>,
        pem: String,
        webhook_secret: Option<String>,
    }
    // Until it is spent the code is a credential, so errors do not show it.
    let shown = Call::new(Method::POST, "/app-manifests/…/conversions".into(), "none");
    let request = wire::client()?.post(format!("{api_url}/app-manifests/{}/conversions", segment(code)));
    let response = request.header(header::ACCEPT, MEDIA_TYPE).json(&json!({})).send().await;
    let response = response
        .map_err(|error| ForgeError::transport(&format!("GitHub at {api_url}"), &error.without_url()))?;
    let app: Conversion = ForgeResponse::new(&ADVICE, &shown, http::Response::from(response)).json().await?;
    Ok(NewApp {
        id: app.id,
        slug: app.slug.unwrap_or_default(),
        html_url: app.html_url.unwrap_or_default(),
        private_key: app.pem.into(),
        webhook_secret: app.webhook_secret.map(Into::into),
    })
}

/// What an installation grants to the App, or what the App asks for.
#[derive(Debug, Deserialize)]
pub struct Installation {
    pub id: u64,
    permissions: Option<BTreeMap<String, String>>,
    events: Option<Vec<String>>,
    suspended_at: Option<String>,
}

impl Installation {
    pub fn grants(&self, permission: &str, level: &str) -> bool {
        let rank = |level: &str| ["read", "write", "admin"].iter().position(|it| *it == level);
        let granted = self.permissions.as_ref().and_then(|all| all.get(permission));
        granted.is_some_and(|granted| rank(granted) >= rank(level))
    }

    pub fn receives(&self, event: &str) -> bool {
        self.events.iter().flatten().any(|it| it == event)
    }

    pub fn is_suspended(&self) -> bool {
        self.suspended_at.is_some()
    }
}

impl Client {
    pub(super) async fn installation_on(&self, repo: &RepoName) -> Result<Option<Installation>, ForgeError> {
        let call = Call::new(Method::GET, format!("/repos/{repo}/installation"), "metadata: read");
        optional(self.send_as(&self.jwt()?, &call).await?.json().await)
    }
}
