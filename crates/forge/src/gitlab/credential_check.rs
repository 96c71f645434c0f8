//! Asking GitLab whose the token is, and what it may do.

use http::Method;
use serde_json::Value;

use super::client::{Client, DEVELOPER};
use crate::{CredentialCheck, ForgeError, error::optional, wire::Call};

impl Client {
    pub(super) async fn check_credentials(&self) -> Result<CredentialCheck, ForgeError> {
        let get = async |path: &str| -> Result<Value, ForgeError> {
            self.send(Call::new(Method::GET, path.into(), DEVELOPER)).await?.json().await
        };
        let user = get("/user").await?;
        let token = optional(get("/personal_access_tokens/self").await)?;
        let scopes = token.as_ref().and_then(|token| token["scopes"].as_array());
        let projects = get("/projects?membership=true&min_access_level=30&simple=true").await?;
        let lacks = [
            (
                scopes.is_some_and(|all| !all.contains(&"api".into())),
                "the scope `api`: make a token that has it",
            ),
            (projects[0].is_null(), "a project in which it is Developer or more: add its user as a member"),
        ];
        Ok(CredentialCheck {
            identity: format!("a token of {}", user["username"].as_str().unwrap_or("an unnamed user")),
            lacks: lacks.iter().filter(|(lacks, _)| *lacks).map(|(_, cure)| cure.to_string()).collect(),
            unknown: scopes.is_none().then_some("GitLab does not tell this token's scopes: it needs `api`"),
        })
    }
}
