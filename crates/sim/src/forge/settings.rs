//! What Pitcrew must be told to reach the fake: addresses and credentials.

use super::{FakeForge, Kind, delivery::SECRET_TOKEN, github::app_key};

impl FakeForge {
    /// Returns the server's address, with GitLab's sub-path.
    pub fn server_url(&self) -> String {
        self.hub.server_url.clone()
    }

    pub fn api_url(&self) -> String {
        self.hub.api_url()
    }

    /// Returns the webhook secret, which on GitLab is the signing token.
    pub fn webhook_secret(&self) -> String {
        self.hub.webhook_secret()
    }

    pub fn app_id(&self) -> u64 {
        app_key::APP_ID
    }

    /// PKCS#1 PEM, as GitHub hands it out. The first call in a process generates it.
    pub fn app_private_key(&self) -> String {
        app_key::private_pem()
    }

    /// Reaches every repository, and never expires.
    pub fn personal_token(&self) -> String {
        self.hub.personal_token.clone()
    }

    /// Returns GitHub's fine-grained token, which cannot call the Checks API.
    pub fn fine_grained_token(&self) -> String {
        self.hub.fine_grained_token()
    }

    /// The usual credentials: GitHub's App, or GitLab's token and signing token.
    pub fn env(&self) -> Vec<(String, String)> {
        self.settings(match self.kind() {
            Kind::GitHub => vec![
                ("GITHUB_APP_ID", self.app_id().to_string()),
                ("GITHUB_APP_PRIVATE_KEY", self.app_private_key()),
            ],
            Kind::GitLab => vec![("GITLAB_SIGNING_TOKEN", self.webhook_secret())],
        })
    }

    /// GitHub's personal token, or GitLab's older secret token. What they replace is set to empty.
    pub fn token_env(&self) -> Vec<(String, String)> {
        self.settings(match self.kind() {
            Kind::GitHub => vec![
                ("GITHUB_TOKEN", self.personal_token()),
                ("GITHUB_APP_ID", String::new()),
                ("GITHUB_APP_PRIVATE_KEY", String::new()),
            ],
            Kind::GitLab => {
                vec![("GITLAB_SECRET_TOKEN", SECRET_TOKEN.clone()), ("GITLAB_SIGNING_TOKEN", String::new())]
            }
        })
    }

    /// Returns the secrets of [`Self::env`] and [`Self::token_env`], and the installation tokens issued so
    /// far.
    pub fn secrets(&self) -> Vec<String> {
        let third = match self.kind() {
            Kind::GitHub => self.app_private_key(),
            Kind::GitLab => SECRET_TOKEN.clone(),
        };
        let issued = self.tokens_issued().into_iter().map(|issued| issued.token);
        [self.personal_token(), self.webhook_secret(), third].into_iter().chain(issued).collect()
    }

    fn settings(&self, credentials: Vec<(&str, String)>) -> Vec<(String, String)> {
        let site = match self.kind() {
            Kind::GitHub => vec![
                ("GITHUB_API_URL", self.api_url()),
                ("GITHUB_SERVER_URL", self.server_url()),
                ("GITHUB_WEBHOOK_SECRET", self.webhook_secret()),
            ],
            Kind::GitLab => {
                vec![("GITLAB_BASE_URL", self.server_url()), ("GITLAB_TOKEN", self.personal_token())]
            }
        };
        site.into_iter().chain(credentials).map(|(name, value)| (name.to_owned(), value)).collect()
    }
}
