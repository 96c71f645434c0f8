//! What the operator says of a model.

use std::{str::FromStr, time::Duration};

use secrecy::{ExposeSecret, SecretString};

use crate::{
    CloudAccount, Prices, Provider,
    catalog::{Listed, Reasoning},
};

/// The window of an unknown model at a hosted provider, which says so if a request is too long.
const HOSTED_WINDOW: u32 = 200_000;
/// That of one on any other server. Too small a guess only compacts early, while some cut a prompt without a word.
const OWN_WINDOW: u32 = 32_768;
/// Room for a reply and its reasoning.
const LONGEST_REPLY: u32 = 32_000;
/// The hosted providers that are reached as `openai-compatible`.
const HOSTED: &str = "openrouter.ai groq.com mistral.ai x.ai deepseek.com together.xyz together.ai fireworks.ai \
                      cerebras.ai deepinfra.com openai.com azure.com googleapis.com amazonaws.com api.aws";

/// How hard a model thinks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Effort {
    None,
    Low,
    Medium,
    High,
    XHigh,
    Max,
}

impl FromStr for Effort {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let mut all = <Self as strum::VariantArray>::VARIANTS.iter().copied();
        all.find(|&effort| name.eq_ignore_ascii_case(effort.into()))
            .ok_or("none, low, medium, high, xhigh or max")
    }
}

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
    /// The API's address, up to and with `/v1`. At Vertex it goes on to the project's location.
    pub base_url: String,
    pub credential: Option<Credential>,
    /// What is used at Bedrock or Vertex where there is no `credential`.
    pub cloud: CloudAccount,
    /// What the operator has set. Where that is `None`, the methods below know better.
    pub given_window: Option<u32>,
    pub given_output_limit: Option<u32>,
    pub given_prices: Option<Prices>,
    pub given_effort: Option<Effort>,
    /// The longest time without progress, before or within an answer.
    pub idle_timeout: Duration,
}

impl ModelSettings {
    fn listed(&self) -> Option<&'static Listed> {
        Listed::find(&self.name, &self.base_url)
    }

    fn is_hosted(&self) -> bool {
        let url = reqwest::Url::parse(&self.base_url).ok();
        let host = format!(".{}", url.as_ref().and_then(|url| url.host_str()).unwrap_or_default());
        self.provider != Provider::OpenAiCompatible
            || HOSTED.split(' ').any(|it| host.ends_with(&format!(".{it}")))
    }

    pub fn known_window(&self) -> Option<u32> {
        self.given_window.or(self.listed().map(|listed| listed.window))
    }

    /// The model's context window in tokens, the reply included.
    pub fn window(&self) -> u32 {
        self.known_window().unwrap_or(if self.is_hosted() { HOSTED_WINDOW } else { OWN_WINDOW })
    }

    /// The most tokens of one reply, its reasoning included.
    pub fn output_limit(&self) -> u32 {
        let most = self.listed().map_or(u32::MAX, |listed| listed.output_limit).min(self.window() / 2);
        self.given_output_limit.unwrap_or(LONGEST_REPLY.min(self.window() / 4)).min(most)
    }

    pub fn known_prices(&self) -> Option<Prices> {
        self.given_prices.or_else(|| self.listed()?.prices_at(&self.base_url))
    }

    pub fn prices(&self) -> Prices {
        self.known_prices().unwrap_or(Prices::DEAR)
    }

    /// How the model is asked to reason, and how hard. An unknown one on a server of one's own is asked only if the
    /// operator says so.
    pub(crate) fn reasoning(&self) -> Option<(Reasoning, Effort)> {
        let way = self.listed().map_or(Reasoning::Adaptive, |listed| listed.reasoning);
        let is_asked = self.given_effort.is_some() || self.listed().is_some() || self.is_hosted();
        (is_asked && way != Reasoning::None).then_some((way, self.given_effort.unwrap_or(Effort::Medium)))
    }

    /// The settings of another model of the same provider.
    pub fn sibling(&self, name: &str, prices: Option<Prices>) -> Self {
        let mut sibling = Self { name: name.into(), ..self.clone() };
        if name != self.name {
            sibling.given_window = self.given_window.filter(|_| sibling.listed().is_none());
            // What is free on one's own server is free for its other models too.
            sibling.given_prices = self.given_prices.filter(|it| it.input + it.output == 0.0);
        }
        Self { given_prices: prices.or(sibling.given_prices), ..sibling }
    }
}
