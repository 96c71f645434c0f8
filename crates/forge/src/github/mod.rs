//! GitHub: its webhooks, and its REST API as a [`Project`].

mod api;
mod auth;
mod project;
mod shapes;
pub mod webhook;

use std::{sync::Arc, time::Duration};

use octocrab::Octocrab;

pub use self::auth::Credentials;
use crate::{ForgeError, Project, RepoName};

pub const PROVIDER: &str = "github";

#[derive(Clone, Debug)]
pub struct Settings {
    pub api_url: String,
    pub server_url: String,
    pub credentials: Credentials,
}

/// Cheap to clone; clones share connections and tokens.
#[derive(Clone)]
pub struct GitHub(Arc<Shared>);

struct Shared {
    settings: Settings,
    octocrab: Octocrab,
    /// For logs, which lie on another host that must not get the token.
    http: reqwest::Client,
    tokens: auth::Tokens,
}

impl GitHub {
    pub fn new(settings: Settings) -> Result<Self, ForgeError> {
        let refused =
            |error: &dyn std::error::Error| ForgeError::Refused(format!("no GitHub client: {error}"));
        let http = reqwest::Client::builder()
            .user_agent(concat!("pitcrew/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(Duration::from_secs(15))
            .read_timeout(Duration::from_secs(60))
            .build()
            .map_err(|error| refused(&error))?;
        // Built without its `retry` feature, which would repeat POSTs: retries are the queue's.
        let octocrab = Octocrab::builder()
            .base_uri(settings.api_url.as_str())
            .and_then(|builder| builder.build_with_reqwest(http.clone()))
            .map_err(|error| refused(&error))?;
        Ok(Self(Arc::new(Shared { settings, octocrab, http, tokens: auth::Tokens::default() })))
    }

    /// Names the rate limit that calls for `repo` count against: its owner's installation, or the one token.
    pub fn rate_limit_scope(&self, repo: &RepoName) -> String {
        match self.0.settings.credentials {
            Credentials::App { .. } => format!("{PROVIDER}:{}", repo.owner_and_name().0),
            Credentials::Token(_) => PROVIDER.into(),
        }
    }

    pub fn project(&self, repo: RepoName, installation: Option<u64>) -> Arc<dyn Project> {
        Arc::new(api::Api { github: Arc::clone(&self.0), repo, installation })
    }
}
