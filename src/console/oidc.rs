//! Sign-in by OpenID Connect: the authorization code flow, with PKCE.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use axum::{
    http::{HeaderMap, StatusCode, header::SET_COOKIE},
    response::{AppendHeaders, IntoResponse, Redirect, Response},
};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use openidconnect::{
    AdditionalClaims, AuthType, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointMaybeSet,
    EndpointNotSet, EndpointSet, HttpRequest, HttpResponse, IssuerUrl, Nonce, OAuth2TokenResponse,
    PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, Scope, TokenResponse, UserInfoClaims,
    core::{CoreAuthenticationFlow, CoreClient, CoreClientAuthMethod, CoreGenderClaim, CoreProviderMetadata},
};
use pitcrew_store::tokens::Person;
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use subtle::ConstantTimeEq;
use utoipa_axum::routes;

use super::sign_in::within_console;
use crate::{
    config::OidcConfig,
    http::{Routes, Server, Shared, auth::cookie, caller::Caller, input::Params, problem::Problem},
};

const FLOW_COOKIE: &str = "pitcrew_sign_in";
const FLOW_SECONDS: u32 = 600;
const PATIENCE: Duration = Duration::from_secs(15);
const MAX_ANSWER_BYTES: usize = 1 << 20;

type Client = CoreClient<
    EndpointSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointMaybeSet,
    EndpointMaybeSet,
>;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(begin_oidc)).routes(routes!(finish_oidc))
}

/// What the browser keeps while it is at the provider, so that any replica can finish the sign-in.
#[derive(Serialize, Deserialize)]
struct Flow {
    state: CsrfToken,
    nonce: Nonce,
    verifier: PkceCodeVerifier,
    next: String,
}

#[derive(Debug, Serialize, Deserialize)]
struct OtherClaims(Map<String, Value>);

impl AdditionalClaims for OtherClaims {}

async fn send(request: HttpRequest) -> std::io::Result<HttpResponse> {
    let exchange = async {
        let answer = pitcrew_http::client().timeout(PATIENCE).build()?.execute(request.try_into()?).await?;
        let mut response = HttpResponse::default();
        (*response.status_mut(), *response.headers_mut()) = (answer.status(), answer.headers().clone());
        match pitcrew_http::read_at_most(answer, MAX_ANSWER_BYTES).await? {
            Some(body) => Ok(response.map(|_| body)),
            None => bail!("its answer is over the limit of 1 MiB"),
        }
    };
    exchange.await.map_err(|error| std::io::Error::other(format!("{error:#}")))
}

async fn discover(server: &Server, config: &OidcConfig) -> Result<Client> {
    let metadata =
        CoreProviderMetadata::discover_async(IssuerUrl::new(config.issuer.clone())?, &send).await?;
    let takes_basic = metadata
        .token_endpoint_auth_methods_supported()
        .is_none_or(|ways| ways.contains(&CoreClientAuthMethod::ClientSecretBasic));
    let secret = config.client_secret.as_ref().map(|secret| ClientSecret::new(secret.expose_secret().into()));
    let callback = format!("{}/ui/sign-in/callback", server.config.public_url.as_deref().unwrap_or_default());
    Ok(CoreClient::from_provider_metadata(metadata, ClientId::new(config.client_id.clone()), secret)
        .set_auth_type(if takes_basic { AuthType::BasicAuth } else { AuthType::RequestBody })
        .set_redirect_uri(RedirectUrl::new(callback)?))
}

fn settings(server: &Server) -> Result<&OidcConfig, Problem> {
    server.config.oidc.as_ref().ok_or_else(|| {
        Problem::not_found("sign-in by OpenID Connect is off. PITCREW_OIDC_ISSUER turns it on")
    })
}

fn provider_fault(server: &Server, error: &anyhow::Error) -> Problem {
    let message = "the identity provider did not complete the sign-in. Try again; the server's log has the cause under this error's id";
    Problem::new(StatusCode::BAD_GATEWAY, "sign_in_failed", message)
        .because(server.redactor.redact(format!("{error:#}")).cut(1000, 0))
}

#[derive(Deserialize)]
struct Destination {
    #[serde(default)]
    next: String,
}

/// Leads to the identity provider.
#[utoipa::path(get, path = "/ui/sign-in/oidc", tag = "console", responses((status = 303, description = "To the provider")))]
async fn begin_oidc(
    server: Shared,
    Params(Destination { next }): Params<Destination>,
) -> Result<Response, Problem> {
    let config = settings(&server)?;
    let client = discover(&server, config).await.map_err(|error| provider_fault(&server, &error))?;
    let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
    let (url, state, nonce) = client
        .authorize_url(CoreAuthenticationFlow::AuthorizationCode, CsrfToken::new_random, Nonce::new_random)
        .add_scopes(config.scopes.iter().cloned().map(Scope::new))
        .set_pkce_challenge(challenge)
        .url();
    // A browser keeps no cookie over 4 KB.
    let next = within_console(if next.len() < 2000 { &next } else { "" }).into();
    let flow =
        BASE64_URL_SAFE_NO_PAD.encode(serde_json::json!(Flow { state, nonce, verifier, next }).to_string());
    Ok(([(SET_COOKIE, server.public_cookie(FLOW_COOKIE, &flow, FLOW_SECONDS))], Redirect::to(url.as_str()))
        .into_response())
}

