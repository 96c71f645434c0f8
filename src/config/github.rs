//! GitHub's settings.

use pitcrew_forge::github::{Credentials, Settings};

use super::Env;

/// `None` without credentials. An App wins over a token.
pub fn read(env: &Env) -> Option<Settings> {
    let (api, server) = (env.base_url("GITHUB_API_URL"), env.base_url("GITHUB_SERVER_URL"));
    // An Enterprise server's token must not go to github.com because only one address was set.
    let server_url = match (server, api.as_deref()) {
        (Some(server), _) => server,
        (None, None) => "https://github.com".into(),
        (None, Some(api)) => {
            api.strip_suffix("/api/v3").map_or_else(|| api.replacen("://api.", "://", 1), Into::into)
        }
    };
    let api_url = api.unwrap_or_else(|| match server_url.as_str() {
        "https://github.com" => "https://api.github.com".into(),
        server => format!("{server}/api/v3"),
    });

    let token = env.get("GITHUB_TOKEN");
    let credentials = match (env.get("GITHUB_APP_ID"), env.get("GITHUB_APP_PRIVATE_KEY")) {
        (None, None) => Credentials::Token(token?.into()),
        (Some(id), Some(_)) => env.read("GITHUB_APP_PRIVATE_KEY", |key| {
            Credentials::app(id.into(), key.replace("\\n", "\n").into()).map_err(
                |_| "the whole text of the App's .pem file, in quotes or with \\n for each line break",
            )
        })?,
        _ => {
            env.complain(
                "GITHUB_APP_ID and GITHUB_APP_PRIVATE_KEY go together: set both, or neither and GITHUB_TOKEN",
            );
            return None;
        }
    };
    Some(Settings { api_url, server_url, credentials })
}
