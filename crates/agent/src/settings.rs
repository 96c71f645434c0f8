//! What the operator says of a model.

use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};

use crate::{Prices, Provider};

/// The secret by which a provider knows its caller.
#[derive(Clone, Debug)]
pub enum Credential {
    ApiKey(SecretString),
    /// A token that is sent as a bearer token, to Anthropic too.
    Token(SecretString),
}

impl Credential {
    pub fn expose(&self) -> &str {
        let (Self::ApiKey(secret) | Self::Token(secret)) = self;
        secret.expose_secret()
    }
}

/// Which model is asked, where, and within which limits.
#[derive(Clone, Debug)]
pub struct ModelSettings {
    pub provider: Provider,
    /// What people call the provider.
    pub provider_name: String,
    pub name: String,
    /// The API's address, up to and with `/v1`.
    pub base_url: String,
    pub credential: Option<Credential>,
    /// The model's context window in tokens, the reply included.
    pub context_window: u32,
    pub max_output_tokens: u32,
    pub prices: Option<Prices>,
    /// The longest silence before or within an answer.
    pub idle_timeout: Duration,
}
