//! Sending calls to GitHub's REST API through octocrab, and reading lists a page at a time.

use std::convert::Infallible;

use bytes::Bytes;
use http::{Method, header};
use http_body_util::{BodyExt, Full};
use octocrab::{FromResponse, Octocrab, Page};
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::settings::{Credentials, Settings, sign};
use crate::{
    ForgeError,
    wire::{self, Advice, Call, ForgeResponse, MAX_PAGES},
};

pub(super) const MEDIA_TYPE: &str = "application/vnd.github+json";

pub(super) static ADVICE: Advice = Advice {
    forge: "GitHub",
    unauthorized: "Check GITHUB_APP_ID and GITHUB_APP_PRIVATE_KEY, or GITHUB_TOKEN",
    redirected: "The repository was renamed, or GITHUB_API_URL is wrong",
    lack_of_rights: &["not accessible", "permission", "rights", "scope", "access to"],
    forbidden: |permission| format!("the permission `{permission}`"),
};

/// The connections to one GitHub server.
pub(super) struct Client {
    pub settings: Settings,
    octocrab: Octocrab,
    /// The client that adds no token: for git's routes, and for logs, which lie on another host.
    pub http: reqwest::Client,
    pub account: tokio::sync::OnceCell<crate::Author>,
}

impl Client {
    pub fn new(settings: Settings) -> Result<Self, ForgeError> {
        let http = wire::client()?;
        // Built without its `retry` feature, which would repeat POSTs: retries are the queue's.
        let octocrab = Octocrab::builder()
            .base_uri(settings.api_url.as_str())
            .and_then(|builder| builder.build_with_reqwest(http.clone()))
            .map_err(|error| ForgeError::Refused(format!("no GitHub client: {error}")))?;
        Ok(Self { settings, octocrab, http, account: Default::default() })
    }

    /// Returns the token with which the App speaks as itself.
    pub fn jwt(&self) -> Result<SecretString, ForgeError> {
        match &self.settings.credentials {
            Credentials::App { id, private_key } => sign(id, private_key).map_err(ForgeError::Refused),
            Credentials::Token(_) => Err(ForgeError::Refused(
                "this needs a GitHub App, not a token. Set GITHUB_APP_ID and GITHUB_APP_PRIVATE_KEY".into(),
            )),
        }
    }

    /// Sends a call with this token. No status counts as an error here.
    pub async fn send_as(&self, token: &SecretString, call: &Call) -> Result<ForgeResponse, ForgeError> {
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

/// Reads a list, until it ends or `is_enough` says so of the items so far. `field` names the list inside each
/// page, where octocrab does not know it.
///
/// Octocrab's `all_pages` is not used, because it has no limit on pages or bytes, and calls whatever address a
/// link gives. Here only the link's query is taken, so a token goes nowhere but to the configured server.
pub(super) async fn read_pages<T: DeserializeOwned, F>(
    call: Call,
    field: Option<&str>,
    send: impl Fn(Call) -> F,
    is_enough: impl Fn(&[T]) -> bool,
) -> Result<Vec<T>, ForgeError>
where
    F: Future<Output = Result<ForgeResponse, ForgeError>>,
{
    let (path, filters) = call.path.split_once('?').unwrap_or((&call.path, ""));
    let (mut all, mut query) = (Vec::new(), format!("{filters}&per_page=100"));
    for _ in 0..MAX_PAGES {
        let call = Call::new(Method::GET, format!("{path}?{}", query.trim_start_matches('&')), call.needs);
        let mut page = read_page(send(call).await?, field).await?;
        all.append(&mut page.items);
        match page.next.as_ref().and_then(http::Uri::query) {
            Some(next) if !is_enough(&all) => query = next.to_owned(),
            _ => break,
        }
    }
    Ok(all)
}

async fn read_page<T: DeserializeOwned>(
    response: ForgeResponse,
    field: Option<&str>,
) -> Result<Page<T>, ForgeError> {
    let mut response = response.accept().await?;
    let mut body = response.whole_body().await?;
    if let Some(field) = field {
        let json: Value = serde_json::from_slice(&body).map_err(|error| response.unreadable(&error))?;
        body = json[field].to_string().into_bytes();
    }
    let mut page =
        http::Response::new(Full::new(Bytes::from(body)).map_err(|never: Infallible| match never {}));
    page.headers_mut()
        .extend(response.header("link").and_then(|links| Some((header::LINK, links.parse().ok()?))));
    Page::from_response(page).await.map_err(|error| response.unreadable(&error))
}
