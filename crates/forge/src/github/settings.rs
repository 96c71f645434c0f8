//! Where GitHub is, and the credentials for it.

use chrono::Utc;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use secrecy::{ExposeSecret, SecretString};
use serde_json::json;

/// The addresses of a GitHub server and the credentials for it.
#[derive(Clone, Debug)]
pub struct Settings {
    pub api_url: String,
    pub server_url: String,
    pub credentials: Credentials,
}

/// Returns the API's address and the server's. Either follows from the other, so that an Enterprise server's
/// token never goes to github.com because only one was set.
pub fn addresses(api_url: Option<String>, server_url: Option<String>) -> (String, String) {
    let server_url = server_url.unwrap_or_else(|| match api_url.as_deref() {
        None => "https://github.com".into(),
        Some(api) => {
            api.strip_suffix("/api/v3").map_or_else(|| api.replacen("://api.", "://", 1), Into::into)
        }
    });
    // The servers that GitHub hosts have the API on a host of its own.
    let is_hosted = server_url == "https://github.com" || server_url.ends_with(".ghe.com");
    let api_url = api_url.unwrap_or_else(|| match is_hosted {
        true => server_url.replacen("://", "://api.", 1),
        false => format!("{server_url}/api/v3"),
    });
    (api_url, server_url)
}

/// A GitHub App, or a personal token.
#[derive(Clone, Debug)]
pub enum Credentials {
    App { id: String, private_key: SecretString },
    Token(SecretString),
}

impl Credentials {
    /// Makes an App's credentials, or fails for a key that cannot sign.
    pub fn app(id: String, private_key: SecretString) -> Result<Self, String> {
        sign(&id, &private_key)?;
        Ok(Self::App { id, private_key })
    }
}

/// Signs the token with which an App speaks as itself. Octocrab's `create_jwt` is not used, because it takes
/// only an App's number, and `GITHUB_APP_ID` may be the client id.
pub(super) fn sign(app: &str, private_key: &SecretString) -> Result<SecretString, String> {
    // GitHub's clock may differ from ours either way.
    let now = Utc::now().timestamp();
    let issuer = app.parse::<u64>().map_or_else(|_| json!(app), |id| json!(id));
    let claims = json!({"iss": issuer, "iat": now - 60, "exp": now + 540});
    EncodingKey::from_rsa_pem(private_key.expose_secret().as_bytes())
        .and_then(|key| jsonwebtoken::encode(&Header::new(Algorithm::RS256), &claims, &key))
        .map(Into::into)
        .map_err(|error| error.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn either_address_gives_the_other() {
        for (api, server) in [
            ("https://api.github.com", "https://github.com"),
            ("https://api.acme.ghe.com", "https://acme.ghe.com"),
            ("https://git.example.com/api/v3", "https://git.example.com"),
            ("https://ghe.com.example.com/api/v3", "https://ghe.com.example.com"),
        ] {
            let both = (api.to_owned(), server.to_owned());
            assert_eq!(addresses(Some(api.into()), None), both);
            assert_eq!(addresses(None, Some(server.into())), both);
        }
    }
}
