//! The model's settings, with Hootline's defaults for each provider.

use std::time::Duration;

use pitcrew_agent::{Credential, ModelSettings, Prices, Provider};
use pitcrew_workers::Retries;

use super::Env;

pub struct ModelConfig {
    /// `None` if no model is configured.
    pub settings: Option<ModelSettings>,
    pub context_window: Option<u32>,
    pub retries: Retries,
}

impl ModelConfig {
    pub fn read(env: &Env) -> Self {
        let context_window = env.number("PITCREW_MODEL_CONTEXT_WINDOW_TOKENS", 4096..=100_000_000);
        let milliseconds =
            |name, default| Duration::from_millis(env.number(name, 1..=600_000).unwrap_or(default));
        let retries = Retries {
            count: env.number("PITCREW_PROVIDER_ERROR_RETRIES", 0..=100).unwrap_or(2),
            first: milliseconds("PITCREW_PROVIDER_ERROR_RETRY_BASE_MS", 1000),
            longest: milliseconds("PITCREW_PROVIDER_ERROR_RETRY_MAX_MS", 15_000),
        };
        Self { settings: settings(env, context_window), context_window, retries }
    }
}

fn settings(env: &Env, context_window: Option<u32>) -> Option<ModelSettings> {
    let chosen = env.parsed("PITCREW_MODEL_PROVIDER");
    let provider = chosen.unwrap_or(Provider::Anthropic);
    let key = |name| env.get(name).map(|key| Credential::ApiKey(key.into()));
    let anthropic = key("ANTHROPIC_API_KEY")
        .or(env.get("ANTHROPIC_AUTH_TOKEN").map(|token| Credential::Token(token.into())));
    let (openai, gateway) = (key("OPENAI_API_KEY"), key("AI_GATEWAY_API_KEY").or(key("VERCEL_OIDC_TOKEN")));
    let own = key("PITCREW_MODEL_API_KEY");
    let (prefix, default_name, default_url, credential) = match provider {
        Provider::Anthropic => {
            ("anthropic/", "claude-sonnet-4-6", Some("https://api.anthropic.com/v1"), own.or(anthropic))
        }
        Provider::OpenAi => ("openai/", "gpt-5.1", Some("https://api.openai.com/v1"), own.or(openai)),
        // OpenAI's key is not for whichever server this is.
        Provider::OpenAiCompatible => ("openai-compatible/", "gpt-oss-120b", None, own),
        Provider::Gateway => {
            ("", "anthropic/claude-sonnet-4.6", Some("https://ai-gateway.vercel.sh/v1"), gateway.or(own))
        }
    };
    let name = env.get("PITCREW_MODEL").unwrap_or(default_name);
    let mut name = name.strip_prefix(prefix).unwrap_or(name).to_owned();
    if provider == Provider::Anthropic && name.starts_with("claude-") {
        name = name.replace('.', "-");
    }
    let base_url = env.base_url("PITCREW_MODEL_BASE_URL").or(default_url.map(Into::into));
    let prices = env.parsed("PITCREW_MODEL_PRICES").or(Prices::listed(&name));
    let max_output_tokens = env.number("PITCREW_MODEL_MAX_OUTPUT_TOKENS", 256..=1_000_000);
    let max_output_tokens =
        max_output_tokens.unwrap_or(context_window.map_or(16_384, |window| (window / 4).min(16_384)));
    let idle_timeout =
        Duration::from_secs(env.number("PITCREW_MODEL_IDLE_TIMEOUT_SECONDS", 1..=3600).unwrap_or(300));

    if base_url.is_none() && env.get("PITCREW_MODEL_BASE_URL").is_none() {
        env.complain("PITCREW_MODEL_PROVIDER=openai-compatible needs PITCREW_MODEL_BASE_URL, such as http://127.0.0.1:8080/v1");
    }
    if credential.is_none() && provider != Provider::OpenAiCompatible {
        return None;
    }
    Some(ModelSettings {
        provider,
        name,
        base_url: base_url?,
        credential,
        max_output_tokens,
        prices,
        idle_timeout,
    })
}
