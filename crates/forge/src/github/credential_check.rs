//! Asking GitHub whose the credentials are, and what they may do.

use http::Method;
use secrecy::SecretString;
use serde_json::Value;

use super::{
    app::{EVENTS, Installation, OPTIONAL_EVENTS, PERMISSIONS},
    client::Client,
    settings::Credentials,
};
use crate::{CredentialCheck, ForgeError, wire::Call};

impl Client {
    pub(super) async fn check_credentials(&self) -> Result<CredentialCheck, ForgeError> {
        match &self.settings.credentials {
            Credentials::App { .. } => self.check_app().await,
            Credentials::Token(token) => self.check_token(token).await,
        }
    }

    async fn check_app(&self) -> Result<CredentialCheck, ForgeError> {
        // An App describes what it asks for as an installation describes what it grants.
        let app: Installation = self.send_as(&self.jwt()?, &get("/app")).await?.json().await?;
        let permissions = PERMISSIONS.iter().filter(|(name, level)| !app.grants(name, level));
        let permissions = permissions.map(|(name, level)| format!("the permission `{name}: {level}`"));
        let events = EVENTS
            .iter()
            .filter(|event| !app.receives(event) && !OPTIONAL_EVENTS.contains(event))
            .map(|event| format!("the event `{event}`"));
        let cure = |lack| format!("{lack}: add it under the App's Permissions & events");
        Ok(CredentialCheck {
            identity: format!("App {}", app.id),
            lacks: permissions.chain(events).map(cure).collect(),
            unknown: OPTIONAL_EVENTS.iter().any(|event| !app.receives(event)).then_some(
                "it hears of review comments and of other CI only with the events `pull_request_review_comment` and `status`",
            ),
        })
    }

    async fn check_token(&self, token: &SecretString) -> Result<CredentialCheck, ForgeError> {
        let response = self.send_as(token, &get("/user")).await?;
        // Only a classic token has scopes.
        let scopes = response.header("x-oauth-scopes").filter(|scopes| !scopes.is_empty());
        let may_write =
            scopes.map(|all| all.split(',').any(|it| matches!(it.trim(), "repo" | "public_repo")));
        let user: Value = response.json().await?;
        let repos: Vec<Value> =
            self.send_as(token, &get("/user/repos?sort=pushed").page(1)).await?.json().await?;
        let lacks = [
            (may_write == Some(false), "the scope `repo`: add it to the token"),
            (
                !repos.iter().any(|repo| repo["permissions"]["push"] == true),
                "a repository that it may push to: give its owner and the token write access",
            ),
        ];
        Ok(CredentialCheck {
            identity: format!("a token of {}", user["login"].as_str().unwrap_or("an unnamed user")),
            lacks: lacks.iter().filter(|(lacks, _)| *lacks).map(|(_, cure)| cure.to_string()).collect(),
            unknown: may_write.is_none().then_some(
                "GitHub does not tell a fine-grained token's permissions: compare them with docs/reference/github.md",
            ),
        })
    }
}

fn get(path: &str) -> Call {
    Call::new(Method::GET, path.into(), "metadata: read")
}
