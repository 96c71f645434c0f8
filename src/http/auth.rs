//! Who is calling, and whether they may. Every route but the health checks, the signed webhooks and the
//! sign-in page is [`guarded`].

use std::sync::Arc;

use axum::{
    Extension,
    extract::{MatchedPath, Request, State},
    http::{
        HeaderMap, StatusCode,
        header::{AUTHORIZATION, COOKIE, HOST, ORIGIN},
    },
    middleware::{Next, from_fn_with_state},
    response::{IntoResponse, Response},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use hmac::{Hmac, KeyInit, Mac};
use pitcrew_store::tokens::{self, CookieHashes, Person, Role};
use secrecy::ExposeSecret;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::{
    Routes, Server, access,
    caller::Caller,
    openapi::{TOKEN_SCHEMES, secured_by},
    problem::Problem,
};

/// Begins every named token, so that any other is refused without asking the database.
pub const NAMED_PREFIX: &str = "pitcrew_named_";
const SIGN_IN_COOKIE: &str = "pitcrew_session";
const SIGN_IN_SECONDS: u32 = 14 * 86_400;
/// The provider is not asked again meanwhile, so this is how long someone who has left a group keeps its rights.
const PERSON_SECONDS: u32 = 12 * 3600;

/// Makes these routes want a token or a sign-in, with the rights that [`access`] asks for.
pub fn guarded(routes: Routes, server: &Arc<Server>) -> Routes {
    secured_by(routes, &TOKEN_SCHEMES).layer(from_fn_with_state(Arc::clone(server), guard))
}

async fn guard(
    State(server): State<Arc<Server>>,
    mut request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let route = request.extensions().get::<MatchedPath>().map_or("", MatchedPath::as_str);
    let (headers, path, only_reads) =
        (request.headers(), request.uri().path(), access::only_reads(request.method(), route));
    let caller = no_sender(server.authenticate(headers).await?)?;
    if !request.method().is_safe() {
        server.refuse_forgery(headers)?;
    }
    if let Err(refusal) = server.check_access(&caller, only_reads, route, path).await {
        return Ok((Extension(caller), refusal).into_response());
    }
    // Postgres has no text with a NUL in it.
    if request.uri().to_string().contains("%00") {
        return Err(Problem::malformed("the address holds a NUL character"));
    }
    request.extensions_mut().insert(caller.clone());
    let mut response = next.run(request).await;
    response.extensions_mut().insert(caller);
    Ok(response)
}

impl Server {
    /// Identifies the caller of a request that changes something.
    pub(crate) async fn operator(&self, headers: &HeaderMap) -> Result<Caller, Problem> {
        no_sender(self.sender(headers).await?)
    }

    /// Identifies the caller of a request that delivers alerts, which an operator may do too.
    pub(crate) async fn sender(&self, headers: &HeaderMap) -> Result<Caller, Problem> {
        let caller = self.authenticate(headers).await?;
        self.refuse_forgery(headers)?;
        match caller.role {
            Role::Viewer => {
                Err(Problem::forbidden("this token is a viewer's, and may only read. Use an operator's"))
            }
            Role::Maintainer => Err(access::maintains_only()),
            Role::Sender | Role::Operator => Ok(caller),
        }
    }

    /// A browser adds a cookie or a remembered password by itself, and never a bearer.
    fn refuse_forgery(&self, headers: &HeaderMap) -> Result<(), Problem> {
        match credential(headers) {
            Some(Credential::Bearer(_)) => Ok(()),
            _ => self.refuse_other_sites(headers),
        }
    }

    /// Identifies the caller of a request that reads about the whole deployment.
    pub(super) async fn identify(&self, headers: &HeaderMap) -> Result<Caller, Problem> {
        Some(no_sender(self.authenticate(headers).await?)?)
            .filter(|caller| !caller.is_limited())
            .ok_or_else(access::limited)
    }

    /// Finds the holder of the request's token or cookie.
    async fn authenticate(&self, headers: &HeaderMap) -> Result<Caller, Problem> {
        let signed_in = async |cookie| {
            let hashes = self.hashes(cookie)?;
            let holder = self.query(async |db| tokens::signed_in(db, &hashes).await).await?;
            let Some(oidc) = self.config.oidc.as_ref().filter(|_| holder.is_none()) else {
                return Ok(holder.map(Caller::from));
            };
            let person = self.query(async |db| tokens::signed_in_person(db, &hashes).await).await?;
            Ok::<_, Problem>(person.and_then(|person| Caller::of_person(person, &oidc.groups)))
        };
        let caller = match (credential(headers), cookie(headers, SIGN_IN_COOKIE)) {
            (Some(Credential::Bearer(token)), _) | (Some(Credential::Basic(token)), None) => {
                self.holder_of(&token).await?
            }
            // The password may be that of a proxy in front.
            (Some(Credential::Basic(token)), Some(cookie)) => match signed_in(cookie).await? {
                None => self.holder_of(&token).await?,
                caller => caller,
            },
            (None, Some(cookie)) => signed_in(cookie).await?,
            (None, None) => None,
        };
        caller.ok_or_else(|| {
            Problem::new(
                StatusCode::UNAUTHORIZED,
                "unauthorized",
                "the token is missing or wrong. Send the header Authorization: Bearer, with PITCREW_TOKEN",
            )
        })
    }

    async fn holder_of(&self, token: &str) -> Result<Option<Caller>, Problem> {
        let digest = Sha256::digest(token);
        if digest.ct_eq(&Sha256::digest(self.token.expose_secret())).into() {
            return Ok(Some(Caller::holding("PITCREW_TOKEN")));
        } else if !token.starts_with(NAMED_PREFIX) {
            return Ok(None);
        }
        Ok(self.query(async |db| tokens::holder(db, &digest).await).await?.map(Caller::from))
    }

    /// Returns the `Set-Cookie` that stands for a token from now on, or `None` if the token is wrong.
    pub(crate) async fn sign_in(&self, headers: &HeaderMap, token: &str) -> Result<Option<String>, Problem> {
        self.refuse_other_sites(headers)?;
        let Some(caller) = self.holder_of(token).await? else { return Ok(None) };
        let Caller { name, .. } = no_sender(caller)?;
        let value = hex::encode(rand::random::<[u8; 32]>());
        let hashes = self.hashes(&value)?;
        self.query(async |db| tokens::sign_in(db, &hashes, name.as_deref(), SIGN_IN_SECONDS).await).await?;
        Ok(Some(set_cookie(headers, &value, SIGN_IN_SECONDS)))
    }

    /// Returns the `Set-Cookie` that stands for a person from now on.
    pub(crate) async fn sign_person_in(&self, person: &Person) -> Result<String, Problem> {
        let value = hex::encode(rand::random::<[u8; 32]>());
        let hashes = self.hashes(&value)?;
        self.query(async |db| tokens::sign_person_in(db, &hashes, person, PERSON_SECONDS).await).await?;
        Ok(self.public_cookie(SIGN_IN_COOKIE, &value, PERSON_SECONDS))
    }

    /// Writes a `Set-Cookie` for a browser that has come by the public address.
    pub(crate) fn public_cookie(&self, name: &str, value: &str, seconds: u32) -> String {
        cookie_line(
            name,
            value,
            seconds,
            self.config.public_url.as_ref().is_some_and(|url| url.starts_with("https")),
        )
    }

    /// Ends the sign-in on every replica, and returns the `Set-Cookie` that removes it.
    pub(crate) async fn sign_out(&self, headers: &HeaderMap) -> Result<String, Problem> {
        self.refuse_other_sites(headers)?;
        if let Some(cookie) = cookie(headers, SIGN_IN_COOKIE) {
            let hashes = self.hashes(cookie)?;
            self.query(async |db| tokens::sign_out(db, &hashes).await).await?;
        }
        Ok(set_cookie(headers, "", 0))
    }

    fn hashes(&self, cookie: &str) -> Result<CookieHashes, Problem> {
        let keyed = Hmac::<Sha256>::new_from_slice(self.token.expose_secret().as_bytes())
            .map_err(|error| Problem::internal().because(error.to_string()))?;
        let own = keyed.chain_update(cookie).finalize().into_bytes().to_vec();
        Ok(CookieHashes { named: Sha256::digest(cookie).to_vec(), own })
    }

    /// Refuses a request from another site's page. A browser says where a request comes from,
    /// and no page can change that. What says nothing is no browser.
    fn refuse_other_sites(&self, headers: &HeaderMap) -> Result<(), Problem> {
        let is_ours = |origin: &str| {
            let public = self.config.public_url.as_deref().and_then(|url| url::Url::parse(url).ok());
            origin.split_once("://").is_some_and(|(_, host)| Some(host) == header(headers, HOST.as_str()))
                || public.is_some_and(|url| url.origin().ascii_serialization() == origin)
        };
        let is_allowed = match header(headers, "sec-fetch-site") {
            Some(site) => matches!(site, "same-origin" | "none"),
            None => header(headers, ORIGIN.as_str()).is_none_or(is_ours),
        };
        is_allowed.then_some(()).ok_or_else(|| {
            Problem::forbidden(
                "this request comes from another site. If a proxy changes the Host header, set PITCREW_PUBLIC_URL",
            )
        })
    }
}

pub(crate) fn no_sender(caller: Caller) -> Result<Caller, Problem> {
    match caller.role {
        Role::Sender => {
            Err(Problem::forbidden("this token is a sender's, and may only send alerts. Use an operator's"))
        }
        Role::Viewer | Role::Maintainer | Role::Operator => Ok(caller),
    }
}

/// Writes the sign-in's `Set-Cookie`.
fn set_cookie(headers: &HeaderMap, value: &str, seconds: u32) -> String {
    let is_https = [ORIGIN.as_str(), "x-forwarded-proto"]
        .iter()
        .any(|name| header(headers, name).is_some_and(|it| it.starts_with("https")));
    cookie_line(SIGN_IN_COOKIE, value, seconds, is_https)
}

/// A cookie is `Lax`, so that a link from a chat message opens signed in.
fn cookie_line(name: &str, value: &str, seconds: u32, is_https: bool) -> String {
    let secure = if is_https { "; Secure" } else { "" };
    format!("{name}={value}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}")
}

pub fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// Returns a cookie's value. The header is read as bytes, since another program on this host may have set a
/// cookie that is not ASCII.
pub fn cookie<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    let mut pairs =
        headers.get_all(COOKIE).iter().flat_map(|line| line.as_bytes().split(|byte| *byte == b';'));
    pairs.find_map(|pair| str::from_utf8(pair).ok()?.trim().strip_prefix(name)?.strip_prefix('='))
}

enum Credential {
    Bearer(String),
    /// The password of basic authentication, which is all that some alert senders offer.
    Basic(String),
}

fn credential(headers: &HeaderMap) -> Option<Credential> {
    let (scheme, value) = header(headers, AUTHORIZATION.as_str())?.split_once(' ')?;
    if scheme.eq_ignore_ascii_case("basic") {
        let pair = String::from_utf8(BASE64_STANDARD.decode(value.trim()).ok()?).ok()?;
        return pair.split_once(':').map(|(_, password)| Credential::Basic(password.to_owned()));
    }
    scheme.eq_ignore_ascii_case("bearer").then(|| Credential::Bearer(value.trim().to_owned()))
}
