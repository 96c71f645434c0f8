//! Credentials: a plain token, or an App's installation tokens, each narrowed to one repository.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use chrono::{DateTime, Utc};
use http::Method;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::json;
use tokio::time::Instant;

use super::{api::Api, app::PERMISSIONS};
use crate::{ForgeError, RepoName, error::optional, wire::Call};

/// A token is renewed this long before it expires, so that it outlasts the longest fetch.
const MARGIN: Duration = Duration::from_secs(600);

#[derive(Clone, Debug)]
pub enum Credentials {
    App { id: String, private_key: SecretString },
    Token(SecretString),
}

impl Credentials {
    /// Fails for a key that cannot sign.
    pub fn app(id: String, private_key: SecretString) -> Result<Self, String> {
        sign(&id, &private_key)?;
        Ok(Self::App { id, private_key })
    }
}

pub(super) fn sign(app: &str, private_key: &SecretString) -> Result<SecretString, String> {
    // GitHub's clock may differ from ours either way.
    let now = Utc::now().timestamp();
    let issuer = app.parse::<u64>().map_or_else(|_| json!(app), |id| json!(id));
    let claims = json!({"iss": issuer, "iat": now - 60, "exp": now + 540});
    EncodingKey::from_rsa_pem(private_key.expose_secret().as_bytes())
        .and_then(|key| jsonwebtoken::encode(&Header::new(Algorithm::RS256), &claims, &key))
        .map(Into::into)
        .map_err(|error| error.to_string())
}

struct Issued {
    token: SecretString,
    renew_at: Instant,
}

type Slot = Arc<tokio::sync::Mutex<Option<Issued>>>;

#[derive(Default)]
pub(super) struct Tokens(Mutex<HashMap<RepoName, Slot>>);

impl Tokens {
    fn slot(&self, repo: &RepoName) -> Slot {
        Arc::clone(self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(repo.clone()).or_default())
    }
}

impl Api {
    pub(super) async fn token(&self) -> Result<SecretString, ForgeError> {
        let (id, private_key) = match &self.github.settings.credentials {
            Credentials::Token(token) => return Ok(token.clone()),
            Credentials::App { id, private_key } => (id, private_key),
        };
        // Held while a token is fetched, so that jobs that start together ask once.
        let slot = self.github.tokens.slot(&self.repo);
        let mut slot = slot.lock().await;
        if let Some(issued) = slot.as_ref().filter(|issued| Instant::now() < issued.renew_at) {
            return Ok(issued.token.clone());
        }
        let jwt = sign(id, private_key).map_err(ForgeError::Refused)?;
        let by_payload = match self.installation {
            Some(installation) => optional(self.issue(&jwt, installation).await)?,
            None => None,
        };
        let issued = match by_payload {
            Some(issued) => issued,
            // A repository's own webhook names no installation, and a reinstalled App has a new one.
            None => self.issue(&jwt, self.find_installation(&jwt).await?).await?,
        };
        Ok(slot.insert(issued).token.clone())
    }

    /// Whether there was a token that a new one might do better than.
    pub(super) async fn drop_token(&self) -> bool {
        self.github.tokens.slot(&self.repo).lock().await.take().is_some()
    }

    async fn find_installation(&self, jwt: &SecretString) -> Result<u64, ForgeError> {
        let found = self.github.installation_on(jwt, &self.repo).await?;
        found.map(|installation| installation.id).ok_or_else(|| {
            ForgeError::Refused(format!("the GitHub App is not installed on {}. Install it there", self.repo))
        })
    }

    async fn issue(&self, jwt: &SecretString, installation: u64) -> Result<Issued, ForgeError> {
        #[derive(Deserialize)]
        struct Grant {
            token: String,
            expires_at: DateTime<Utc>,
        }
        let path = format!("/app/installations/{installation}/access_tokens");
        let repositories = [self.repo.owner_and_name().1];
        // No call needs `issues`: the App has it only to be told of comments.
        let permissions: HashMap<_, _> =
            PERMISSIONS.into_iter().filter(|(name, _)| *name != "issues").collect();
        let mut call = Call::new(Method::POST, path, "access to this repository");
        call.body = Some(json!({"repositories": repositories, "permissions": permissions}));
        let mut answer = self.github.send_as(jwt, &call).await?;
        if answer.status == 422 {
            // The installation lacks one of them. Go on with what it has: the call that needs more will name it.
            call.body = Some(json!({"repositories": repositories}));
            answer = self.github.send_as(jwt, &call).await?;
        }
        let grant: Grant = answer.json().await?;
        let life = (grant.expires_at - Utc::now()).to_std().unwrap_or_default();
        Ok(Issued { token: grant.token.into(), renew_at: Instant::now() + life - MARGIN.min(life / 2) })
    }
}
