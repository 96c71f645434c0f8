//! A private registry's credential, which the proxy adds to the requests that only read.

use std::fmt;

use base64::{Engine, prelude::BASE64_STANDARD};
use hyper::{
    Method, Request,
    header::{ACCEPT_ENCODING, AUTHORIZATION, COOKIE, HeaderValue, IF_RANGE, RANGE},
};
use percent_encoding::percent_decode_str;
use url::Url;

use super::pattern::Target;

/// A shorter secret could stand in any package by chance, and so cannot be looked for in answers.
const MIN_SECRET_BYTES: usize = 8;
/// The routes of common registries and forges that show or make credentials, although they only read.
const ACCOUNT_ROUTES: [&str; 12] = [
    "/-/npm/v1/tokens",
    "/-/user/",
    "/access/api/",
    "/api/npm/auth",
    "/api/security/",
    "/api/v4/user",
    "/jwt/auth",
    "/service/rest/",
    "/v2/token",
    "/variables",
    "_access_tokens",
    "/info/lfs/",
];
/// Some servers let these turn a GET into another method.
const METHOD_HEADERS: [&str; 3] = ["x-http-method", "x-http-method-override", "x-method-override"];

/// A credential, and the addresses that it is for.
#[derive(Clone)]
pub struct Credential {
    pub(super) target: Target,
    pub(super) is_tls: bool,
    /// The path at or below which it is used, with no slash at its end.
    folder: String,
    authorization: HeaderValue,
    secrets: Vec<String>,
}

impl Credential {
    /// `value` is `user:password`, or else the whole value of an `Authorization` header.
    pub fn new(url: &Url, value: &str) -> Result<Self, &'static str> {
        let is_plain = matches!(url.scheme(), "http" | "https")
            && !url.authority().contains('@')
            && url.query().is_none();
        let target =
            url.host_str().zip(url.port_or_known_default()).and_then(|(host, port)| Target::new(host, port));
        let target = target
            .filter(|_| is_plain)
            .ok_or("has no plain address, such as https://npm.example.com/team")?;
        let mut secrets = Vec::new();
        let header = match value.split_once(':').filter(|(user, _)| !user.contains(' ')) {
            Some((_, password)) => {
                secrets.push(password.to_owned());
                format!("Basic {}", BASE64_STANDARD.encode(value))
            }
            None => value.to_owned(),
        };
        let token = header.rsplit(' ').next().unwrap_or_default().trim_end_matches('=');
        if let Some(pair) = header.strip_prefix("Basic ").and_then(|pair| BASE64_STANDARD.decode(pair).ok()) {
            secrets.extend(
                String::from_utf8_lossy(&pair).split_once(':').map(|(_, password)| password.to_owned()),
            );
        }
        secrets.retain(|password| password.len() >= MIN_SECRET_BYTES);
        secrets.dedup();
        secrets.push(token.to_owned());
        if token.len() < MIN_SECRET_BYTES {
            return Err("names a credential that is shorter than 8 characters");
        }
        let mut authorization = HeaderValue::from_str(&header)
            .map_err(|_| "names a credential that is not one line of plain text")?;
        authorization.set_sensitive(true);
        let folder = percent_decode_str(url.path()).decode_utf8_lossy().trim_end_matches('/').to_owned();
        Ok(Self { target, is_tls: url.scheme() == "https", folder, authorization, secrets })
    }

    /// Lists the forms in which it must never be shown.
    pub fn secrets(&self) -> &[String] {
        &self.secrets
    }

    /// Whether a request stays within its folder, and can only read packages or a git repository there.
    pub fn covers<B>(&self, request: &Request<B>) -> bool {
        let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let (path, query) =
            (decoded(request.uri().path()), decoded(request.uri().query().unwrap_or_default()));
        // A server may read any of these as a way up, or as another route.
        let is_direct = !path.contains(['\\', ';', '%'])
            && !path.contains("//")
            && path.split('/').all(|part| !matches!(part, "." | ".."));
        let is_within =
            path.strip_prefix(&self.folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
        let reads = match *request.method() {
            Method::GET | Method::HEAD => !query.contains("git-receive-pack"),
            Method::POST => {
                request.uri().path().ends_with("/git-upload-pack")
                    && query.is_empty()
                    && is_git_fetch(request)
            }
            _ => false,
        };
        let lowercase = path.to_lowercase();
        is_direct
            && is_within
            && reads
            && !query.contains("_method")
            && !ACCOUNT_ROUTES.iter().any(|route| lowercase.contains(route))
    }

    /// Adds the credential, and asks for an answer that is whole and plain, so that it can be searched.
    pub(super) fn sign<B>(&self, request: &mut Request<B>) {
        let headers = request.headers_mut();
        for name in METHOD_HEADERS.into_iter().chain([RANGE.as_str(), IF_RANGE.as_str(), COOKIE.as_str()]) {
            headers.remove(name);
        }
        headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        headers.insert(AUTHORIZATION, self.authorization.clone());
    }

    /// Picks the credential for a request. Of several, the one with the longest folder counts.
    pub(super) fn find<'a, B>(
        all: &'a [Self],
        target: &Target,
        is_tls: bool,
        request: &Request<B>,
    ) -> Option<&'a Self> {
        let fitting =
            all.iter().filter(|it| it.target == *target && it.is_tls == is_tls && it.covers(request));
        fitting.max_by_key(|it| it.folder.len())
    }

    /// Writes the lines that make git use HTTPS for this host, where a dependency names it by SSH.
    pub(crate) fn git_config(&self) -> String {
        let (host, target) = (&self.target.host, &self.target);
        match self.is_tls {
            true => format!(
                "[url \"https://{target}/\"]\n\tinsteadOf = git@{host}:\n\tinsteadOf = ssh://git@{host}/\n"
            ),
            false => String::new(),
        }
    }
}

