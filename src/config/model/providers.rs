//! Each provider's default model, address and key.

use pitcrew_agent::{Credential, Provider};

use crate::config::Env;

/// Returns a provider's default model and address.
pub fn defaults(provider: Provider) -> (&'static str, Option<&'static str>) {
    match provider {
        Provider::Anthropic => ("claude-sonnet-4-6", Some("https://api.anthropic.com/v1")),
        Provider::OpenAi => ("gpt-5.1", Some("https://api.openai.com/v1")),
        Provider::OpenAiCompatible => ("gpt-oss-120b", None),
        Provider::Gateway => ("anthropic/claude-sonnet-4.6", Some("https://ai-gateway.vercel.sh/v1")),
    }
}

pub fn address(provider: Provider, given: Option<&str>) -> Option<String> {
    let url = given.or(defaults(provider).1)?;
    // The gateway may be named by its host alone.
    let is_bare_gateway = provider == Provider::Gateway && url.matches('/').count() == 2;
    Some(format!("{url}{}", if is_bare_gateway { "/v1" } else { "" }))
}

pub fn model_name(provider: Provider, given: &str) -> String {
    let name = given.strip_prefix(&format!("{}/", provider.name())).unwrap_or(given);
    match provider {
        Provider::Anthropic if name.starts_with("claude-") => name.replace('.', "-"),
        Provider::Gateway => given.into(),
        _ => name.into(),
    }
}

/// The key under the name that the provider's own tools use. All are read, so that all count as settings.
pub fn providers_key(env: &Env, provider: Provider) -> Option<Credential> {
    let key = |name| env.get(name).map(|key| Credential::ApiKey(key.into()));
    let token = env.get("ANTHROPIC_AUTH_TOKEN").map(|token| Credential::Token(token.into()));
    let (anthropic, openai) = (key("ANTHROPIC_API_KEY").or(token), key("OPENAI_API_KEY"));
    let gateway = key("AI_GATEWAY_API_KEY").or(key("VERCEL_OIDC_TOKEN"));
    match provider {
        Provider::Anthropic => anthropic,
        Provider::OpenAi => openai,
        // OpenAI's key is not for whichever server this is.
        Provider::OpenAiCompatible => None,
        Provider::Gateway => gateway,
    }
}
