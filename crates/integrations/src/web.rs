//! Reading from an address that the operator gave.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use pitcrew_http::cause;
use reqwest::Client;
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use url::Url;

const PATIENCE: Duration = Duration::from_secs(30);
const MAX_ANSWER_BYTES: usize = 4 << 20;

/// A server that answers in JSON.
#[derive(Clone)]
pub struct Service {
    /// What people call it. Its settings are named after that.
    name: &'static str,
    pub url: Url,
    token: Option<SecretString>,
    tenant: Option<String>,
    client: Arc<OnceLock<Result<Client, String>>>,
}

impl Service {
    /// A token of the form `user:password` is for basic authentication.
    pub(crate) fn new(name: &'static str, url: Url, token: Option<SecretString>) -> Self {
        Self { name, url, token, tenant: None, client: Arc::default() }
    }

    pub(crate) fn of_tenant(self, tenant: Option<String>) -> Self {
        Self { tenant, ..self }
    }

    /// Reads the path below its address. `cure` says how to ask for less.
    pub(crate) async fn get<T: DeserializeOwned>(
        &self,
        path: &str,
        query: &[(&str, String)],
        cure: &str,
    ) -> Result<T, String> {
        let (name, mut url) = (self.name, self.url.clone());
        url.set_path(&format!("{}/{path}", self.url.path().trim_end_matches('/')));
        url.query_pairs_mut().extend_pairs(query);
        let request = self.client.get_or_init(|| client(&self.url)).as_ref()?.get(url).timeout(PATIENCE);
        let request =
            self.tenant.iter().fold(request, |request, tenant| request.header("X-Scope-OrgID", tenant));
        let request =
            match self.token.as_ref().map(|it| (it.expose_secret(), it.expose_secret().split_once(':'))) {
                Some((_, Some((user, password)))) => request.basic_auth(user, Some(password)),
                Some((token, None)) => request.bearer_auth(token),
                None => request,
            };
        let lost = |error: reqwest::Error| format!("{name} did not answer: {}", cause(&error));
        let response = request.send().await.map_err(lost)?;
        let (status, setting) = (response.status(), format!("PITCREW_{}", name.to_uppercase()));
        let body = pitcrew_http::read_at_most(response, MAX_ANSWER_BYTES).await.map_err(lost)?;
        let body = body.ok_or_else(|| format!("The answer is over 4 MiB. {cure}"))?;
        serde_json::from_slice(&body).map_err(|_| match status.as_u16() {
            400 => format!("{name} refused the query: {:.1000}", String::from_utf8_lossy(&body).trim()),
            _ => format!("The server answered {status}, and not as {name} does. Have the operator check {setting}_URL and {setting}_TOKEN."),
        })
    }
}

/// Builds the client for an address.
pub(crate) fn client(url: &Url) -> Result<Client, String> {
    let builder = pitcrew_http::client();
    // Loading the roots is slow.
    let builder = if url.scheme() == "http" { builder.tls_certs_only([]) } else { builder };
    builder.build().map_err(|error| cause(&error))
}
