//! Who is calling and what they may do; issuing installation tokens.

use std::{collections::BTreeMap, time::Duration};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use chrono::{DateTime, SecondsFormat, Utc};
use serde::Deserialize;
use serde_json::json;

use super::{
    app_key::{self, APP_ID},
    payloads,
    replies::{Handled, Refusal, parse_body},
    tokens::{Grant, IssuedToken, Level},
};
use crate::{
    forge::{
        call::Call,
        git_access::Access,
        people::User,
        state::{Hub, RepoState},
    },
    server::json_response,
};

const TOKEN_LIFETIME: Duration = Duration::from_secs(3600);

impl Level {
    pub fn name(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
        }
    }
}

pub enum Caller {
    PersonalToken,
    FineGrainedToken,
    Installation(Grant),
}

impl Caller {
    pub fn of(hub: &Hub, call: &Call) -> Result<Self, Refusal> {
        if call.header("authorization").is_none() {
            // A private repository does not admit to a stranger that it exists.
            return Err(Refusal::not_found());
        }
        let token = call.credential("bearer").or_else(|| call.credential("token"));
        token
            .and_then(|token| Self::with_token(hub, token))
            .ok_or_else(|| Refusal::new(401, "Bad credentials"))
    }

    fn with_token(hub: &Hub, token: &str) -> Option<Self> {
        if token == hub.personal_token {
            return Some(Self::PersonalToken);
        } else if token == hub.fine_grained_token() {
            return Some(Self::FineGrainedToken);
        }
        let tokens = hub.tokens.lock();
        let mut grant = tokens.live.get(token).filter(|grant| grant.expires_at > Utc::now())?.clone();
        grant.permissions.retain(|name, _| !hub.denies(name));
        Some(Self::Installation(grant))
    }

    pub fn sees(&self, repo: &RepoState) -> bool {
        let Self::Installation(grant) = self else { return true };
        grant.installation == repo.owner_id
            && (grant.repository_ids.is_empty() || grant.repository_ids.contains(&repo.id))
    }

    pub fn may(&self, permission: &str, level: Level) -> bool {
        match self {
            Self::PersonalToken => true,
            Self::FineGrainedToken => permission != "checks",
            Self::Installation(grant) => {
                grant.permissions.get(permission).is_some_and(|granted| *granted >= level)
            }
        }
    }

    /// Refuses a caller who has none of `permissions`.
    pub fn require(&self, permissions: &[&str], level: Level) -> Result<(), Refusal> {
        if permissions.iter().any(|permission| self.may(permission, level)) {
            return Ok(());
        }
        let accepted: Vec<_> = permissions.iter().map(|name| format!("{name}={}", level.name())).collect();
        let refusal = match self {
            Self::Installation(_) => Refusal::not_accessible(),
            _ => Refusal::new(403, "Resource not accessible by personal access token"),
        };
        Err(refusal.accepting(accepted.join("; ")))
    }

    pub fn user(&self) -> User {
        match self {
            Self::PersonalToken | Self::FineGrainedToken => User::TokenOwner,
            Self::Installation(_) => User::App,
        }
    }
}

/// GitHub takes a token as the password, or as the user name when there is no password. The error is a status.
pub fn git_access(hub: &Hub, repo: &RepoState, user: &str, password: &str) -> Result<Access, u16> {
    let caller = Caller::with_token(hub, if password.is_empty() { user } else { password }).ok_or(401_u16)?;
    let access = Access {
        read: caller.may("contents", Level::Read),
        write: caller.may("contents", Level::Write),
        change_workflows: caller.may("workflows", Level::Write),
    };
    caller.sees(repo).then_some(access).ok_or(404)
}

/// Refuses all but the App itself, which sends a JWT as a bearer.
pub fn require_app(call: &Call) -> Result<(), Refusal> {
    let jwt = call.credential("bearer").ok_or(app_key::UNDECODABLE);
    jwt.and_then(app_key::verify).map_err(|message| Refusal::new(401, message))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct TokenRequest {
    repositories: Vec<String>,
    repository_ids: Vec<u64>,
    permissions: BTreeMap<String, Level>,
}

pub fn issue_token(hub: &Hub, installation: u64, call: &Call) -> Handled {
    let owner = hub.owner(installation).ok_or_else(Refusal::not_found)?;
    let asked: TokenRequest = if call.body.is_empty() { TokenRequest::default() } else { parse_body(call)? };
    let by_name = asked.repositories.iter().map(|name| hub.repo(&format!("{owner}/{name}")));
    let by_id = asked.repository_ids.iter().map(|id| hub.repo_by_id(*id));
    let installed = by_name.chain(by_id).map(|repo| repo.filter(|repo| repo.owner_id == installation));
    let Some(repos) = installed.collect::<Option<Vec<_>>>() else {
        let message = "There is at least one repository that does not exist or is not accessible to the \
                       parent installation.";
        return Err(Refusal::new(422, message));
    };

    let (available, mut tokens) = (installed_permissions(hub), hub.tokens.lock());
    if asked.permissions.iter().any(|(name, level)| available.get(name).is_none_or(|most| level > most)) {
        return Err(Refusal::new(422, "The permissions requested are not granted to this installation."));
    }
    let mut permissions = if asked.permissions.is_empty() { available } else { asked.permissions };
    let expires_at = Utc::now() + tokens.lifetime.unwrap_or(TOKEN_LIFETIME);
    let token = new_token(installation, expires_at);
    tokens.issued.push(IssuedToken {
        token: token.clone(),
        repositories: repos.iter().map(|repo| repo.name.clone()).collect(),
        permissions: permissions
            .iter()
            .map(|(name, level)| (name.clone(), level.name().to_owned()))
            .collect(),
    });
    permissions.insert("metadata".to_owned(), Level::Read);
    let mut body = json!({
        "token": token,
        "expires_at": expires_at.to_rfc3339_opts(SecondsFormat::Secs, true),
        "permissions": permissions,
        "repository_selection": if repos.is_empty() { "all" } else { "selected" },
    });
    if !repos.is_empty() {
        body["repositories"] = repos.iter().map(|repo| payloads::repository(repo)).collect();
    }
    let repository_ids = repos.iter().map(|repo| repo.id).collect();
    tokens.live.insert(token, Grant { installation, repository_ids, permissions, expires_at });
    Ok(json_response(201, &body))
}

fn new_token(installation: u64, expires_at: DateTime<Utc>) -> String {
    let header = URL_SAFE_NO_PAD.encode(r#"{"alg":"ES256","typ":"JWT"}"#);
    let claims =
        URL_SAFE_NO_PAD.encode(json!({"sub": installation, "exp": expires_at.timestamp()}).to_string());
    let signature = URL_SAFE_NO_PAD.encode(rand::random::<[u8; 64]>());
    format!("ghs_{APP_ID}_{header}.{claims}.{signature}")
}

pub fn installed_permissions(hub: &Hub) -> BTreeMap<String, Level> {
    let mut permissions = hub.app.lock().settings.permissions.clone();
    permissions.insert("metadata".to_owned(), Level::Read);
    permissions.retain(|name, _| !hub.denies(name));
    permissions
}