fn is_git_fetch<B>(request: &Request<B>) -> bool {
    request.headers().get("content-type").is_some_and(|it| it == "application/x-git-upload-pack-request")
}

impl fmt::Debug for Credential {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a credential for {}{}", self.target, self.folder)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_read_within_the_folder_gets_the_credential() {
        let credential =
            Credential::new(&"https://example.com/team/".parse().unwrap(), "Bearer 0123456789").unwrap();
        let covers = |line: &str| {
            let (method, uri) = line.split_once(' ').unwrap();
            let request = Request::builder().method(method).uri(uri);
            credential.covers(
                &request.header("content-type", "application/x-git-upload-pack-request").body(()).unwrap(),
            )
        };
        for line in [
            "GET /team/@acme%2fauth",
            "HEAD /team",
            "GET /team/a.git/info/refs?service=git-upload-pack",
            "POST /team/a.git/git-upload-pack",
        ] {
            assert!(covers(line), "{line}");
        }
        for line in [
            "PUT /team/a",
            "DELETE /team/a",
            "POST /team/a",
            "POST /team/a.git/git-receive-pack",
            "POST /team/upload?x=/git-upload-pack",
            "GET /team/a.git/info/refs?service=git-receive-pack",
            "GET /team/a?%5Fmethod=DELETE",
            "GET /teams/a",
            "GET /team/../other",
            "GET /team/%2e%2e/other",
            "GET /team/%252e%252e/other",
            "GET /team/..;/other",
            "GET /team/-/npm/v1/TOKENS",
        ] {
            assert!(!covers(line), "{line}");
        }
    }

    #[test]
    fn a_password_is_a_secret_in_both_of_its_forms() {
        let url = "https://example.com".parse().unwrap();
        for value in ["ci:long-password", "Basic Y2k6bG9uZy1wYXNzd29yZA=="] {
            let credential = Credential::new(&url, value).unwrap();
            assert_eq!(credential.secrets(), ["long-password", "Y2k6bG9uZy1wYXNzd29yZA"]);
            assert_eq!(credential.authorization, "Basic Y2k6bG9uZy1wYXNzd29yZA==");
        }
        assert!(Credential::new(&url, "Bearer x").is_err());
    }

    #[test]
    fn padding_does_not_make_a_token_long_enough() {
        assert!(Credential::new(&"https://example.com".parse().unwrap(), "========").is_err());
    }
}
