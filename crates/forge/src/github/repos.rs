//! Listing the repositories that an App is installed on, or that a token may push to.

use http::Method;
use secrecy::SecretString;
use serde_json::{Value, json};

use super::{
    client::{Client, read_pages},
    settings::Credentials,
    shapes::repo_name,
};
use crate::{ForgeError, Provider, RepoRef, wire::Call};

impl Client {
    pub(super) async fn repos(&self) -> Result<Vec<RepoRef>, ForgeError> {
        if let Credentials::Token(token) = &self.settings.credentials {
            let mut repos = self.list_as(token, "/user/repos", None).await?;
            repos.retain(|repo| repo["permissions"]["push"] == true);
            return Ok(refs(&repos, None).collect());
        }
        let (jwt, mut all) = (self.jwt()?, Vec::new());
        let installations = self.list_as(&jwt, "/app/installations", None).await?;
        for id in
            installations.iter().filter(|it| it["suspended_at"].is_null()).filter_map(|it| it["id"].as_u64())
        {
            // This token sees every repository, and so may read nothing in them.
            let call =
                Call::new(Method::POST, format!("/app/installations/{id}/access_tokens"), "metadata: read");
            let grant = self.send_as(&jwt, &call.with(json!({"permissions": {"metadata": "read"}}))).await?;
            let token = grant.json_at::<String>(Some("token")).await?.into();
            let repos = self.list_as(&token, "/installation/repositories", Some("repositories")).await?;
            all.extend(refs(&repos, Some(id)));
        }
        Ok(all)
    }

    async fn list_as(
        &self,
        token: &SecretString,
        path: &str,
        field: Option<&str>,
    ) -> Result<Vec<Value>, ForgeError> {
        let send = |call| async move { self.send_as(token, &call).await };
        read_pages(Call::new(Method::GET, path.into(), "metadata: read"), field, send, |_| false).await
    }
}

fn refs(repos: &[Value], installation: Option<u64>) -> impl Iterator<Item = RepoRef> {
    let names = repos
        .iter()
        .filter(|repo| repo["archived"] != true)
        .filter_map(|repo| repo_name(repo["full_name"].as_str()?).ok());
    names.map(move |repo| RepoRef { provider: Provider::GitHub, repo, installation })
}