#[derive(Deserialize)]
struct Callback {
    #[serde(default)]
    state: String,
    code: Option<String>,
    error: Option<String>,
}

/// Takes the identity provider's answer, and sets a cookie that stands for the person.
#[utoipa::path(get, path = "/ui/sign-in/callback", tag = "console", responses((status = 303, description = "On to the console")))]
async fn finish_oidc(
    server: Shared,
    headers: HeaderMap,
    Params(answer): Params<Callback>,
) -> Result<Response, Problem> {
    let config = settings(&server)?;
    let flow = cookie(&headers, FLOW_COOKIE)
        .and_then(|flow| serde_json::from_slice::<Flow>(&BASE64_URL_SAFE_NO_PAD.decode(flow).ok()?).ok());
    let flow = flow.filter(|flow| flow.state.secret().as_bytes().ct_eq(answer.state.as_bytes()).into()).ok_or_else(|| {
        Problem::malformed("this sign-in was not begun in this browser at PITCREW_PUBLIC_URL, or took over ten minutes. Sign in again")
    })?;
    let refused = || {
        Problem::forbidden(format!(
            "the identity provider refused the sign-in: {:.100}",
            answer.error.as_deref().unwrap_or("it sent no code")
        ))
    };
    let (code, next) = (answer.code.clone().ok_or_else(refused)?, flow.next.clone());
    let Person { name, mut groups } =
        identify(&server, config, code, flow).await.map_err(|error| provider_fault(&server, &error))?;

    let seen = format!("the claim {} of {name} has the groups {groups:.60?}", config.groups_claim);
    groups.retain(|group| config.groups.iter().any(|it| it.group == *group));
    let person = Person { name, groups };
    if Caller::of_person(person.clone(), &config.groups).is_none() {
        let message =
            format!("{} is in no group that PITCREW_OIDC_GROUPS gives a role. Ask an operator", person.name);
        return Err(Problem::forbidden(message).because(server.redactor.redact(seen).cut(2000, 0)));
    }
    let cookies = [server.sign_person_in(&person).await?, server.public_cookie(FLOW_COOKIE, "", 0)];
    tracing::info!(name = person.name, "signed in by OpenID Connect");
    Ok((AppendHeaders(cookies.map(|cookie| (SET_COOKIE, cookie))), Redirect::to(within_console(&next)))
        .into_response())
}

/// Trades the code for the person's claims.
async fn identify(server: &Server, config: &OidcConfig, code: String, flow: Flow) -> Result<Person> {
    let client = discover(server, config).await?;
    let tokens = client
        .exchange_code(AuthorizationCode::new(code))?
        .set_pkce_verifier(flow.verifier)
        .request_async(&send)
        .await?;
    let id_token = tokens.id_token().context("the provider sent no ID token")?;
    let subject = id_token.claims(&client.id_token_verifier(), &flow.nonce)?.subject().clone();
    // The token is verified now, and its groups may be in a claim of any name.
    let payload =
        id_token.to_string().split('.').nth(1).map(|payload| BASE64_URL_SAFE_NO_PAD.decode(payload));
    let mut claims: Map<String, Value> =
        serde_json::from_slice(&payload.context("the ID token has no claims")??)?;
    if groups_in(&claims, &config.groups_claim).is_none()
        && let Ok(request) = client.user_info(tokens.access_token().clone(), Some(subject.clone()))
    {
        let more: UserInfoClaims<OtherClaims, CoreGenderClaim> = request.request_async(&send).await?;
        claims.extend(serde_json::from_value::<Map<_, _>>(serde_json::to_value(more)?)?);
    }
    let text = |claim: &str| claims.get(claim)?.as_str().filter(|text| !text.trim().is_empty());
    // An address that nobody has verified may be anyone's.
    let email =
        text("email").filter(|_| claims.get("email_verified").is_none_or(|it| *it == true || it == "true"));
    let name = email
        .or(text("preferred_username"))
        .unwrap_or(subject.as_str())
        .chars()
        .filter(|c| !c.is_control())
        .take(200)
        .collect();
    Ok(Person { name, groups: groups_in(&claims, &config.groups_claim).unwrap_or_default() })
}

fn groups_in(claims: &Map<String, Value>, name: &str) -> Option<Vec<String>> {
    let nested = || {
        name.split_once('.').and_then(|(first, rest)| {
            rest.split('.').try_fold(claims.get(first)?, |value, part| value.get(part))
        })
    };
    Some(match claims.get(name).or_else(nested)? {
        Value::Array(groups) => groups.iter().filter_map(|group| Some(group.as_str()?.into())).collect(),
        group => vec![group.as_str()?.into()],
    })
}
