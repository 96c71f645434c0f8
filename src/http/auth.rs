//! Who is calling. Every route but the health checks and the signed webhooks stands behind [`guard`].

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    http::{HeaderMap, StatusCode, header::AUTHORIZATION},
    middleware::Next,
    response::Response,
};
use base64::{Engine, prelude::BASE64_STANDARD};
use secrecy::ExposeSecret;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::{Server, problem::Problem};

#[derive(Clone)]
pub struct Caller {
    /// `None` for the deployment's own token, which names nobody.
    pub name: Option<String>,
}

impl Caller {
    /// Whoever holds a door's secret.
    pub const SIGNER: Self = Self { name: None };

    /// Whom to record. A named token speaks only for itself; the shared one may say for whom it acts.
    pub fn acting_as(&self, claimed: Option<&str>) -> String {
        let claimed = claimed.map(str::trim).filter(|name| !name.is_empty());
        self.name.as_deref().or(claimed).unwrap_or("operator").chars().take(200).collect()
    }
}

pub async fn guard(
    State(server): State<Arc<Server>>,
    mut request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let caller = server.identify(request.headers()).await?;
    // Postgres has no text with a NUL in it.
    if request.uri().to_string().contains("%00") {
        return Err(Problem::malformed("the address holds a NUL character"));
    }
    request.extensions_mut().insert(caller);
    Ok(next.run(request).await)
}

impl Server {
    /// For a route that changes something and does not stand behind [`guard`].
    pub(super) async fn operator(&self, headers: &HeaderMap) -> Result<Caller, Problem> {
        self.identify(headers).await
    }

    pub(super) async fn identify(&self, headers: &HeaderMap) -> Result<Caller, Problem> {
        let digest = |token: &str| Sha256::digest(token);
        match token(headers) {
            Some(token) if digest(&token).ct_eq(&digest(self.token.expose_secret())).into() => {
                Ok(Caller { name: None })
            }
            _ => Err(Problem::new(
                StatusCode::UNAUTHORIZED,
                "unauthorized",
                "the token is missing or wrong. Send the header Authorization: Bearer, with PITCREW_TOKEN",
            )),
        }
    }
}

/// A bearer, or the password of basic authentication, which is all that some alert senders offer.
fn token(headers: &HeaderMap) -> Option<String> {
    let (scheme, value) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    if scheme.eq_ignore_ascii_case("basic") {
        let pair = String::from_utf8(BASE64_STANDARD.decode(value.trim()).ok()?).ok()?;
        return pair.split_once(':').map(|(_, password)| password.to_owned());
    }
    scheme.eq_ignore_ascii_case("bearer").then(|| value.trim().to_owned())
}
